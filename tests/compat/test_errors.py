"""The drop-ins' errors answer to two names, and nothing else about a call changes."""

import contextlib
import copy
import gc
import importlib
import inspect
import pickle
import traceback
import types
import weakref

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import fastmargin.compat.lightgbm as lgb
import fastmargin.compat.xgboost as xgb
from fastmargin.compat._shared.surface import raise_as

X = np.random.default_rng(0).normal(size=(60, 2))
Y = X[:, 0]
LightGBMError, XGBoostError = lgb.basic.LightGBMError, xgb.core.XGBoostError
FAULTS = [
    (LightGBMError, ValueError, lambda: lgb.LGBMRegressor().fit(X, Y[1:])),
    (LightGBMError, TypeError, lambda: lgb.engine.train({}, X)),
    (LightGBMError, TypeError, lambda: lgb.callback.early_stopping("3")),
    (LightGBMError, ValueError, lambda: lgb.cv({"num_leaves": -4}, lgb.Dataset(X, Y))),
    (LightGBMError, FileNotFoundError, lambda: lgb.Booster(model_file="no/such/model")),
    (LightGBMError, NotImplementedError, lambda: lgb.Booster().set_network("")),
    (LightGBMError, ValueError, lambda: lgb.LGBMRanker().fit(X, Y)),
    (XGBoostError, ValueError, lambda: xgb.XGBRegressor().fit(X, Y).predict(X[:, :1])),
    (XGBoostError, TypeError, lambda: xgb.training.train({}, X)),
    (XGBoostError, ValueError, lambda: xgb.callback.EarlyStopping(-1)),
    (XGBoostError, ValueError, lambda: setattr(xgb.DMatrix(X), "feature_names", ["one"])),
    (XGBoostError, FileNotFoundError, lambda: xgb.XGBRegressor().load_model("no/such/model")),
    (XGBoostError, FloatingPointError, lambda: xgb.XGBRegressor(eta=1e300).fit(X, Y * 1e30)),
    (XGBoostError, NotImplementedError, lambda: xgb.XGBRegressor(booster="gblinear").fit(X, Y)),
]


@pytest.mark.parametrize(("peer_class", "kind", "call"), FAULTS)
def test_an_error_has_both_classes_even_after_a_pickle(peer_class, kind, call):
    with pytest.raises(peer_class) as caught:
        call()
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)), copy.copy(caught.value):
        assert isinstance(error, kind) and isinstance(error, peer_class)
        assert str(error) == str(caught.value) != ""
        if kind is FileNotFoundError:
            assert (error.errno, str(error.filename)) == (2, "no/such/model")


def test_the_traceback_is_told_once_and_ends_at_the_fault():
    with pytest.raises(LightGBMError) as caught:
        lgb.train({}, X)
    assert traceback.extract_tb(caught.tb)[-1].line.startswith("raise TypeError")
    assert "".join(traceback.format_exception(caught.value)).count("Traceback") == 1


def test_a_failed_call_lets_go_of_its_data_at_once():
    rows = X.copy()
    watcher = weakref.ref(rows)
    gc.disable()
    try:
        try:
            lgb.train({}, rows)
        except LightGBMError:
            del rows
        assert watcher() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: lgb.LGBMRegressor(n_estimators=1).fit(rows, rows[:, 0]),  # it has no classes_
        lambda rows: lgb.train({}, lgb.Dataset(rows, rows[:, 0]), callbacks=[lambda _: {}[0]]),
    ],
)
def test_an_error_that_passes_unchanged_holds_no_data(call):
    rows = X.copy()
    watcher = weakref.ref(rows)
    gc.disable()
    try:
        with contextlib.suppress(KeyError):
            call(rows)
        del rows
        assert watcher() is None
    finally:
        gc.enable()


class Calls(xgb.callback.TrainingCallback):
    def __init__(self, function):
        self.after_iteration = function


@pytest.mark.parametrize(
    "fit",
    [
        lambda own: lgb.LGBMRegressor().fit(X, Y, callbacks=[own]),
        lambda own: lgb.LGBMRegressor(objective=lambda y, scores: own()).fit(X, Y),
        lambda own: lgb.cv({}, lgb.Dataset(X, Y), stratified=False, feval=own),
        lambda own: xgb.XGBRegressor(callbacks=[Calls(own)]).fit(X, Y),
        lambda own: xgb.train({}, xgb.DMatrix(X, Y), obj=own),
    ],
)
def test_the_users_own_error_is_left_alone(fit):
    error = ValueError("mine")

    def own(*_):
        raise error

    with pytest.raises(ValueError) as caught:
        fit(own)
    assert caught.value is error


def test_so_is_that_of_a_metric_from_scikit_learn():
    with pytest.raises(ValueError) as caught:
        xgb.XGBRegressor(eval_metric=log_loss).fit(X, Y, eval_set=[(X, Y)])
    assert not isinstance(caught.value, XGBoostError)


def test_errors_that_steer_python_keep_their_class():
    for model in lgb.LGBMRegressor(), xgb.XGBRegressor():
        assert not hasattr(model, "feature_importances_")
        with pytest.raises(NotFittedError) as caught:
            model.predict(X)
        assert caught.type is NotFittedError
    assert len(list(xgb.train({}, xgb.DMatrix(X, Y), 3))) == 3


def test_functions_keep_their_signatures_and_pickle():
    for function in lgb.train, lgb.early_stopping, xgb.train, xgb.Booster.predict:
        assert pickle.loads(pickle.dumps(function)) is function
        assert function.__doc__ and "args" not in inspect.signature(function).parameters


def test_a_warning_blames_the_callers_line():
    model = lgb.LGBMClassifier(n_estimators=1, objective=lambda y, s: (s - y, np.ones(len(y))))
    model.fit(X, Y > 0)
    with pytest.warns(UserWarning, match="raw scores") as caught:
        model.predict_proba(X)
    assert caught[0].filename == __file__


def test_every_kind_of_member_is_covered():
    module = types.ModuleType("fastmargin.new")
    source = """
__all__ = ["New"]
def fail(*_): raise KeyError("k")
class New:
    method, value, of_class, plain = fail, property(fail), classmethod(fail), staticmethod(fail)
"""
    exec(source, vars(module))
    raise_as(LightGBMError, module)
    for name in "method", "value", "of_class", "plain":
        with pytest.raises(LightGBMError, match="'k'"):
            getattr(module.New(), name)()


@pytest.mark.parametrize(
    ("ours", "modules"),
    [
        (lgb, "basic callback engine plotting sklearn"),
        (xgb, "callback core plotting sklearn training"),
    ],
)
def test_names_live_where_the_peer_keeps_them(ours, modules):
    peer = ours.__name__.rpartition(".")[2]
    for module in modules.split():
        theirs = importlib.import_module(f"{peer}.{module}")
        for name in getattr(ours, module).__all__:
            offered = getattr(getattr(ours, module), name)
            assert hasattr(theirs, name) and getattr(ours, name, offered) is offered


def test_the_versions_are_the_peers():
    assert (lgb.__version__, xgb.__version__) == ("4.7.0", "3.2.0")
