"""Where a missing value goes, in a column that had none in training."""

import lightgbm
import numpy as np
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose

from fastmargin.compat import lightgbm as lgb
from fastmargin.compat import xgboost as xgb

RNG = np.random.default_rng(0)
X = RNG.integers(0, 6, (500, 4)) - np.array([2.0, -1, 7, 0])  # around, above, below and from zero
Y = X @ [1.3, -1, 0.8, 0.6] + RNG.normal(size=500)
HOLED = np.where(RNG.random(X.shape) < 0.2, np.nan, X)
LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])


@LAYOUTS
@pytest.mark.parametrize("objective", ["regression", "regression_l1"])
def test_lightgbm_reads_it_as_zero(layout, objective):
    params, curves = {"objective": objective, "num_leaves": 5, "metric": "l2", "verbose": -1}, {}
    options = {"valid_sets": [lgb.Dataset(HOLED, Y)], "callbacks": [lgb.record_evaluation(curves)]}
    ours = lgb.train(params, lgb.Dataset(layout(X), Y), 8, **options)
    as_zeros = ours.predict(np.nan_to_num(HOLED))
    assert_allclose(ours.predict(HOLED), as_zeros)
    assert_allclose(lightgbm.Booster(model_str=ours.model_to_string()).predict(HOLED), as_zeros)
    assert curves["valid_0"]["l2"][-1] == pytest.approx(np.mean((as_zeros - Y) ** 2))


def test_lightgbm_still_learns_the_way_in_a_column_that_has_some():
    mixed, params = np.c_[HOLED[:, :1], X[:, 1:]], {"num_leaves": 3, "verbose": -1}
    y = Y + 9 * np.isnan(mixed[:, 0])
    theirs, ours = (each.train(params, each.Dataset(mixed, y), 8) for each in (lightgbm, lgb))
    assert_allclose(ours.predict(HOLED), theirs.predict(HOLED), atol=1e-4)


@LAYOUTS
def test_xgboost_sends_it_right(layout):
    found = []
    for library in (xgboost, xgb):
        new, curves = library.DMatrix(HOLED, Y), {}
        options = {"evals": [(new, "new")], "evals_result": curves, "verbose_eval": False}
        rows = library.DMatrix(layout(X + np.array([9, 0, 0, 9])), Y)
        booster = library.train({"max_depth": 2}, rows, 8, **options)
        found.append([*booster.predict(new), *curves["new"]["rmse"]])
    assert_allclose(found[1], found[0], atol=1e-4)
