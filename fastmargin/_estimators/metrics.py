"""The figures that a fit can record and stop on, from the user's `metric`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn.metrics

from fastmargin._training.booster import Scored
from fastmargin._training.monitoring import Metric
from fastmargin._training.objectives import exact_mean

Predict = Callable[[np.ndarray], np.ndarray]  # from scores (rows, outputs)


def loss_metric(name: str, may_overflow: bool) -> Metric:
    def rank(rows: Scored) -> float:
        return rows.objective.stopping_loss(rows.scores)

    def measure(rows: Scored) -> float:
        return rows.objective.mean_loss(rows.scores)

    return Metric(name, measure, rank=rank if may_overflow else None)


def chosen_metrics(
    metric: Any, loss: Metric, predict: Predict, classes: np.ndarray | None
) -> list[Metric]:
    """From None (the loss), a name, a function of (y_true, y_pred), or a list of those."""
    named = {"loss": loss} | (
        _regression_metrics(predict) if classes is None else _class_metrics(predict)
    )
    metrics = []
    for choice in metric if isinstance(metric, list | tuple) else [metric or "loss"]:
        if callable(choice):
            name = getattr(choice, "__name__", "custom")
            metrics.append(Metric(name, functools.partial(_call, choice, predict, classes)))
        elif isinstance(choice, str) and choice in named:
            metrics.append(named[choice])
        else:
            raise ValueError(f"A metric is a callable or one of {list(named)}; got {choice!r}.")
    if not metrics or len({each.name for each in metrics}) < len(metrics):
        raise ValueError(f"metric must list at least one metric, each name once; got {metric!r}.")
    return metrics


def _predicted(predict: Predict, rows: Scored) -> np.ndarray:
    return predict(rows.scores.T.copy())


def _mean(values: np.ndarray, rows: Scored) -> float:
    objective = rows.objective
    values = np.ascontiguousarray(values, np.float64)
    return exact_mean(values, objective.targets.weight, objective.team, objective.cluster)


def _call(function: Any, predict: Predict, classes: np.ndarray | None, rows: Scored) -> float:
    """Call a metric as scikit-learn would: two classes give the second one's probability."""
    targets, predicted = rows.objective.targets, _predicted(predict, rows)
    if rows.objective.cluster.distributed:
        raise ValueError("This metric needs every row in one place, so it cannot be distributed.")
    if classes is not None and len(classes) == 2:
        predicted = predicted[:, -1]
    y_true = targets.y.copy() if classes is None else classes[targets.y]
    weights = {} if targets.weight is None else {"sample_weight": targets.weight.copy()}
    return float(function(y_true, predicted, **weights))


def _regression_metrics(predict: Predict) -> dict[str, Metric]:
    def mean_error(rows: Scored, size: np.ufunc) -> float:
        predicted = _predicted(predict, rows)
        errors = size(predicted.T - rows.objective.targets.y)
        return _mean(errors.mean(axis=0) if errors.ndim > 1 else errors, rows)

    return {
        "mse": Metric("mse", lambda rows: mean_error(rows, np.square)),
        "rmse": Metric("rmse", lambda rows: math.sqrt(mean_error(rows, np.square))),
        "mae": Metric("mae", lambda rows: mean_error(rows, np.abs)),
    }


def _class_metrics(predict: Predict) -> dict[str, Metric]:
    def error_rate(rows: Scored) -> float:
        scores = rows.scores
        chosen = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
        return _mean(chosen != rows.objective.targets.y, rows)

    def log_loss(rows: Scored) -> float:
        if hasattr(rows.objective, "log_loss"):
            return rows.objective.log_loss(rows.scores)
        codes = rows.objective.targets.y
        chances = _predicted(predict, rows)[np.arange(len(codes)), codes]
        return _mean(-np.log(np.maximum(chances, 1e-15)), rows)

    def auc(rows: Scored) -> float:
        area = functools.partial(sklearn.metrics.roc_auc_score, multi_class="ovr")
        return _call(area, predict, np.arange(max(2, len(rows.scores))), rows)

    return {
        "log_loss": Metric("log_loss", log_loss),
        "error_rate": Metric("error_rate", error_rate),
        "auc": Metric("auc", auc, greater_is_better=True),
    }
