"""The trees in the layouts of XGBoost's `get_dump` and `trees_to_dataframe`."""

import json
from typing import Any

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin.compat._shared.nodes import Node, preorder, trees_of


def leaf_nodes(ensemble: Ensemble, leaves: np.ndarray) -> np.ndarray:
    """From a leaf's rank among its tree's leaves to its number among all the tree's nodes."""
    roots, nodes = ensemble.trees.starts[:-1], np.flatnonzero(ensemble.trees.column == LEAF)
    return nodes[leaves + np.searchsorted(nodes, roots)] - roots


def _entry(node: Node, names: list[str], with_stats: bool) -> dict[str, Any]:
    if node.is_leaf:
        cover = {"cover": node.weight} if with_stats else {}
        return {"nodeid": node.node, "leaf": node.value, **cover}
    # XGBoost asks x < threshold, and we ask x <= threshold.
    bound = float(np.nextafter(node.threshold, np.inf))
    return {
        "nodeid": node.node,
        "depth": node.depth,
        "split": names[node.feature],
        "split_condition": bound if node.categories is None else node.categories,
        "yes": node.left,
        "no": node.right,
        "missing": node.left if node.missing == "left" else node.right,
        **({"gain": node.gain, "cover": node.weight} if with_stats else {}),
    }


def as_json(model: Model, names: list[str], with_stats: bool) -> list[str]:
    dumps = []
    for nodes in trees_of(model):
        entries = [_entry(node, names, with_stats) for node in nodes]
        for node, entry in zip(nodes, entries, strict=True):
            if not node.is_leaf:
                entry["children"] = [entries[node.left], entries[node.right]]
        dumps.append(json.dumps(entries[0], default=str))
    return dumps


def as_text(model: Model, names: list[str], with_stats: bool) -> list[str]:
    def line(node: Node) -> str:
        entry, question = _entry(node, names, with_stats), ""
        if node.categories is not None:
            question = f"[{entry['split']}:{{{','.join(map(str, node.categories))}}}] "
        elif not node.is_leaf:
            question = f"[{entry['split']}<{entry['split_condition']}] "
        keys = ("leaf", "yes", "no", "missing", "gain", "cover")
        facts = ",".join(f"{key}={entry[key]}" for key in keys if key in entry)
        return "\t" * node.depth + f"{node.node}:{question}{facts}\n"

    return ["".join(map(line, preorder(nodes))) for nodes in trees_of(model)]


def as_rows(model: Model, names: list[str]) -> list[dict[str, Any]]:
    rows = []
    for tree, nodes in enumerate(trees_of(model)):
        for node in nodes:
            entry, is_numeric = _entry(node, names, True), node.categories is None
            links = {
                key.title(): np.nan if node.is_leaf else f"{tree}-{entry[key]}"
                for key in ("yes", "no", "missing")
            }
            rows.append(
                {
                    "Tree": tree,
                    "Node": node.node,
                    "ID": f"{tree}-{node.node}",
                    "Feature": entry.get("split", "Leaf"),
                    "Split": entry.get("split_condition", np.nan) if is_numeric else np.nan,
                    **links,
                    "Gain": node.value if node.is_leaf else node.gain,
                    "Cover": node.weight,
                    "Category": np.nan if is_numeric else list(map(str, node.categories or ())),
                }
            )
    return rows
