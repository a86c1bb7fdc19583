"""The ONNX nodes that encode the input as the trees see it."""

import functools
from collections.abc import Callable

import numpy as np

from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import column_name, refusal
from fastmargin._model.exchange.lightgbm.conventions import ZERO
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.model import Model

MISSING_CODE = -1  # in a column that holds codes and not labels

Reader = Callable[[list[int]], str]  # gives the matrix of some columns, as the trees see them
# A float64 matrix of every column, or else what gives one column as (rows, 1), text or float64.
Source = str | Callable[[int], str]


def text_columns(model: Model) -> set[int]:
    return {j for j, labels in model.schema.labels_by_column.items() if _are_text(labels)}


def reader(graph: Graph, model: Model, source: Source) -> Reader:
    schema, trees, text = model.schema, model.ensemble.trees, text_columns(model)
    with_sets = set(trees.column[trees.is_set_split()].tolist())
    missing_at_zero = set(common.zero_is_missing(model))

    @functools.cache
    def column(j: int) -> str:
        values = graph("Gather", source, [j], axis=1) if isinstance(source, str) else source(j)
        if j in text or (j in with_sets and schema.is_categorical[j]):
            return _codes(graph, values, model, j)
        if j in missing_at_zero:
            return graph("Where", graph("LessOrEqual", graph("Abs", values), ZERO), np.nan, values)
        if j in with_sets and model.ensemble.reads_as_lightgbm:
            code = graph("Floor", graph("Abs", values))
            return graph("Where", graph("Greater", values, -1.0), code, float(MISSING_CODE))
        if j in with_sets:
            is_code = graph("GreaterOrEqual", values, 0.0)
            return graph("Where", is_code, graph("Floor", values), float(MISSING_CODE))
        return values

    @functools.cache
    def matrix(*columns: int) -> str:
        apart = not isinstance(source, str)
        special = [j for j in columns if apart or j in with_sets or j in missing_at_zero]
        plain = sorted(set(columns) - set(special))
        parts = list(map(column, special))
        if plain and isinstance(source, str):
            is_all = len(plain) == schema.n_columns
            parts.append(source if is_all else graph("Gather", source, plain, axis=1))
        joined = graph("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
        return (
            graph("Gather", joined, np.argsort(special + plain), axis=1)
            if special and plain
            else joined
        )

    return lambda columns: matrix(*columns or [0])


def _are_text(labels: tuple) -> bool:
    return set(map(type, labels)) == {str}


def _codes(graph: Graph, values: str, model: Model, column: int) -> str:
    """A missing or unseen label gets the code after the last."""
    labels = model.schema.labels_by_column[column]
    is_text = _are_text(labels)
    for label in () if is_text else labels:
        if not (isinstance(label, float) or (isinstance(label, int) and abs(label) <= 2**53)):
            raise refusal(
                "ONNX",
                f"{column_name(model, column)} has the category {label!r}, but a column's "
                "categories must be all strings, or all numbers that float64 can hold",
            )
    codes = graph.positions(values, np.array(labels, object if is_text else np.float64))
    return graph.cast(codes, np.float64)
