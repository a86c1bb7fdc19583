"""Conformal prediction intervals, from out-of-fold errors in bands of similar predictions."""

import math

import numpy as np

from fastmargin._data.reader import EncodedData
from fastmargin._model.link import EXP, SIGMOIDS, Link

_MOST_ERRORS = 20_000  # that a model keeps for each target
_MOST_BANDS = 10
_FEWEST_MISSES = 20  # that a band's errors must be expected to have at the coverage
_RANGES = {EXP: (0.0, np.inf), SIGMOIDS: (0.0, 1.0)}


def errors_to_keep(predictions: np.ndarray, data: EncodedData) -> np.ndarray | None:
    """Predictions in order, their errors and their weights, as (targets, 3, rows)."""
    by_target = np.atleast_2d((predictions if data.kept is None else predictions[data.kept]).T)
    truths, weight = np.atleast_2d(data.targets.y), data.targets.weight
    if by_target.shape != truths.shape:
        return None
    weight = np.ones(len(data.targets)) if weight is None else weight / weight.max()
    known = np.flatnonzero(~np.isnan(by_target).any(axis=0))
    spaced = np.linspace(0, len(known) - 1, min(len(known), _MOST_ERRORS)).round().astype(np.intp)
    kept = []
    for predicted, y in zip(by_target, truths, strict=True):
        rows = known[np.argsort(predicted[known], kind="stable")[spaced]]
        kept.append([predicted[rows], y[rows] - predicted[rows], weight[rows]])
    return np.array(kept)


def intervals(predicted: np.ndarray, kept: np.ndarray, coverage: float, link: Link) -> np.ndarray:
    by_target = predicted.reshape(len(predicted), len(kept)).T
    bounds = [_bounds(each, errors, coverage) for each, errors in zip(by_target, kept, strict=True)]
    whole = np.stack(bounds, axis=1).reshape(*predicted.shape, 2)
    return np.clip(whole, *_RANGES.get(link.kind, (-np.inf, np.inf)))


def _bounds(predicted: np.ndarray, kept: np.ndarray, coverage: float) -> np.ndarray:
    known, errors, weight = kept
    n_rows, tail = _effective_count(weight), (1 - coverage) / 2
    if (n_rows + 1) * tail < 1 - 1e-9:
        raise ValueError(
            f"coverage={coverage} needs {math.ceil(1 / tail - 1 - 1e-9)} out-of-fold errors, but "
            f"the search has {n_rows:.0f}."
        )
    edges = _band_edges(
        known, weight, max(_FEWEST_MISSES / min(2 * tail, 0.1), n_rows / _MOST_BANDS)
    )
    bands = np.split(np.arange(len(known)), np.searchsorted(known, edges, "right"))
    reach = [
        [-_quantile(-errors[rows], weight[rows], tail), _quantile(errors[rows], weight[rows], tail)]
        for rows in bands
    ]
    return predicted[:, np.newaxis] + np.array(reach)[np.searchsorted(edges, predicted)]


def _band_edges(known: np.ndarray, weight: np.ndarray, least_rows: float) -> np.ndarray:
    """Each band's largest prediction but the last's. Equal predictions share a band."""
    so_far = np.cumsum(weight) / weight.sum() * _effective_count(weight)
    edges, reached = [], 0.0
    while reached + least_rows < so_far[-1]:
        edge = known[np.searchsorted(so_far, reached + least_rows)]
        reached = so_far[np.searchsorted(known, edge, "right") - 1]
        if so_far[-1] - reached >= 0.9 * least_rows:
            edges.append(edge)
    return np.array(edges)


def _quantile(errors: np.ndarray, weight: np.ndarray, tail: float) -> float:
    """The error that one more row would exceed with a chance of at most `tail`."""
    order = np.argsort(errors, kind="stable")
    so_far = np.cumsum(weight[order])
    level = (1 - tail) * (1 + 1 / _effective_count(weight)) * (1 - 1e-12)
    return float(errors[order[min(np.searchsorted(so_far, level * so_far[-1]), len(order) - 1)]])


def _effective_count(weight: np.ndarray) -> float:
    return float(weight.sum() ** 2 / (weight * weight).sum())
