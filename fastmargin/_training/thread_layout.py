"""How to divide the growing of trees among threads. No choice made here can change the model."""

import math
from dataclasses import dataclass

import numpy as np

from fastmargin._data.binned import Bins, Codes, SparseCodes

# Rough costs in nanoseconds, measured on Zen 3. Only their ratios matter.
_ADD = 0.5  # one row into one feature's histogram
_FETCH = 1.3  # one counted row: its number, its cell and its codes
_MOVE = 0.8  # one row of a list through one split
_MISS = 4.0  # a cache line for one scattered row, where the data are far larger than the cache
_CACHE = 32 * 2**20  # the bytes of data from which that holds
_LINE = 32  # features of a row that are stored together
_MASKED_DEPTH = 3.5  # in halvings of a tree's leaves: the splits that sweep masks
_SWEEP = 0.06  # one row of a mask through one split
_ROW = 3.5  # a row's scale, cell, leaf and score, once a tree
_CROSS = 1.5  # a row's cell from another core
_SCAN = 1.3  # one bin at one split: flush, subtract and two scans
_SORT = 9.0  # one level of a category at one split, if it has rows
_FEATURE = 60.0  # one feature at one split, whatever its size
_MERGE = 5.0  # one bin from another thread
_GATHER = 25.0  # one row of another shard
_STORE = 0.6  # one bin of a kept histogram, to memory and back
BARRIER = 300.0  # for each doubling of the grid


@dataclass(frozen=True)
class ThreadLayout:
    """Each grid of threads, row shards by feature blocks, grows one tree at a time."""

    n_grids: int
    n_shards: int
    block_ends: list[int]
    scan_costs: np.ndarray  # for each feature; shards divide their block's scans by these
    least_kept: int = 0  # the rows from which a node's histogram is kept, for subtraction
    most_gathered: int = 0  # the rows up to which shards pass each other rows, and not bins


@dataclass(frozen=True)
class _Tree:
    """The work of one tree, by what it divides over."""

    by_both: float
    by_feature: float
    by_row: float
    n_rows: int
    n_bins: float
    n_splits: int

    def time(self, n_shards: int, n_blocks: int) -> float:
        size = n_shards * n_blocks
        time = (self.by_both + self.by_feature) / size + self.by_row / n_shards
        time += self.n_splits * BARRIER * math.log2(size) * min(n_shards, 2)
        time += _CROSS * self.n_rows / n_shards * (1 - 1 / n_blocks)
        # Every shard flushes the whole block, and reads the others' histograms.
        return time + _MERGE * self.n_splits * self.n_bins / n_blocks * (1 - 1 / n_shards)


def choose_layout(
    codes: Codes,
    bins: Bins,
    n_leaves: int,
    n_trees: int,
    n_threads: int,
    distributed: bool,
    row_share: float = 1.0,
    feature_share: float = 1.0,
) -> ThreadLayout:
    """The quickest way to grow `n_trees` independent trees, by a model of the costs.

    The shares are those of the rows and the features that choose a tree's splits.
    """
    n_features, n_rows, scan_costs = len(bins.sizes), codes.n_rows, _scan_costs(bins)
    if distributed or n_features == 0:
        return ThreadLayout(1, n_threads if distributed else 1, [n_features], scan_costs)
    depth, n_bins, adds = math.log2(n_leaves), int(bins.offsets[-1]), _adds_a_row(codes, bins)
    # The root, then the smaller children, which in the lopsided trees of sparse data are tiny.
    n_seen = n_rows * row_share
    fetched = 0.0 if isinstance(codes, SparseCodes) else 0.35 * depth * n_seen
    loads = (n_seen + fetched) * _ADD * adds + n_leaves * scan_costs
    moved = max(depth - _MASKED_DEPTH, 0) * n_seen
    miss = _MISS * min(n_rows * (8 + 2 * min(adds.sum(), _LINE)) / _CACHE, 1)
    shared_lines = adds.sum() > _LINE  # blocks divide the cache lines of a longer row
    by_split = moved * (_MOVE + miss) + n_rows * min(n_leaves, 8 * depth) * _SWEEP
    tree = _Tree(
        by_both=n_rows * _ROW,
        by_feature=float(loads.sum()) * feature_share + fetched * miss * shared_lines,
        by_row=fetched * (_FETCH + miss * (2 - shared_lines)) + by_split,
        n_rows=n_rows,
        n_bins=n_bins * feature_share,
        n_splits=n_leaves,
    )
    shapes = [
        (grids, shards, blocks)
        for grids in _divisions(n_threads, n_trees)
        for blocks in _divisions(n_threads // grids, n_features)
        for shards in _divisions(n_threads // grids // blocks, n_rows)
    ]
    grids, shards, blocks = min(shapes, key=lambda g: -(-n_trees // g[0]) * tree.time(g[1], g[2]))
    load = np.cumsum(loads)
    ends = np.searchsorted(load - loads / 2, load[-1] * np.arange(1, blocks) / blocks)
    # Without its parent's histogram, a larger child is counted too. Shards must not merge it.
    least_kept = _STORE * n_bins / (_FETCH + _ADD * adds.sum())
    most_gathered = (
        0.0 if isinstance(codes, SparseCodes) else _MERGE * tree.n_bins / blocks / _GATHER
    )
    least_kept = min(least_kept, most_gathered) if shards > 1 else least_kept
    limits = (int(min(rows, n_rows)) for rows in (least_kept, most_gathered))
    return ThreadLayout(grids, shards, [*ends.tolist(), n_features], scan_costs, *limits)


def _scan_costs(bins: Bins) -> np.ndarray:
    """For each feature, the work at a split that does not depend on the node's rows."""
    sizes = bins.sizes
    levels = bins.is_categorical * np.minimum(sizes, 100 + sizes / 8)
    return _FEATURE + _SCAN * sizes + _SORT * levels


def _divisions(n_threads: int, most: int) -> list[int]:
    """Counts of parts worth trying: the most for each size of part."""
    return sorted({min(n_threads // size, max(most, 1)) for size in range(1, n_threads + 1)})


def _adds_a_row(codes: Codes, bins: Bins) -> np.ndarray:
    """For each feature. Small ones share a bundle's add; wide and sparse ones cost extra loads."""
    if isinstance(codes, SparseCodes):
        return 2 * np.diff(codes.starts) / max(codes.n_rows, 1)
    return np.where(bins.sizes > 256, 2.5, np.minimum(np.log2(bins.sizes - 1) / 7, 1))
