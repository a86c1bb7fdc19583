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
from fastmargin.accel._lightgbm.datasets import call_on_whole, whole_of
from fastmargin.accel._lightgbm.library import (
    Handle,
    attach,
    call,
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


def answer(name: str, args: tuple) -> None:
    kind, handle, booster = name.removeprefix(_PREFIX), args[0], owner_of(args[0])
    is_on = _mode.current is not None
    if isinstance(booster, StandInBooster) and (kind in _CHANGES or kind in _QUESTIONS):
        _on_stand_in(kind, booster, args)
        return
    if booster is None and is_on and type(handle) is Handle and kind not in ("Create", "Free"):
        attach(handle, booster := PeerBooster())
    if kind == "Create":
        _create(*args)
    elif kind == "LoadModelFromString":
        _load(*args)
    elif kind == "Free":
        library.free(name, handle, getattr(booster, "real", booster) is not None)
        leave_note()
    elif booster is None:
        call_on_whole(name, args)
    elif name in PREDICTORS and is_on:
        _predict(name, booster, args)
    elif isinstance(booster, PeerBooster):
        _on_peer(kind, booster, args)
    elif kind in _ON_HOLLOW:
        call(name, *args)
    elif kind.startswith(_READERS):
        call_on_whole(name, args)
    else:
        _hand_over(f"Only LightGBM has {name}.", kind, booster, args)


def forget_predictors() -> None:
    """Nothing would tell them of a change to their models."""
    for booster in list(_predicting):
        booster.predictor = None


def _create(train: Handle, parameters: Any, out: Any) -> None:
    caller, start = calling_function("lightgbm", "Booster.update"), time.perf_counter()

    def on_peer() -> Handle:
        return library.create(f"{_PREFIX}Create", whole_of(train), parameters)

    booster: Any = PeerBooster()
    if _mode.current is None:
        booster.real = on_peer()
    else:
        try:
            booster = StandInBooster(train, parameters, caller)
        except Exception as error:
            booster = PeerBooster(caller, str(error))
            booster.real = on_peer_after(error, on_peer)
            allow_fallback("LightGBM", booster.reason)
        record(caller, time.perf_counter() - start, getattr(booster, "reason", ""))
    if isinstance(booster, StandInBooster):
        library.stand_ins.add(booster)
        attach(target(out), booster, booster.hollow)
    else:
        booster.datasets.append(owner_of(train))
        attach(target(out), booster, booster.real)


def _load(text: Any, n_rounds: Any, out: Any) -> None:
    """`train` ends by loading the text that it has just saved, whose model we still have."""
    call(f"{_PREFIX}LoadModelFromString", text, n_rounds, out)
    if (model := StandInBooster.model_saved_as(plain(text))) is not None:
        attach(target(out), booster := PeerBooster())
        booster.predictor = Predictor(target(out), model)
        _predicting.add(booster)


def _on_stand_in(kind: str, booster: StandInBooster, args: tuple) -> None:
    start, reason = time.perf_counter(), None
    try:
        (_CHANGES.get(kind) or _QUESTIONS[kind])(booster, *args[1:])
    except Exception as error:
        if not is_refusal(error):
            raise
        reason = str(error)
    finally:
        if kind in _CHANGES:
            booster.changed()
    if reason is None:
        record(booster.caller, time.perf_counter() - start, "", 0, kind in _ROUNDS)
    else:
        _hand_over(reason, kind, booster, args)


def _hand_over(reason: str, kind: str, booster: StandInBooster, args: tuple) -> None:
    """LightGBM goes on from this call. It comes first, so that a user's mistake changes nothing."""
    start, peer = time.perf_counter(), booster.handed_over(reason)
    _on_peer(kind, peer, (peer.real, *args[1:]))
    allow_fallback("LightGBM", reason)
    attach(args[0], peer, peer.real)
    record(booster.caller, 0.0, calls=-1)
    record(peer.caller, time.perf_counter() - start, reason)


def _on_peer(kind: str, booster: PeerBooster, args: tuple) -> None:
    name, start = _PREFIX + kind, time.perf_counter()
    if not (kind in _ON_HOLLOW or kind in _QUESTIONS or kind.startswith(_READERS)):
        booster.predictor = None
    if kind in _ROUNDS:
        allow_fallback("LightGBM", booster.reason)
    if kind in ("AddValidData", "ResetTrainingData"):
        with booster.reading(args[1]):
            call_on_whole(name, args)
    else:
        call_on_whole(name, args)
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
        call_on_whole(name, args)
    else:
        try:
            predictor.answer(kind, args[1:])
        except Exception as error:
            on_peer_after(error, lambda: call_on_whole(name, args))
            reason = str(error)
    record("lightgbm.predict", time.perf_counter() - start, reason)
