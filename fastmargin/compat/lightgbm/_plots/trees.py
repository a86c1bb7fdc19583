"""LightGBM's pictures of a tree."""

from dataclasses import dataclass
from typing import Any

from fastmargin._data.table import row_count
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.model import Model
from fastmargin._parameters import Choice, check_value
from fastmargin.compat._shared import tree_plots
from fastmargin.compat._shared.nodes import Node, trees_of
from fastmargin.compat.lightgbm._booster import edits
from fastmargin.compat.lightgbm._plots.charts import booster_of

_FIGURES = [
    "split_gain",
    "internal_value",
    "internal_count",
    "internal_weight",
    "leaf_count",
    "leaf_weight",
    "data_percentage",
]
_TRENDS = {1: ("increasing", "#ddffdd"), -1: ("decreasing", "#ffdddd")}


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: list[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    max_category_values: int = 10,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Digraph`, with the path of the row `example_case` in blue."""
    check_value("orientation", orientation, [Choice("horizontal", "vertical")])
    for name in show_info or ():
        check_value("Each of show_info", name, [Choice(*_FIGURES)])
    booster = booster_of(booster)
    model = edits.start_in_first_round(booster._as_saved(booster._part(*booster._rounds(0, None))))
    if not -(n_trees := len(model.ensemble.trees)) <= tree_index < n_trees:
        raise IndexError(f"tree_index is out of range. It is {tree_index}, with {n_trees} trees.")
    first, place = divmod(tree_index % n_trees, model.trees_per_round)
    nodes = trees_of(model.rounds(first, first + 1))[place]
    path = set()
    if example_case is not None:
        path = _path(nodes, model, booster._table(example_case, False, False), tree_index)
    trends = booster.dump_model(1)["monotone_constraints"]
    style = show_info or [], precision, max_category_values
    labels = _Labels(booster.feature_name(), trends, nodes[0].count, path, *style)
    graph = tree_plots.digraph(nodes, labels.node, labels.edge, **kwargs)
    direction = "LR" if orientation == "horizontal" else "TB"
    graph.attr("graph", rankdir=direction, nodesep="0.05", ranksep="0.3")
    return graph


def plot_tree(
    booster: Any,
    ax: Any = None,
    tree_index: int = 0,
    figsize: Any = None,
    dpi: Any = None,
    show_info: list[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    **kwargs: Any,
) -> Any:
    """`create_tree_digraph`, drawn on matplotlib's axes."""
    options = tree_index, show_info, precision, orientation, example_case
    return tree_plots.draw(create_tree_digraph(booster, *options, **kwargs), ax, figsize, dpi)


def _path(nodes: list[Node], model: Model, table: Any, tree_index: int) -> set[int]:
    if row_count(table) != 1:
        raise ValueError(f"example_case must have a single row. It has {row_count(table)}.")
    rank = model.ensemble.leaves(table, team_for(1))[0, tree_index]
    path = [next(node for node in nodes if node.is_leaf and node.rank == rank)]
    while path[-1].parent >= 0:
        path.append(nodes[path[-1].parent])
    return {node.node for node in path}


@dataclass
class _Labels:
    names: list[str]
    trends: list[int]
    n_rows: int
    path: set[int]
    shown: list[str]
    precision: int | None
    most_categories: int

    def node(self, node: Node) -> dict[str, Any]:
        style = self._pen(node) | {"shape": "ellipse" if node.is_leaf else "rectangle"}
        if node.is_leaf:
            lines = [f"leaf {node.rank}: {self._number(node.value)}"]
        elif node.categories is None:
            lines = [f"{self.names[node.feature]} ≤ {self._number(node.threshold)}"]
        else:
            codes = list(map(str, node.categories))
            if len(codes) > self.most_categories:
                style["tooltip"], codes = "||".join(codes), [*codes[:2], "...", codes[-1]]
            lines = [f"{self.names[node.feature]} = {'||'.join(codes)}"]
        if not node.is_leaf and node.feature < len(self.trends) and self.trends[node.feature]:
            trend, colour = _TRENDS[self.trends[node.feature]]
            style |= {"style": "filled", "fillcolor": colour}
            lines.append(f"({trend})")
        return style | {"label": "\n".join(lines + self._figures(node))}

    def edge(self, parent: Node, child: Node) -> dict[str, Any]:
        return self._pen(child) | {"label": "yes" if parent.left == child.node else "no"}

    def _figures(self, node: Node) -> list[str]:
        kind = "leaf" if node.is_leaf else "internal"
        figures = {
            "" if node.is_leaf else "split_gain": f"gain: {self._number(node.gain)}",
            f"{kind}_value": f"value: {self._number(node.value)}",
            f"{kind}_weight": f"weight: {self._number(node.weight)}",
            f"{kind}_count": f"count: {node.count}",
            "data_percentage": f"{node.count / max(1, self.n_rows):.2%} of data",
        }
        return [text for name, text in figures.items() if name in self.shown]

    def _pen(self, node: Node) -> dict[str, Any]:
        return {"color": "blue", "penwidth": 3} if node.node in self.path else {}

    def _number(self, value: float) -> str:
        return str(value) if self.precision is None else f"{value:.{self.precision}f}"
