"""XGBoost's objectives and metrics, by their names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives import class_metrics, metrics
from fastmargin._objectives.metrics import Measure, pointwise
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat._shared.recipe import Data, Loss, regression, smooth
from fastmargin.compat.xgboost._parameters import Settings

# Each objective's usual metric, and its loss from the settings and the labels.
_OBJECTIVES: dict[str, tuple[str, Callable[[Settings, np.ndarray], Loss]]] = {
    "reg:squarederror": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:linear": ("rmse", lambda s, y: _squared_error(s, y)),
    "reg:squaredlogerror": ("rmsle", lambda s, y: smooth("squared_log")),
    "reg:pseudohubererror": ("mphe", lambda s, y: smooth("pseudo_huber", s["huber_slope"])),
    "reg:absoluteerror": ("mae", lambda s, y: regression("absolute_error")),
    "reg:quantileerror": ("quantile", lambda s, y: _unsorted_quantiles(s)),
    "reg:logistic": ("rmse", lambda s, y: _soft_logistic(s, y)),
    "reg:gamma": ("gamma-deviance", lambda s, y: regression("gamma")),
    "reg:tweedie": (
        "tweedie-nloglik@{tweedie_variance_power:g}",
        lambda s, y: regression("tweedie", tweedie_power=s["tweedie_variance_power"]),
    ),
    "count:poisson": (
        "poisson-nloglik",
        lambda s, y: regression("poisson").adjusted(hessian_factor=float(exp(s["max_delta_step"]))),
    ),
    "binary:logistic": ("logloss", lambda s, y: _logistic(s, y)),
    "binary:logitraw": ("logloss", lambda s, y: _logistic(s, y).adjusted(link=Link())),
    "multi:softprob": ("mlogloss", lambda s, y: recipe.softmax(s["num_class"], 2.0)),
    "multi:softmax": ("mlogloss", lambda s, y: recipe.softmax(s["num_class"], 2.0)),
}
# Each metric from the settings and, where its name here ends in @, the number that follows.
_METRICS: dict[str, Callable[..., Measure]] = {
    "rmse": lambda s: metrics.root_of(pointwise("squared")),
    "rmsle": lambda s: metrics.root_of(pointwise("squared_log")),
    "mae": lambda s: pointwise("absolute"),
    "mape": lambda s: pointwise("relative"),
    "mphe": lambda s: pointwise("pseudo_huber", s["huber_slope"]),
    "quantile": lambda s: pointwise("pinball", _quantiles(s)),
    "logloss": lambda s: class_metrics.cross_entropy,
    "mlogloss": lambda s: class_metrics.cross_entropy,
    "error": lambda s: pointwise("error", 0.5),
    "error@": lambda s, threshold: pointwise("error", threshold),
    "merror": lambda s: class_metrics.top_k_error(),
    "auc": lambda s: class_metrics.auc(of_one_class=1.0, by_share=True),
    "aucpr": lambda s: class_metrics.average_precision,
    "poisson-nloglik": lambda s: metrics.poisson_log_loss,
    "gamma-nloglik": lambda s: pointwise("tweedie", 2),
    "gamma-deviance": lambda s: pointwise("gamma_deviance"),
    "tweedie-nloglik@": lambda s, power: pointwise("tweedie", power),
}
_LOGISTIC = ("reg:logistic", "binary:logistic")
_LOG_LINK = ("reg:gamma", "reg:tweedie", "count:poisson")
_FOR_SEVERAL_TARGETS = (*_LOGISTIC, "binary:logitraw", "reg:squarederror", "reg:linear")


def margin_of(objective: str, base_score: Any) -> np.ndarray:
    """`base_score` is in the units of a prediction, but for many classes."""
    margin = np.asarray(base_score, np.float64)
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


def make_loss(settings: Settings, data: Data, function: Any) -> Loss:
    """A custom `function` replaces the derivatives, and leaves the objective's link."""
    name, base_score = settings["objective"], settings["base_score"]
    if name not in _OBJECTIVES:
        refuse(f"objective={name!r}")
    if data.y.ndim > 1 and name not in _FOR_SEVERAL_TARGETS:
        refuse(f"several targets under objective={name!r}")
    if name.startswith("multi:") and settings["num_class"] < 2:
        raise ValueError(f"objective={name!r} needs a num_class of 2 or more.")
    loss = _OBJECTIVES[name][1](settings, data.y)
    if function is not None:
        loss = replace(loss, derivatives=_derivatives(function))
        base_score = 0.5 if base_score is None else base_score
    if base_score is None:
        return loss
    if np.size(base_score) not in (1, n_outputs := loss.objective.n_outputs):
        raise ValueError(f"base_score needs one value or {n_outputs}; got {base_score!r}.")
    return replace(loss, start=lambda _: margin_of(name, base_score))


def _squared_error(settings: Settings, y: np.ndarray) -> Loss:
    if y.ndim > 1:
        return regression(n_targets=y.shape[1])
    return replace(regression(), row_factors=recipe.favour_positives(settings["scale_pos_weight"]))


def _logistic(settings: Settings, y: np.ndarray) -> Loss:
    if y.ndim == 1 and np.isin(y, (0, 1)).all():
        return recipe.binary(row_factors=recipe.favour_positives(settings["scale_pos_weight"]))
    return _soft_logistic(settings, y)


def _soft_logistic(settings: Settings, y: np.ndarray) -> Loss:
    return smooth("cross_entropy", settings["scale_pos_weight"], y[0].size)


def _unsorted_quantiles(settings: Settings) -> Loss:
    loss = regression("quantile", quantile=_quantiles(settings).tolist())
    return loss.adjusted(link=Link(IDENTITY, "quantile"))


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


def chosen_metrics(settings: Settings) -> dict[str, Measure]:
    names = as_list(settings["eval_metric"])
    if not names and not settings["disable_default_eval_metric"]:
        names = [_OBJECTIVES[settings["objective"]][0].format(**settings)]
    many_classes = settings["objective"].startswith("multi:")
    for name in names:
        if name not in ("auc", "aucpr") and (name in ("mlogloss", "merror")) != many_classes:
            raise ValueError(f"eval_metric={name!r} does not suit {settings['objective']}.")
    return {name: _measure(name, settings) for name in names}


def _measure(name: str, settings: Settings) -> Measure:
    family, sign, number = str(name).partition("@")
    if family + sign not in _METRICS:
        refuse(f"eval_metric={name!r}")
    return _METRICS[family + sign](settings, *([float(number)] if sign else []))
