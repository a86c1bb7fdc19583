"""XGBoost's own train, cv and estimators, with our engine underneath."""

import copy
import json
import pickle

import numpy as np
import pytest
from reference.accelerated_xgboost import (  # noqa: F401
    X,
    accelerated,
    grades,
    is_handed_over,
    is_hollow,
    rounds_by_engine,
    score,
    switched_off,
    xgb,
    y,
)

from fastmargin import accel
from fastmargin.compat import xgboost as drop_in

BINARY = {"objective": "binary:logistic", "max_depth": 3}


class Watcher(xgb.callback.TrainingCallback):
    def __init__(self, act=lambda model, epoch: None):
        self.events, self.act = [], act

    def before_iteration(self, model, epoch, evals_log):
        self.events.append(("before", epoch, model.num_boosted_rounds()))

    def after_iteration(self, model, epoch, evals_log):
        self.events.append(("after", epoch, model.num_boosted_rounds()))
        self.act(model, epoch)


def events_of(n_rounds):
    return [
        (when, k, k + (when == "after")) for k in range(n_rounds) for when in ("before", "after")
    ]


def squared_error(margins, matrix):
    return margins - matrix.get_label(), np.ones(len(margins))


def test_the_model_and_the_history_are_the_drop_ins():
    params = BINARY | {"eta": 0.1, "subsample": 0.8, "eval_metric": ["auc", "error@0.7"], "seed": 3}
    rows, results = X.astype(np.float32), []
    for library in (xgb, drop_in):
        train, test = library.DMatrix(rows, y), library.DMatrix(rows[:99], y[:99])
        history = {}
        options = {"evals": [(test, "test")], "evals_result": history, "verbose_eval": False}
        results.append((library.train(params, train, 8, **options).predict(train), history))
    np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-6)
    for name in params["eval_metric"]:
        assert results[0][1]["test"][name] == pytest.approx(results[1][1]["test"][name])
    assert rounds_by_engine() == {"fastmargin": 8}


def test_a_fit_and_a_prediction_leave_xgboost_without_rows_or_trees():
    seen = []

    def objective(margins, matrix):
        seen.append(matrix)
        return squared_error(margins, matrix)

    booster = xgb.train({}, xgb.QuantileDMatrix(X, score), 2, obj=objective)
    model = xgb.XGBClassifier(n_estimators=50, early_stopping_rounds=2)
    model.fit(X[:4000], grades[:4000], eval_set=[(X[4000:], grades[4000:])], verbose=False)
    assert model.score(X[4000:], grades[4000:]) > 0.7 and model.best_iteration < 49
    assert is_hollow(seen[0]) and not is_handed_over(booster)
    assert not is_handed_over(model.get_booster())
    calls = {entry.call for entry in accel.report() if entry.engine == "fastmargin"}
    assert calls >= {"xgboost.train", "xgboost.XGBClassifier.fit"}


def test_a_pickle_holds_nothing_of_ours():
    model = xgb.XGBRegressor(n_estimators=5).fit(X, score)
    model.get_booster().note = "mine"
    model.get_booster().set_attr(empty="", author="me")
    copied, pickled = copy.deepcopy(model), pickle.dumps(model)
    expected = model.predict(X)
    assert b"fastmargin" not in pickled
    with switched_off():
        for each in (pickle.loads(pickled), copied, model):
            assert (each.predict(X) == expected).all()
            assert (each.get_booster().note, each.get_booster().attr("author")) == ("mine", "me")


@pytest.mark.parametrize(
    "params", [{"max_depth": 2, "eta": 0.2}, {"booster": "dart", "rate_drop": 0.5}]
)
def test_the_configuration_is_xgboosts_own(params):
    def configuration():
        config = json.loads(
            xgb.train(params | {"base_score": 0.3}, xgb.DMatrix(X, y), 3).save_config()
        )
        config["learner"]["generic_param"].pop("rng_state", None)
        return config

    ours = configuration()
    with switched_off():
        assert ours == configuration()


