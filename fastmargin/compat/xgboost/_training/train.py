"""XGBoost's `train`."""

import os
from typing import Any

from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._booster.evaluation import named_matrices
from fastmargin.compat.xgboost._matrix.matrix import as_matrix
from fastmargin.compat.xgboost._training.loop import Loop


def train(
    params: Any,
    dtrain: Any,
    num_boost_round: int = 10,
    evals: Any = None,
    obj: Any = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: dict | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Any = None,
    custom_metric: Any = None,
) -> Booster:
    """Train a booster. After early stopping it keeps every tree, and notes the best."""
    loop, matrix = Loop(num_boost_round, obj, custom_metric, callbacks), as_matrix(dtrain)
    loop.add_shorthands(verbose_eval, False, early_stopping_rounds, maximize)
    sets = {name: matrix if each is dtrain else each for each, name in evals or ()}
    evals = named_matrices((each, name) for name, each in sets.items())
    booster = Booster(params, model_file=None if xgb_model is None else earlier_booster(xgb_model))
    booster.set_attr(best_iteration=None, best_score=None)  # they would hide the new rounds
    booster._labels = None
    (session,) = loop.sessions([(booster, matrix)])
    for each, _ in evals:
        _ = session.measures  # a fault in these should not wait for a round
        session.tracked(each, at_once=True)
    booster = loop.announce("before_training", booster)

    def figures() -> list:
        own, custom = booster._figures(evals, custom_metric, obj is not None)
        return own + custom

    loop.run(booster, [(booster, matrix)], figures)
    result = loop.announce("after_training", booster.reset())
    if evals_result is not None:
        evals_result.update(loop.history)
    return result


def earlier_booster(xgb_model: Any) -> Booster:
    if isinstance(xgb_model, str | os.PathLike | bytes | bytearray):
        return Booster(model_file=xgb_model)
    booster = xgb_model.get_booster() if hasattr(xgb_model, "get_booster") else xgb_model
    if isinstance(booster, Booster):
        return booster
    if not hasattr(booster, "save_raw"):
        raise TypeError(f"xgb_model must be a model or its file, not a {type(booster).__name__}.")
    ours = Booster(model_file=booster.save_raw("ubj"))
    ours.load_config(booster.save_config())
    return ours
