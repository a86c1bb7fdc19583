"""The trees as a table, one row a node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import LEAF, Trees

Labels = Sequence[Any] | np.ndarray
LevelLabels = Mapping[int, Labels] | Sequence[Labels | None]


def tree_table(
    ensemble: Ensemble,
    column_names: Labels | None = None,
    level_labels: LevelLabels | None = None,
) -> dict[str, np.ndarray]:
    """Equally long columns, as `pandas.DataFrame` takes them.

    Nodes are counted from their tree's root, and -1 is no node. `categories` are the labels that go
    left, from `level_labels[column][code]`. Without names or labels, positions and codes stand in.
    Leaves with several values have the columns `value_0`, `value_1` and so on.
    """
    trees = ensemble.trees
    tree = trees.tree_of_nodes()
    roots = trees.starts[tree]
    node = np.arange(len(tree)) - roots
    inner = trees.column != LEAF
    width = trees.value.shape[1]
    value_names = ["value"] if width == 1 else [f"value_{k}" for k in range(width)]
    return {
        "tree": tree,
        "output": trees.outputs[tree],
        "node": node,
        "depth": trees.depths(),
        "parent": np.where(node > 0, trees.parents() - roots, -1),
        "left": np.where(inner, trees.left, -1),
        "right": np.where(inner, trees.right, -1),
        "feature": _features(trees, column_names),
        "threshold": np.where(inner, trees.threshold, np.nan),
        "categories": _categories(trees, level_labels),
        "missing": np.array([None, "right", "left"])[inner * (1 + trees.missing_left)],
        **dict(zip(value_names, trees.value.T.copy(), strict=True)),
        "gain": np.where(inner, trees.gain, np.nan),
        "count": trees.count.copy(),
        "weight": trees.weight.copy(),
    }


def _features(trees: Trees, names: Labels | None) -> np.ndarray:
    used, which = np.unique(trees.column, return_inverse=True)
    named = (None if j == LEAF else j if names is None else names[j] for j in used.tolist())
    return np.fromiter(named, object, len(used))[which]


def _categories(trees: Trees, level_labels: LevelLabels | None) -> np.ndarray:
    if not isinstance(level_labels, Mapping):
        known = enumerate(level_labels or ())
        level_labels = {column: labels for column, labels in known if labels is not None}
    categories = np.full(len(trees.column), None)
    for node in np.flatnonzero((trees.column != LEAF) & np.isnan(trees.threshold)):
        codes = trees.levels[trees.level_starts[node] : trees.level_starts[node + 1]].tolist()
        labels = level_labels.get(int(trees.column[node]))
        if labels is None:
            categories[node] = codes
        else:  # no row can have a code without a label
            categories[node] = [labels[code] for code in codes if code < len(labels)]
    return categories
