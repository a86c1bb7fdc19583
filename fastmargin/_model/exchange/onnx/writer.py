"""A model as an ONNX graph in float64: encode the categories, sum the trees, apply the link."""

import json
from typing import Any

import numpy as np

from fastmargin._data.reading.names import distinct_names
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import BARE_LEAF, column_name, refusal
from fastmargin._model.exchange.lightgbm.conventions import ZERO
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.links import OUTPUT_NAMES, add_outputs
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes
_NO_CODE = 0.5  # stands in for an empty set, which the operator lacks


def to_onnx_model(model: Model) -> Any:
    """The input is one matrix, X, unless a column holds text: then each column is an input."""
    common.refuse_encoded_quantities(model, "ONNX")
    schema = model.schema
    given = schema.names or [f"x{j}" for j in range(schema.n_columns)]
    printable = [str(name).encode(errors="replace").decode() or "_" for name in given]
    names = distinct_names(printable, OUTPUT_NAMES)
    graph = Graph(names)
    features, order = _features(graph, model, names)
    sums = graph("TreeEnsemble", features, **_tree_attributes(model, order))
    add_outputs(graph, graph("Add", sums, model.ensemble.base_scores), model)
    return graph.finish({"columns": json.dumps(names)})


def _features(graph: Graph, model: Model, names: list[str]) -> tuple[str, list[int]]:
    """The matrix that the trees read, and which of the model's columns it holds."""
    schema, trees = model.schema, model.ensemble.trees
    used = common.used_columns(model) or [0]
    text = {j for j, labels in schema.labels_by_column.items() if set(map(type, labels)) == {str}}
    with_sets = set(trees.column[trees.is_set_split()].tolist())
    missing_at_zero = set(common.zero_is_missing(model))

    def encoded(j: int, values: str) -> str:
        if j in text or (j in with_sets and schema.is_categorical[j]):
            return _codes(graph, values, model, j)
        if j in missing_at_zero:
            return graph("Where", graph("LessOrEqual", graph("Abs", values), ZERO), np.nan, values)
        return graph("Floor", values) if j in with_sets else values

    if text:
        for j, name in enumerate(names):
            graph.input(name, object if j in text else np.float64)
        parts = [graph("Unsqueeze", encoded(j, names[j]), [1]) for j in used]
        return graph("Concat", *parts, axis=1), used
    X = graph.input("X", np.float64, schema.n_columns)
    special = sorted(with_sets | missing_at_zero)
    if not special:
        return X, list(range(schema.n_columns))
    plain = sorted(set(used) - set(special))
    parts = [encoded(j, graph("Gather", X, [j], axis=1)) for j in special]
    if plain:
        parts.append(graph("Gather", X, plain, axis=1))
    return graph("Concat", *parts, axis=1), special + plain


def _codes(graph: Graph, values: str, model: Model, column: int) -> str:
    """A missing or unseen label gets the code after the last."""
    labels = model.schema.labels_by_column[column]
    is_text = set(map(type, labels)) == {str}
    for label in () if is_text else labels:
        if not (isinstance(label, float) or (isinstance(label, int) and abs(label) <= 2**53)):
            raise refusal(
                "ONNX",
                f"{column_name(model, column)} has the category {label!r}, but a column's "
                "categories must be all strings, or all numbers that float64 can hold",
            )
    codes = graph(
        "LabelEncoder",
        values,
        keys_tensor=np.array(labels, object if is_text else np.float64),
        values_tensor=np.arange(len(labels), dtype=np.int64),
        default_tensor=np.array([len(labels)], np.int64),
    )
    return graph.cast(codes, np.float64)


def _tree_attributes(model: Model, order: list[int]) -> dict[str, Any]:
    trees = Trees.concatenate(list(common.single_output_trees(model.ensemble.trees)) or [BARE_LEAF])
    tree_of_node = trees.tree_of_nodes()
    is_leaf, has_set = trees.column == LEAF, trees.is_set_split()
    is_fork = ~is_leaf
    is_fork[trees.starts[:-1]] = True  # a root must be a fork, so a bare leaf leads to itself
    forks = np.flatnonzero(is_fork)
    fork_number, leaf_number = np.cumsum(is_fork) - 1, np.cumsum(is_leaf) - 1
    position = np.zeros(model.schema.n_columns + 1, np.int64)
    position[order] = np.arange(len(order))
    attributes = {
        "n_targets": model.n_outputs,
        "tree_roots": fork_number[trees.starts[:-1]].tolist(),
        "nodes_featureids": position[trees.column[forks]].tolist(),
        "nodes_modes": np.where(has_set, _MEMBER, _AT_MOST)[forks].astype(np.uint8),
        "nodes_splits": np.where(has_set | is_leaf, 0.0, trees.threshold)[forks],
        "nodes_missing_value_tracks_true": (trees.missing_left & ~has_set)[forks]
        .astype(int)
        .tolist(),
        "leaf_targetids": trees.outputs[tree_of_node[is_leaf]].tolist(),
        "leaf_weights": trees.value[is_leaf, 0],
    }
    for branch, children in (("true", trees.left), ("false", trees.right)):
        child = (trees.starts[tree_of_node] + np.where(is_leaf, 0, children))[forks]
        attributes[f"nodes_{branch}leafs"] = is_leaf[child].tolist()
        numbers = np.where(is_leaf, leaf_number, fork_number)
        attributes[f"nodes_{branch}nodeids"] = numbers[child].tolist()
    if has_set.any():
        sets = [_members(trees, node, model) for node in np.flatnonzero(has_set).tolist()]
        attributes["membership_values"] = np.concatenate(sets)
    return attributes


def _members(trees: Trees, node: int, model: Model) -> list[float]:
    """The codes that go left, and NaN to end the set."""
    members = trees.levels_of(node).tolist()
    if trees.missing_left[node]:
        if not model.schema.is_categorical[trees.column[node]]:
            raise refusal("ONNX", "a split on unlabelled categories sends missing values left")
        members.append(int(model.schema.n_levels[trees.column[node]]))
    return [*(members or [_NO_CODE]), np.nan]
