"""XGBoost's metrics, by their names."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._objectives import class_metrics, metrics
from fastmargin._objectives.class_metrics import area_under, cross_entropy, error_rate
from fastmargin._objectives.metrics import EvalSet, Measure, for_labels, pointwise
from fastmargin._objectives.ranking import metrics as by_query
from fastmargin._objectives.ranking.queries import remembered
from fastmargin._objectives.survival.cox import unweighted_cox_loss
from fastmargin._objectives.survival.failure_time import failure_time_loss, interval_accuracy
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import Real, check_value
from fastmargin.compat._shared.options import as_list, parsed, refuse
from fastmargin.compat.xgboost._objectives import OBJECTIVES
from fastmargin.compat.xgboost._objectives.ranking import TOP, check_grades, gains_of, truncation_of
from fastmargin.compat.xgboost._parameters import EPSILON, Settings, levels_in

# Each metric from the settings and, where its name here ends in @, the number that follows.
_METRICS: dict[str, Callable[..., Measure]] = {
    "rmse": lambda s: metrics.root_of(pointwise("squared")),
    "rmsle": lambda s: metrics.root_of(pointwise("squared_log")),
    "mae": lambda s: pointwise("absolute"),
    "mape": lambda s: pointwise("relative"),
    "mphe": lambda s: pointwise("pseudo_huber", abs(s["huber_slope"])),
    "quantile": lambda s: pointwise("pinball", levels_in(s, "quantile_alpha")),
    "expectile": lambda s: pointwise("expectile", levels_in(s, "expectile_alpha")),
    "logloss": lambda s: cross_entropy(1e-16),
    "mlogloss": lambda s: cross_entropy(1e-16),
    "error": lambda s: pointwise("error", 0.5),
    "error@": lambda s, threshold: pointwise("error", threshold),
    "merror": lambda s: for_labels(Real(0, s["num_class"]), "merror", error_rate),
    "auc": lambda s: _area("roc", by_share=True),
    "aucpr": lambda s: _area("interpolated_precision"),
    "ams@": lambda s, share: class_metrics.median_significance(share),
    "cox-nloglik": lambda s: unweighted_cox_loss,
    "aft-nloglik": lambda s: failure_time_loss(
        s["aft_loss_distribution"], s["aft_loss_distribution_scale"], 1e-12
    ),
    "interval-regression-accuracy": lambda s: interval_accuracy,
    "poisson-nloglik": lambda s: metrics.poisson_log_loss,
    "gamma-nloglik": lambda s: pointwise("tweedie", 2, least=EPSILON),
    "gamma-deviance": lambda s: pointwise("shifted_gamma_deviance", EPSILON),
    "tweedie-nloglik@": lambda s, power: pointwise("tweedie", power),
}
_OF_BOUNDS = ("aft-nloglik", "interval-regression-accuracy")
# The ranks that count follow an @. After a minus, a query without a relevant row scores 0.
OF_RANKING = re.compile(r"(ndcg|map|pre)(?:@([1-9]\d{0,8}))?(-?)")


def metric_names(settings: Settings) -> list[str]:
    names, objective = as_list(settings["eval_metric"]), settings["objective"]
    if names or settings["disable_default_eval_metric"]:
        return names
    name = OBJECTIVES[objective][0]
    if objective == "reg:tweedie":
        return [f"{name}@{settings['tweedie_variance_power']:g}"]
    has_top = objective.startswith("rank:") and truncation_of(settings)
    return [f"{name}@{truncation_of(settings)}" if has_top else name]


def chosen_metrics(settings: Settings) -> dict[str, Measure]:
    names, objective = metric_names(settings), settings["objective"]
    many_classes = settings["num_class"] > 1 and not objective.startswith(("binary:", "reg:logi"))
    for name in names:
        suits = name in ("auc", "aucpr") or (name in ("mlogloss", "merror")) == many_classes
        if not suits or (name in _OF_BOUNDS) != (objective == "survival:aft"):
            raise ValueError(f"eval_metric={name!r} does not suit {objective}.")
        is_foreign = name in ("quantile", "expectile") and objective != f"reg:{name}error"
        if is_foreign and len(levels_in(settings, f"{name}_alpha")) > 1:
            raise ValueError(f"Under {objective}, the {name} metric needs a single {name}_alpha.")
    return dict(_named_measure(str(name), settings) for name in names)


def _named_measure(name: str, settings: Settings) -> tuple[str, Measure]:
    """XGBoost writes the number in a name in its own way."""
    if found := OF_RANKING.fullmatch(name):
        return name, _of_ranking(settings, *found.groups())
    family, sign, text = name.partition("@")
    if family + sign not in _METRICS:
        refuse(f"eval_metric={name!r}")
    if not sign:
        return name, _METRICS[name](settings)
    check_value(f"The number in {name!r}", number := parsed(text), [Real(-math.inf)])
    name = "error" if (family, number) == ("error", 0.5) else f"{family}@{number:g}"
    return name, _METRICS[family + sign](settings, number)


def _of_ranking(settings: Settings, family: str, top: str | None, minus: str) -> Measure:
    """Without a number, 32 ranks count. Only the default NDCG of sampled pairs takes them all."""
    k, empty = int(top or TOP), 0.0 if minus else 1.0
    takes_all = not (top or settings["eval_metric"])
    measure = {
        "ndcg": by_query.ndcg(
            None if takes_all else k, gains_of(settings), empty=empty, weighs_empty=False
        ),
        "map": by_query.average_precision(k, empty=empty, relevant_above=None),
        "pre": by_query.precision(k, relevant_above=None),
    }[family]

    def on_queries(rows: EvalSet) -> float:
        if len(rows.scores) > 1:
            raise ValueError(f"The metric {family} needs a model of a single output.")
        if family == "ndcg":
            check_grades(settings, rows.targets.bounds[1])
        if rows.targets.groups is None:
            rows = replace(rows, targets=_one_query(rows.targets))
        return min(measure(rows), 1.0)

    return on_queries


@remembered
def _one_query(targets: WeightedTargets) -> WeightedTargets:
    if targets.weight is not None:
        raise ValueError("In a metric of ranking a weight is a query's: set group or qid.")
    groups = np.zeros(targets.n_rows, np.int32)
    return WeightedTargets(Targets(targets.y, groups=groups), targets.team)


def _area(curve: str, by_share: bool = False) -> Measure:
    """A mean over the queries, if the rows have any."""
    of_all, of_each = area_under(curve, by_share=by_share), by_query.query_auc(curve)

    def measure(rows: EvalSet) -> float:
        groups = rows.targets.groups
        is_plain = groups is None or (groups[0] == groups[-1] and rows.targets.are_binary)
        return (of_all if is_plain or len(rows.scores) > 1 else of_each)(rows)

    return measure
