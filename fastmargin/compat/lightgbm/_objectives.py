"""LightGBM's objectives and metrics, by their names."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._parameters import Real, check_value
from fastmargin.compat._shared import formulas, metrics
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat._shared.recipe import Data, Loss, class_loss, favour_positives
from fastmargin.compat._shared.session import Watched
from fastmargin.compat.lightgbm._parameters import Settings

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
    """An objective goes by the name of its own metric, as LightGBM's aliases allow."""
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
    loss = _built_in_loss(name, settings, data)
    from_zero = data.offset is not None or not settings["boost_from_average"]
    return replace(loss, start=lambda _: 0.0) if from_zero else loss


def _built_in_loss(name: str, settings: Settings, data: Data) -> Loss:
    alpha, n_classes = settings["alpha"], settings["num_class"]
    match name:
        case "l2" | "rmse":
            return Loss()
        case "l1":
            return Loss({"loss": "absolute_error"})
        case "mape":
            return Loss({"loss": "absolute_error"}, row_factors=lambda y: 1 / np.maximum(abs(y), 1))
        case "huber":
            return Loss({"loss": "huber", "huber_delta": alpha})
        case "fair":
            return formulas.fair(settings["fair_c"])
        case "quantile":
            check_value("alpha", alpha, [Real(0, 1, "()")])
            return Loss({"loss": "quantile", "quantile": alpha})
        case "poisson":
            damping = math.exp(settings["poisson_max_delta_step"])
            return Loss({"loss": "poisson"}, hessian_factor=damping)
        case "gamma":
            return Loss({"loss": "gamma"})
        case "tweedie":
            return Loss({"loss": "tweedie", "tweedie_power": settings["tweedie_variance_power"]})
        case "binary_logloss":
            return class_loss(2, start=formulas.log_odds, row_factors=_balance(settings, data))
        case "multi_logloss" if n_classes == 2:
            return formulas.two_class_softmax()
        case "multi_logloss":
            return class_loss(n_classes, hessian_factor=n_classes / (n_classes - 1))
    if name != "cross_entropy":
        refuse(f"objective={settings['objective']!r}")
    return formulas.cross_entropy()


def _balance(settings: Settings, data: Data) -> Callable[[np.ndarray], np.ndarray] | None:
    if not settings["is_unbalance"]:
        return favour_positives(settings["scale_pos_weight"])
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
    return Loss({}, n_classes, n_outputs, "identity", derivatives, start=lambda _: 0.0)


def chosen_metrics(settings: Settings) -> list[tuple[str, metrics.Measure, bool]]:
    """The name, the measure and whether higher is better."""
    given = [name for item in as_list(settings["metric"]) for name in str(item).split(",") if name]
    names = dict.fromkeys(map(_main_name, given or [objective_name(settings)]))
    names.pop("custom", None)
    known, top_k = _measures(settings), settings["multi_error_top_k"]
    if lacking := names.keys() & _LACKING_METRICS:
        refuse(f"metric={min(lacking)!r}")
    if unknown := [name for name in names if name not in known]:
        warnings.warn(f"Unknown metrics are left out: {unknown}.", stacklevel=2)
    chosen = [name for name in names if name in known]
    for name in chosen:
        if name.startswith(("multi_", "auc_mu")) != (settings["num_class"] > 1):
            raise ValueError(f"metric={name!r} does not suit num_class={settings['num_class']}.")
    labels = {"multi_error": f"multi_error@{top_k}"} if top_k > 1 else {}
    return [(labels.get(name, name), known[name], name in _HIGHER_IS_BETTER) for name in chosen]


def _measures(settings: Settings) -> dict[str, metrics.Measure]:
    alpha, c = settings["alpha"], settings["fair_c"]

    def huber(y: np.ndarray, p: np.ndarray) -> np.ndarray:
        inner = np.minimum(abs(y - p), alpha)
        return inner * (abs(y - p) - inner / 2)

    def r2(rows: Watched) -> float:
        variance = rows.mean((rows.data.y - rows.mean(rows.data.y)) ** 2)
        return 1 - metrics.squared_error(rows) / variance if variance else 0.0

    return {
        "l2": metrics.squared_error,
        "rmse": metrics.root_of(metrics.squared_error),
        "l1": metrics.absolute_error,
        "r2": r2,
        "mape": metrics.pointwise(lambda y, p: abs(y - p) / np.maximum(abs(y), 1)),
        "huber": metrics.pointwise(huber),
        "fair": metrics.pointwise(lambda y, p: c * abs(y - p) - c * c * np.log1p(abs(y - p) / c)),
        "quantile": metrics.pinball(alpha),
        "poisson": metrics.poisson,
        "gamma": metrics.gamma,
        # LightGBM reports this one as a sum over the rows.
        "gamma_deviance": lambda rows: metrics.gamma_deviance(rows) * _total_weight(rows.data),
        "tweedie": metrics.tweedie(settings["tweedie_variance_power"]),
        "binary_logloss": metrics.log_loss,
        "cross_entropy": metrics.log_loss,
        "binary_error": metrics.binary_error(),
        "auc": metrics.auc,
        "auc_mu": metrics.pairwise_auc,
        "average_precision": metrics.average_precision,
        "multi_logloss": metrics.log_loss,
        "multi_error": metrics.top_k_error(settings["multi_error_top_k"]),
    }


def _total_weight(data: Data) -> float:
    return len(data.y) if data.weight is None else float(data.weight.sum())
