"""A fit reserves memory only for what it grows, and gives it back without the cycle collector."""

import gc
import tracemalloc

import numpy as np
import pytest

import fastmargin as fm
from fastmargin.compat import lightgbm, sklearn, xgboost

X = np.random.default_rng(0).random((70_000, 4), dtype=np.float32)
Y, LABELS = X[:, 0].astype(float), (3 * X[:, 1]).astype(int)
FEW = {"n_estimators": 2}
QUIET = {"verbose": -1}


def megabytes(function):
    """Those left after the call, and those at its peak."""
    gc.collect()
    gc.disable()
    tracemalloc.start()
    try:
        function()
        return np.array(tracemalloc.get_traced_memory()) / 2**20
    finally:
        tracemalloc.stop()
        gc.enable()


def interrupted_fit(X, y):
    def fail(*_):
        raise KeyboardInterrupt

    try:  # pytest.raises would keep the frames
        fm.FastMarginRegressor().fit(X, y, callbacks=[fail])
    except KeyboardInterrupt:
        return
    raise AssertionError("The callback was not called.")


FITS = {
    "regressor": lambda X, y, _: fm.FastMarginRegressor(**FEW, early_stopping=True).fit(X, y),
    "quantile": lambda X, y, _: fm.FastMarginRegressor(**FEW, loss="quantile").fit(X, y, y),
    "classifier": lambda X, _, c: fm.FastMarginClassifier(**FEW).fit(X, c, X_val=X, y_val=c),
    "interrupted": lambda X, y, _: interrupted_fit(X, y),
    "search": lambda X, y, _: fm.FastMarginRegressorCV(fm.FastMarginRegressor(**FEW), cv=2).fit(
        X, y
    ),
    "class search": lambda X, _, c: fm.FastMarginClassifierCV(
        fm.FastMarginClassifier(**FEW), cv=2
    ).fit(X, c),
    "forest": lambda X, _, c: fm.FastForestClassifier(2, max_depth=3).fit(X, c),
    "histograms": lambda X, _, c: fm.HistogramBoostClassifier(**FEW).fit(X, c),
    "LGBMClassifier": lambda X, _, c: lightgbm.LGBMClassifier(**FEW, **QUIET).fit(
        X, c, eval_set=[(X, c)]
    ),
    "lightgbm.train": lambda X, y, _: lightgbm.train(QUIET, lightgbm.Dataset(X, y), 2),
    "lightgbm.cv": lambda X, y, _: lightgbm.cv(
        QUIET, lightgbm.Dataset(X, y), 2, nfold=2, stratified=False
    ),
    "XGBRegressor": lambda X, y, _: xgboost.XGBRegressor(**FEW).fit(
        X, y, eval_set=[(X, y)], verbose=False
    ),
    "xgboost.train": lambda X, y, _: xgboost.train({}, xgboost.DMatrix(X, y), 2),
    "scikit-learn": lambda X, y, _: sklearn.HistGradientBoostingRegressor(max_iter=2).fit(X, y),
}


@pytest.mark.parametrize("name", FITS)
def test_a_dropped_fit_leaves_nothing(name):
    FITS[name](X[:300], Y[:300], LABELS[:300])  # imports and caches
    assert megabytes(lambda: FITS[name](X, Y, LABELS))[0] < 0.2


@pytest.mark.parametrize("n_jobs", [1, 8])
def test_a_limit_that_no_tree_nears_costs_nothing(any_thread_count, n_jobs):
    def peak(max_leaf_nodes):
        model = fm.FastMarginClassifier(
            n_estimators=1, min_samples_leaf=1, min_child_weight=200, n_jobs=n_jobs
        )
        model.set_params(max_leaf_nodes=max_leaf_nodes)
        return megabytes(lambda: model.fit(X, np.arange(len(X)) % 20))[1]

    assert peak(None) < peak(31) + 8
