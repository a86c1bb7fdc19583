"""XGBoost's `train`."""

import os
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin._objectives.metrics import EvalSet
from fastmargin._parameters import Integer, check_value
from fastmargin._training.session import boost
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.columns import ColumnRules
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.xgboost._booster import Booster
from fastmargin.compat.xgboost._matrix import as_matrix
from fastmargin.compat.xgboost._metrics import chosen_metrics
from fastmargin.compat.xgboost._objectives import make_loss
from fastmargin.compat.xgboost._parameters import MAIN_NAMES, make_recipe, read_settings
from fastmargin.compat.xgboost.callback import EarlyStopping, EvaluationMonitor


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
    check_value("The number of rounds", num_boost_round, [Integer(0)])
    earlier = None if xgb_model is None else earlier_booster(xgb_model)
    params = _inherited(_as_dictionary(params), earlier)
    settings, matrix = read_settings(params), as_matrix(dtrain)
    settings["n_estimators"], data = num_boost_round, matrix._read()
    loss, measures = make_loss(settings, data, obj), chosen_metrics(settings) if evals else {}
    recipe = make_recipe(settings, loss, matrix._categorical(), matrix.num_col())
    rules = ColumnRules(matrix._categorical(), absent_is_missing=True, checks_names=True)
    binning = Binning(recipe, data, None if earlier is None else earlier._in_codes(), rules)
    sets = {name: data if each is dtrain else as_matrix(each)._read() for each, name in evals or ()}
    for each in (data, *sets.values()):
        each.handle._require_names(binning.schema.names)
    callbacks = as_list(callbacks)
    if verbose_eval:
        callbacks.append(EvaluationMonitor(period=int(verbose_eval)))
    if early_stopping_rounds:
        callbacks.append(EarlyStopping(early_stopping_rounds, maximize=maximize))
    history: dict[str, Any] = {}
    session, booster = PeerSession(binning, data), Booster()
    watched = {name: session.watch_data(each) for name, each in sets.items()}
    session.parameters = {**session.parameters, "xgboost": params}
    booster._objective = settings["objective"]
    if earlier is not None:  # its best round would hide the new ones
        booster.set_attr(**earlier.attributes() | {"best_iteration": None, "best_score": None})
    booster._session, booster._n_jobs = session, recipe.n_jobs

    def figures(rows: EvalSet, matrix: Any) -> list[tuple[str, float]]:
        found = [(name, measure(rows)) for name, measure in measures.items()]
        if custom_metric is None:
            return found
        shown = rows.predictions() if obj is None else rows.raw_scores()
        if obj is None and settings["objective"] == "multi:softmax":
            shown = shown.argmax(axis=1)
        returned = custom_metric(shown.astype(np.float32), matrix)
        return found + (returned if isinstance(returned, list) else [returned])

    def before(epoch: int) -> bool:
        return any(callback.before_iteration(booster, epoch, history) for callback in callbacks)

    def after(done: int) -> bool:
        for set_name, rows in watched.items():
            for name, value in figures(rows, sets[set_name].handle):
                history.setdefault(set_name, OrderedDict()).setdefault(name, []).append(
                    float(value)
                )
        return any(callback.after_iteration(booster, done - 1, history) for callback in callbacks)

    for callback in callbacks:
        callback.before_training(booster)
    boost([session], num_boost_round, after, before)
    booster._detach()
    for callback in callbacks:
        booster = callback.after_training(booster)
    if evals_result is not None:
        evals_result.update(history)
    return booster


def _as_dictionary(params: Any) -> dict[str, Any]:
    """A list of pairs may name several metrics."""
    if isinstance(params, Mapping):
        return dict(params)
    metrics = [each for name, value in params if name == "eval_metric" for each in as_list(value)]
    return dict(params, eval_metric=metrics)


def _inherited(params: dict[str, Any], earlier: Booster | None) -> dict[str, Any]:
    """A booster brings its parameters along, and the new ones replace them."""
    params = {name: value for name, value in params.items() if value is not None}
    if earlier is None:
        return params
    model, renewed = earlier._model, {MAIN_NAMES.get(name, name) for name in params}
    ours = model.parameters.get("fastmargin", {})  # all that format 1 says of the objective
    loss = {"quantile": "quantile_alpha", "tweedie": "tweedie_variance_power"}.get(model.link.loss)
    before = {loss: ours.get("quantile" if "quantile" in loss else "tweedie_power")} if loss else {}
    before |= {**model.parameters.get("xgboost", {}), "objective": earlier._objective}
    if earlier._objective.startswith("multi:"):
        before["num_class"] = model.n_outputs
    metrics = as_list(before.get("eval_metric")) + as_list(params.get("eval_metric"))
    kept = {
        name: each for name, each in before.items() if MAIN_NAMES.get(name, name) not in renewed
    }
    return kept | params | {"eval_metric": list(dict.fromkeys(metrics))}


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
