"""The trees in the layouts of XGBoost's `get_dump` and `trees_to_dataframe`."""

import json
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.xgboost.dropout import file_weights, unweighted
from fastmargin._model.exchange.xgboost.numbering import node_numbers
from fastmargin._model.exchange.xgboost.thresholds import to_conditions, to_thresholds
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin.compat._shared.nodes import Node, preorder, trees_of


class Columns(NamedTuple):
    names: list[str]
    types: list[str]


def leaf_nodes(ensemble: Ensemble, leaves: np.ndarray) -> np.ndarray:
    """From a leaf's rank among its tree's leaves to XGBoost's number for it."""
    roots, nodes = ensemble.trees.starts[:-1], np.flatnonzero(ensemble.trees.column == LEAF)
    return node_numbers(ensemble.trees)[nodes[leaves + np.searchsorted(nodes, roots)]]


def numbered(model: Model) -> list[tuple[list[Node], list[int]]]:
    """Each tree's nodes, with XGBoost's conditions for thresholds, and its numbers for them.

    As in XGBoost, the leaves are shown without DART's weights.
    """
    trees = unweighted(model.ensemble.trees, file_weights(model))
    conditions = to_conditions(np.nan_to_num(trees.threshold))
    # XGBoost asks x < condition, and we ask x <= threshold.
    is_imported = (to_thresholds(conditions) == trees.threshold) & (trees.threshold < np.inf)
    bounds = np.where(is_imported, conditions, np.nextafter(trees.threshold, np.inf))
    shown = replace(model, ensemble=replace(model.ensemble, trees=replace(trees, threshold=bounds)))
    numbers = np.split(node_numbers(trees), trees.starts[1:])
    return [(nodes, each.tolist()) for nodes, each in zip(trees_of(shown), numbers, strict=False)]


def _entry(node: Node, numbers: list[int], columns: Columns, with_stats: bool) -> dict[str, Any]:
    if node.is_leaf:
        cover = {"cover": node.weight} if with_stats else {}
        return {"nodeid": numbers[node.node], "leaf": node.value, **cover}
    condition: Any = node.threshold if node.categories is None else node.categories
    if (
        columns.types[node.feature] == "int"
        and node.categories is None
        and math.isfinite(condition)
    ):
        condition = math.ceil(condition)
    return {
        "nodeid": numbers[node.node],
        "depth": node.depth,
        "split": columns.names[node.feature],
        "split_condition": condition,
        "yes": numbers[node.left],
        "no": numbers[node.right],
        "missing": numbers[node.left if node.missing == "left" else node.right],
        **({"gain": node.gain, "cover": node.weight} if with_stats else {}),
    }


def brief_entry(
    node: Node, numbers: list[int], columns: Columns, with_stats: bool
) -> dict[str, Any]:
    """A split on an indicator has no condition, and "yes" is the way that a 1 goes."""
    entry = _entry(node, numbers, columns, with_stats)
    if not node.is_leaf and node.categories is None and columns.types[node.feature] == "i":
        if entry.pop("split_condition") <= 1:
            entry["yes"], entry["no"] = entry["no"], entry["yes"]
        if entry["missing"] == entry["no"]:
            del entry["missing"]
    return entry


def question_of(entry: dict[str, Any]) -> str:
    if isinstance(condition := entry.get("split_condition"), list):
        return f"{entry['split']}:{{{','.join(map(str, condition))}}}"
    return entry["split"] if condition is None else f"{entry['split']}<{condition}"


def as_json(model: Model, columns: Columns, with_stats: bool) -> list[str]:
    dumps = []
    for nodes, numbers in numbered(model):
        entries = [brief_entry(node, numbers, columns, with_stats) for node in nodes]
        for node, entry in zip(nodes, entries, strict=True):
            if not node.is_leaf:
                entry["children"] = [entries[node.left], entries[node.right]]
        dumps.append(json.dumps(entries[0], default=str))
    return dumps


def as_text(model: Model, columns: Columns, with_stats: bool) -> list[str]:
    def line(node: Node, numbers: list[int]) -> str:
        entry = brief_entry(node, numbers, columns, with_stats)
        # A name may hold a line break, which would pass for the next node.
        escaped = "" if node.is_leaf else json.dumps(question_of(entry), ensure_ascii=False)[1:-1]
        question = escaped and f"[{escaped}] "
        keys = ("leaf", "yes", "no", "missing", "gain", "cover")
        facts = ",".join(f"{key}={entry[key]}" for key in keys if key in entry)
        return "\t" * node.depth + f"{numbers[node.node]}:{question}{facts}\n"

    return [
        "".join(line(node, numbers) for node in preorder(nodes))
        for nodes, numbers in numbered(model)
    ]


def as_rows(model: Model, columns: Columns) -> list[dict[str, Any]]:
    rows = []
    for tree, (nodes, numbers) in enumerate(numbered(model)):
        for node in nodes:
            entry, is_numeric = _entry(node, numbers, columns, True), node.categories is None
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


def split_values(model: Model, columns: Columns, column: int) -> list[float]:
    """A split that only tells missing values from the others has none."""
    return [
        _entry(node, numbers, columns, False)["split_condition"]
        for nodes, numbers in numbered(model)
        for node in nodes
        if not node.is_leaf and node.feature == column and math.isfinite(node.threshold)
    ]
