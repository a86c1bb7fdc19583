"""The trees as a table, one row a node."""

import numpy as np

from fastmargin._model.display import unranked
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees


def tree_table(model: Model) -> dict[str, np.ndarray]:
    """Equally long columns, as `pandas.DataFrame` takes them.

    Nodes are counted from their tree's root, and -1 is no node. `categories` are the labels that go
    left. Without names or labels, positions and codes stand in. Leaves with several values have the
    columns `value_0`, `value_1` and so on. With linear leaves, `constant` and `coefficients`, a
    dict by feature, give each leaf's function, and `value` serves rows that lack such a feature.
    """
    trees, schema = model.ensemble.trees, model.schema
    threshold = np.where(trees.column != LEAF, trees.threshold, np.nan)
    for j, landmarks in zip(schema.ranked_columns, schema.landmarks, strict=True):
        threshold[trees.column == j] = unranked(threshold[trees.column == j], landmarks)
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
        "feature": _features(trees.column, schema.names),
        "threshold": threshold,
        "categories": _categories(trees, model.category_labels()),
        "missing": np.array([None, "right", "left"])[inner * (1 + trees.missing_left)],
        **dict(zip(value_names, trees.value.T.copy(), strict=True)),
        **(_functions(trees, schema.names) if trees.has_linear_leaves else {}),
        "gain": np.where(inner, trees.gain, np.nan),
        "count": trees.count.copy(),
        "weight": trees.weight.copy(),
    }


def _functions(trees: Trees, names: tuple | None) -> dict[str, np.ndarray]:
    constant = np.where(trees.column == LEAF, trees.value[:, 0], np.nan)
    coefficients = np.full(len(constant), None)
    features = _features(trees.term_columns, names).tolist()
    numbers, starts = trees.term_coefficients.tolist(), trees.term_starts.tolist()
    for node in np.flatnonzero(trees.column == LEAF).tolist():
        slopes = slice(starts[node] + 1, starts[node + 1])
        coefficients[node] = dict(zip(features[slopes], numbers[slopes], strict=True))
        if starts[node] < starts[node + 1]:
            constant[node] = numbers[starts[node]]
    return {"constant": constant, "coefficients": coefficients}


def _features(columns: np.ndarray, names: tuple | None) -> np.ndarray:
    used, which = np.unique(columns, return_inverse=True)
    named = (None if j == LEAF else j if names is None else names[j] for j in used.tolist())
    return np.fromiter(named, object, len(used))[which]


def _categories(trees: Trees, level_labels: dict[int, tuple]) -> np.ndarray:
    categories = np.full(len(trees.column), None)
    for node in np.flatnonzero(trees.is_set_split()).tolist():
        codes = trees.levels_of(node).tolist()
        labels = level_labels.get(int(trees.column[node]))
        if labels is None:
            categories[node] = codes
        else:  # no row can have a code without a label
            categories[node] = [labels[code] for code in codes if code < len(labels)]
    return categories
