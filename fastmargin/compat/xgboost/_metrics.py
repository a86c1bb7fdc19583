"""XGBoost's metrics, by their names."""

import math
from collections.abc import Callable

from fastmargin._objectives import metrics
from fastmargin._objectives.class_metrics import area_under, cross_entropy, error_rate
from fastmargin._objectives.metrics import Measure, for_labels, pointwise
from fastmargin._parameters import Real, check_value
from fastmargin.compat._shared.options import as_list, parsed, refuse
from fastmargin.compat.xgboost._objectives import OBJECTIVES
from fastmargin.compat.xgboost._parameters import EPSILON, Settings, quantile_levels

# Each metric from the settings and, where its name here ends in @, the number that follows.
_METRICS: dict[str, Callable[..., Measure]] = {
    "rmse": lambda s: metrics.root_of(pointwise("squared")),
    "rmsle": lambda s: metrics.root_of(pointwise("squared_log")),
    "mae": lambda s: pointwise("absolute"),
    "mape": lambda s: pointwise("relative"),
    "mphe": lambda s: pointwise("pseudo_huber", abs(s["huber_slope"])),
    "quantile": lambda s: pointwise("pinball", quantile_levels(s)),
    "logloss": lambda s: cross_entropy(1e-16),
    "mlogloss": lambda s: cross_entropy(1e-16),
    "error": lambda s: pointwise("error", 0.5),
    "error@": lambda s, threshold: pointwise("error", threshold),
    "merror": lambda s: for_labels(Real(0, s["num_class"]), "merror", error_rate),
    "auc": lambda s: area_under("roc", by_share=True),
    "aucpr": lambda s: area_under("interpolated_precision"),
    "poisson-nloglik": lambda s: metrics.poisson_log_loss,
    "gamma-nloglik": lambda s: pointwise("tweedie", 2, least=EPSILON),
    "gamma-deviance": lambda s: pointwise("shifted_gamma_deviance", EPSILON),
    "tweedie-nloglik@": lambda s, power: pointwise("tweedie", power),
}


def chosen_metrics(settings: Settings) -> dict[str, Measure]:
    names, objective = as_list(settings["eval_metric"]), settings["objective"]
    if not names and not settings["disable_default_eval_metric"]:
        names = [OBJECTIVES[objective][0].format(**settings)]
    many_classes = settings["num_class"] > 1 and not objective.endswith(("logistic", "logitraw"))
    for name in names:
        if name not in ("auc", "aucpr") and (name in ("mlogloss", "merror")) != many_classes:
            raise ValueError(f"eval_metric={name!r} does not suit {objective}.")
    has_levels = objective == "reg:quantileerror"
    if "quantile" in names and not has_levels and len(quantile_levels(settings)) > 1:
        raise ValueError(f"Under {objective}, the quantile metric needs a single quantile_alpha.")
    return dict(_named_measure(str(name), settings) for name in names)


def _named_measure(name: str, settings: Settings) -> tuple[str, Measure]:
    """XGBoost writes the number in a name in its own way."""
    family, sign, text = name.partition("@")
    if family + sign not in _METRICS:
        refuse(f"eval_metric={name!r}")
    if not sign:
        return name, _METRICS[name](settings)
    check_value(f"The number in {name!r}", number := parsed(text), [Real(-math.inf)])
    name = "error" if (family, number) == ("error", 0.5) else f"{family}@{number:g}"
    return name, _METRICS[family + sign](settings, number)
