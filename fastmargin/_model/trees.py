"""Fitted trees as flat arrays, in terms of table columns and values rather than bins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

LEAF = -1
_NODE_DTYPES = {
    "column": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "left": np.int32,
    "right": np.int32,
    "value": np.float64,
    "gain": np.float64,
    "count": np.int64,
    "weight": np.float64,
}
_DTYPES = _NODE_DTYPES | {
    "starts": np.int64,
    "outputs": np.int32,
    "level_starts": np.int64,
    "levels": np.int32,
}


@dataclass(frozen=True)
class Trees:
    """The nodes of every tree, one tree after another, each with its root first.

    A numeric split sends x <= threshold left. A categorical split has a NaN threshold, and sends
    the codes of its set left. A missing value goes by `missing_left` in both.
    """

    starts: np.ndarray  # int64, one more than the trees: each tree's first node
    outputs: np.ndarray  # int32 for each tree: the first score that its values are added to

    column: np.ndarray  # int32 for each node, or LEAF
    threshold: np.ndarray  # float64
    missing_left: np.ndarray  # bool
    left: np.ndarray  # int32, counted from the tree's root; a child comes after its parent
    right: np.ndarray  # int32
    value: np.ndarray  # float64 (nodes, width), already shrunk; width is 1 but in a forest
    gain: np.ndarray  # float64: twice the fall in the loss that the split promised
    count: np.ndarray  # int64: training rows
    weight: np.ndarray  # float64: their summed Hessians

    level_starts: np.ndarray  # int64, one more than the nodes: each node's set in `levels`
    levels: np.ndarray  # int32 level codes, increasing within a set

    def __len__(self) -> int:
        return len(self.outputs)

    def select(self, start: int, stop: int | None) -> "Trees":
        """The trees of a slice, as views where possible."""
        start, stop, _ = slice(start, stop).indices(len(self))
        stop = max(start, stop)
        first, last = self.starts[start], self.starts[stop]
        level_starts = self.level_starts[first : last + 1]
        return Trees(
            starts=self.starts[start : stop + 1] - first,
            outputs=self.outputs[start:stop],
            level_starts=level_starts - level_starts[0],
            levels=self.levels[level_starts[0] : level_starts[-1]],
            **{name: getattr(self, name)[first:last] for name in _NODE_DTYPES},
        )

    @staticmethod
    def concatenate(parts: Sequence["Trees"]) -> "Trees":
        """The trees of one or more parts, in order."""
        return Trees(
            starts=_chain([part.starts for part in parts]),
            level_starts=_chain([part.level_starts for part in parts]),
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in (*_NODE_DTYPES, "outputs", "levels")
            },
        )

    def is_set_split(self) -> np.ndarray:
        return (self.column != LEAF) & np.isnan(self.threshold)

    def is_threshold_split(self) -> np.ndarray:
        return (self.column != LEAF) & ~np.isnan(self.threshold)

    def node_of_levels(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.column), dtype=np.int32), np.diff(self.level_starts))

    def column_of_levels(self) -> np.ndarray:
        return np.repeat(self.column, np.diff(self.level_starts))

    def levels_in_sets(self, columns: Iterable[int]) -> dict[int, np.ndarray]:
        """For each of these columns, the levels that any of its sets holds, increasing."""
        pairs = np.unique(self.column_of_levels().astype(np.int64) << 32 | self.levels)
        spans = {j: slice(*np.searchsorted(pairs, [j << 32, j + 1 << 32])) for j in columns}
        return {j: (pairs[span] - (j << 32)).astype(np.int32) for j, span in spans.items()}

    def levels_of(self, node: int) -> np.ndarray:
        return self.levels[self.level_starts[node] : self.level_starts[node + 1]]

    def members(self, nodes: np.ndarray, n_levels: int) -> np.ndarray:
        """Which levels the sets of these nodes hold, as bool (nodes, levels)."""
        firsts, sizes = self.level_starts[nodes], np.diff(self.level_starts)[nodes]
        entries = np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        held = np.zeros((len(nodes), n_levels), bool)
        held[np.repeat(np.arange(len(nodes)), sizes), self.levels[entries]] = True
        return held

    def with_sets(self, changes: Iterable[tuple[np.ndarray, np.ndarray]]) -> "Trees":
        """From pairs of nodes and their new `members`. Each node becomes a categorical split."""
        n_nodes, owners, levels = len(self.column), [], []
        is_changed = np.zeros(n_nodes, bool)
        for nodes, held in changes:
            is_changed[nodes] = True
            owners.append(np.repeat(nodes.astype(np.int32), held.sum(axis=1)))
            levels.append(
                np.broadcast_to(np.arange(held.shape[1], dtype=np.int32), held.shape)[held]
            )
        if not owners:
            return self
        before = self.node_of_levels()
        kept = ~is_changed[before]
        owner = np.concatenate([before[kept], *owners])
        return replace(
            self,
            threshold=np.where(is_changed, np.nan, self.threshold),
            level_starts=np.concatenate([[0], np.bincount(owner, minlength=n_nodes).cumsum()]),
            levels=np.concatenate([self.levels[kept], *levels])[np.argsort(owner, kind="stable")],
        )

    def tree_of_nodes(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def parents(self) -> np.ndarray:
        """Each node's parent, counted over all trees; a root is its own."""
        inner = np.flatnonzero(self.column != LEAF)
        roots = self.starts[self.tree_of_nodes()[inner]]
        parents = np.arange(len(self.column))
        parents[roots + self.left[inner]] = parents[roots + self.right[inner]] = inner
        return parents

    def depths(self) -> np.ndarray:
        """Each node's distance from its root."""
        ancestors = self.parents()
        depths = (ancestors != np.arange(len(ancestors))).astype(np.int64)
        while (further := depths[ancestors]).any():  # each pass doubles the reach
            depths += further
            ancestors = ancestors[ancestors]
        return depths

    def validate(self, n_columns: int, n_outputs: int) -> None:
        """Raise a ValueError unless these are proper trees, which the kernels take on trust."""
        self._validate_arrays()
        width = self.value.shape[1]
        _require(1 <= width <= n_outputs, f"leaves hold {width} values for {n_outputs} scores")
        _require(
            (self.outputs >= 0) & (self.outputs.astype(np.int64) <= n_outputs - width),
            "a tree adds to a score that the model does not have",
        )
        _require(
            (self.column >= LEAF) & (self.column.astype(np.int64) < n_columns),
            f"a split is not on one of the {n_columns} columns",
        )
        _require(np.isfinite(self.value[self.column == LEAF]), "a leaf's value is not finite")
        _require(self.count >= 0, "a node has a negative count")
        _require(self.missing_left.view(np.uint8) <= 1, "missing_left is neither true nor false")
        self._validate_links()
        self._validate_levels()

    def _validate_arrays(self) -> None:
        for name, dtype in _DTYPES.items():
            array, ndim = getattr(self, name), 2 if name == "value" else 1
            _require(
                isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == ndim,
                f"{name} is not a {ndim}-D array of {np.dtype(dtype)}",
            )
        n_nodes = len(self.column)
        _require(n_nodes < 2**31 - 1, "there are too many nodes")
        for name in _NODE_DTYPES:
            _require(len(getattr(self, name)) == n_nodes, f"{name} is not as long as column")
        _require(
            _are_offsets(self.starts, len(self), n_nodes) and np.diff(self.starts).all(),
            "starts does not divide the nodes among the trees",
        )
        _require(
            _are_offsets(self.level_starts, n_nodes, len(self.levels)),
            "level_starts does not divide the levels among the nodes",
        )

    def _validate_links(self) -> None:
        inner = np.flatnonzero(self.column != LEAF)
        tree = self.tree_of_nodes()[inner]
        children = self.starts[tree] + np.stack([self.left[inner], self.right[inner]])
        _require(
            (children > inner) & (children < self.starts[tree + 1]),
            "a child is not after its parent in the same tree",
        )
        n_parents = np.bincount(children.ravel(), minlength=len(self.column))
        n_parents[self.starts[:-1]] += 1
        _require(n_parents == 1, "a node has no parent or more than one")

    def _validate_levels(self) -> None:
        categorical = self.is_set_split()
        sizes = np.diff(self.level_starts)
        _require(sizes[~categorical] == 0, "a node has levels but is not a categorical split")
        _require(self.levels >= 0, "a level code is negative")
        rises = np.diff(self.levels, prepend=np.int32(0)) > 0
        rises[self.level_starts[:-1][sizes > 0]] = True
        _require(rises, "the level codes of a set do not increase")


def _chain(offsets: list[np.ndarray]) -> np.ndarray:
    return np.cumsum(np.concatenate([[0], *map(np.diff, offsets)]), dtype=np.int64)


def _are_offsets(offsets: np.ndarray, n_parts: int, total: int) -> bool:
    return bool(
        len(offsets) == n_parts + 1
        and offsets[0] == 0
        and offsets[-1] == total
        and (offsets[1:] >= offsets[:-1]).all()
    )


def _require(holds: bool | np.bool_ | np.ndarray, fault: str) -> None:
    if not np.all(holds):
        raise ValueError(f"The trees are invalid: {fault}.")
