"""The trees in the layouts of XGBoost's `get_dump` and `trees_to_dataframe`."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.xgboost.numbering import node_numbers
from fastmargin._model.exchange.xgboost.thresholds import to_conditions, to_thresholds
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin.compat._shared.nodes import Node, preorder, trees_of


def leaf_nodes(ensemble: Ensemble, leaves: np.ndarray) -> np.ndarray:
    """From a leaf's rank among its tree's leaves to XGBoost's number for it."""
    roots, nodes = ensemble.trees.starts[:-1], np.flatnonzero(ensemble.trees.column == LEAF)
    return node_numbers(ensemble.trees)[nodes[leaves + np.searchsorted(nodes, roots)]]


def _numbered(model: Model) -> list[tuple[list[Node], list[int]]]:
    """Each tree's nodes, with XGBoost's conditions for thresholds, and its numbers for them."""
    trees = model.ensemble.trees
    conditions = to_conditions(np.nan_to_num(trees.threshold))
    # XGBoost asks x < condition, and we ask x <= threshold.
    is_imported = (to_thresholds(conditions) == trees.threshold) & (trees.threshold < np.inf)
    bounds = np.where(is_imported, conditions, np.nextafter(trees.threshold, np.inf))
    shown = replace(model, ensemble=replace(model.ensemble, trees=replace(trees, threshold=bounds)))
    numbers = np.split(node_numbers(trees), trees.starts[1:])
    return [(nodes, each.tolist()) for nodes, each in zip(trees_of(shown), numbers, strict=False)]


def _entry(node: Node, numbers: list[int], names: list[str], with_stats: bool) -> dict[str, Any]:
    if node.is_leaf:
        cover = {"cover": node.weight} if with_stats else {}
        return {"nodeid": numbers[node.node], "leaf": node.value, **cover}
    return {
        "nodeid": numbers[node.node],
        "depth": node.depth,
        "split": names[node.feature],
        "split_condition": node.threshold if node.categories is None else node.categories,
        "yes": numbers[node.left],
        "no": numbers[node.right],
        "missing": numbers[node.left if node.missing == "left" else node.right],
        **({"gain": node.gain, "cover": node.weight} if with_stats else {}),
    }


def as_json(model: Model, names: list[str], with_stats: bool) -> list[str]:
    dumps = []
    for nodes, numbers in _numbered(model):
        entries = [_entry(node, numbers, names, with_stats) for node in nodes]
        for node, entry in zip(nodes, entries, strict=True):
            if not node.is_leaf:
                entry["children"] = [entries[node.left], entries[node.right]]
        dumps.append(json.dumps(entries[0], default=str))
    return dumps


def as_text(model: Model, names: list[str], with_stats: bool) -> list[str]:
    def line(node: Node, numbers: list[int]) -> str:
        entry, question = _entry(node, numbers, names, with_stats), ""
        if node.categories is not None:
            question = f"[{entry['split']}:{{{','.join(map(str, node.categories))}}}] "
        elif not node.is_leaf:
            question = f"[{entry['split']}<{entry['split_condition']}] "
        keys = ("leaf", "yes", "no", "missing", "gain", "cover")
        facts = ",".join(f"{key}={entry[key]}" for key in keys if key in entry)
        return "\t" * node.depth + f"{numbers[node.node]}:{question}{facts}\n"

    return [
        "".join(line(node, numbers) for node in preorder(nodes))
        for nodes, numbers in _numbered(model)
    ]


def as_rows(model: Model, names: list[str]) -> list[dict[str, Any]]:
    rows = []
    for tree, (nodes, numbers) in enumerate(_numbered(model)):
        for node in nodes:
            entry, is_numeric = _entry(node, numbers, names, True), node.categories is None
            links = {
                key.title(): np.nan if node.is_leaf else f"{tree}-{entry[key]}"
                for key in ("yes", "no", "missing")
            }
            rows.append(
                {
                    "Tree": tree,
                    "Node": entry["nodeid"],
                    "ID": f"{tree}-{numbers[node.node]}",
                    "Feature": entry.get("split", "Leaf"),
                    "Split": entry.get("split_condition", np.nan) if is_numeric else np.nan,
                    **links,
                    "Gain": node.value if node.is_leaf else node.gain,
                    "Cover": node.weight,
                    "Category": np.nan if is_numeric else list(map(str, node.categories or ())),
                }
            )
    return rows
