"""A histogram of one feature, as the balanced tree that gives the same scores."""

from dataclasses import replace

import numpy as np

from fastmargin._data.binned import MISSING_BIN, Bins
from fastmargin._model.trees import LEAF, Trees


def histogram_trees(
    features: np.ndarray, steps: np.ndarray, bins: Bins, counts: np.ndarray, weights: np.ndarray
) -> Trees:
    """From (rounds, outputs) features and their steps. `counts` and `weights` are for all bins."""
    if not len(bins.columns):
        return _constants(*features.shape)
    outlines = {f: _Outline(f, bins, counts, weights) for f in np.unique(features).tolist()}
    return Trees.concatenate(
        [
            outlines[feature].tree(steps[round_number, output], output)
            for (round_number, output), feature in np.ndenumerate(features)
        ]
    )


class _Outline:
    """The nodes that all trees of a feature share. Each spans a run of bins, the missing last."""

    def __init__(self, feature: int, bins: Bins, counts: np.ndarray, weights: np.ndarray) -> None:
        first, size = bins.offsets[feature], int(bins.offsets[feature + 1] - bins.offsets[feature])
        self._order = order = np.roll(np.arange(size), -1 - MISSING_BIN)
        self._weights = weights[first + order]
        self._lows, self._highs, left = _halvings(size)
        self._inner = inner = np.flatnonzero(left)
        lows, middles = self._lows[inner], self._highs[left[inner]]
        threshold, n_levels = np.zeros(len(left)), np.zeros(len(left), np.int64)
        levels = [np.zeros(0, np.int32)]
        if bins.is_categorical[feature]:
            threshold[inner], n_levels[inner] = np.nan, middles - lows
            levels += [np.arange(*span, dtype=np.int32) for span in zip(lows, middles, strict=True)]
        else:
            threshold[inner] = bins.upper_edges[first + order[middles - 1]]
        self._blank = replace(
            _constants(1, 1),
            starts=np.array([0, len(left)], np.int64),
            column=np.where(left, bins.columns[feature], LEAF).astype(np.int32),
            threshold=threshold,
            missing_left=np.zeros(len(left), bool),
            left=left,
            right=left + (left > 0),
            count=self._totals(counts[first + order]).astype(np.int64),
            weight=self._totals(self._weights),
            level_starts=np.concatenate([[0], np.cumsum(n_levels)]),
            levels=np.concatenate(levels),
        )

    def tree(self, steps: np.ndarray, output: int) -> Trees:
        blank, inner, steps = self._blank, self._inner, steps[self._order]
        value = steps[self._lows]
        sums = self._totals(steps * self._weights)[inner]
        value[inner] = np.divide(sums, blank.weight[inner], out=sums, where=blank.weight[inner] > 0)
        squares, gain = blank.weight * value**2, np.zeros(len(value))
        gain[inner] = squares[blank.left[inner]] + squares[blank.right[inner]] - squares[inner]
        outputs = np.array([output], np.int32)
        return replace(blank, outputs=outputs, value=value[:, None], gain=np.maximum(gain, 0))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        running = np.concatenate([[0], np.cumsum(values)])
        return running[self._highs] - running[self._lows]


def _halvings(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's first bin, its end, and its left child or 0. The right child follows the left."""
    spans, left = [(0, size)], []
    for low, high in spans:  # grows as it is read
        left.append(len(spans) if high - low > 1 else 0)
        if left[-1]:
            spans += [(low, (low + high) // 2), ((low + high) // 2, high)]
    lows, highs = np.array(spans).T
    return lows, highs, np.array(left, np.int32)


def _constants(n_rounds: int, n_outputs: int) -> Trees:
    """Trees of one leaf that add nothing."""
    n = n_rounds * n_outputs
    return Trees(
        starts=np.arange(n + 1, dtype=np.int64),
        outputs=np.arange(n, dtype=np.int32) % n_outputs,
        column=np.full(n, LEAF, np.int32),
        threshold=np.zeros(n),
        missing_left=np.zeros(n, bool),
        left=np.zeros(n, np.int32),
        right=np.zeros(n, np.int32),
        value=np.zeros((n, 1)),
        gain=np.zeros(n),
        count=np.ones(n, np.int64),
        weight=np.ones(n),
        level_starts=np.zeros(n + 1, np.int64),
        levels=np.zeros(0, np.int32),
    )
