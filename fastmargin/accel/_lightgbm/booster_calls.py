"""Answer the calls of LightGBM's C interface that concern a booster."""

import time
import weakref
from collections.abc import Callable
from typing import Any

from fastmargin.accel import _mode
from fastmargin.accel._fallback import allow_fallback, is_refusal, on_peer_after
from fastmargin.accel._ledger import calling_function, leave_note, record
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.boosters import PeerBooster, StandInBooster
from fastmargin.accel._lightgbm.datasets import whole_of
from fastmargin.accel._lightgbm.library import (
    Handle,
    attach,
    call,
    forward,
    owner_of,
    plain,
    target,
)
from fastmargin.accel._lightgbm.prediction import PREDICTORS, Predictor

_PREFIX = "LGBM_Booster"
_ROUNDS = {"UpdateOneIter", "UpdateOneIterCustom"}
_CHANGES: dict[str, Callable[..., None]] = {
    "UpdateOneIter": StandInBooster.update,
    "UpdateOneIterCustom": StandInBooster.update_with,
    "RollbackOneIter": StandInBooster.roll_back,
    "Merge": StandInBooster.merge,
    "AddValidData": StandInBooster.add_valid,
    "ResetTrainingData": StandInBooster.reset_training_data,
    "ResetParameter": StandInBooster.reset_parameters,
    "SetLeafValue": StandInBooster.set_leaf,
    "ShuffleModels": StandInBooster.shuffle,
}
_QUESTIONS: dict[str, Callable[..., None]] = {
    "GetEval": StandInBooster.evaluate,
    "GetPredict": StandInBooster.scores,
    "GetCurrentIteration": StandInBooster.count_rounds,
    "CalcNumPredict": StandInBooster.count_predictions,
    "SaveModelToString": StandInBooster.save,
}
# Questions that the trees have no part in, and then those that only read them.
_ON_HOLLOW = {
    *("GetEvalCounts", "GetEvalNames", "GetFeatureNames", "GetLinear", "GetNumClasses"),
    *("GetNumFeature", "GetNumPredict", "NumModelPerIteration", "ValidateFeatureNames"),
}
_READERS = (
    *("Predict", "SaveModel", "DumpModel", "FeatureImportance", "NumberOfTotalModel"),
    *("GetLeafValue", "GetUpperBoundValue", "GetLowerBoundValue", "GetLoadedParam"),
)
_predicting: weakref.WeakSet[PeerBooster] = weakref.WeakSet()


def answer(name: str, args: tuple) -> int | None:
    kind, handle = name.removeprefix(_PREFIX), args[0]
    if kind == "Create":
        return _create(*args)
    if kind == "LoadModelFromString":
        return _load(*args)
    booster = owner_of(handle)
    if kind == "Free" and booster is not None:
        attach(handle, None)
        leave_note()
        if isinstance(booster, StandInBooster) or booster.real is not None:
            handle.value = None
        return forward(name, handle)
    if booster is None and type(handle) is Handle and _mode.current is not None:
        attach(handle, booster := PeerBooster())
    if booster is None:
        return forward(name, *map(whole_of, args))
    if name in PREDICTORS and _mode.current is not None:
        return _predict(name, booster, args)
    if isinstance(booster, StandInBooster):
        return _on_stand_in(kind, booster, args)
    return _on_peer(kind, booster, args)


def forget_predictors() -> None:
    """Nothing would tell them of a change to their models."""
    for booster in list(_predicting):
        booster.predictor = None


