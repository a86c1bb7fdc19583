"""Data and objectives for the tests of XGBoost's files, and the tools that read them."""

import numpy as np
import pandas as pd
import scipy.sparse
import treelite
import xgboost
from numpy.testing import assert_allclose

from reference.mixed_data import plain_frame

# The release that the drop-in stands in for. Later ones change some formulas and defaults.
IS_XGBOOST_3_2 = xgboost.__version__.startswith("3.2.")


def ascii_frame(n_rows=400, seed=0):
    X, signal = plain_frame(n_rows, seed)
    return X.assign(city=X["city"].cat.rename_categories({"Zürich": "Zug"})), signal


def as_codes(frame):
    columns = [
        c.cat.codes.replace(-1, np.nan) if c.dtype == "category" else c for _, c in frame.items()
    ]
    return np.column_stack(columns).astype(np.float64)


def without_missing(matrix):
    """A sparse matrix that leaves out the missing values, and stores its zeros."""
    rows, columns = np.nonzero(~np.isnan(matrix))
    return scipy.sparse.csr_matrix((matrix[rows, columns], (rows, columns)), matrix.shape)


X, SIGNAL = ascii_frame()
NEW = ascii_frame(200, seed=1)[0]
CODES = as_codes(NEW)
# The same rows, with other codes for the same labels.
RECODED = NEW.assign(
    city=NEW["city"].cat.reorder_categories(NEW["city"].cat.categories[::-1]),
    shop=pd.Categorical(NEW["shop"], [77, 3, 40, 10]),
)
POSITIVE, CLASSES = np.exp(SIGNAL / 2), np.digitize(SIGNAL, [-1, 1])
BOTH = np.column_stack([SIGNAL, X["age"]])
_OF_NUMBERS = "squarederror squaredlogerror pseudohubererror absoluteerror gamma tweedie"
# The targets and parameters that the drop-in can train with.
TRAINABLE = [
    *[(POSITIVE, {"objective": f"reg:{name}"}) for name in _OF_NUMBERS.split()],
    (POSITIVE, {"objective": "count:poisson"}),
    (SIGNAL, {"objective": "reg:quantileerror", "quantile_alpha": 0.3}),
    (SIGNAL, {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.8]}),
    (1 / (1 + POSITIVE), {"objective": "reg:logistic"}),
    (SIGNAL > 0, {"objective": "binary:logistic"}),
    (SIGNAL > 0, {"objective": "binary:logistic", "base_score": 1 - 1e-5}),
    (SIGNAL > 0, {"objective": "binary:logitraw"}),
    (CLASSES, {"objective": "multi:softprob", "num_class": 3}),
    (CLASSES, {"objective": "multi:softmax", "num_class": 3}),
    (SIGNAL > 0, {"objective": "multi:softprob", "num_class": 2}),
    (BOTH, {"objective": "reg:squarederror"}),
    (BOTH > 0, {"objective": "binary:logistic"}),
]


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def loaded(content):
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(content))


def in_xgboost(content, data, **options):
    return loaded(content).inplace_predict(data, **options)


def in_treelite(path, matrix):
    model = treelite.frontend.load_xgboost_model(path)
    return treelite.gtil.predict(model, matrix.astype(np.float32), nthread=1).squeeze()
