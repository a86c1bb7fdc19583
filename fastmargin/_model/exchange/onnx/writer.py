"""A model as an ONNX graph in float64: encode the categories, sum the trees, apply the link."""

import functools
import json
from typing import Any

import numpy as np

from fastmargin._data.reading.names import distinct_names
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import column_name, refusal
from fastmargin._model.exchange.lightgbm.conventions import ZERO
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.links import OUTPUT_NAMES, add_outputs
from fastmargin._model.exchange.onnx.trees import Reader, add_trees
from fastmargin._model.model import Model


def to_onnx_model(model: Model) -> Any:
    """The input is one matrix, X, unless a column holds text: then each column is an input."""
    common.refuse_encoded_quantities(model, "ONNX")
    schema = model.schema
    given = schema.names or [f"x{j}" for j in range(schema.n_columns)]
    printable = [str(name).encode(errors="replace").decode() or "_" for name in given]
    names = distinct_names(printable, OUTPUT_NAMES)
    graph = Graph(names)
    sums = add_trees(graph, model, _add_inputs(graph, model, names))
    add_outputs(graph, graph("Add", sums, model.ensemble.base_scores), model)
    return graph.finish({"columns": json.dumps(names)})


def _add_inputs(graph: Graph, model: Model, names: list[str]) -> Reader:
    schema, trees = model.schema, model.ensemble.trees
    text = {j for j, labels in schema.labels_by_column.items() if set(map(type, labels)) == {str}}
    with_sets = set(trees.column[trees.is_set_split()].tolist())
    missing_at_zero = set(common.zero_is_missing(model))

    def encoded(j: int, values: str) -> str:
        if j in text or (j in with_sets and schema.is_categorical[j]):
            return _codes(graph, values, model, j)
        if j in missing_at_zero:
            return graph("Where", graph("LessOrEqual", graph("Abs", values), ZERO), np.nan, values)
        return graph("Floor", values) if j in with_sets else values

    @functools.cache
    def column(j: int) -> str:
        if text:
            return graph("Unsqueeze", encoded(j, names[j]), [1])
        return encoded(j, graph("Gather", "X", [j], axis=1))

    @functools.cache
    def matrix(*columns: int) -> str:
        special = [j for j in columns if text or j in with_sets or j in missing_at_zero]
        plain = sorted(set(columns) - set(special))
        parts = list(map(column, special))
        if plain:
            is_all = len(plain) == schema.n_columns
            parts.append("X" if is_all else graph("Gather", "X", plain, axis=1))
        joined = graph("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
        return (
            graph("Gather", joined, np.argsort(special + plain), axis=1)
            if special and plain
            else joined
        )

    if text:
        for j, name in enumerate(names):
            graph.input(name, object if j in text else np.float64)
    else:
        graph.input("X", np.float64, schema.n_columns)
    return lambda columns: matrix(*columns or [0])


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
    codes = graph.positions(values, np.array(labels, object if is_text else np.float64))
    return graph.cast(codes, np.float64)
