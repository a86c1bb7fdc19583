"""Every kind of model is the same however its rows are divided, or else it is refused."""

import numpy as np
import pytest
from reference.fits import assert_same_model, awkward_frame
from reference.kinds import KINDS
from reference.shards import on_shards
from sklearn.base import clone

from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.plan import BoosterPlan

FRAME, TARGETS = awkward_frame(900)
X = FRAME.drop(columns=["id", "day"])  # these are read as ranks, which have no zero
X["shop"] = TARGETS["value"].rank() // 30
WEIGHT, ROW_IDS = TARGETS["weight"], np.arange(900, dtype=np.uint32)
SEVERAL = TARGETS[["value", "count"]]
SMALL = {"n_estimators": 5, "max_leaf_nodes": 5, "n_jobs": 1, "random_state": 0, "metric": "loss"}
FITS = {
    **{name: (FastMarginRegressor(**SMALL, **each), SEVERAL) for name, each in KINDS.items()},
    "labels": (FastMarginClassifier(**SMALL, early_stopping=True), SEVERAL > 2),
    "medians": (FastMarginRegressor(**SMALL, loss="absolute_error"), SEVERAL),
    "proportions": (FastMarginRegressor(**SMALL, loss="cross_entropy"), (SEVERAL > 2) * 0.8),
    "relative": (FastMarginRegressor(**SMALL, loss="relative_error"), TARGETS["value"]),
    "expectiles": (
        FastMarginRegressor(**SMALL, loss="expectile", expectile=[0.2, 0.7]),
        TARGETS["value"],
    ),
    "one against all": (FastMarginClassifier(**SMALL, one_against_all=True), TARGETS["many"]),
    "shares by class": (FastMarginClassifier(**SMALL, subsample={"low": 0.5}), TARGETS["many"]),
    "statistics": (
        FastMarginClassifier(**SMALL, target_statistics=True, categorical_features=["shop"]),
        TARGETS["many"],
    ),
    "vector classes": (FastMarginClassifier(**SMALL, vector_leaves=True), TARGETS["many"]),
}


def fitted_on_shards(model, y, bounds=(0, 500, 500, 900)):
    def fit(rows, cluster):
        shard = RawData(X[rows], y[rows], WEIGHT[rows], row_ids=ROW_IDS[rows])
        BoosterPlan(own := clone(model)).fit(shard, {}, (), cluster)
        return own

    return on_shards(fit, bounds)[0]


@pytest.mark.parametrize("name", [name for name in FITS if name != "linear leaves"])
def test_the_model_is_that_of_one_machine(name):
    model, y = FITS[name]
    assert_same_model(fitted_on_shards(model, y), clone(model).fit(X, y, WEIGHT))


def test_linear_leaves_are_refused():
    with pytest.raises(ValueError, match="linear_leaves cannot be fitted across machines"):
        fitted_on_shards(*FITS["linear leaves"], bounds=(0, 900))
