"""LightGBM's objectives and metrics, by their names."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp
from fastmargin._objectives import class_metrics, metrics
from fastmargin._objectives.metrics import Measure, Metric, pointwise
from fastmargin._parameters import Real, check_value
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat._shared.recipe import Data, Loss, regression, smooth
from fastmargin.compat.lightgbm._parameters import Settings

# Each objective goes by the name of its own metric.
_OBJECTIVES: dict[str, Callable[[Settings], Loss]] = {
    "l2": lambda s: regression(),
    "rmse": lambda s: regression(),
    "l1": lambda s: regression("absolute_error"),
    "mape": lambda s: replace(regression("absolute_error"), row_factors=_inverse_sizes),
    "huber": lambda s: regression("huber", huber_delta=s["alpha"]),
    "fair": lambda s: smooth("fair", s["fair_c"]),
    "quantile": lambda s: regression("quantile", quantile=s["alpha"]),
    "poisson": lambda s: regression("poisson").adjusted(
        hessian_factor=float(exp(s["poisson_max_delta_step"]))
    ),
    "gamma": lambda s: regression("gamma"),
    "tweedie": lambda s: regression("tweedie", tweedie_power=s["tweedie_variance_power"]),
    "binary_logloss": lambda s: recipe.binary(start=recipe.log_odds, row_factors=_balance(s)),
    "multi_logloss": lambda s: recipe.softmax(
        s["num_class"], s["num_class"] / (s["num_class"] - 1)
    ),
    "cross_entropy": lambda s: smooth("cross_entropy"),
}
_METRICS: dict[str, Callable[[Settings], Measure]] = {
    "l2": lambda s: pointwise("squared"),
    "rmse": lambda s: metrics.root_of(pointwise("squared")),
    "l1": lambda s: pointwise("absolute"),
    "r2": lambda s: metrics.r_squared,
    "mape": lambda s: pointwise("relative", 1),
    "huber": lambda s: pointwise("huber", s["alpha"]),
    "fair": lambda s: pointwise("fair", s["fair_c"]),
    "quantile": lambda s: pointwise("pinball", s["alpha"]),
    "poisson": lambda s: pointwise("tweedie", 1),
    "gamma": lambda s: pointwise("tweedie", 2),
    "gamma_deviance": lambda s: metrics.sum_of(pointwise("gamma_deviance")),
    "tweedie": lambda s: pointwise("tweedie", s["tweedie_variance_power"]),
    "binary_logloss": lambda s: class_metrics.cross_entropy,
    "cross_entropy": lambda s: class_metrics.cross_entropy,
    "binary_error": lambda s: pointwise("error", 0.5),
    "auc": lambda s: class_metrics.auc(of_one_class=1.0),
    "auc_mu": lambda s: class_metrics.pairwise_auc,
    "average_precision": lambda s: class_metrics.average_precision,
    "multi_logloss": lambda s: class_metrics.cross_entropy,
    "multi_error": lambda s: class_metrics.top_k_error(s["multi_error_top_k"]),
}
_SHARED_ALIASES = {
    "l2": ("regression", "regression_l2", "mse", "mean_squared_error"),
    "l1": ("regression_l1", "mae", "mean_absolute_error"),
    "rmse": ("l2_root", "root_mean_squared_error"),
    "mape": ("mean_absolute_percentage_error",),
    "binary_logloss": ("binary",),
    "multi_logloss": ("multiclass", "softmax"),
    "cross_entropy": ("xentropy",),
    "custom": ("none", "null", "na"),
}
_MAIN_NAMES = {alias: main for main, aliases in _SHARED_ALIASES.items() for alias in aliases}
_HIGHER_IS_BETTER = ("auc", "auc_mu", "average_precision", "r2")
_LACKING_METRICS = {
    *("ndcg", "lambdarank", "rank_xendcg", "xendcg", "map", "mean_average_precision"),
    *("cross_entropy_lambda", "xentlambda", "kullback_leibler", "kldiv"),
}


def _main_name(name: str) -> str:
    name = name.strip().lower()
    return _MAIN_NAMES.get(name, name)


def objective_name(settings: Settings) -> str:
    return "custom" if callable(settings["objective"]) else _main_name(settings["objective"])


def make_loss(settings: Settings, data: Data) -> Loss:
    name = objective_name(settings)
    if name == "custom":
        return _custom_loss(settings["objective"], settings["num_class"])
    if (name == "multi_logloss") != (settings["num_class"] > 1):
        if "ova" not in name and name != "ovr":
            raise ValueError('num_class must exceed 1 for objective="multiclass", and only for it.')
        refuse(f"objective={settings['objective']!r}")
    if name not in _OBJECTIVES:
        refuse(f"objective={settings['objective']!r}")
    if name == "quantile":
        check_value("alpha", settings["alpha"], [Real(0, 1, "()")])
    loss = _OBJECTIVES[name](settings)
    from_zero = data.offset is not None or not settings["boost_from_average"]
    return replace(loss, start=lambda _: 0.0) if from_zero else loss


def _inverse_sizes(y: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(abs(y), 1)


def _balance(settings: Settings) -> Callable[[np.ndarray], np.ndarray] | None:
    if not settings["is_unbalance"]:
        return recipe.favour_positives(settings["scale_pos_weight"])
    if settings["scale_pos_weight"] != 1:
        raise ValueError("Set is_unbalance or scale_pos_weight, not both.")

    def raise_the_rarer(codes: np.ndarray) -> np.ndarray:
        counts = np.bincount(codes)
        return counts.max() / counts[codes]

    return raise_the_rarer


def _custom_loss(function: Any, n_outputs: int) -> Loss:
    if not callable(function):
        raise ValueError(f"objective={function!r} needs a function in its place.")

    def derivatives(data: Data, scores: np.ndarray) -> Any:
        pair = function(scores, data.handle)
        if n_outputs == 1:
            return pair
        # The older convention is one vector, a class after another.
        return [np.reshape(part, scores.shape, order="F") for part in pair]

    n_classes = n_outputs if n_outputs > 1 else 0
    scores_alone = regression(n_targets=n_outputs).objective
    return Loss(scores_alone, {}, n_classes, start=lambda _: 0.0, derivatives=derivatives)


def chosen_metrics(settings: Settings) -> list[Metric]:
    given = [name for item in as_list(settings["metric"]) for name in str(item).split(",") if name]
    names = dict.fromkeys(map(_main_name, given or [objective_name(settings)]))
    names.pop("custom", None)
    top_k = settings["multi_error_top_k"]
    if lacking := names.keys() & _LACKING_METRICS:
        refuse(f"metric={min(lacking)!r}")
    if unknown := [name for name in names if name not in _METRICS]:
        warnings.warn(f"Unknown metrics are left out: {unknown}.", stacklevel=2)
    chosen = [name for name in names if name in _METRICS]
    for name in chosen:
        if name.startswith(("multi_", "auc_mu")) != (settings["num_class"] > 1):
            raise ValueError(f"metric={name!r} does not suit num_class={settings['num_class']}.")
    labels = {"multi_error": f"multi_error@{top_k}"} if top_k > 1 else {}
    return [
        Metric(labels.get(name, name), _METRICS[name](settings), name in _HIGHER_IS_BETTER)
        for name in chosen
    ]
