"""XGBoost's objectives, by their names."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.composite import for_each_target
from fastmargin._objectives.expectiles import expectile_objective
from fastmargin._objectives.regression import Conventions
from fastmargin._objectives.survival.cox import Cox
from fastmargin._objectives.survival.failure_time import FailureTime
from fastmargin._parameters import NON_NEGATIVE, POSITIVE, Real
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Loss, log_link, regression, smooth
from fastmargin.compat.xgboost._objectives.ranking import lambdarank
from fastmargin.compat.xgboost._objectives.starts import (
    from_a_step,
    from_mean_or_step,
    from_the_mean,
    given_margins,
    margin_of,
)
from fastmargin.compat.xgboost._parameters import EPSILON, Settings, levels_in

_MEDIANS = replace(recipe.PLAIN, tie_side=0, quantile="weibull")

# Each objective's usual metric, and its loss from the settings and the labels.
OBJECTIVES: dict[str, tuple[str, Callable[[Settings, np.ndarray], Loss]]] = {
    "reg:squarederror": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:linear": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:squaredlogerror": (
        "rmsle",
        lambda s, y: from_a_step(s, smooth("squared_log", n_targets=y[0].size)),
    ),
    "reg:pseudohubererror": (
        "mphe",
        lambda s, y: from_a_step(s, smooth("pseudo_huber", abs(s["huber_slope"]), y[0].size)),
    ),
    "reg:absoluteerror": ("mae", lambda s, y: _for_each(y, _absolute_error())),
    "reg:quantileerror": ("quantile", lambda s, y: _quantiles(levels_in(s, "quantile_alpha"))),
    "reg:expectileerror": ("expectile", lambda s, y: _expectiles(levels_in(s, "expectile_alpha"))),
    "reg:logistic": ("rmse", lambda s, y: _soft_logistic(s, y)),
    "reg:gamma": (
        "gamma-deviance",
        lambda s, y: from_mean_or_step(s, _for_each(y, log_link("gamma", POSITIVE, _favouring(s)))),
    ),
    "reg:tweedie": ("tweedie-nloglik", lambda s, y: from_the_mean(s, _for_each(y, _tweedie(s)))),
    "count:poisson": ("poisson-nloglik", lambda s, y: from_the_mean(s, _for_each(y, _poisson(s)))),
    "binary:logistic": ("logloss", lambda s, y: _logistic(s, y)),
    "binary:logitraw": ("logloss", lambda s, y: _logistic(s, y).adjusted(link=Link())),
    "binary:hinge": ("error", lambda s, y: from_a_step(s, _hinge(y[0].size))),
    "multi:softprob": ("mlogloss", lambda s, y: _softmax(s["num_class"])),
    "multi:softmax": ("mlogloss", lambda s, y: _softmax(s["num_class"])),
    "rank:ndcg": ("ndcg", lambda s, y: lambdarank(s, "ndcg", y)),
    "rank:map": ("map", lambda s, y: lambdarank(s, "map", y)),
    "rank:pairwise": ("ndcg", lambda s, y: lambdarank(s, "pairs", y)),
    "survival:cox": ("cox-nloglik", lambda s, y: from_a_step(s, Loss(Cox(weighs_risk_sets=False)))),
    "survival:aft": ("aft-nloglik", lambda s, y: _failure_time(s)),
}
_SQUARED = ("reg:squarederror", "reg:linear")
_FOR_ONE_TARGET = ("multi:", "rank:", "survival:cox", "reg:quantileerror", "reg:expectileerror")


def make_loss(settings: Settings, data: Data, function: Any) -> Loss:
    """A custom `function` replaces the derivatives, and leaves the objective's link."""
    name, n_classes = settings["objective"], settings["num_class"]
    if name not in OBJECTIVES:
        refuse(f"objective={name!r}")
    if data.y.ndim > 1 and name.startswith(_FOR_ONE_TARGET):
        raise ValueError(f"objective={name!r} takes one label for each row, not several targets.")
    if name.startswith("multi:") and n_classes < 2:
        raise ValueError(f"objective={name!r} needs a num_class of 2 or more.")
    loss = OBJECTIVES[name][1](settings, data.y)
    if n_classes > max(loss.n_classes, loss.objective.n_outputs):
        if function is None or name not in _SQUARED:
            raise ValueError(f"num_class={n_classes} does not suit objective={name!r}.")
        loss = regression(n_targets=n_classes)
    loss = replace(loss, unsplit=lambda _: UnsplitTrees(settings["min_child_weight"]))
    if function is not None:
        loss = replace(loss, derivatives=_derivatives(function))
    if settings["base_score"] is not None:
        margins = given_margins(settings, loss.objective.n_outputs)
        return replace(loss, start=lambda _: margins)
    if not settings["n_estimators"]:  # it is the first round that estimates the intercept
        return replace(loss, start=lambda _: 0.5)
    return loss if function is None else replace(loss, start=lambda _: margin_of(name, 0.5))


