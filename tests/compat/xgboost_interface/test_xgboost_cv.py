"""`cv` and the callbacks. With few distinct values, XGBoost grows the same trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import fastmargin.compat.xgboost as xgb

RNG = np.random.default_rng(1)
X = RNG.integers(4, size=(900, 3)).astype(float)
Y = (X[:, 0] * X[:, 1] + 3 * RNG.normal(size=900) > 3).astype(int)
WEIGHT = RNG.random(900) + 0.5
PARAMS = {"objective": "binary:logistic", "max_depth": 2, "eta": 0.8}


def reweighted(train, test, params):
    return train, test, params | {"scale_pos_weight": 1 / train.get_label().mean()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nfold": 4, "seed": 5, "metrics": ["auc", "error"]},
        {"shuffle": False, "metrics": "rmse"},
        {"stratified": True, "seed": 2},
        {"folds": KFold(2, shuffle=True), "seed": 3},
        {"folds": [(np.arange(500), np.arange(500, 900))]},
        {"fpreproc": reweighted},
        {"num_boost_round": 40, "early_stopping_rounds": 2},
        {"custom_metric": lambda p, m: ("bias", float(np.mean(p - m.get_label())))},
        {"obj": lambda p, m: (p - m.get_label(), np.ones(len(p))), "metrics": "mae"},
    ],
    ids=lambda options: "-".join(options),
)
def test_cv_gives_xgboosts_frame(options):
    options = {"num_boost_round": 3} | options
    ours, theirs = (m.cv(PARAMS, m.DMatrix(X, Y, weight=WEIGHT), **options) for m in (xgb, xgboost))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4, atol=3e-6)


def test_cv_prints_and_calls_back_as_xgboost_does(capsys):
    def script(module):
        class Keep(module.callback.TrainingCallback):
            def after_training(self, model):
                self.boosters = [fold.bst for fold in model.cvfolds]
                return model

        callbacks = [keep := Keep(), module.callback.LearningRateScheduler([0.1, 0.5, 0.2, 1])]
        options = {"callbacks": callbacks, "verbose_eval": 2, "as_pandas": False}
        curves = module.cv(PARAMS, module.DMatrix(X, Y), 4, **options)
        return capsys.readouterr().out, list(curves), [b.inplace_predict(X) for b in keep.boosters]

    ours, theirs = script(xgb), script(xgboost)
    assert ours[:2] == theirs[:2]
    assert_allclose(ours[2], theirs[2], rtol=1e-4)


def test_cv_takes_frames_with_categories_and_leaves_numpys_generator():
    frame = pd.DataFrame({"a": X[:, 0], "b": np.array(list("wxyz"))[X[:, 1].astype(int)]})
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    inside, outside = np.arange(600)[::-1], np.arange(600, 900)
    curves = xgb.cv(PARAMS, xgb.DMatrix(frame, Y), 3, folds=[(inside, outside)])
    train, test = (xgb.DMatrix(frame.iloc[rows], Y[rows]) for rows in (inside, outside))
    xgb.train(PARAMS, train, 3, [(test, "test")], evals_result=(log := {}), verbose_eval=False)
    assert curves["test-logloss-mean"].tolist() == log["test"]["logloss"]
    xgb.cv(PARAMS, xgb.DMatrix(frame, Y), 1)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize("change", [{"max_depth": 1}, {"min_child_weight": 50}, {"nthread": 1}])
def test_a_callback_may_change_any_parameter_and_is_asked_once_a_round(change):
    def script(module):
        asked, log = [], {}

        class Change(module.callback.TrainingCallback):
            def before_iteration(self, model, epoch, evals_log):
                asked.append((epoch, model.num_boosted_rounds()))
                model.set_param(change if epoch == 2 else {})

        train, test = module.DMatrix(X[:600], Y[:600]), module.DMatrix(X[600:], Y[600:])
        options = {"callbacks": [Change()], "evals_result": log, "verbose_eval": False}
        module.train(PARAMS, train, 5, evals=[(test, "test")], **options)
        return np.r_[np.ravel(asked), log["test"]["logloss"]]

    assert_allclose(script(xgb), script(xgboost), rtol=1e-5)


@pytest.mark.parametrize("as_pickle", [False, True])
def test_checkpoints_have_xgboosts_names_and_rounds(as_pickle, tmp_path):
    def script(module):
        (folder := tmp_path / module.__name__).mkdir()
        saver = module.callback.TrainingCheckPoint(folder, "m", as_pickle, interval=2)
        earlier = module.train(PARAMS, matrix := module.DMatrix(X, Y), 3)
        module.train(PARAMS, matrix, 5, xgb_model=earlier, callbacks=[saver])
        return {
            path.name: (
                pickle.loads(path.read_bytes()) if as_pickle else module.Booster(model_file=path)
            ).num_boosted_rounds()
            for path in folder.iterdir()
        }

    assert script(xgb) == script(xgboost) != {}


def test_a_monitor_writes_to_a_logger_and_stopping_keeps_its_history(capsys):
    lines, matrix = [], xgb.DMatrix(X, Y)
    stop = xgb.callback.EarlyStopping(rounds=2, maximize=True)
    callbacks = [xgb.callback.EvaluationMonitor(logger=lines.append), stop]
    xgb.train(PARAMS, matrix, 9, [(matrix, "own")], callbacks=callbacks, verbose_eval=False)
    assert [line[:3] for line in lines] == ["[0]", "[1]", "[2]"]
    assert len(stop.stopping_history["own"]["logloss"]) == 3
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nfold": 1}, "nfold"),
        ({"folds": []}, "folds"),
        ({"folds": [([0, 900], [1])]}, "rindex"),
        ({"callbacks": [xgb.callback.EarlyStopping(1, save_best=True)]}, "save_best"),
    ],
)
def test_cv_names_what_is_wrong(options, cause):
    with pytest.raises(xgb.core.XGBoostError, match=cause):
        xgb.cv(PARAMS, xgb.DMatrix(X, Y), **options)