def _create(train: Handle, parameters: Any, out: Any) -> None:
    caller, start = calling_function("lightgbm", "Booster.update"), time.perf_counter()

    def on_peer() -> Handle:
        return library.create(f"{_PREFIX}Create", whole_of(train), parameters)

    if _mode.current is None:
        peer = PeerBooster()
        peer.real = on_peer()
    else:
        try:
            booster = StandInBooster(train, parameters, caller)
        except Exception as error:
            peer = PeerBooster(caller, str(error))
            peer.real = on_peer_after(error, on_peer)
            allow_fallback("LightGBM", peer.reason)
            record(caller, time.perf_counter() - start, peer.reason)
        else:
            library.stand_ins.add(booster)
            record(caller, time.perf_counter() - start)
            return attach(target(out), booster, booster.hollow)
    peer.datasets.append(owner_of(train))
    return attach(target(out), peer, peer.real)


def _load(text: Any, n_rounds: Any, out: Any) -> None:
    """`train` ends by loading the text that it has just saved, whose model we still have."""
    call(f"{_PREFIX}LoadModelFromString", text, n_rounds, out)
    if (model := StandInBooster.model_saved_as(plain(text))) is not None:
        attach(target(out), booster := PeerBooster())
        booster.predictor = Predictor(target(out), model)
        _predicting.add(booster)


def _on_stand_in(kind: str, booster: StandInBooster, args: tuple) -> int | None:
    name, start = _PREFIX + kind, time.perf_counter()
    if kind in _ON_HOLLOW:
        return forward(name, *args)
    if (method := _CHANGES.get(kind) or _QUESTIONS.get(kind)) is None:
        if kind.startswith(_READERS):
            return forward(name, *map(whole_of, args))
        return _hand_over(f"Only LightGBM has {name}.", kind, booster, args)
    try:
        method(booster, *args[1:])
    except Exception as error:
        if not is_refusal(error):
            raise
        reason = str(error)
    else:
        return record(booster.caller, time.perf_counter() - start, "", 0, kind in _ROUNDS)
    finally:
        if kind in _CHANGES:
            booster.changed()
    return _hand_over(reason, kind, booster, args)


def _hand_over(reason: str, kind: str, booster: StandInBooster, args: tuple) -> int | None:
    """LightGBM goes on from this call. It comes first, so that a user's mistake changes nothing."""
    start, peer = time.perf_counter(), booster.handed_over(reason)
    _on_peer(kind, peer, (peer.real, *args[1:]))
    allow_fallback("LightGBM", reason)
    attach(args[0], peer, peer.real)
    record(booster.caller, 0.0, calls=-1)
    return record(peer.caller, time.perf_counter() - start, reason)


def _on_peer(kind: str, booster: PeerBooster, args: tuple) -> None:
    name, start = _PREFIX + kind, time.perf_counter()
    if not (kind in _ON_HOLLOW or kind in _QUESTIONS or kind.startswith(_READERS)):
        booster.predictor = None
    if kind in _ROUNDS:
        allow_fallback("LightGBM", booster.reason)
    if kind in ("AddValidData", "ResetTrainingData"):
        with booster.reading(args[1]):
            call(name, *map(whole_of, args))
    else:
        call(name, *map(whole_of, args))
    if _mode.current is not None and (kind in _ROUNDS or kind == "GetEval"):
        record(booster.caller, time.perf_counter() - start, booster.reason, 0, kind in _ROUNDS)


def _predict(name: str, booster: StandInBooster | PeerBooster, args: tuple) -> None:
    start, kind = time.perf_counter(), PREDICTORS[name]
    if (predictor := booster.predictor) is None:
        predictor = booster.predictor = Predictor(args[0])
        _predicting.add(booster)  # type: ignore[arg-type]
    # For LightGBM to answer in the middle of a training, it would have to load the model again.
    is_unloaded = isinstance(booster, StandInBooster) and "whole" not in vars(booster)
    if reason := predictor.why_not(kind, args[1:], is_unloaded):
        call(name, *map(whole_of, args))
    else:
        try:
            predictor.answer(kind, args[1:])
        except Exception as error:
            on_peer_after(error, lambda: call(name, *map(whole_of, args)))
            reason = str(error)
    record("lightgbm.predict", time.perf_counter() - start, reason)
