"""Our trees, as those of an XGBoost model."""

from typing import Any

import numpy as np

from fastmargin._model.exchange.common import offsets, refusal, runs
from fastmargin._model.exchange.xgboost.encoding import Records, Runs
from fastmargin._model.exchange.xgboost.numbering import (
    DELETED,
    children_of,
    is_mirrored,
    node_numbers,
)
from fastmargin._model.exchange.xgboost.thresholds import LOWEST, to_conditions
from fastmargin._model.trees import LEAF, Trees

_CODE_LIMIT = 1 << 24  # XGBoost holds a code in float32
_NO_PARENT = 2**31 - 1


def write_trees(trees: Trees, n_columns: int) -> tuple[Records, np.ndarray]:
    """The trees, and the order that our nodes have in them."""
    numbers, owners, width = node_numbers(trees), trees.tree_of_nodes(), trees.value.shape[1]
    sizes = np.maximum.reduceat(numbers, trees.starts[:-1]) + 1 if len(trees) else numbers
    starts, (inner, left, right) = offsets(sizes), children_of(trees)
    places, is_leaf = starts[owners] + numbers, trees.column == LEAF

    def in_place(values: np.ndarray, dtype: type, nodes: Any = ..., fill: int = 0) -> Runs:
        placed: np.ndarray = np.full((starts[-1], *values.shape[1:]), fill, dtype)
        placed[places[nodes]] = values
        return Runs(placed.ravel(), starts * (width if values.ndim == 2 else 1))

    if not (np.abs(trees.value[is_leaf]) <= -LOWEST).all():
        raise refusal("XGBoost", "a leaf's value is too large for float32")
    value, set_sizes = _single(trees.value), np.diff(trees.level_starts)
    conditions = np.where(is_leaf & (width == 1), value[:, 0], np.float32(0))
    thresholds = trees.threshold[inner]
    # An empty set, which XGBoost lacks, sends every value right.
    conditions[inner] = np.where(np.isnan(thresholds), LOWEST, to_conditions(thresholds))
    conditions[set_sizes > 0] = 0
    parents = np.full(len(numbers), _NO_PARENT if width == 1 else -1)
    parents[left] = parents[right] = numbers[inner]
    shapes = list(zip(sizes.tolist(), (sizes - np.diff(trees.starts)).tolist(), strict=True))
    described = {shape: _tree_param(*shape, n_columns, width) for shape in set(shapes)}
    default_left = (trees.missing_left ^ is_mirrored(trees)) & ~is_leaf
    fields: dict[str, Runs | list] = {
        "id": list(range(len(trees))),
        "tree_param": [described[shape] for shape in shapes],
        "left_children": in_place(numbers[left], np.int32, inner, -1),
        "right_children": (rights := in_place(numbers[right], np.int32, inner, -1)),
        "parents": in_place(parents, np.int32),
        "split_indices": in_place(trees.column.clip(0), np.int32, fill=DELETED),
        "split_conditions": in_place(conditions, np.float32),
        "split_type": in_place(set_sizes > 0, np.uint8),
        "default_left": in_place(default_left, np.uint8, fill=1),
        "base_weights": (weights := in_place(value, np.float32)),
        "loss_changes": in_place(_single(trees.gain), np.float32),
        "sum_hessian": in_place(_single(trees.weight), np.float32),
        **_sets(trees, _in_order(set_sizes > 0, places), numbers, owners),
    }
    if width > 1:  # a leaf's right child is its row in a table
        leaves = _in_order(is_leaf, places)
        firsts = offsets(np.bincount(owners[leaves]))
        rights.values[places[leaves]] = np.arange(len(leaves)) - firsts[owners[leaves]]
        table = weights.values.reshape(-1, width)[places[leaves]]
        fields["leaf_weights"] = Runs(table.ravel(), firsts * width)
    return Records(len(trees), fields), np.argsort(places, kind="stable")


def _in_order(chosen: np.ndarray, places: np.ndarray) -> np.ndarray:
    nodes = np.flatnonzero(chosen)
    return nodes[np.argsort(places[nodes], kind="stable")]


def _single(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, values).clip(LOWEST, -LOWEST).astype(np.float32)


def _tree_param(n_nodes: int, n_deleted: int, n_columns: int, width: int) -> dict[str, str]:
    keys = ("num_nodes", "num_deleted", "num_feature", "size_leaf_vector")
    return dict(zip(keys, map(str, (n_nodes, n_deleted, n_columns, width)), strict=True))


def _sets(trees: Trees, nodes: np.ndarray, numbers: np.ndarray, owners: np.ndarray) -> dict:
    if (largest := trees.levels.max(initial=0)) >= _CODE_LIMIT:
        reason = f"a category has the code {largest:,}, and XGBoost's end at {_CODE_LIMIT - 1:,}"
        raise refusal("XGBoost", reason)
    sizes = trees.level_starts[nodes + 1] - trees.level_starts[nodes]
    by_tree, firsts = offsets(np.bincount(owners[nodes], minlength=len(trees))), offsets(sizes)
    return {
        "categories": Runs(trees.levels[runs(trees.level_starts[nodes], sizes)], firsts[by_tree]),
        "categories_nodes": Runs(numbers[nodes].astype(np.int32), by_tree),
        "categories_segments": Runs(firsts[:-1] - firsts[by_tree[owners[nodes]]], by_tree),
        "categories_sizes": Runs(sizes, by_tree),
    }
