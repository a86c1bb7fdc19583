"""One column's effect as a balanced tree, whose leaves are its distinct values."""

import functools
from typing import NamedTuple

import numpy as np

from fastmargin._data.binned import MISSING_BIN, Bins
from fastmargin._model.runs import offsets
from fastmargin._model.trees import LEAF, Trees

_MOST_STAIRS = 255


class Stairs(NamedTuple):
    """The stair of each of a feature's bins, and each stair's value. All stairs hold rows."""

    of_bin: np.ndarray
    values: np.ndarray


def stairs_of_number(effects: np.ndarray, counts: np.ndarray) -> Stairs:
    """In the order of the bins, with the missing values last if there are any."""
    rises = np.append(True, effects[2:] != effects[1:-1])
    of_bin, values = np.append(0, np.cumsum(rises) - 1), effects[1:][rises]
    if not counts[1:].any():
        return Stairs(np.zeros_like(of_bin), effects[:1])
    if counts[MISSING_BIN]:
        of_bin[MISSING_BIN] = len(values)
        return Stairs(of_bin, np.append(values, effects[MISSING_BIN]))
    of_bin[MISSING_BIN] = np.abs(values).argmin()
    return Stairs(of_bin, values)


def stairs_of_levels(effects: np.ndarray, counts: np.ndarray, height: float) -> Stairs:
    """Levels whose effects lie within about `height` share a stair. So do those without rows."""
    is_filled = counts > 0
    seen, sizes = effects[is_filled], counts[is_filled]
    height = max(height, float(np.ptp(seen)) / (_MOST_STAIRS - 1)) or 1.0
    _, of_seen = np.unique(np.floor((seen - seen.min()) / height), return_inverse=True)
    values = np.bincount(of_seen, seen * sizes) / np.bincount(of_seen, sizes)
    of_bin = np.full(len(effects), np.abs(values).argmin())
    of_bin[is_filled] = of_seen
    return Stairs(of_bin, values)


def tree_of(
    stairs: Stairs, bins: Bins, feature: int, output: int, counts: np.ndarray, hessians: np.ndarray
) -> Trees:
    """From the rows and the summed Hessians of each bin."""
    of_bin, values = stairs
    low, middle, high, left = _halvings(len(values))
    is_split = left > 0

    def of_nodes(by_stair: np.ndarray) -> np.ndarray:
        so_far = np.append(0, np.cumsum(by_stair))
        return so_far[high] - so_far[low]

    stair_counts, stair_hessians = np.bincount(of_bin, counts), np.bincount(of_bin, hessians)
    count, weight = of_nodes(stair_counts), np.maximum(of_nodes(stair_hessians), 0)
    value = np.where(is_split, of_nodes(values * stair_counts) / count, values[low])
    right = left + is_split
    share = np.divide(weight[left], weight, out=np.zeros(len(low)), where=is_split & (weight > 0))
    with np.errstate(over="ignore"):
        gain = share * weight[right] * (value[left] - value[right]) * (value[left] - value[right])
    missing = of_bin[MISSING_BIN]
    if bins.is_categorical[feature]:
        goes_left = (low[is_split, None] <= of_bin[1:]) & (of_bin[1:] < middle[is_split, None])
        nodes, levels = np.nonzero(goes_left)
        set_sizes = np.bincount(np.flatnonzero(is_split)[nodes], minlength=len(low))
        threshold = np.full(len(low), np.nan)
    else:
        levels, set_sizes = np.zeros(0, np.intp), np.zeros(len(low), np.int64)
        threshold = bins.upper_edges[bins.offsets[feature] + np.searchsorted(of_bin[1:], middle)]
    return Trees(
        starts=np.array([0, len(low)], np.int64),
        outputs=np.array([output], np.int32),
        column=np.where(is_split, bins.columns[feature], LEAF).astype(np.int32),
        threshold=np.where(is_split, threshold, 0.0),
        missing_left=is_split & (missing < middle),
        left=left.astype(np.int32),
        right=right.astype(np.int32),
        value=value[:, np.newaxis],
        gain=gain,
        count=count.astype(np.int64),
        weight=weight,
        level_starts=offsets(set_sizes),
        levels=levels.astype(np.int32),
    )


@functools.cache
def _halvings(n_stairs: int) -> np.ndarray:
    """For each node: its first stair, its right child's first, its end, and its left child."""
    ranges, nodes = [(0, n_stairs)], []
    for low, high in ranges:  # which grows as it is read
        middle, is_split = (low + high) // 2, high - low > 1
        nodes.append((low, middle, high, len(ranges) * is_split))
        if is_split:
            ranges += [(low, middle), (middle, high)]
    return np.array(nodes).T
