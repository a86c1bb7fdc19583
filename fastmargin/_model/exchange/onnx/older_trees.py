"""Numeric trees in version 3 of ai.onnx.ml, the last that skl2onnx takes.

Its operator compares and adds in float64, but rounds its answer to float32. So each value is split
into a whole number of units, whose sums float32 holds exactly, and the rest, which is summed apart.
"""

import math

import numpy as np

from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.trees import LEAF, Trees


def sum_in_version_3(graph: Graph, features: str, trees: Trees, n_outputs: int) -> str:
    """The sum of the trees in float64, as (rows, outputs)."""
    is_leaf, tree_of_node = trees.column == LEAF, trees.tree_of_nodes()
    numbers = np.arange(len(is_leaf)) - trees.starts[tree_of_node]
    sizes = np.where(is_leaf, np.abs(trees.value).max(axis=1), 0)
    largest_sum = np.maximum.reduceat(sizes, trees.starts[:-1]).sum()
    unit = 2.0 ** max(math.frexp(largest_sum)[1] - 23, -1022)
    values, width = trees.value[is_leaf] / unit, trees.value.shape[1]
    parts = np.add.outer([0, n_outputs], np.arange(width)).ravel()
    sums = graph(
        "TreeEnsembleRegressor",
        features,
        n_targets=2 * n_outputs,
        nodes_treeids=tree_of_node.tolist(),
        nodes_nodeids=numbers.tolist(),
        nodes_featureids=np.maximum(trees.column, 0).tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_values_as_tensor=np.where(is_leaf, 0.0, trees.threshold),
        nodes_truenodeids=(trees.left * ~is_leaf).tolist(),
        nodes_falsenodeids=(trees.right * ~is_leaf).tolist(),
        nodes_missing_value_tracks_true=(1 * (trees.missing_left & ~is_leaf)).tolist(),
        target_treeids=tree_of_node[is_leaf].repeat(2 * width).tolist(),
        target_nodeids=numbers[is_leaf].repeat(2 * width).tolist(),
        target_ids=np.add.outer(trees.outputs[tree_of_node[is_leaf]], parts).ravel().tolist(),
        target_weights_as_tensor=np.hstack([values.round(), values - values.round()]).ravel(),
    )
    halves = graph("Reshape", graph.cast(sums, np.float64), [-1, 2, n_outputs])
    return graph("Mul", graph("ReduceSum", halves, [1], keepdims=0), unit)
