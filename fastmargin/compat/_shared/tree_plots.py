"""A tree as a Graphviz graph, and that graph on matplotlib's axes."""

import io
from collections.abc import Callable, Mapping
from typing import Any

from fastmargin._extras import require
from fastmargin.compat._shared import plots
from fastmargin.compat._shared.nodes import Node, preorder

Attributes = Mapping[str, Any] | str  # Graphviz's, or just the label


def digraph(
    nodes: list[Node],
    describe_node: Callable[[Node], Attributes],
    describe_edge: Callable[[Node, Node], Attributes],
    **options: Any,
) -> Any:
    """`describe_edge` gets a parent and its child. A label is plain text, with any line breaks.

    The options are those of `graphviz.Digraph`.
    """
    graph = require("graphviz", "plot").Digraph(**options)
    for node in preorder(nodes):
        graph.node(str(node.node), **_as_text(describe_node(node)))
        if node.parent >= 0:
            attributes = _as_text(describe_edge(nodes[node.parent], node))
            graph.edge(str(node.parent), str(node.node), **attributes)
    return graph


def draw(graph: Any, ax: Any = None, figsize: Any = None, dpi: Any = None) -> Any:
    """This needs Graphviz's program `dot` too."""
    picture = require("matplotlib.image", "plot").imread(io.BytesIO(graph.pipe(format="png")))
    ax = plots.axes(ax, figsize, dpi)
    ax.imshow(picture)
    ax.axis("off")
    return ax


def _as_text(attributes: Attributes) -> dict[str, Any]:
    """Graphviz would read a user's backslashes, entities and angle brackets as markup."""
    given = {"label": attributes} if isinstance(attributes, str) else attributes
    graphviz, result = require("graphviz", "plot"), {k: str(v) for k, v in given.items()}
    for name in result.keys() & {"label", "tooltip"}:
        lines = result[name].replace("&", "&amp;").splitlines()
        result[name] = graphviz.nohtml("\\n".join(map(graphviz.escape, lines)))
    return result