def test_callbacks_may_use_and_change_the_model_in_any_round():
    matrix, margins = xgb.DMatrix(X, y), []

    def act(model, epoch):
        margins.append(model.predict(matrix, output_margin=True))
        if epoch % 2:
            assert len(model.get_dump()) == epoch + 1

    rates = xgb.callback.LearningRateScheduler([0.3, 0.3, 0.0, 0.3, 0.3])
    booster = xgb.train(BINARY, matrix, 5, callbacks=[watcher := Watcher(act), rates])
    assert watcher.events == events_of(5) and rounds_by_engine() == {"fastmargin": 5}
    assert [(a == b).all() for a, b in zip(margins, margins[1:], strict=False)] == [0, 0, 1, 0]  # noqa: RUF007
    with switched_off():
        for k, each in enumerate(margins, 1):
            assert (
                booster.predict(matrix, output_margin=True, iteration_range=(0, k)) == each
            ).all()


def test_a_schedule_leaves_the_default_metric_as_it_is():
    params = {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}
    matrix, history = xgb.DMatrix(X, grades, group=[100] * 50), {}
    options = {"evals": [(matrix, "a")], "evals_result": history, "verbose_eval": False}
    rates = xgb.callback.LearningRateScheduler([0.2] * 3)
    booster = xgb.train(params, matrix, 3, callbacks=[rates], **options)
    assert float(booster.eval(matrix).split(":")[1]) == pytest.approx(history["a"]["ndcg"][-1])


def test_custom_functions_get_the_users_matrices():
    train, test, history = xgb.DMatrix(X, score), xgb.DMatrix(X[:50], score[:50]), {}

    def metric(margins, matrix):
        assert matrix is test
        return "own", np.sqrt(np.mean((margins - matrix.get_label()) ** 2))

    options = {"evals": [(test, "test")], "evals_result": history, "verbose_eval": False}
    xgb.train({}, train, 9, obj=squared_error, custom_metric=metric, **options)
    assert history["test"]["own"] == pytest.approx(history["test"]["rmse"], abs=1e-5)
    assert history["test"]["rmse"][-1] < 0.8 and rounds_by_engine() == {"fastmargin": 9}


def test_a_loop_of_ones_own_is_like_a_custom_objective():
    matrix = xgb.DMatrix(X, score)
    booster = xgb.Booster({}, [matrix])
    for k in range(4):
        margins = booster.predict(matrix, output_margin=True, training=True)
        grad, hess = squared_error(margins, matrix)
        booster.boost(matrix, k, grad=grad, hess=hess)
    expected = xgb.train({}, matrix, 4, obj=squared_error).predict(matrix)
    assert (booster.predict(matrix) == expected).all() and rounds_by_engine() == {"fastmargin": 8}


def test_cv_is_near_xgboosts():
    def loss():
        return xgb.cv(BINARY, xgb.DMatrix(X, y), 10, as_pandas=False)["test-logloss-mean"][-1]

    ours = loss()
    assert rounds_by_engine() == {"fastmargin": 30}
    with switched_off():
        assert ours == pytest.approx(loss(), rel=0.05)


@pytest.mark.parametrize("params", [BINARY, {"objective": "multi:softprob", "num_class": 2}])
def test_training_goes_on_from_xgboosts_trees(params):
    with switched_off():
        earlier = xgb.train(params, xgb.DMatrix(X, y), 3)
        before = earlier.predict(xgb.DMatrix(X))
    matrix, history = xgb.DMatrix(X, y), {}
    options = {"evals": [(matrix, "train")], "evals_result": history, "verbose_eval": False}
    booster = xgb.train(params, matrix, 3, xgb_model=earlier, **options)
    assert rounds_by_engine() == {"fastmargin": 3} and booster.num_boosted_rounds() == 6
    with switched_off():
        assert (booster.predict(matrix, iteration_range=(0, 3)) == before).all()
        [losses] = history["train"].values()
        assert float(booster.eval(matrix).split(":")[1]) == pytest.approx(losses[-1], abs=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "params",
    [
        {"booster": "gblinear", "updater": "coord_descent"},
        {"tree_method": "exact"},
        {"updater": "grow_colmaker,prune"},
    ],
)
def test_what_we_lack_runs_as_if_we_were_not_there(params):
    booster = xgb.train(params, xgb.DMatrix(X, y), 3, callbacks=[watcher := Watcher()])
    [entry] = accel.report()
    assert entry[:2] == ("xgboost.train", "xgboost") and entry[3:5] == (1, 3)
    assert "does not support" in entry.reason and len(watcher.events) == 6
    with switched_off():
        assert booster.save_raw() == xgb.train(params, xgb.DMatrix(X, y), 3).save_raw()
    with accel.installed(strict=True), pytest.raises(accel.FallbackError, match="not support"):
        xgb.train(params, xgb.DMatrix(X, y), 3)


