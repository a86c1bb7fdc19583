"""LightGBM's metrics, by their names. Its objectives share those."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastmargin._objectives import metrics
from fastmargin._objectives.class_metrics import (
    area_under,
    cross_entropy,
    kullback_leibler,
    pairwise_auc,
    top_k_error,
)
from fastmargin._objectives.intensity import intensity_loss
from fastmargin._objectives.metrics import Measure, Metric, for_labels, of_positives, pointwise
from fastmargin._objectives.ranking.metrics import average_precision, ndcg
from fastmargin._parameters import POSITIVE, Real
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._parameters import Settings

_METRICS: dict[str, Callable[[Settings], Measure]] = {
    "l2": lambda s: pointwise("squared"),
    "rmse": lambda s: metrics.root_of(pointwise("squared")),
    "l1": lambda s: pointwise("absolute"),
    "r2": lambda s: metrics.r_squared,
    "mape": lambda s: pointwise("relative", 1),
    "huber": lambda s: pointwise("huber", s["alpha"]),
    "fair": lambda s: pointwise("fair", s["fair_c"]),
    "quantile": lambda s: pointwise("pinball", s["alpha"]),
    "poisson": lambda s: pointwise("tweedie", 1, least=1e-10),
    "gamma": lambda s: for_labels(POSITIVE, "gamma", pointwise("tweedie", 2)),
    "gamma_deviance": lambda s: for_labels(
        POSITIVE, "gamma_deviance", metrics.sum_of(pointwise("gamma_deviance", 1e-9))
    ),
    "tweedie": lambda s: pointwise("tweedie", s["tweedie_variance_power"], least=1e-10),
    "binary_logloss": lambda s: of_positives(cross_entropy(1e-15)),
    "cross_entropy": lambda s: for_labels(Real(0, 1, "[]"), "cross_entropy", cross_entropy(1e-12)),
    "cross_entropy_lambda": lambda s: partial(
        intensity_loss, from_scores=objective_name(s) == "custom"
    ),
    "kullback_leibler": lambda s: for_labels(Real(0, 1, "[]"), "kldiv", kullback_leibler),
    "binary_error": lambda s: of_positives(pointwise("error", 0.5)),
    "auc": lambda s: of_positives(area_under("roc", undefined=1.0)),
    "auc_mu": lambda s: partial(pairwise_auc, costs=_class_costs(s)),
    "average_precision": lambda s: of_positives(area_under("stepped_precision", undefined=1.0)),
    "multi_logloss": lambda s: cross_entropy(1e-15),
    "multi_error": lambda s: top_k_error(s["multi_error_top_k"]),
}
# These give a figure for each of eval_at.
_RANKING_METRICS: dict[str, Callable[[Settings, int], Measure]] = {
    "ndcg": lambda s, k: ndcg(k, label_gains(s), weighs_empty=False),
    "map": lambda s, k: average_precision(k, relevant_above=0.5),
}
_SHARED_ALIASES = {
    "l2": ("regression", "regression_l2", "mse", "mean_squared_error"),
    "l1": ("regression_l1", "mae", "mean_absolute_error"),
    "rmse": ("l2_root", "root_mean_squared_error"),
    "mape": ("mean_absolute_percentage_error",),
    "binary_logloss": ("binary",),
    "multi_logloss": ("multiclass", "softmax"),
    "cross_entropy": ("xentropy",),
    "multiclassova": ("multiclass_ova", "ova", "ovr"),
    "cross_entropy_lambda": ("xentlambda",),
    "kullback_leibler": ("kldiv",),
    "rank_xendcg": ("xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart"),
    "map": ("mean_average_precision",),
    "custom": ("none", "null", "na"),
}
_MAIN_NAMES = {alias: main for main, aliases in _SHARED_ALIASES.items() for alias in aliases}
_OF_OBJECTIVES = {"multiclassova": "multi_logloss", "lambdarank": "ndcg", "rank_xendcg": "ndcg"}
_HIGHER_IS_BETTER = ("auc", "auc_mu", "average_precision", "r2")


def _main_name(name: str) -> str:
    name = name.strip().lower()
    return _MAIN_NAMES.get(name, name)


def objective_name(settings: Settings) -> str:
    """The name of the objective's own metric, unless several share that."""
    name = "custom" if callable(settings["objective"]) else _main_name(settings["objective"])
    return "l2" if name == "rmse" else name


def is_ranking(settings: Settings) -> bool:
    return objective_name(settings) in ("lambdarank", "rank_xendcg")


def label_gains(settings: Settings) -> tuple[float, ...]:
    return tuple(map(float, settings["label_gain"] or (2**grade - 1 for grade in range(31))))


def _class_costs(settings: Settings) -> np.ndarray | None:
    if (weights := settings["auc_mu_weights"]) is None:
        return None
    if len(weights) != (n := settings["num_class"]) ** 2:
        raise ValueError(f"auc_mu_weights must have {n * n} elements, but found {len(weights)}.")
    costs = np.array(weights, np.float64).reshape(n, n)
    if not costs[~np.eye(n, dtype=bool)].all():
        raise ValueError("auc_mu_weights must have non-zero values off its diagonal.")
    if costs.diagonal().any():
        warn("The diagonal of auc_mu_weights counts as zero, as in LightGBM.")
    return costs - np.diag(costs.diagonal())


def metric_names(settings: Settings) -> list[str]:
    given = [name for item in as_list(settings["metric"]) for name in str(item).split(",") if name]
    names = map(_main_name, given or [objective_name(settings)])
    distinct = dict.fromkeys(_OF_OBJECTIVES.get(name, name) for name in names)
    return [name for name in distinct if name != "custom"]


def chosen_metrics(settings: Settings) -> list[Metric]:
    names = metric_names(settings)
    if unknown := [name for name in names if name not in _METRICS | _RANKING_METRICS]:
        warn(f"Unknown metrics are left out: {unknown}.")
    chosen = [name for name in names if name not in unknown]
    for name in chosen:
        if name.startswith(("multi_", "auc_mu")) != (settings["num_class"] > 1):
            raise ValueError(
                f"Multiclass objective and metrics don't match: metric={name!r} does not suit "
                f"num_class={settings['num_class']}."
            )
    return [metric for name in chosen for metric in _figures(name, settings)]


def _figures(name: str, s: Settings) -> list[Metric]:
    if name in _RANKING_METRICS:
        depths = sorted(s["eval_at"] or range(1, 6))
        return [Metric(f"{name}@{k}", _RANKING_METRICS[name](s, k), True) for k in depths]
    top_k = s["multi_error_top_k"]
    label = f"{name}@{top_k}" if name == "multi_error" and top_k > 1 else name
    return [Metric(label, _METRICS[name](s), name in _HIGHER_IS_BETTER)]
