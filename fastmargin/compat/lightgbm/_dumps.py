"""The trees in the layouts of LightGBM's `dump_model` and `trees_to_dataframe`."""

from typing import Any

import numpy as np

from fastmargin._model.model import Model
from fastmargin.compat._shared.nodes import Node, preorder, trees_of


def as_dictionary(model: Model, names: list[str], importance_type: str) -> dict[str, Any]:
    n_outputs, importances = model.n_outputs, model.ensemble.importances(importance_type)
    amount = int if importance_type == "split" else float
    return {
        "name": "tree",
        "version": "v4",
        "num_class": n_outputs,
        "num_tree_per_iteration": n_outputs,
        "label_index": 0,
        "max_feature_idx": len(names) - 1,
        "average_output": False,
        "feature_names": names,
        "tree_info": [_tree_info(k, nodes) for k, nodes in enumerate(trees_of(model, True))],
        "feature_importances": {names[j]: amount(importances[j]) for j in importances.nonzero()[0]},
    }


def _tree_info(index: int, nodes: list[Node]) -> dict[str, Any]:
    entries = list(map(_entry, nodes))
    for node, entry in zip(nodes, entries, strict=True):
        if not node.is_leaf:
            entry.update(left_child=entries[node.left], right_child=entries[node.right])
    return {
        "tree_index": index,
        "num_leaves": (len(nodes) + 1) // 2,
        "num_cat": sum(node.categories is not None for node in nodes),
        "shrinkage": 1,
        "tree_structure": entries[0],
    }


def _entry(node: Node) -> dict[str, Any]:
    totals = {"value": node.value, "weight": node.weight, "count": node.count}
    if node.is_leaf:
        return {"leaf_index": node.rank, **{f"leaf_{key}": each for key, each in totals.items()}}
    is_numeric = node.categories is None
    return {
        "split_index": node.rank,
        "split_feature": node.feature,
        "split_gain": node.gain,
        "threshold": node.threshold if is_numeric else "||".join(map(str, node.categories or ())),
        "decision_type": "<=" if is_numeric else "==",
        "default_left": node.missing == "left",
        "missing_type": "NaN",
        **{f"internal_{key}": each for key, each in totals.items()},
    }


def as_rows(model: Model, names: list[str]) -> list[dict[str, Any]]:
    rows = []
    for tree, nodes in enumerate(trees_of(model, True)):
        labels = {n.node: f"{tree}-{'L' if n.is_leaf else 'S'}{n.rank}" for n in nodes}
        for node in preorder(nodes):
            entry = _entry(node)
            rows.append(
                {
                    "tree_index": tree,
                    "node_depth": node.depth + 1,
                    "node_index": labels[node.node],
                    "left_child": labels.get(node.left),
                    "right_child": labels.get(node.right),
                    "parent_index": labels.get(node.parent),
                    "split_feature": None if node.is_leaf else names[node.feature],
                    "split_gain": entry.get("split_gain", np.nan),
                    "threshold": entry.get("threshold"),
                    "decision_type": entry.get("decision_type"),
                    "missing_direction": node.missing,
                    "missing_type": entry.get("missing_type"),
                    "value": node.value,
                    "weight": node.weight,
                    "count": node.count,
                }
            )
    return rows
