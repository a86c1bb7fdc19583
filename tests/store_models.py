"""Store an example of each estimator in the current format: python tests/store_models.py

Every later release must open these, so a file that exists is never written again.
"""

import copy
import datetime as dt
import json
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from reference.mixed_data import answers, rich_frame
from sklearn.model_selection import KFold

import fastmargin as fm
from fastmargin._model.storage.container import VERSION

FOLDER = Path(__file__).parent / "saving" / f"format_{VERSION}"
X, SIGNAL = rich_frame()
PLAIN = X.iloc[:, :4]
LABELS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-1, 1])]
TREE = {"max_leaf_nodes": 8, "n_jobs": 1}
SMALL = {"n_estimators": 3, **TREE}
WAYS = {
    "dart": {"boosting": "dart", "drop_rate": 0.9, "skip_drop": 0, "subsample": {"mid": 0.5}},
    "averaged_rounds": {"boosting": "forest", "parallel_trees": 2, "subsample": 0.6},
    "linear_leaves": {"linear_leaves": True, "linear_l2": 1.0},
    "vector_leaves": {"vector_leaves": True},
    "linear_start": {"linear_start": True},
    "zeros_missing": {"missing": "zero", "max_bins": {"age": 8}},
}


def lightgbm_text(name, y, **options):
    path = FOLDER / f"{name}.txt"
    if not path.exists():
        common = {"verbose": -1, "num_leaves": 6, "min_data_per_group": 10}
        text = lightgbm.train(common | options, lightgbm.Dataset(PLAIN, y), 2).model_to_string()
        settings = slice(text.index("parameters:"), text.index("pandas_categorical:"))
        path.write_text(text.replace(text[settings], ""), "utf-8")
    return path


def examples():
    costs = np.column_stack([1 - np.eye(3), [0.55] * 3])
    classifier = fm.FastMarginClassifier(**SMALL, margin_width=2.0, cost_matrix=costs)
    yield "classifier", classifier.fit(X, LABELS, X_val=X, y_val=LABELS)
    yield "designed_loss", fm.FastMarginClassifier(**SMALL, loss="gaussian").fit(X, SIGNAL > 0)
    quantiles = fm.FastMarginRegressor(**SMALL, loss="quantile", quantile=(0.2, 0.8))
    yield "quantiles", quantiles.fit(PLAIN, SIGNAL)
    poisson = fm.FastMarginRegressor(**SMALL, loss="poisson")
    yield "poisson", poisson.fit(X, np.exp(SIGNAL))
    yield "forest_classifier", fm.FastForestClassifier(**SMALL).fit(PLAIN, LABELS)
    yield "forest_regressor", fm.FastForestRegressor(**SMALL).fit(X, SIGNAL)
    yield "tree_classifier", fm.FastTreeClassifier(**TREE).fit(X, SIGNAL > 0)
    yield "tree_regressor", fm.FastTreeRegressor(**TREE).fit(PLAIN, SIGNAL)
    search = {"param_grid": {"max_depth": [1, 2]}, "cv": KFold(2), "n_jobs": 1}
    averaged = fm.FastMarginClassifierCV(fm.FastMarginClassifier(**SMALL), refit=False, **search)
    yield "classifier_search", averaged.fit(PLAIN, LABELS)
    refitted = fm.FastMarginRegressorCV(fm.FastMarginRegressor(**SMALL), refit=True, **search)
    yield "regressor_search", refitted.fit(PLAIN, SIGNAL)
    blend = fm.FastMarginRegressorCV(fm.FastMarginRegressor(**SMALL), cv=2, blend=True)
    yield "blend", blend.fit(PLAIN, SIGNAL)
    histograms = fm.HistogramBoostClassifier(n_estimators=4, margin_width="cv", n_jobs=1)
    yield "histogram_boost", histograms.fit(PLAIN, SIGNAL > 0)
    classes = lightgbm_text("lightgbm_classes", SIGNAL > 0, objective="binary", sigmoid=0.5)
    yield "imported_classifier", fm.from_lightgbm(classes, n_jobs=1)
    values = lightgbm_text("lightgbm_values", SIGNAL, zero_as_missing=True)
    yield "imported_regressor", fm.from_lightgbm(values, n_jobs=1)
    for name, options in WAYS.items():
        yield name, fm.FastMarginClassifier(**SMALL, **options).fit(PLAIN, LABELS)
    labels = SIGNAL[:, np.newaxis] > [-1, 0, 1]
    yield "several_labels", fm.FastMarginClassifier(**SMALL).fit(PLAIN, labels)
    grades, queries = np.digitize(SIGNAL, [-1, 1]), np.arange(len(X)) % 40
    yield "ranker", fm.FastMarginRanker(**SMALL).fit(PLAIN, grades, groups=queries)
    rankers = fm.FastMarginRankerCV(fm.FastMarginRanker(**SMALL), **search | {"cv": 2})
    yield "ranker_search", rankers.fit(PLAIN, grades, groups=queries)
    times = np.exp(SIGNAL)
    bounds = np.column_stack([times, np.where(queries % 4, times, np.inf)])
    yield "survival", fm.FastMarginSurvival(**SMALL).fit(PLAIN, bounds)


def with_extras(name, model):
    """One file also holds a value of each other tag. Their pickles are not ours to keep."""
    model = copy.copy(model)
    if name == "poisson":
        model.random_state = np.random.default_rng(0)
        model.extras = [
            np.random.RandomState(np.random.Philox(0)),
            [b"x", 10**30, np.nan, Decimal("1.5"), Fraction(1, 3), {1}, frozenset([2]), print],
            [dt.date(2024, 1, 2), dt.time(3, 4), dt.datetime(2024, 1, 2, tzinfo=dt.UTC)],
            [pd.Timestamp(1, tz="Asia/Tokyo"), pd.Timedelta(1), pd.Series([1.0], ["a"])],
            [pd.DataFrame({"a": [0, 1]}), pl.DataFrame({"a": [0, 1]}), pa.table({"a": ["b"]})],
        ]
    return model


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, model in examples():
        if not (FOLDER / f"{name}.json").exists():
            with_extras(name, model).save(FOLDER / f"{name}.fastmargin")
            (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model, 4))
            (FOLDER / f"{name}.json").write_text(json.dumps(answers(model)) + "\n", "utf-8")
