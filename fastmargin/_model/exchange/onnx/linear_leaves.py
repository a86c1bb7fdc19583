"""The ONNX nodes that sum linear leaves, which the tree operators cannot hold.

The trees say only which leaf each row reaches. Tables by leaf then give one term at a time.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.inputs import Reader
from fastmargin._model.trees import Trees

GROUP = 64  # trees, each of which costs every row a few float64 at once

SumOfTrees = Callable[[Trees, int], str]  # of constant leaves, for a number of outputs


def sum_linear_leaves(
    graph: Graph, ensemble: Ensemble, read: Reader, sum_of_trees: SumOfTrees
) -> str:
    """As (rows, outputs)."""
    trees, n_outputs = ensemble.trees, ensemble.n_outputs
    columns = np.unique(trees.term_columns)[1:]
    features = graph("Pad", read(columns.tolist()), [0, 1, 0, 0])  # zeros, for absent terms
    total = None
    for start in range(0, len(trees), GROUP):
        part = trees.select(start, start + GROUP)
        numbered = replace(
            part,
            outputs=np.arange(len(part), dtype=np.int32),
            value=np.arange(float(len(part.column)))[:, np.newaxis],
        )
        leaves = graph.cast(sum_of_trees(numbered, len(part)), np.int64)
        outputs = _leaf_outputs(graph, part, leaves, features, columns, ensemble.reads_as_lightgbm)
        belongs = np.equal.outer(part.outputs, np.arange(n_outputs))
        if ensemble.reads_as_lightgbm:  # a product would spread an infinity to the other outputs
            each = graph("Where", belongs, graph("Unsqueeze", outputs, [2]), 0.0)
            sums = graph("ReduceSum", each, [1], keepdims=0)
        else:
            sums = graph("MatMul", outputs, belongs * 1.0)
        total = sums if total is None else graph("Add", total, sums)
    return str(total)


def _leaf_outputs(
    graph: Graph,
    trees: Trees,
    leaves: str,
    features: str,
    columns: np.ndarray,
    keeps_infinity: bool,
) -> str:
    """What each tree gives each row."""
    nodes = trees.node_of_terms()
    order = np.arange(len(nodes)) - trees.term_starts[nodes]
    coefficients = np.zeros((order.max(initial=0) + 1, len(trees.column)))
    places = np.zeros(coefficients.shape, np.int64)
    coefficients[0] = trees.value[:, 0]
    coefficients[order, nodes] = trees.term_coefficients
    places[order, nodes] = 1 + np.searchsorted(columns, trees.term_columns)
    total = graph("Gather", coefficients[0], leaves)
    sizes = graph("Abs", total) if keeps_infinity else ""  # their sum is NaN only if a column is
    for coefficient, place in zip(coefficients[1:], places[1:], strict=True):
        x = graph("GatherElements", features, graph("Gather", place, leaves), axis=1)
        total = graph("Add", total, graph("Mul", graph("Gather", coefficient, leaves), x))
        sizes = graph("Add", sizes, graph("Abs", x)) if keeps_infinity else ""
    if keeps_infinity:
        counts = graph("LessOrEqual", sizes, np.inf)
    else:
        counts = graph("Less", graph("Abs", total), np.inf)
    return graph("Where", counts, total, graph("Gather", trees.value[:, 0], leaves))