def loss_for_scoring(settings: Settings, y: np.ndarray) -> Loss:
    """For its link and its outputs, which may be those that only a custom objective can train."""
    unstarted = settings | {"base_score": None, "n_estimators": 0}
    return make_loss(unstarted, Data(None, y), lambda *_: None)


def _favouring(settings: Settings) -> Conventions:
    return replace(recipe.PLAIN, positive_weight=settings["scale_pos_weight"])


def _squared_error(settings: Settings, y: np.ndarray) -> Loss:
    loss = regression(n_targets=y[0].size, conventions=_favouring(settings))
    return from_mean_or_step(settings, loss)


def _for_each(y: np.ndarray, loss: Loss) -> Loss:
    return replace(loss, objective=for_each_target(loss.objective, y[0].size))


def _absolute_error() -> Loss:
    return regression("absolute_error", conventions=_MEDIANS)


def _poisson(settings: Settings) -> Loss:
    factor = float(exp(min(settings["max_delta_step"], 700)))
    return log_link("poisson", NON_NEGATIVE).adjusted(hessian_factor=factor)


def _tweedie(settings: Settings) -> Loss:
    power = settings["tweedie_variance_power"]
    if power == 2 and not (settings["eval_metric"] or settings["disable_default_eval_metric"]):
        raise ValueError("tweedie_variance_power must be below 2 under the default eval_metric.")
    return log_link("tweedie", NON_NEGATIVE, tweedie_power=power)


def _logistic(settings: Settings, y: np.ndarray) -> Loss:
    """Labels of 0 and 1 have a faster kernel."""
    soft, factors = (
        _soft_logistic(settings, y),
        recipe.favour_positives(settings["scale_pos_weight"]),
    )
    are_hard = y.ndim == 1 and np.isin(y, (0, 1)).all()
    return recipe.binary(start=soft.start, row_factors=factors) if are_hard else soft


def _soft_logistic(settings: Settings, y: np.ndarray) -> Loss:
    loss = smooth("cross_entropy", n_targets=y[0].size).adjusted(conventions=_favouring(settings))
    return from_mean_or_step(settings, replace(loss, allowed_labels=Real(0, 1, "[]")))


def _hinge(n_targets: int) -> Loss:
    return replace(smooth("hinge", n_targets=n_targets), n_classes=2 if n_targets == 1 else 0)


def _softmax(n_classes: int) -> Loss:
    return recipe.softmax(n_classes, 2.0, lambda shares: shares + EPSILON)


def _quantiles(levels: np.ndarray) -> Loss:
    """In the order given, and free to cross."""
    loss = regression("quantile", conventions=replace(_MEDIANS, tie_side=1))
    loss = loss.adjusted(parameters=levels, n_outputs=len(levels), link=Link(IDENTITY, "quantile"))
    loss = replace(loss, parameters={"loss": "quantile", "quantile": levels.tolist()})
    return recipe.starting_on_a_label(loss)


def _expectiles(levels: np.ndarray) -> Loss:
    if (np.diff(levels) < 0).any():
        raise ValueError(f"expectile_alpha must be in ascending order; got {levels.tolist()}.")
    ours = {"loss": "expectile", "expectile": levels.tolist()}
    return Loss(expectile_objective(levels.tolist(), stacked=True), ours)


def _failure_time(settings: Settings) -> Loss:
    """XGBoost clips the derivatives, and does not estimate where to start."""
    noise, scale = settings["aft_loss_distribution"], settings["aft_loss_distribution_scale"]
    objective = FailureTime(distribution=noise, scale=scale, limit=15.0, least_curvature=0.0)
    ours = {"distribution": noise, "scale": scale}
    start, any_bound = margin_of("survival:aft", 0.5), Real(-math.inf, math.inf, "[]")
    return Loss(objective, ours, start=lambda _: start, allowed_labels=any_bound)


def _derivatives(function: Any) -> Any:
    def derivatives(_: Data, scores: np.ndarray) -> Any:
        pair = function(scores.astype(np.float32))
        # The older convention for many outputs is one vector, a row after another.
        return [np.reshape(p, scores.shape) if np.size(p) == scores.size else p for p in pair]

    return derivatives
