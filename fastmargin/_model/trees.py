"""Fitted trees as flat arrays, in terms of table columns and values rather than bins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._model import validation
from fastmargin._model.runs import offsets, runs
from fastmargin._model.validation import CONSTANT, LEAF, NODE_DTYPES, TERM_DTYPES

__all__ = ["CONSTANT", "LEAF", "Trees"]


@dataclass(frozen=True)
class Trees:
    """The nodes of every tree, one tree after another, each with its root first.

    A numeric split sends x <= threshold left. A categorical split has a NaN threshold, and sends
    the codes of its set left. A missing value goes by `missing_left` in both.

    A linear leaf has a run of terms: its constant, then a coefficient for each of some columns. A
    row gets their sum, or the leaf's `value` where that sum is not finite, as when a column is
    missing. Change what leaves add with `scaled` and `shifted`, which keep the two in step.
    """

    starts: np.ndarray  # int64, one more than the trees: each tree's first node
    outputs: np.ndarray  # int32 for each tree: the first score that its values are added to

    column: np.ndarray  # int32 for each node, or LEAF
    threshold: np.ndarray  # float64
    missing_left: np.ndarray  # bool
    left: np.ndarray  # int32, counted from the tree's root; a child comes after its parent
    right: np.ndarray  # int32
    value: np.ndarray  # float64 (nodes, width), already shrunk; width is 1 but in vector leaves
    gain: np.ndarray  # float64: twice the fall in the loss that the split promised
    count: np.ndarray  # int64: training rows
    weight: np.ndarray  # float64: their summed Hessians

    level_starts: np.ndarray  # int64, one more than the nodes: each node's set in `levels`
    levels: np.ndarray  # int32 level codes, increasing within a set

    # Arrays where any tree may have linear leaves, and otherwise None.
    term_starts: Any = None  # int64, one more than the nodes: each node's run of terms
    term_columns: Any = None  # int32: CONSTANT, then increasing columns
    term_coefficients: Any = None  # float64, already shrunk
    term_means: Any = None  # float64: the column's mean in the leaf, for SHAP; NaN if unknown

    def __post_init__(self) -> None:
        for name in TERM_DTYPES:  # so that `vars` lists the arrays, and nothing else
            if getattr(self, name) is None:
                del vars(self)[name]

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def has_linear_leaves(self) -> bool:
        return self.term_columns is not None and len(self.term_columns) > 0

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
            **{name: getattr(self, name)[first:last] for name in NODE_DTYPES},
            **self.terms_of(slice(first, last)),
        )

    def take(self, chosen: np.ndarray) -> "Trees":
        """The trees at these places, in that order."""
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        sizes = np.diff(self.starts)[chosen]
        nodes = runs(self.starts[chosen], sizes)
        set_sizes = np.diff(self.level_starts)[nodes]
        others = {
            "starts": offsets(sizes),
            "outputs": self.outputs[chosen],
            "level_starts": offsets(set_sizes),
            "levels": self.levels[runs(self.level_starts[nodes], set_sizes)],
            **self.terms_of(nodes),
        }
        of_nodes = {name: each[nodes] for name, each in vars(self).items() if name not in others}
        return Trees(**of_nodes, **others)

    def layers(self, n_outputs: int) -> np.ndarray:
        """The trees' places, with a row for every output's first tree, one for its second, and on.

        The outputs must have equally many. A tree with vector leaves fills a row alone.
        """
        order = np.argsort(self.outputs, kind="stable")
        return order.reshape(n_outputs // self.value.shape[1], -1).T

    @staticmethod
    def concatenate(parts: Sequence["Trees"]) -> "Trees":
        """The trees of one or more parts, in order."""
        terms = {}
        if any(part.term_starts is not None for part in parts):
            own = [part._terms() for part in parts]
            terms = {name: np.concatenate([each[name] for each in own]) for name in TERM_DTYPES}
            terms["term_starts"] = _chain([each["term_starts"] for each in own])
        return Trees(
            starts=_chain([part.starts for part in parts]),
            level_starts=_chain([part.level_starts for part in parts]),
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in (*NODE_DTYPES, "outputs", "levels")
            },
            **terms,
        )

    def scaled(self, factor: Any, divisor: float = 1.0) -> "Trees":
        """With all that the leaves add multiplied by a number, or by one for each tree."""
        by_node = np.broadcast_to(factor, len(self))[self.tree_of_nodes()]
        trees = replace(self, value=self.value * by_node[:, np.newaxis] / divisor)
        if self.term_starts is None:
            return trees
        coefficients = self.term_coefficients * by_node[self.node_of_terms()] / divisor
        return replace(trees, term_coefficients=coefficients)

    def shifted(self, amounts: np.ndarray) -> "Trees":
        """With a number added to every node of each tree."""
        by_node = amounts[self.tree_of_nodes()]
        trees = replace(self, value=self.value + by_node[:, np.newaxis])
        if self.term_starts is None:
            return trees
        added = np.where(self.term_columns == CONSTANT, by_node[self.node_of_terms()], 0)
        return replace(trees, term_coefficients=self.term_coefficients + added)

    def used_columns(self) -> np.ndarray:
        """The columns that any split or term reads, increasing."""
        return np.setdiff1d(np.append(self.column, self._terms()["term_columns"]), [LEAF])

    def narrowed(self, columns: np.ndarray) -> "Trees":
        """For a table of these increasing columns alone, which include all that are used."""

        def places(used: np.ndarray) -> np.ndarray:
            return np.where(used < 0, used, np.searchsorted(columns, used)).astype(np.int32)

        terms = None if self.term_columns is None else places(self.term_columns)
        return replace(self, column=places(self.column), term_columns=terms)

    def node_of_terms(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.column)), np.diff(self.term_starts))

    def means_of_terms(self) -> np.ndarray:
        if self.term_means is None:
            return np.full(len(self.term_columns), np.nan)
        return self.term_means

    def terms_of(self, nodes: slice | np.ndarray) -> dict[str, np.ndarray]:
        """The fields of terms for trees of these nodes; nothing if there are no such fields."""
        if self.term_starts is None:
            return {}
        firsts = self.term_starts[:-1][nodes]
        sizes = self.term_starts[1:][nodes] - firsts
        places = runs(firsts, sizes)
        names = (TERM_DTYPES.keys() & vars(self).keys()) - {"term_starts"}
        return {"term_starts": offsets(sizes)} | {n: getattr(self, n)[places] for n in names}

    def _terms(self) -> dict[str, np.ndarray]:
        """All fields of terms, even where there are none."""
        if self.term_starts is None:
            empty: dict[str, Any] = {n: np.zeros(0, dtype) for n, dtype in TERM_DTYPES.items()}
            return empty | {"term_starts": np.zeros(len(self.column) + 1, np.int64)}
        return {n: getattr(self, n) for n in TERM_DTYPES} | {"term_means": self.means_of_terms()}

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
        held = np.zeros((len(nodes), n_levels), bool)
        held[np.repeat(np.arange(len(nodes)), sizes), self.levels[runs(firsts, sizes)]] = True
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
        validation.validate(self, n_columns, n_outputs)


def _chain(starts: list[np.ndarray]) -> np.ndarray:
    return offsets(np.concatenate([*map(np.diff, starts)]))
