"""The trees as Graphviz graphs, labelled as XGBoost labels them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastmargin._model.model import Model
from fastmargin.compat._shared import tree_plots
from fastmargin.compat._shared.nodes import Node
from fastmargin.compat.xgboost._booster.dumps import Columns, brief_entry, numbered, question_of


@dataclass(frozen=True)
class Style:
    """Graphviz's attributes."""

    graph: Mapping[str, str] = field(default_factory=lambda: {"rankdir": "TB"})
    splits: Mapping[str, Any] = field(default_factory=dict)
    leaves: Mapping[str, Any] = field(default_factory=dict)
    yes_color: str = "#0000FF"
    no_color: str = "#FF0000"


def as_graphs(
    model: Model,
    columns: Columns,
    with_stats: bool,
    style: Style,
) -> list[Any]:
    def graph(nodes: list[Node], numbers: list[int]) -> Any:
        entries = [brief_entry(node, numbers, columns, with_stats) for node in nodes]

        def describe_node(node: Node) -> dict[str, Any]:
            entry = entries[node.node]
            facts = [
                f"{key}={_brief(entry[key])}" for key in ("leaf", "gain", "cover") if key in entry
            ]
            if node.is_leaf:
                return {**style.leaves, "label": "\n".join(facts)}
            return {**style.splits, "label": "\n".join([question_of(entry), *facts])}

        def describe_edge(parent: Node, child: Node) -> dict[str, Any]:
            entry, number = entries[parent.node], numbers[child.node]
            answer = "yes" if entry["yes"] == number else "no"
            if entry.get("missing", entry["no"]) == number:  # XGBoost's colours go by this
                return {"label": f"{answer}, missing", "color": style.yes_color}
            return {"label": answer, "color": style.no_color}

        return tree_plots.digraph(nodes, describe_node, describe_edge, graph_attr=style.graph)

    return [graph(*each) for each in numbered(model)]


def _brief(value: Any) -> str:
    return f"[{', '.join(map(_brief, value))}]" if isinstance(value, list) else f"{value:.9g}"


def as_dot(model: Model, columns: Columns, with_stats: bool) -> list[str]:
    return [graph.source for graph in as_graphs(model, columns, with_stats, Style())]
