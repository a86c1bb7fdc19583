"""Vector leaves, splits on categories and the draws of rows and columns, beside XGBoost's."""

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from reference.awkward import assert_close, check_draws, single
from reference.xgboost_models import IS_XGBOOST_3_2

from fastmargin.compat import xgboost as xgb

QUIET = {"verbosity": 0, "nthread": 1}
VECTORS = {"multi_strategy": "multi_output_tree"}
RNG = np.random.default_rng(0)
X = RNG.integers(8, size=(3000, 4)).astype(float)
Y = single(np.sin(X) @ RNG.normal(size=(4, 3)) + RNG.normal(size=(3000, 3)) / 4)
as_in_3_2 = pytest.mark.skipif(not IS_XGBOOST_3_2, reason="XGBoost has since changed its trees.")


def margins(library, params, X=X, y=Y, n_rounds=2, obj=None, **fields):
    matrix = library.DMatrix(X, y, **fields)
    booster = library.train(QUIET | params, matrix, n_rounds, obj=obj)
    return booster.predict(matrix, output_margin=True)


@as_in_3_2
@pytest.mark.parametrize(
    ("objective", "kind"),
    [("reg:squarederror", "real"), ("binary:logistic", "shares"), ("multi:softprob", "classes")],
)
def test_vector_leaves(objective, kind):
    def check(draw):
        X, params = draw.column(), VECTORS | {"objective": objective, "min_child_weight": 0}
        params |= draw.some_of(eta=[1, 0.03], reg_lambda=[0.1, 30], max_depth=[1, 2])
        y = np.column_stack([draw.labels(kind, X) for _ in range(3)])
        if kind == "classes":
            y, params["num_class"] = y[:, 0], 3
        problem, weight = (params, X, y), draw.weights()
        found, expected = (margins(each, *problem, weight=weight) for each in (xgb, xgboost))
        assert_close(found, expected, (draw, params), 3e-4)

    check_draws(objective, 20, check)


@as_in_3_2
def test_splits_on_categories():
    def check(draw):
        codes = draw.rng.permutation(400) % draw.one_of(2, 3, 4, 7, 30) + 0.0
        y = single(draw.rng.normal(size=30)[codes.astype(int)] + draw.rng.normal(size=400))
        codes[: draw.one_of(0, 40)] = np.nan
        params = {"max_depth": draw.one_of(1, 2)} | draw.some_of(
            max_cat_to_onehot=[1, 5, 100],
            max_cat_threshold=[1, 2, 5],
            reg_lambda=[0.1, 30],
            min_child_weight=[20.5],
        )
        problem, types = (params, codes[:, None], y, 1), {"feature_types": ["c"]}
        found, expected = (margins(each, *problem, **types) for each in (xgb, xgboost))
        assert_close(found, expected, (draw, params))

    check_draws("categories", 60, check)


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.2, "sampling_method": "gradient_based"},
        {"subsample": 0.5, "colsample_bynode": 0.5, "num_parallel_tree": 4},
        {"booster": "dart", "rate_drop": 0.2},
        {"booster": "dart", "one_drop": True, "sample_type": "weighted", "skip_drop": 0.3},
    ],
    ids=str,
)
def test_random_rounds_learn_as_fast_as_xgboosts(params):
    def error(library):
        fits = [margins(library, params | {"seed": k}, X, Y[:, 0], 10) for k in range(6)]
        return np.std(fits - Y[:, 0])

    assert error(xgb) == pytest.approx(error(xgboost), rel=0.06)


@pytest.mark.parametrize("params", [{"colsample_bytree": 0.25}, {"colsample_bynode": 0.25}])
def test_columns_are_drawn_by_their_weights(params):
    matrix = xgb.DMatrix(X, Y[:, 0], feature_weights=[0, 1, 3, 6])
    booster = xgb.train(QUIET | params | {"max_depth": 1, "eta": 0.001}, matrix, 600)
    shares = [booster.get_score().get(f"f{j}", 0) / 600 for j in range(4)]
    assert_allclose(shares, [0, 0.1, 0.3, 0.6], atol=0.06)


def test_the_strategy_may_change_between_rounds():
    matrix, expected = xgb.DMatrix(X, Y), 0
    booster = xgb.Booster(QUIET | {"base_score": 0}, [matrix])
    for k, strategy in enumerate(["multi_output_tree", "one_output_per_tree"] * 2):
        booster.set_param("multi_strategy", strategy)
        booster.update(matrix, k)
        start = {"base_margin": expected + np.zeros_like(Y)}
        expected = margins(xgb, {"multi_strategy": strategy}, n_rounds=1, **start)
    assert_allclose(booster.inplace_predict(X), expected, atol=1e-4)
    peer = xgboost.Booster(model_file=booster.save_raw())
    assert_allclose(peer.inplace_predict(X), expected, atol=1e-4)


def squared_error(base, reduce):
    class Squared(base):
        def __init__(self):
            self.iterations = []

        def __call__(self, iteration, y_pred, dtrain):
            self.iterations.append(iteration)
            return y_pred - Y, np.ones_like(Y)

        def split_grad(self, iteration, grad, hess):
            return reduce and (reduce(grad), reduce(hess))

    return Squared()


@as_in_3_2
@pytest.mark.parametrize("reduce", [None, lambda a: a[:, 0].copy(), lambda a: a[:, 1:].copy()])
def test_other_derivatives_choose_the_splits(reduce):
    params, theirs = VECTORS | {"max_depth": 2}, xgboost.objective.TreeObjective
    expected = margins(xgboost, params, obj=squared_error(theirs, reduce))
    found = margins(xgb, params, obj=(ours := squared_error(xgb.objective.TreeObjective, reduce)))
    assert_allclose(found, expected, atol=1e-4)
    assert ours.iterations == [0, 1]
    assert_array_equal(margins(xgb, params, obj=squared_error(theirs, reduce)), found)


def test_other_derivatives_need_vector_leaves():
    with pytest.raises(ValueError, match="multi_output_tree"):
        margins(xgb, {}, obj=squared_error(xgb.objective.TreeObjective, np.abs))
