"""A Booster's rounds and metrics: on our engine, until it turns one down."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from xgboost import Booster, DMatrix

from fastmargin.accel._fallback import FallbackError, allow_fallback, on_peer_after
from fastmargin.accel._ledger import calling_function, record
from fastmargin.accel._patches import Patches
from fastmargin.accel._xgboost.boosters import STAND_INS, StandIn, stand_in_of
from fastmargin.accel._xgboost.configuration import KEPT, Configuration
from fastmargin.accel._xgboost.matrices import matrix_of, unbinned
from fastmargin.accel._xgboost.training import Training
from fastmargin.compat._shared.errors import muted, warn_caller
from fastmargin.compat._shared.options import UnsupportedError, refuse

_Result = TypeVar("_Result")


def patch(patches: Patches) -> None:
    patches.wrap(Booster, "update", _update)
    patches.wrap(Booster, "boost", _boost)
    patches.wrap(Booster, "eval_set", _eval_set)
    patches.wrap(Booster, "_assign_dmatrix_features", _match_names)


class _Objective:
    """The user's function, or its result. It is called once a round, whoever grows the trees."""

    def __init__(self, function: Any, dtrain: Any, result: dict[str, Any] | None = None) -> None:
        self._function, self._dtrain, self.result = function, dtrain, result
        self.error: Exception | None = None

    def __call__(self, margins: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.result is None:
            try:
                grad, hess = self._function(margins, self._dtrain)
            except Exception as error:
                self.error = error
                raise
            self.result = {"grad": grad, "hess": hess}
        return self.derivatives()

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        grad, hess = (self.result or {}).values()
        if not (isinstance(grad, np.ndarray) and isinstance(hess, np.ndarray)):
            refuse("gradients and Hessians other than NumPy arrays under the accelerator")
        return grad, hess

    def run_round(self, ours: Any, twin: Any, iteration: int) -> None:
        if self._function is None:
            ours.boost(twin, iteration, *self.derivatives())
        elif any(each.__module__ == "xgboost.objective" for each in type(self._function).__mro__):
            refuse("XGBoost's experimental classes of objectives")
        else:
            ours.update(twin, iteration, self)


def _update(original: Callable, owner: Any, dtrain: Any, iteration: int, fobj: Any = None) -> None:
    def on_peer(booster: Any) -> None:
        if objective is None or objective.result is None:
            original(booster, dtrain, iteration, fobj)
        else:
            booster.boost(dtrain, iteration, **objective.result)

    objective = None if fobj is None else _Objective(fobj, dtrain)
    _round(owner, dtrain, iteration, objective, on_peer)


def _boost(
    original: Callable, owner: Any, dtrain: Any, iteration: int, *args: Any, **given: Any
) -> None:
    def on_peer(booster: Any) -> None:
        if objective.result is None:
            original(booster, dtrain, iteration, *args, **given)
        else:
            original(booster, dtrain, iteration, **objective.result)

    named = dict(zip(("grad", "hess"), args, strict=False), **given)
    named = {name: each for name, each in named.items() if each is not None}
    if named.keys() == {"fobj"}:
        objective = _Objective(named["fobj"], dtrain)
    elif named.keys() == {"grad", "hess"}:
        objective = _Objective(None, dtrain, {name: named[name] for name in ("grad", "hess")})
    else:
        stand_in_of(owner).forget_model()
        return original(owner, dtrain, iteration, *args, **given)
    return _round(owner, dtrain, iteration, objective, on_peer)


def _round(
    owner: Any,
    dtrain: Any,
    iteration: int,
    objective: _Objective | None,
    on_peer: Callable[[Any], None],
) -> None:
    start, stand_in = time.perf_counter(), stand_in_of(owner)
    n_recorded = stand_in.n_recorded
    if stand_in.reason or not isinstance(dtrain, DMatrix):
        on_peer(owner)
    else:
        owner._assign_dmatrix_features(dtrain)
        config = _new_configuration(owner)
        try:
            with muted():
                _run_round(stand_in, config, dtrain, iteration, objective)
        except Exception as error:
            if objective is None or objective.error is None:
                _fall_back(owner, error, on_peer)
    if objective is not None and objective.error is not None:
        raise objective.error
    if stand_in.n_recorded == n_recorded:  # XGBoost's `update` may call its `boost`
        _record(stand_in, start, rounds=1)


def _run_round(
    stand_in: StandIn,
    config: Configuration | None,
    dtrain: Any,
    iteration: int,
    objective: _Objective | None,
) -> None:
    matrix = matrix_of(dtrain)
    training = _training(stand_in, config, matrix)
    watched = [matrix_of(each) for ref in stand_in.watched if (each := ref()) is not None]
    twin, stand_in.watched = training.prepare(matrix, objective is not None, watched), []
    n_rounds = training.ours.num_boosted_rounds()
    try:
        if objective is None:
            training.ours.update(twin, iteration)
        else:
            objective.run_round(training.ours, twin, iteration)
    finally:  # an interruption may come after the round
        if training.ours.num_boosted_rounds() > n_rounds:
            stand_in.count_round()


def _new_configuration(owner: Any) -> Configuration | None:
    """Here XGBoost checks the parameters, and raises or warns as it would have in the round."""
    if (stand_in := stand_in_of(owner)).training is None:
        stand_in.forget_model()
    elif not stand_in.has_new_parameters:
        return None
    config, stand_in.has_new_parameters = Configuration(stand_in.bare, vars(owner).get(KEPT)), False
    return config


def _training(stand_in: StandIn, config: Configuration | None, matrix: Any = None) -> Training:
    if stand_in.training is None:
        assert config is not None
        stand_in.training = Training(stand_in.bare, config, matrix)
    elif config is not None:
        stand_in.training.follow(config)
    return stand_in.training


def _fall_back(owner: Any, error: Exception, call: Callable[[Any], _Result]) -> _Result:
    """XGBoost gets the trees so far, and goes on from them."""
    stand_in, reason = stand_in_of(owner), str(error) or type(error).__name__
    stand_in.forget_model()
    try:
        allow_fallback("xgboost", reason)
    except FallbackError as strict:
        if not isinstance(error, UnsupportedError):  # it may be the user's mistake, or our fault
            stand_in_of(trial := owner.copy()).reason = reason
            on_peer_after(error, lambda: call(trial))
        raise strict from None
    stand_in.reason, stand_in.caller = reason, ""
    for name in vars(owner).get(KEPT, ()):
        warn_caller(f"{name} has no effect, since XGBoost is training this model. {reason}")
    try:
        return on_peer_after(error, lambda: call(owner))
    except Exception:
        stand_in.reason = ""
        raise


def _record(stand_in: StandIn, start: float, rounds: int = 0) -> None:
    stand_in.n_recorded += rounds
    if is_first := not stand_in.caller:
        stand_in.caller = calling_function("xgboost", "Booster.update")
    record(stand_in.caller, time.perf_counter() - start, stand_in.reason, int(is_first), rounds)


def _eval_set(
    original: Callable,
    owner: Any,
    evals: Any,
    iteration: int = 0,
    feval: Any = None,
    output_margin: bool = True,
) -> str:
    start, stand_in, evals = time.perf_counter(), STAND_INS.get(owner), list(evals)
    if not all(isinstance(each[0], DMatrix) and isinstance(each[1], str) for each in evals):
        return original(owner, evals, iteration, feval, output_margin)

    def on_peer(booster: Any) -> str:
        if stand_in is None or stand_in.has_our_trees or not stand_in.reason:
            sets = [(unbinned(data), name) for data, name in evals]
            return original(booster, sets, iteration, feval, output_margin)
        return original(booster, evals, iteration, feval, output_margin)

    if stand_in is None or stand_in.training is None:
        text = on_peer(owner)
        if stand_in is not None and stand_in.reason:
            _record(stand_in, start)
        return text
    for data, _ in evals:
        owner._assign_dmatrix_features(data)
    config = _new_configuration(owner)
    if not stand_in.training.is_evaluated:
        original(stand_in.bare, [], iteration)  # which adds the default metric to its config
        stand_in.training.is_evaluated = True
    try:
        with muted():
            training = _training(stand_in, config)
            twins = [(training.twin(matrix_of(data)), name) for data, name in evals]
            text = training.ours.eval_set(twins, iteration)
    except Exception as error:
        return _fall_back(owner, error, on_peer)
    for (data, name), (twin, _) in zip(evals, twins, strict=True) if feval is not None else ():
        returned = feval(training.ours.predict(twin, output_margin=output_margin), data)
        for metric, value in returned if isinstance(returned, list) else [returned]:
            text += "\t%s-%s:%f" % (name, metric, value)  # noqa: UP031, which takes any number
    _record(stand_in, start)
    return text


def _match_names(original: Callable, owner: Any, data: Any) -> None:
    """XGBoost compares every name in every round."""
    stand_in = STAND_INS.get(owner)
    if stand_in is None or stand_in.training is None or not isinstance(data, DMatrix):
        original(owner, data)
    elif stand_in.named.get(matrix := matrix_of(data)) != matrix.version:
        original(stand_in.bare, data)
        stand_in.named[matrix] = matrix.version
