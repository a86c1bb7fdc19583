"""LightGBM's callbacks, between the rounds of one or several boosters."""

import numbers
import os
from collections.abc import Callable
from typing import Any

from fastmargin._model.model import Model
from fastmargin._training.session import boost
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.lightgbm._booster.booster import Booster
from fastmargin.compat.lightgbm._booster.job import Job
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._parameters import spellings, with_value
from fastmargin.compat.lightgbm.callback import (
    CallbackEnv,
    EvalResult,
    early_stopping,
    reset_parameter,
)


def with_rounds(params: dict[str, Any], num_boost_round: int) -> dict[str, Any]:
    """Any name for the number of rounds among the parameters overrules the argument."""
    names = spellings(params).get("num_iterations", [])
    n_rounds = params[names[0]] if names else num_boost_round
    if isinstance(n_rounds, numbers.Real) and n_rounds <= 0:
        name = names[0] if names else "num_boost_round or n_estimators"
        raise ValueError(
            f"Number of boosting rounds must be greater than 0. Got {n_rounds}. Raise {name}."
        )
    if len({str(params[name]) for name in names}) > 1:
        warn(
            f"{' and '.join(names)} disagree. LightGBM will perform up to {n_rounds} boosting "
            "rounds, and so does fastmargin."
        )
    return with_value(params, "num_iterations", n_rounds)


def run(
    job: Job,
    model: Any,
    boosters: list[Booster],
    first: int,
    evaluate: Callable[[], list[EvalResult]],
    callbacks: Any,
) -> tuple[int, list[EvalResult]]:
    """Returns the best iteration, from 1 (0 if nothing chose one), and the results to keep."""
    ordered, n_rounds = _ordered(job, callbacks), job.settings["num_iterations"]
    best, results = 0, list[EvalResult]()
    sessions = [booster._in_training().session for booster in boosters]

    def call_back(before: bool, iteration: int) -> None:
        for call in ordered:
            if bool(getattr(call, "before_iteration", False)) == before:
                known = None if before else results
                call(CallbackEnv(model, job.params, iteration, first, first + n_rounds, known))

    def prepare(done: int) -> None:
        call_back(True, first + done)
        sessions[:] = [booster._in_training().ready() for booster in boosters]

    def should_stop(done: int) -> bool:
        nonlocal best, results
        results = evaluate()
        try:
            call_back(False, first + done - 1)
        except Exception as signal:
            # By name, since a callback of LightGBM's own raises LightGBM's own class.
            if all(cls.__name__ != "EarlyStopException" for cls in type(signal).__mro__):
                raise
            best, results = vars(signal)["best_iteration"] + 1, vars(signal)["best_score"]
            return True
        return False

    boost(sessions, n_rounds, should_stop, prepare)
    return best, results


def _ordered(job: Job, callbacks: Any) -> list:
    callbacks, s = list(map(_as_ours, as_list(callbacks))), job.settings
    if s["early_stopping_round"] > 0:
        options = s["first_metric_only"], s["verbosity"] > 0, s["early_stopping_min_delta"]
        callbacks.append(early_stopping(s["early_stopping_round"], *options))
    return sorted(callbacks, key=lambda call: getattr(call, "order", -1))


def _as_ours(call: Any) -> Any:
    """LightGBM's own `reset_parameter` works only on LightGBM's own classes."""
    is_theirs = type(call).__name__ == "_ResetParameterCallback"
    return reset_parameter(**call.kwargs) if is_theirs else call


def earlier_booster(init_model: Any) -> Booster:
    """From a path, or from a booster or an estimator, ours or LightGBM's own."""
    booster = getattr(init_model, "booster_", init_model)
    if isinstance(booster, str | os.PathLike):
        booster = Booster(model_file=booster)
    elif not isinstance(booster, Booster):
        if not hasattr(booster, "model_to_string"):
            raise TypeError(f"init_model must be a path, a Booster or a model; got {init_model!r}.")
        booster = Booster(model_str=booster.model_to_string(num_iteration=-1))
    return booster


def earlier_model(init_model: Any) -> Model | None:
    if init_model is None:
        return None
    booster = earlier_booster(init_model)
    return booster._as_saved(booster._model)
