"""The peers' losses that have no kernel of ours, as NumPy formulas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from fastmargin.compat._shared.recipe import Data, Loss

Formula = Callable[[np.ndarray, np.ndarray], tuple[Any, Any]]  # from the targets and the scores


def mean_target(data: Data) -> np.ndarray:
    return np.average(data.y, axis=0, weights=data.weight)


def log_odds(data: Data) -> np.ndarray:
    return logit(np.clip(mean_target(data), 1e-15, 1 - 1e-15))


def squared_error(n_targets: int) -> Loss:
    return _loss(lambda y, f: (f - y, np.ones(f.shape)), n_outputs=n_targets, start=mean_target)


def cross_entropy(n_targets: int = 1, positive_weight: float = 1.0) -> Loss:
    """The logistic loss of targets from 0 to 1."""

    def formula(y: np.ndarray, f: np.ndarray) -> tuple[Any, Any]:
        if y.min() < 0 or y.max() > 1:
            raise ValueError("A logistic objective needs labels from 0 to 1.")
        p, factor = expit(f), np.where(y == 1, positive_weight, 1.0)
        return factor * (p - y), factor * p * (1 - p)

    n_classes = 2 if n_targets == 1 else 0
    return _loss(formula, n_classes=n_classes, n_outputs=n_targets, link="sigmoid", start=log_odds)


def two_class_softmax() -> Loss:
    """Two classes with a score each, where our own loss has one score for both."""

    def formula(y: np.ndarray, f: np.ndarray) -> tuple[Any, Any]:
        p = softmax(f, axis=1)
        return p - np.column_stack([1 - y, y]), 2 * p * (1 - p)

    def start(data: Data) -> np.ndarray:
        return log_odds(data) * np.array([-0.5, 0.5])

    return _loss(formula, n_classes=2, n_outputs=2, link="own", start=start)


def fair(c: float) -> Loss:
    def formula(y: np.ndarray, f: np.ndarray) -> tuple[Any, Any]:
        damping = c / (np.abs(f - y) + c)
        return damping * (f - y), damping**2

    return _loss(formula, start=mean_target)


def pseudo_huber(slope: float) -> Loss:
    def formula(y: np.ndarray, f: np.ndarray) -> tuple[Any, Any]:
        root = np.hypot(1, (f - y) / slope)
        return (f - y) / root, root**-3

    return _loss(formula, start=lambda data: np.median(data.y))


def squared_log_error() -> Loss:
    def formula(y: np.ndarray, f: np.ndarray) -> tuple[Any, Any]:
        if y.min() <= -1:
            raise ValueError("The squared log error needs labels above -1.")
        shifted = np.maximum(f + 1, 1e-6)
        error = np.log(shifted) - np.log1p(y)
        return error / shifted, np.maximum((1 - error) / shifted**2, 1e-6)

    def start(data: Data) -> float:
        return np.expm1(np.average(np.log1p(np.maximum(data.y, 1e-6 - 1)), weights=data.weight))

    return _loss(formula, start=start)


def _loss(formula: Formula, **options: Any) -> Loss:
    def derivatives(data: Data, scores: np.ndarray) -> tuple[Any, ...]:
        pair = formula(data.y, scores)
        return pair if data.weight is None else tuple((part.T * data.weight).T for part in pair)

    return Loss(derivatives=derivatives, **{"link": "identity", **options})
