"""The figures that a fit can record and stop on, from the user's `metric`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastmargin._objectives import class_metrics, metrics
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import EvalSet, Metric

REGRESSION_METRICS = [
    Metric("mse", metrics.pointwise("squared")),
    Metric("rmse", metrics.root_of(metrics.pointwise("squared"))),
    Metric("mae", metrics.pointwise("absolute")),
]
CLASS_METRICS = [
    Metric("log_loss", class_metrics.log_loss),
    Metric("error_rate", class_metrics.error_rate),
    Metric("auc", class_metrics.area_under("roc"), greater_is_better=True),
]


def metric_among(known: Sequence[Metric], name: Any) -> Metric:
    for metric in known:
        if metric.name == name:
            return metric
    names = ["loss", *(metric.name for metric in known)]
    raise ValueError(f"A metric is a callable or one of {names}; got {name!r}.")


def chosen_metrics(
    metric: Any, objective: Objective, classes: np.ndarray | None, named: Callable[[str], Metric]
) -> list[Metric]:
    """From a name, a function of (y_true, y_pred), or a list of those."""
    chosen = []
    for choice in metric if isinstance(metric, list | tuple) else [metric]:
        if callable(choice):
            name = getattr(choice, "__name__", "custom")
            chosen.append(Metric(name, functools.partial(_call, choice, classes)))
        elif not isinstance(choice, str):
            raise ValueError(f"A metric is a callable or a name; got {choice!r}.")
        elif choice == "loss":
            rank = metrics.stopping_loss if classes is None else None
            chosen.append(Metric(objective.metric_name, metrics.loss, rank=rank))
        else:
            chosen.append(named(choice))
    if not chosen or len({each.name for each in chosen}) < len(chosen):
        raise ValueError(f"metric must list at least one metric, each name once; got {metric!r}.")
    return chosen


def _call(function: Any, classes: np.ndarray | None, rows: EvalSet) -> float:
    """Call a metric as scikit-learn would: two classes give the second one's probability."""
    cluster, rows = rows.targets.cluster, rows.gathered()
    targets = rows.targets
    y_true = targets.y.T.copy() if classes is None else classes[targets.y]
    by_row = {"sample_weight": targets.weight, "groups": targets.groups}
    further = {name: values.copy() for name, values in by_row.items() if values is not None}
    value = float(function(y_true, rows.predictions(), **further))
    return cluster.gather(value)[0]  # all must stop together, even on a metric that draws
