"""LightGBM's metrics, by their names. Its objectives share those."""

from collections.abc import Callable

from fastmargin._objectives import metrics
from fastmargin._objectives.class_metrics import (
    area_under,
    cross_entropy,
    pairwise_auc,
    top_k_error,
)
from fastmargin._objectives.metrics import Measure, Metric, for_labels, of_positives, pointwise
from fastmargin._parameters import POSITIVE, Real
from fastmargin.compat._shared.options import as_list, refuse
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
    "binary_error": lambda s: of_positives(pointwise("error", 0.5)),
    "auc": lambda s: of_positives(area_under("roc", undefined=1.0)),
    "auc_mu": lambda s: pairwise_auc,
    "average_precision": lambda s: of_positives(area_under("stepped_precision", undefined=1.0)),
    "multi_logloss": lambda s: cross_entropy(1e-15),
    "multi_error": lambda s: top_k_error(s["multi_error_top_k"]),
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
_ONE_AGAINST_ALL = ("multiclassova", "multiclass_ova", "ova", "ovr")  # as metrics, the log loss
_HIGHER_IS_BETTER = ("auc", "auc_mu", "average_precision", "r2")
_LACKING_METRICS = {
    *("ndcg", "lambdarank", "rank_xendcg", "xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart"),
    *("map", "mean_average_precision"),
    *("cross_entropy_lambda", "xentlambda", "kullback_leibler", "kldiv"),
}


def _main_name(name: str) -> str:
    name = name.strip().lower()
    return _MAIN_NAMES.get(name, name)


def objective_name(settings: Settings) -> str:
    """The name of the objective's own metric."""
    name = "custom" if callable(settings["objective"]) else _main_name(settings["objective"])
    return "l2" if name == "rmse" else name


def is_ranking(settings: Settings) -> bool:
    return objective_name(settings) in ("lambdarank", "rank_xendcg")


def metric_names(settings: Settings) -> list[str]:
    given = [name for item in as_list(settings["metric"]) for name in str(item).split(",") if name]
    names = map(_main_name, given or [objective_name(settings)])
    distinct = dict.fromkeys("multi_logloss" if n in _ONE_AGAINST_ALL else n for n in names)
    return [name for name in distinct if name != "custom"]


def chosen_metrics(settings: Settings) -> list[Metric]:
    names, top_k = metric_names(settings), settings["multi_error_top_k"]
    if lacking := _LACKING_METRICS.intersection(names):
        refuse(f"metric={min(lacking)!r}")
    if unknown := [name for name in names if name not in _METRICS]:
        warn(f"Unknown metrics are left out: {unknown}.")
    chosen = [name for name in names if name in _METRICS]
    for name in chosen:
        if name.startswith(("multi_", "auc_mu")) != (settings["num_class"] > 1):
            raise ValueError(
                f"Multiclass objective and metrics don't match: metric={name!r} does not suit "
                f"num_class={settings['num_class']}."
            )
    labels = {"multi_error": f"multi_error@{top_k}"} if top_k > 1 else {}
    return [
        Metric(labels.get(name, name), _METRICS[name](settings), name in _HIGHER_IS_BETTER)
        for name in chosen
    ]
