"""XGBoost's `base_score`: from it to margins, and how each objective estimates it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._model.link import LEAST_GAP, gap_scores, softplus
from fastmargin._objectives.base import newton_steps
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.compat._shared.recipe import Loss
from fastmargin.compat.xgboost._parameters import EPSILON, Settings, numbers_in

_LOGISTIC = ("reg:logistic", "binary:logistic")
_LOG_LINK = ("reg:gamma", "reg:tweedie", "count:poisson", "survival:cox", "survival:aft")
_GREATEST_SHARE = 1 / (1 + 9 * 2.0**-23)  # what float32 makes of 1 - EPSILON in the log odds


def margin_of(objective: str, base_score: Any) -> np.ndarray:
    """`base_score` is in the units of a prediction, but for many classes."""
    margin = np.asarray(base_score, np.float64)
    if objective in _LOGISTIC and (abs(margin - 0.5) <= 0.5).all():
        margin = np.clip(margin, EPSILON, _GREATEST_SHARE)
    if objective in (*_LOGISTIC, *_LOG_LINK):
        with np.errstate(all="ignore"):
            margin = log(margin / (1 - margin) if objective in _LOGISTIC else margin)
    if objective == "reg:expectileerror" and margin.size > 1:
        margin = gap_scores(margin)
    if not np.isfinite(margin).all():
        raise ValueError(f"base_score={base_score!r} is outside the range of {objective}.")
    return margin


def base_score_of(objective: str, margin: np.ndarray) -> np.ndarray:
    if objective in _LOGISTIC:
        return 1 / (1 + exp(-margin))
    if objective == "reg:expectileerror":
        return np.r_[margin[0], LEAST_GAP + softplus(margin[1:])].cumsum()
    return exp(margin) if objective in _LOG_LINK else margin


def given_margins(settings: Settings, n_outputs: int) -> np.ndarray:
    base_score = numbers_in(settings, "base_score")
    if len(base_score) not in (1, n_outputs):
        raise ValueError(f"base_score needs one value or {n_outputs}; got {base_score}.")
    if settings["objective"] == "reg:expectileerror":  # whose margins depend on each other
        base_score = base_score + np.zeros(n_outputs)
    return margin_of(settings["objective"], base_score.tolist())


def from_the_mean(settings: Settings, loss: Loss) -> Loss:
    def start(labels: WeightedTargets) -> np.ndarray:
        name, means = settings["objective"], np.array([labels.mean(y) for y in labels.values])
        means = means.clip(*labels.bounds)  # which rounding may have left
        return margin_of(name, np.maximum(means, 1e-300) if name in _LOG_LINK else means)

    return replace(loss, start=start)


def from_a_step(settings: Settings, loss: Loss) -> Loss:
    def start(labels: WeightedTargets) -> np.ndarray:
        steps = newton_steps(loss.objective, labels, EPSILON)
        if settings["objective"] in _LOGISTIC:
            return steps.clip(*margin_of(settings["objective"], [0, 1]))
        return steps > 0 if settings["objective"] == "binary:hinge" else steps

    return replace(loss, start=start)


def from_mean_or_step(settings: Settings, loss: Loss) -> Loss:
    is_plain = abs(settings["scale_pos_weight"] - 1) <= EPSILON
    return (from_the_mean if is_plain else from_a_step)(settings, loss)
