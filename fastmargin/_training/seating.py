"""How to divide the growing of trees among threads. No choice made here can change the model."""

from dataclasses import dataclass

import numpy as np

from fastmargin._data.binned import Codes, SparseCodes

# Rough costs in nanoseconds, measured on Zen 3. Only their ratios matter.
_ADD = 0.5  # one row into one feature's histogram
_ROUTE = 0.7  # one row through one split
_ROW = 4.0  # a row's scale, cell, leaf and score, once a tree
_SCAN = 1.3  # one bin at one split: drain, subtract and two scans
_MERGE = 1.0  # one bin from another thread
BARRIER = 300.0  # for each doubling of the crew


@dataclass(frozen=True)
class Seating:
    """Crews grow different trees. A crew is a grid of row shards by feature blocks."""

    n_crews: int
    n_shards: int
    block_ends: list[int]


@dataclass(frozen=True)
class _Tree:
    """The work of one tree, by what it divides over."""

    by_both: np.ndarray  # for each feature: counting its rows
    by_feature: np.ndarray  # for each feature: its bins
    by_row: float
    n_splits: int

    def time(self, n_shards: int, n_blocks: int) -> float:
        size, bins = n_shards * n_blocks, self.by_feature.sum()
        seconds = (self.by_both.sum() + bins) / size + self.by_row / n_shards
        seconds += self.n_splits * BARRIER * np.log2(size) * min(n_shards, 2)
        if n_shards > 1:  # every shard drains the whole block, and reads the others' drains
            seconds += bins / n_blocks * (1 - 1 / n_shards) * (0.5 + _MERGE / _SCAN)
        return float(seconds)


def choose_seating(
    codes: Codes, sizes: np.ndarray, n_leaves: int, n_trees: int, n_threads: int, distributed: bool
) -> Seating:
    """The quickest way to grow `n_trees` independent trees, by a model of the costs."""
    n_features = len(sizes)
    if distributed or n_threads == 1 or n_features == 0:
        return Seating(1, n_threads if distributed else 1, [n_features])
    tree = _work(codes, sizes, n_leaves)
    grids = [
        (crews, shards, blocks)
        for crews in _divisions(n_threads, n_trees)
        for blocks in _divisions(n_threads // crews, n_features)
        for shards in _divisions(n_threads // crews // blocks, codes.n_rows)
    ]
    crews, shards, blocks = min(grids, key=lambda g: -(-n_trees // g[0]) * tree.time(g[1], g[2]))
    load = np.cumsum(tree.by_both + tree.by_feature)
    middles = load - np.diff(load, prepend=0) / 2
    ends = np.searchsorted(middles, load[-1] * np.arange(1, blocks) / blocks)
    return Seating(crews, shards, [*ends.tolist(), n_features])


def _divisions(n_threads: int, most: int) -> list[int]:
    """Counts of parts worth trying: the most for each size of part."""
    return sorted({min(n_threads // size, max(most, 1)) for size in range(1, n_threads + 1)})


def _work(codes: Codes, sizes: np.ndarray, n_leaves: int) -> _Tree:
    depth = np.log2(n_leaves)
    sparse = isinstance(codes, SparseCodes)
    entries = np.diff(codes.starts) if isinstance(codes, SparseCodes) else codes.n_rows
    counted = 1.0 if sparse else 1 + 0.4 * depth  # the root, then the smaller children
    routed = n_leaves * 0.8 if sparse else depth * 1.3  # sparse trees are lopsided
    return _Tree(
        by_both=np.broadcast_to(entries * counted * _ADD, len(sizes)),
        by_feature=sizes * (n_leaves * _SCAN),
        by_row=codes.n_rows * (_ROW + routed * _ROUTE),
        n_splits=n_leaves,
    )
