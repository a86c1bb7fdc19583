"""The measures behind the peers' metric names."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln
from sklearn.metrics import average_precision_score

from fastmargin.compat._shared.session import Watched

Measure = Callable[[Watched], float]
TINY = 1e-15


def pointwise(loss: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Measure:
    """The mean of a loss of the target and the prediction."""

    def measure(rows: Watched) -> float:
        y, predicted = rows.data.y, rows.predicted()
        return rows.mean(loss(y[:, None] if y.ndim < predicted.ndim else y, predicted))

    return measure


def root_of(measure: Measure) -> Measure:
    return lambda rows: math.sqrt(measure(rows))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, TINY))


squared_error = pointwise(lambda y, p: (y - p) ** 2)
absolute_error = pointwise(lambda y, p: np.abs(y - p))
poisson = pointwise(lambda y, p: p - y * _log(p))
full_poisson = pointwise(lambda y, p: gammaln(y + 1) + p - y * _log(p))
gamma = pointwise(lambda y, p: y / p + _log(p))
gamma_deviance = pointwise(lambda y, p: 2 * (y / p - _log(y / p) - 1))
_cross_entropy = pointwise(lambda y, p: -y * _log(p) - (1 - y) * _log(1 - p))


def pinball(quantile: float | np.ndarray) -> Measure:
    return pointwise(lambda y, p: np.maximum(quantile * (y - p), (1 - quantile) * (p - y)))


def tweedie(power: float) -> Measure:
    a, b = 1 - power, 2 - power
    return pointwise(lambda y, p: np.exp(b * _log(p)) / b - y * np.exp(a * _log(p)) / a)


def binary_error(threshold: float = 0.5) -> Measure:
    return pointwise(lambda y, p: (p > threshold) != (y > 0))


def log_loss(rows: Watched) -> float:
    loss = rows.session.loss
    if loss.n_classes and loss.derivatives is None and loss.link == "own":
        return rows.objective.mean_loss(rows.scores)
    if rows.data.y.ndim == 2 or loss.n_outputs == 1:
        return _cross_entropy(rows)
    return rows.mean(-_log(_of_true_class(rows, rows.predicted())))


def top_k_error(k: int = 1) -> Measure:
    def measure(rows: Watched) -> float:
        scores = rows.scores.T
        return rows.mean((scores >= _of_true_class(rows, scores)[:, None]).sum(axis=1) > k)

    return measure


def _of_true_class(rows: Watched, values: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)), rows.data.y.astype(np.intp)]


def auc(rows: Watched) -> float:
    """With many classes, each one against the rest, weighted by its share of the rows."""
    y, weight = rows.data.y, rows.data.weight
    if y.ndim == 2:
        pairs = zip(y.T, rows.scores, strict=True)
        return float(np.mean([_area(labels > 0, scores, weight) for labels, scores in pairs]))
    if len(rows.scores) == 1:
        return _area(y > 0, rows.scores[0], weight)
    areas = [_area(y == k, chances, weight) for k, chances in enumerate(rows.predicted().T)]
    return float(np.average(areas, weights=np.bincount(y.astype(np.intp), weight, len(areas))))


def pairwise_auc(rows: Watched) -> float:
    """The mean over the pairs of classes of how well their scores' difference tells them apart."""
    y, weight, areas = rows.data.y, rows.data.weight, []
    for i, j in itertools.combinations(range(len(rows.scores)), 2):
        if len(pair := np.flatnonzero((y == i) | (y == j))):
            lead = rows.scores[i, pair] - rows.scores[j, pair]
            areas.append(_area(y[pair] == i, lead, None if weight is None else weight[pair]))
    return float(np.mean(areas))


def _area(positive: np.ndarray, scores: np.ndarray, weight: np.ndarray | None) -> float:
    """scikit-learn's function takes longer than a round of boosting. One class alone scores 1."""
    order = np.argsort(scores)
    positive, scores = positive[order], scores[order]
    weight = np.ones(len(order)) if weight is None else weight[order]
    ties = np.flatnonzero(np.concatenate([[True], scores[1:] != scores[:-1]]))
    ups, downs = (np.add.reduceat(weight * side, ties) for side in (positive, ~positive))
    pairs = ups.sum() * downs.sum()
    return float((ups * (downs.cumsum() - downs / 2)).sum() / pairs) if pairs else 1.0


def average_precision(rows: Watched) -> float:
    """With many classes, the mean of each one against the rest."""
    y, scores = rows.data.y, rows.predicted()
    truth = y > 0 if y.ndim == scores.ndim else y[:, None] == np.arange(scores.shape[1])
    return float(average_precision_score(truth, scores, sample_weight=rows.data.weight))
