"""A Booster that is trained by hand. With few distinct values, XGBoost grows the same trees."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin.compat.xgboost as xgb

RNG = np.random.default_rng(0)
X = RNG.integers(5, size=(600, 3)).astype(float)
Y = X[:, 0] * X[:, 1] / 8 + RNG.random(600)
LABELS = {
    "reg:squarederror": Y,
    "binary:logistic": Y > 1,
    "multi:softprob": (Y * 2).clip(0, 2) // 1,
}
SHALLOW = {"max_depth": 2}


def assert_as_xgboost(script):
    assert_allclose(script(xgb), script(xgboost), rtol=2e-4, atol=2e-5)


def squared_error(margins, matrix):
    return margins - matrix.get_label(), np.ones(len(margins))


def figures(line):
    first, *rest = line.split("\t")
    return first, {name: float(value) for name, value in (each.split(":") for each in rest)}


@pytest.mark.parametrize("objective", LABELS)
def test_updates_give_the_bits_of_train_and_every_prediction_is_fresh(objective):
    params = {"objective": objective, "subsample": 0.7, "num_class": 3 * ("multi" in objective)}
    matrix = xgb.DMatrix(X, LABELS[objective])
    whole, booster = xgb.train(params, matrix, 4), xgb.Booster(params, [matrix])
    for k in range(4):
        booster.update(matrix, k)
        expected = whole.predict(matrix, iteration_range=(0, k + 1))
        assert_array_equal(booster.predict(matrix), expected)
        assert_array_equal(booster.inplace_predict(X), expected)


@pytest.mark.parametrize("reopened", ["live", "reset", "pickled", "loaded"])
@pytest.mark.parametrize(
    "change",
    [
        {"eta": 0.9},
        {"max_depth": 1, "lambda": 40},
        {"min_child_weight": 80},
        {"base_score": 0.2},
        {"objective": "count:poisson", "max_delta_step": 0.5},
        {"scale_pos_weight": 3},
    ],
    ids=str,
)
def test_parameters_change_between_rounds(change, reopened):
    def script(module):
        matrix = module.DMatrix(X, Y > 1)
        booster = module.Booster(SHALLOW | {"objective": "binary:logistic"}, [matrix])
        booster.update(matrix, 0)
        booster = {
            # XGBoost would go on from cached margins, which have the old base score.
            "live": lambda: booster if module is xgb else booster.reset(),
            "reset": booster.reset,
            "pickled": lambda: pickle.loads(pickle.dumps(booster)),
            "loaded": lambda: module.Booster(SHALLOW, model_file=booster.save_raw()),
        }[reopened]()
        booster.set_param(change)
        at_once = booster.inplace_predict(X)
        booster.update(matrix, 1)
        return [at_once, booster.inplace_predict(X)]

    assert_as_xgboost(script)


def test_other_data_labels_and_objectives_between_rounds():
    def script(module):
        matrix = module.DMatrix(X, Y)
        booster = module.Booster(SHALLOW, [matrix])
        before = booster.predict(matrix)
        booster.update(matrix, 0)
        matrix.set_info(label=-Y, weight=1 + X[:, 2])
        booster.update(matrix, 1)
        booster.update(module.DMatrix(X[:200], Y[:200]), 2)
        booster.update(matrix, 3, squared_error)
        gradient, hessian = squared_error(booster.predict(matrix, output_margin=True), matrix)
        booster.boost(matrix, 4, grad=gradient, hess=2 * hessian)
        return [before, booster.predict(matrix)]

    assert_as_xgboost(script)


def test_gradients_need_no_labels():
    def script(module):
        booster = module.Booster(SHALLOW, [matrix := module.DMatrix(X)])
        booster.boost(matrix, 0, grad=-Y, hess=np.ones(600))
        return booster.predict(matrix)

    assert_as_xgboost(script)
    with pytest.raises(ValueError, match="both grad and hess"):
        xgb.Booster().boost(xgb.DMatrix(X), 0, grad=Y)


def test_parameters_outlast_load_model():
    def script(module):
        saved = module.train(SHALLOW, matrix := module.DMatrix(X, Y), 2).save_raw()
        booster = module.Booster({"eta": 1.0, "max_depth": 1})
        booster.load_model(saved)
        booster.update(matrix, 2)
        return booster.predict(matrix)

    assert_as_xgboost(script)


def test_a_model_of_no_rounds_has_not_chosen_its_base_score():
    def script(module):
        blank = module.train(SHALLOW, matrix := module.DMatrix(X, Y), 0)
        return module.train({}, matrix, 1, xgb_model=blank).predict(matrix)

    assert_as_xgboost(script)


@pytest.mark.parametrize("objective", LABELS)
def test_evaluation_before_during_and_after_training(objective):
    def script(module):
        y, many = LABELS[objective], "multi" in objective
        train = module.DMatrix(X[:400], y[:400])
        test = module.DMatrix(X[400:], y[400:], weight=1 + X[400:, 2])
        params = SHALLOW | {"objective": objective, "num_class": 3 * many}
        booster, sets = module.Booster(params, [train, test]), [(train, "a"), (test, "b")]
        lines = [booster.eval(test)]
        booster = module.Booster(params | {"eval_metric": "merror" if many else "mae"}, [train])
        for k in range(3):
            booster.update(train, k)
            lines.append(booster.eval_set(sets, k, lambda p, _: ("most", p.max()), bool(k % 2)))
        test.set_label(y[:200])
        return [*lines, booster.eval(test, "new", 7), booster.reset().eval(test)]

    for ours, theirs in zip(*(map(figures, script(each)) for each in (xgb, xgboost)), strict=True):
        assert (ours[0], list(ours[1])) == (theirs[0], list(theirs[1]))
        assert ours[1] == pytest.approx(theirs[1], rel=1e-4)


def test_a_bad_parameter_leaves_the_booster_as_it_was():
    booster = xgb.Booster(cache=[matrix := xgb.DMatrix(X, Y)])
    booster.update(matrix, 0)
    for change in ({"eta": 1, "max_depth": -1}, {"objective": "multi:softmax", "num_class": 3}):
        with pytest.raises(ValueError, match=r"max_depth|outputs"):
            booster.set_param(change)
    booster.update(matrix, 1)
    assert_array_equal(booster.predict(matrix), xgb.train({}, matrix, 2).predict(matrix))


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_booster_keeps_no_data_alive(by_hand):
    matrix = xgb.DMatrix(np.tile(X, (50, 1)), np.tile(Y, 50))
    booster = xgb.train(SHALLOW, matrix, 2, [(matrix, "own")], squared_error, verbose_eval=False)
    if by_hand:
        booster.update(matrix, 2, squared_error)
        booster.eval(matrix)
    assert len(pickle.dumps(booster)) < 10_000
    rows = weakref.ref(matrix._data)
    gc.disable()
    try:
        del matrix
        assert rows() is None
    finally:
        gc.enable()
    assert booster.num_boosted_rounds() == 2 + by_hand


def test_slices_and_iteration():
    def script(module):
        params = SHALLOW | {"objective": "multi:softprob", "num_class": 3}
        booster = module.train(params, module.DMatrix(X, LABELS["multi:softprob"]), 6)
        parts = [booster[1:5:2], booster[::3], booster[...], booster[:0], *booster]
        return [part.inplace_predict(X) for part in parts]

    assert_as_xgboost(script)


def test_names_that_were_set_before_the_first_round_are_required():
    booster = xgb.Booster(cache=[matrix := xgb.DMatrix(X, Y)])
    booster.feature_names = ["a", "b", "c"]
    with pytest.raises(ValueError, match="no feature names"):
        booster.update(matrix, 0)
