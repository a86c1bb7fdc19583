"""An estimator's custom objectives and metrics, which take labels, as functions of a DMatrix."""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from fastmargin.compat.xgboost._matrix.matrix import DMatrix

Function = Callable[..., Any]
Caller = Callable[[Function, np.ndarray, DMatrix], Any]


def on_all_rows(function: Function, predictions: np.ndarray, matrix: DMatrix) -> Any:
    weight = matrix.get_weight()
    weights = {"sample_weight": weight} if weight.size else {}
    return function(matrix.get_label(), predictions, **weights)


def mean_over_queries(function: Function, predictions: np.ndarray, matrix: DMatrix) -> float:
    """As in XGBoost, a query counts as its rows, whatever its weight, and one row scores 1."""
    y, spans = matrix.get_label(), pairwise(matrix.get_uint_info("group_ptr").tolist())
    scores = [function(y[a:b], predictions[a:b]) if b - a > 1 else 1.0 for a, b in spans]
    return float(np.average(scores, weights=matrix.get_group()))


def as_objective(objective: Function) -> Callable[[np.ndarray, DMatrix], Any]:
    takes_weights = "sample_weight" in inspect.signature(objective).parameters

    def adapted(scores: np.ndarray, matrix: DMatrix) -> Any:
        if matrix._weight is not None and not takes_weights:
            raise ValueError(
                "Custom objective doesn't have the `sample_weight` parameter, which it needs in a "
                "fit with weights."
            )
        return on_all_rows(objective, scores, matrix)

    return adapted


def as_one_metric(metrics: list, call: Caller) -> Callable[[np.ndarray, DMatrix], list] | None:
    """Those of `metrics` that are functions."""
    functions = list(filter(callable, metrics))

    def figures(predictions: np.ndarray, matrix: DMatrix) -> list:
        return [(getattr(f, "__name__", "custom"), call(f, predictions, matrix)) for f in functions]

    return figures if functions else None
