"""XGBoost's objectives and metrics, by their names."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fastmargin.compat._shared import formulas, metrics
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat._shared.recipe import Data, Loss, class_loss, favour_positives
from fastmargin.compat.xgboost._parameters import Settings

USUAL_METRICS = {
    "reg:squarederror": "rmse",
    "reg:linear": "rmse",
    "reg:squaredlogerror": "rmsle",
    "reg:pseudohubererror": "mphe",
    "reg:absoluteerror": "mae",
    "reg:quantileerror": "quantile",
    "reg:logistic": "rmse",
    "reg:gamma": "gamma-deviance",
    "reg:tweedie": "tweedie-nloglik@{tweedie_variance_power:g}",
    "count:poisson": "poisson-nloglik",
    "binary:logistic": "logloss",
    "binary:logitraw": "logloss",
    "multi:softprob": "mlogloss",
    "multi:softmax": "mlogloss",
}
_LOGISTIC = ("reg:logistic", "binary:logistic")
_LOG_LINK = ("reg:gamma", "reg:tweedie", "count:poisson")


def margin_of(objective: str, base_score: Any) -> np.ndarray:
    """`base_score` is in the units of a prediction, but for many classes."""
    value = np.asarray(base_score, np.float64)
    with np.errstate(all="ignore"):
        margin = (
            logit(value)
            if objective in _LOGISTIC
            else np.log(value)
            if objective in _LOG_LINK
            else value
        )
    if not np.isfinite(margin).all():
        raise ValueError(f"base_score={base_score!r} is outside the range of {objective}.")
    return margin


def base_score_of(objective: str, margin: np.ndarray) -> np.ndarray:
    if objective in _LOGISTIC:
        return expit(margin)
    return np.exp(margin) if objective in _LOG_LINK else margin


def make_loss(settings: Settings, data: Data, function: Any) -> Loss:
    """A custom `function` replaces the derivatives, and leaves the objective's link."""
    name, base_score = settings["objective"], settings["base_score"]
    if name not in USUAL_METRICS:
        refuse(f"objective={name!r}")
    loss = _built_in_loss(name, settings, data)
    if name == "binary:logitraw":
        loss = replace(loss, link="identity")
    if function is not None:
        loss = replace(loss, derivatives=_derivatives(function), row_factors=None, hessian_factor=1)
        base_score = 0.5 if base_score is None else base_score
    if base_score is None:
        return loss
    if np.size(base_score) not in (1, loss.n_outputs):
        raise ValueError(f"base_score needs one value or {loss.n_outputs}; got {base_score!r}.")
    return replace(loss, start=lambda _: margin_of(name, base_score))


def _built_in_loss(name: str, settings: Settings, data: Data) -> Loss:
    n_targets, factor = 1 if data.y.ndim == 1 else data.y.shape[1], settings["scale_pos_weight"]
    if name in (*_LOGISTIC, "binary:logitraw"):
        if n_targets == 1 and name != "reg:logistic" and np.isin(data.y, (0, 1)).all():
            return class_loss(2, row_factors=favour_positives(factor))
        return formulas.cross_entropy(n_targets, factor)
    if name in ("reg:squarederror", "reg:linear"):
        if n_targets == 1:
            return Loss(row_factors=favour_positives(factor))
        return formulas.squared_error(n_targets)
    if n_targets > 1:
        refuse(f"several targets under objective={name!r}")
    if name.startswith("multi:"):
        if (n_classes := settings["num_class"]) < 2:
            raise ValueError(f"objective={name!r} needs a num_class of 2 or more.")
        if n_classes == 2:
            return formulas.two_class_softmax()
        return class_loss(n_classes, hessian_factor=2.0)
    return _regression_loss(name, settings)


def _regression_loss(name: str, settings: Settings) -> Loss:
    match name:
        case "reg:squaredlogerror":
            return formulas.squared_log_error()
        case "reg:pseudohubererror":
            return formulas.pseudo_huber(settings["huber_slope"])
        case "reg:absoluteerror":
            return Loss({"loss": "absolute_error"})
        case "reg:quantileerror":
            levels = _quantiles(settings).tolist()
            return Loss({"loss": "quantile", "quantile": levels}, n_outputs=len(levels))
        case "reg:gamma":
            return Loss({"loss": "gamma"})
        case "reg:tweedie":
            return Loss({"loss": "tweedie", "tweedie_power": settings["tweedie_variance_power"]})
    return Loss({"loss": "poisson"}, hessian_factor=math.exp(settings["max_delta_step"]))


def _quantiles(settings: Settings) -> np.ndarray:
    given = settings["quantile_alpha"]
    levels = np.ravel(np.asarray(given, np.float64))
    if not (levels.size and (np.diff(levels, prepend=0, append=1) > 0).all()):
        raise ValueError(f"quantile_alpha must increase, between 0 and 1; got {given!r}.")
    return levels


def _derivatives(function: Any) -> Any:
    def derivatives(data: Data, scores: np.ndarray) -> Any:
        pair = function(scores.astype(np.float32), data.handle)
        # The older convention for many outputs is one vector, a row after another.
        return [np.reshape(p, scores.shape) if np.size(p) == scores.size else p for p in pair]

    return derivatives


def chosen_metrics(settings: Settings) -> dict[str, metrics.Measure]:
    names = as_list(settings["eval_metric"])
    if not names and not settings["disable_default_eval_metric"]:
        names = [USUAL_METRICS[settings["objective"]].format(**settings)]
    many_classes = settings["objective"].startswith("multi:")
    for name in names:
        if name not in ("auc", "aucpr") and (name in ("mlogloss", "merror")) != many_classes:
            raise ValueError(f"eval_metric={name!r} does not suit {settings['objective']}.")
    return {name: _measure(name, settings) for name in names}


def _measure(name: str, settings: Settings) -> metrics.Measure:
    slope = settings["huber_slope"]
    match str(name).split("@"):
        case ["error", threshold]:
            return metrics.binary_error(float(threshold))
        case ["tweedie-nloglik", power]:
            return metrics.tweedie(float(power))
        case ["quantile"]:
            return metrics.pinball(_quantiles(settings))
    known = {
        "rmse": metrics.root_of(metrics.squared_error),
        "rmsle": metrics.root_of(metrics.pointwise(lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2)),
        "mae": metrics.absolute_error,
        "mape": metrics.pointwise(lambda y, p: abs((y - p) / y)),
        "mphe": metrics.pointwise(lambda y, p: slope * (np.hypot(slope, y - p) - slope)),
        "logloss": metrics.log_loss,
        "mlogloss": metrics.log_loss,
        "error": metrics.binary_error(),
        "merror": metrics.top_k_error(),
        "auc": metrics.auc,
        "aucpr": metrics.average_precision,
        "poisson-nloglik": metrics.full_poisson,
        "gamma-nloglik": metrics.gamma,
        "gamma-deviance": metrics.gamma_deviance,
    }
    if name not in known:
        refuse(f"eval_metric={name!r}")
    return known[name]
