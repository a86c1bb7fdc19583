"""XGBoost's objectives, by their names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.base import newton_steps
from fastmargin._objectives.regression import Conventions
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import NON_NEGATIVE, POSITIVE, Real
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Loss, log_link, regression, smooth
from fastmargin.compat.xgboost._parameters import EPSILON, Settings, numbers_in, quantile_levels

_MEDIANS = replace(recipe.PLAIN, tie_side=0, quantile="weibull")

# Each objective's usual metric, and its loss from the settings and the labels.
OBJECTIVES: dict[str, tuple[str, Callable[[Settings, np.ndarray], Loss]]] = {
    "reg:squarederror": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:linear": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:squaredlogerror": ("rmsle", lambda s, y: _from_a_step(s, smooth("squared_log"))),
    "reg:pseudohubererror": (
        "mphe",
        lambda s, y: _from_a_step(s, smooth("pseudo_huber", abs(s["huber_slope"]))),
    ),
    "reg:absoluteerror": ("mae", lambda s, y: regression("absolute_error", conventions=_MEDIANS)),
    "reg:quantileerror": ("quantile", lambda s, y: _quantiles(quantile_levels(s))),
    "reg:logistic": ("rmse", lambda s, y: _soft_logistic(s, y)),
    "reg:gamma": (
        "gamma-deviance",
        lambda s, y: _from_mean_or_step(s, log_link("gamma", POSITIVE, _favouring(s))),
    ),
    "reg:tweedie": (
        "tweedie-nloglik@{tweedie_variance_power:g}",
        lambda s, y: _from_the_mean(s, _tweedie(s)),
    ),
    "count:poisson": (
        "poisson-nloglik",
        lambda s, y: _from_the_mean(s, log_link("poisson", NON_NEGATIVE)).adjusted(
            hessian_factor=float(exp(min(s["max_delta_step"], 700)))
        ),
    ),
    "binary:logistic": ("logloss", lambda s, y: _logistic(s, y)),
    "binary:logitraw": ("logloss", lambda s, y: _logistic(s, y).adjusted(link=Link())),
    "multi:softprob": ("mlogloss", lambda s, y: _softmax(s["num_class"])),
    "multi:softmax": ("mlogloss", lambda s, y: _softmax(s["num_class"])),
}
_LOGISTIC = ("reg:logistic", "binary:logistic")
_LOG_LINK = ("reg:gamma", "reg:tweedie", "count:poisson")
_SQUARED = ("reg:squarederror", "reg:linear")
_FOR_SEVERAL_TARGETS = (*_LOGISTIC, "binary:logitraw", *_SQUARED)
_GREATEST_SHARE = 1 / (1 + 9 * 2.0**-23)  # what float32 makes of 1 - EPSILON in the log odds


def margin_of(objective: str, base_score: Any) -> np.ndarray:
    """`base_score` is in the units of a prediction, but for many classes."""
    margin = np.asarray(base_score, np.float64)
    if objective in _LOGISTIC and (abs(margin - 0.5) <= 0.5).all():
        margin = np.clip(margin, EPSILON, _GREATEST_SHARE)
    if objective in (*_LOGISTIC, *_LOG_LINK):
        with np.errstate(all="ignore"):
            margin = log(margin / (1 - margin) if objective in _LOGISTIC else margin)
    if not np.isfinite(margin).all():
        raise ValueError(f"base_score={base_score!r} is outside the range of {objective}.")
    return margin


def base_score_of(objective: str, margin: np.ndarray) -> np.ndarray:
    if objective in _LOGISTIC:
        return 1 / (1 + exp(-margin))
    return exp(margin) if objective in _LOG_LINK else margin


def given_margins(settings: Settings, n_outputs: int) -> np.ndarray:
    base_score = numbers_in(settings, "base_score")
    if len(base_score) not in (1, n_outputs):
        raise ValueError(f"base_score needs one value or {n_outputs}; got {base_score}.")
    return margin_of(settings["objective"], base_score.tolist())


def make_loss(settings: Settings, data: Data, function: Any) -> Loss:
    """A custom `function` replaces the derivatives, and leaves the objective's link."""
    name, n_classes = settings["objective"], settings["num_class"]
    if name not in OBJECTIVES:
        refuse(f"objective={name!r}")
    if data.y.ndim > 1 and name not in _FOR_SEVERAL_TARGETS:
        refuse(f"several targets under objective={name!r}")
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


def _from_the_mean(settings: Settings, loss: Loss) -> Loss:
    def start(labels: WeightedTargets) -> np.ndarray:
        name, means = settings["objective"], np.array([labels.mean(y) for y in labels.values])
        means = means.clip(*labels.bounds)  # which rounding may have left
        return margin_of(name, np.maximum(means, 1e-300) if name in _LOG_LINK else means)

    return replace(loss, start=start)


def _from_a_step(settings: Settings, loss: Loss) -> Loss:
    def start(labels: WeightedTargets) -> np.ndarray:
        steps = newton_steps(loss.objective, labels, EPSILON)
        if settings["objective"] in _LOGISTIC:
            return steps.clip(*margin_of(settings["objective"], [0, 1]))
        return steps

    return replace(loss, start=start)


def _from_mean_or_step(settings: Settings, loss: Loss) -> Loss:
    is_plain = abs(settings["scale_pos_weight"] - 1) <= EPSILON
    return (_from_the_mean if is_plain else _from_a_step)(settings, loss)


def _favouring(settings: Settings) -> Conventions:
    return replace(recipe.PLAIN, positive_weight=settings["scale_pos_weight"])


def _squared_error(settings: Settings, y: np.ndarray) -> Loss:
    loss = regression(n_targets=y[0].size, conventions=_favouring(settings))
    return _from_mean_or_step(settings, loss)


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
    return _from_mean_or_step(settings, replace(loss, allowed_labels=Real(0, 1, "[]")))


def _softmax(n_classes: int) -> Loss:
    return recipe.softmax(n_classes, 2.0, lambda shares: shares + EPSILON)


def _quantiles(levels: np.ndarray) -> Loss:
    """In the order given, and free to cross."""
    loss = regression("quantile", conventions=replace(_MEDIANS, tie_side=1))
    loss = loss.adjusted(parameters=levels, n_outputs=len(levels), link=Link(IDENTITY, "quantile"))
    loss = replace(loss, parameters={"loss": "quantile", "quantile": levels.tolist()})
    return recipe.starting_on_a_label(loss)


def _derivatives(function: Any) -> Any:
    def derivatives(data: Data, scores: np.ndarray) -> Any:
        pair = function(scores.astype(np.float32), data.handle)
        # The older convention for many outputs is one vector, a row after another.
        return [np.reshape(p, scores.shape) if np.size(p) == scores.size else p for p in pair]

    return derivatives