def test_a_later_refusal_hands_the_trees_over():
    matrix, calls = xgb.DMatrix(X, score), []

    def objective(margins, matrix):
        calls.append(margins)
        return squared_error(margins, matrix)

    watcher = Watcher(lambda model, k: k == 1 and model.set_param("tree_method", "exact"))
    booster = xgb.train({}, matrix, 5, obj=objective, callbacks=[watcher])
    assert watcher.events == events_of(5) and len(calls) == 5
    assert rounds_by_engine() == {"fastmargin": 2, "xgboost": 3}
    for k in (2, 4):
        assert booster.predict(matrix, iteration_range=(0, k)) == pytest.approx(calls[k], abs=1e-5)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("params", "label", "words"),
    [
        ({"max_depth": -1}, y, "max_depth"),
        ({"objective": "nonsense"}, y, "Unknown objective"),
        (BINARY, y + 1, r"\[0, ?1\]|\(0, ?1\)"),
        ({"objective": "multi:softprob", "num_class": 2}, grades, "label"),
        ({}, y[:-1], "size|Size"),
        ({}, np.where(y, np.nan, 0), "Label contains NaN"),
    ],
)
def test_a_mistake_raises_xgboosts_error(params, label, words, strict):
    with accel.installed(strict=strict), pytest.raises(xgb.core.XGBoostError, match=words):
        xgb.train(params, xgb.DMatrix(X, label), 2)


def test_an_error_in_an_objective_comes_through_once():
    calls = []

    def objective(*_):
        calls.append(1)
        raise ValueError("mine")

    with pytest.raises(ValueError, match="mine") as caught:
        xgb.train({}, xgb.DMatrix(X, y), 2, obj=objective)
    assert caught.type is ValueError and len(calls) == 1


def test_xgboost_warns_of_unknown_parameters_once():
    with xgb.config_context(verbosity=1), pytest.warns(UserWarning, match="max_dept") as caught:
        xgb.train({"max_dept": 3}, xgb.DMatrix(X, y), 3).save_raw()
    assert len(caught) == 1 and rounds_by_engine() == {"fastmargin": 3}


def test_a_fault_of_ours_is_raised(monkeypatch):
    monkeypatch.setattr(drop_in.Booster, "update", lambda *_: [].pop())
    with pytest.raises(IndexError):
        xgb.train({}, xgb.DMatrix(X, y), 2)


def test_objects_outlive_the_accelerator():
    accel.uninstall()
    before = [dict(vars(each)) for each in (xgb.Booster, xgb.DMatrix, xgb.QuantileDMatrix)]
    accel.install()
    matrix = xgb.QuantileDMatrix(X, y)
    unused = xgb.Booster(BINARY, [matrix])
    booster = xgb.train(
        BINARY, matrix, 4, callbacks=[Watcher(lambda _, k: k and accel.uninstall())]
    )
    unused.update(matrix, 0)
    assert booster.num_boosted_rounds() == 4 and rounds_by_engine() == {"fastmargin": 2}
    assert matrix.num_nonmissing() == np.isfinite(X).sum()
    assert before == [dict(vars(each)) for each in (xgb.Booster, xgb.DMatrix, xgb.QuantileDMatrix)]


def test_a_parameter_of_our_own_is_passed_on(recwarn):
    params = BINARY | {"split_subsample": 0.3}

    def script(lib, params):
        matrix = lib.DMatrix(X, y)
        booster = pickle.loads(pickle.dumps(lib.train(params, matrix, 2)))
        booster.update(matrix, 2)
        return booster.predict(matrix)

    sampled = script(xgb, params)
    assert not recwarn
    np.testing.assert_allclose(sampled, script(drop_in, params), atol=1e-6)
    assert abs(sampled - script(xgb, BINARY)).max() > 0.01
    estimator = xgb.XGBClassifier(n_estimators=3, **params).fit(X, y)
    np.testing.assert_allclose(estimator.predict_proba(X)[:, 1], sampled, atol=1e-6)
    with pytest.raises(ValueError, match="split_subsample"):
        xgb.train({"split_subsample": 2}, xgb.DMatrix(X, y))
    with pytest.warns(UserWarning, match="split_subsample has no effect"):
        xgb.train(params | {"tree_method": "exact"}, xgb.DMatrix(X, y), 1)
