"""The trees of an XGBoost model, as our trees. They keep XGBoost's order of nodes."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fastmargin._model.exchange.common import offsets, runs
from fastmargin._model.exchange.xgboost.notes import Notes, restored
from fastmargin._model.exchange.xgboost.numbering import DELETED, is_mirrored
from fastmargin._model.exchange.xgboost.parsing import count, field, gather
from fastmargin._model.exchange.xgboost.rounds import for_each_output
from fastmargin._model.exchange.xgboost.thresholds import to_conditions, to_thresholds
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import LEAF, Trees


def read_trees(
    items: list, outputs: np.ndarray, categorical: list[int], notes: Notes, weights: Any
) -> tuple[Trees, np.ndarray]:
    """The trees, which are still to be validated, and how many of them each item became.

    Vector leaves among single values become a tree for each output. `weights` are DART's, or None.
    """
    require(set(map(type, items)) <= {dict}, "a tree is not an object")
    ids = [tree.get("id") for tree in items]
    require(ids == list(range(len(items))), "the ids of the trees do not count from 0")
    widths = [
        count(field(tree, "tree_param", dict), "size_leaf_vector", "1") or 1 for tree in items
    ]
    if len(set(widths)) <= 1:
        trees = _read_alike(items, outputs, categorical, notes, weights, max(widths, default=1))
        return trees, np.ones(len(items), np.int64)
    is_whole = len({1, *widths}) == 2 and max(widths) <= len(
        items
    )  # as in a round of single values
    require(weights is None and is_whole, "its leaves differ in size")
    parts = []
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(widths)) + 1, len(items)]):
        some = items[start:stop], outputs[start:stop]
        parts.append(for_each_output(_read_alike(*some, categorical, Notes(), None, widths[start])))
    return Trees.concatenate(parts), np.array(widths)


def _read_alike(
    items: list, outputs: np.ndarray, categorical: list[int], notes: Notes, weights: Any, width: int
) -> Trees:
    left, sizes = gather(items, "left_children")
    require(sizes.all(), "a tree has no nodes")
    starts, is_inner = offsets(sizes), left != -1

    def of_nodes(key: str, floats: bool = False, optional: bool = False) -> np.ndarray:
        values, found = gather(items, key, floats)
        if optional and not len(values):  # vector leaves had no statistics before 3.2
            return np.zeros(len(left), values.dtype)
        require(np.array_equal(found, sizes), f"{key} does not have a value for each node")
        return values

    right, column = of_nodes("right_children"), of_nodes("split_indices")
    conditions, default_left = of_nodes("split_conditions", True), of_nodes("default_left")
    is_kept, limits = is_inner | (column != DELETED), np.repeat(sizes, sizes)
    fits = (left > 0) & (left < limits) & (right > 0) & (right < limits)
    require(
        np.array_equal(fits, is_inner) and is_kept[starts[:-1]].all(), "a child is not in its tree"
    )
    require((~is_inner | (column >= 0) & (column < DELETED)).all(), "a split has no column")
    require(not (default_left >> 1).any(), "default_left is neither 0 nor 1")

    has_set = is_inner & (of_nodes("split_type", optional=True) != 0)
    is_numeric = is_inner & ~has_set
    require(not (np.isnan(conditions) & is_numeric).any(), "a split's condition is not a number")
    threshold, numeric = np.where(has_set, np.nan, 0.0), np.flatnonzero(is_numeric)
    threshold[numeric] = _thresholds(column[numeric], conditions[numeric], notes)
    if categorical:  # XGBoost has no empty set
        threshold[(threshold == np.inf) & np.isin(column, categorical)] = np.nan
    level_starts, levels = _level_sets(items, starts, has_set)
    trees = Trees(
        starts=starts,
        outputs=outputs.astype(np.int32),
        column=np.where(is_inner, column, LEAF).astype(np.int32),
        threshold=threshold,
        missing_left=default_left.astype(bool) & is_inner,
        left=(left * is_inner).astype(np.int32),
        right=(right * is_inner).astype(np.int32),
        value=_values(items, starts, is_inner, conditions, right, width),
        gain=np.where(is_inner, of_nodes("loss_changes", True, True), 0).astype(np.float64),
        count=np.zeros(len(left), np.int64),
        weight=of_nodes("sum_hessian", True, True).astype(np.float64),
        level_starts=level_starts,
        levels=levels,
    )
    factors = np.ones(len(left)) if weights is None else np.repeat(weights, sizes)
    if weights is not None:
        trees.value[:] *= factors[:, np.newaxis]
    if notes.leaves is not None:
        leaves = np.flatnonzero(is_kept & ~is_inner)
        trees.value[leaves] = _exact_leaves(trees.value[leaves], factors[leaves], notes.leaves)
    mirrored = np.flatnonzero(is_mirrored(trees))
    trees.left[mirrored], trees.right[mirrored] = right[mirrored], left[mirrored]
    trees.missing_left[mirrored] ^= True
    return trees if is_kept.all() else _without_pruned(trees, is_kept)


def _thresholds(columns: np.ndarray, conditions: np.ndarray, notes: Notes) -> np.ndarray:
    thresholds = to_thresholds(conditions)
    if notes.exact_columns is not None:
        noted = np.isin(columns, notes.exact_columns)
        thresholds[noted] = restored(thresholds[noted], notes.thresholds, to_conditions)
    return thresholds


def _exact_leaves(values: np.ndarray, factors: np.ndarray, exact: np.ndarray) -> np.ndarray:
    divisors = np.where(factors > 0, factors, 1).repeat(values.shape[1])

    def as_written(some: np.ndarray) -> np.ndarray:
        return (some / divisors[: len(some)]).astype(np.float32)

    return restored(values.ravel(), exact, as_written).reshape(values.shape)


def _values(
    items: list,
    starts: np.ndarray,
    is_inner: np.ndarray,
    conditions: np.ndarray,
    right: np.ndarray,
    width: int,
) -> np.ndarray:
    """A single value stands in a leaf's condition. Since 3.2, vectors have a table of their own."""
    weights, found = gather(items, "base_weights", True)
    is_whole = np.array_equal(found, np.diff(starts) * width)
    if width == 1:
        require(is_whole, "base_weights does not have a value for each node")
        return np.where(is_inner, weights, conditions).astype(np.float64)[:, np.newaxis]
    table, sizes = gather(items, "leaf_weights", True)
    if not len(table):
        require(is_whole, "base_weights does not have a vector for each node")
        return weights.astype(np.float64).reshape(-1, width)
    leaves = np.flatnonzero(~is_inner)
    owners, rows = np.searchsorted(starts, leaves, "right") - 1, right[leaves]
    require(
        np.array_equal(sizes, (np.diff(starts) + 1) // 2 * width)
        and ((rows >= 0) & (rows < sizes[owners] // width)).all(),
        "leaf_weights does not have a vector for each leaf",
    )
    values = weights.reshape(-1, width).astype(float) if is_whole else np.zeros((starts[-1], width))
    values[leaves] = table.reshape(-1, width)[offsets(sizes)[owners] // width + rows]
    return values


def _level_sets(items: list, starts: np.ndarray, has_set: np.ndarray) -> tuple[np.ndarray, ...]:
    """A node that pruning has made a leaf may still have a set."""
    set_sizes = np.zeros(len(has_set), np.int64)
    if not has_set.any():
        return offsets(set_sizes), np.zeros(0, np.int32)
    keys = ("categories_nodes", "categories_sizes", "categories_segments", "categories")
    (nodes, n_sets), (sizes, n_sizes), (firsts, n_firsts), (codes, n_codes) = (
        gather(items, key) for key in keys
    )
    fault = "the sets of categories do not match the splits"
    require(np.array_equal(n_sets, n_sizes) and np.array_equal(n_sets, n_firsts), fault)
    owners = np.repeat(np.arange(len(items)), n_sets)
    require(((nodes >= 0) & (nodes < np.diff(starts)[owners])).all(), fault)
    require(((sizes > 0) & (sizes <= len(codes))).all() and sizes.sum() == len(codes), fault)
    nodes, firsts = nodes + starts[owners], firsts + offsets(n_codes)[owners]
    require((np.diff(nodes) > 0).all() and np.array_equal(firsts, offsets(sizes)[:-1]), fault)
    used = has_set[nodes]
    require(used.sum() == has_set.sum(), fault)
    require(codes.min() >= 0 and codes.max() < 2**31, "a category's code is out of range")
    set_sizes[nodes[used]] = sizes[used]
    levels = codes if used.all() else codes[runs(firsts[used], sizes[used])]
    return offsets(set_sizes), levels.astype(np.int32)


def _without_pruned(trees: Trees, is_kept: np.ndarray) -> Trees:
    roots, is_inner = trees.starts[trees.tree_of_nodes()], trees.column != LEAF
    require(
        (is_kept[roots + trees.left] & is_kept[roots + trees.right]).all(), "a child is deleted"
    )
    before = offsets(~is_kept)
    skipped = (before[:-1] - before[roots]).astype(np.int32)
    trees = replace(
        trees,
        left=np.where(is_inner, trees.left - skipped[roots + trees.left], skipped),
        right=trees.right - skipped[roots + trees.right],
    )
    others = {
        "starts": trees.starts - before[trees.starts],
        "outputs": trees.outputs,
        "level_starts": trees.level_starts[np.append(is_kept, True)],
        "levels": trees.levels,
    }
    kept = {name: each[is_kept] for name, each in vars(trees).items() if name not in others}
    return Trees(**kept, **others)
