"""The columns of a model, among what the earlier steps of a skl2onnx graph give."""

from typing import Any

import numpy as np

from fastmargin._model.exchange.common import column_name, refusal
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.inputs import Source, text_columns
from fastmargin._model.model import Model


def source_of(graph: Graph, model: Model, variables: list[Any], drops_zeros: bool) -> Source:
    """From one matrix, or several side by side. With `drops_zeros`, a zero is missing."""
    n_columns, text = model.schema.n_columns, text_columns(model)
    by_name = {variable.raw_name: variable for variable in variables}
    names = list(map(str, model.schema.names or ()))
    if len(variables) == n_columns > 1 and names and all(each.is_root for each in variables):
        if absent := [name for name in names if name not in by_name]:
            raise refusal("ONNX", f"the inputs lack the columns {absent[:5]}")
        variables = [by_name[name] for name in names]
    widths = [variable.get_second_dimension() for variable in variables]
    widths = [n_columns] if widths == [None] else widths
    if None in widths or sum(widths) != n_columns:
        raise refusal("ONNX", f"it reads {n_columns} columns, but its inputs have {widths}")
    places = [(v, k) for v, width in zip(variables, widths, strict=True) for k in range(width)]
    for j, (variable, _) in enumerate(places):
        if _is_text(variable) != (j in text):
            held = "strings" if j in text else "numbers"
            raise refusal("ONNX", f"the input for {column_name(model, j)} must hold {held}")

    def numbers(values: str) -> str:
        values = graph.cast(values, np.float64)
        if drops_zeros:
            return graph("Where", graph("Equal", values, 0.0), np.nan, values)
        return values

    def column(j: int) -> str:
        variable, k = places[j]
        values = graph("Gather", variable.full_name, [k], axis=1)
        return values if j in text else numbers(values)

    return numbers(variables[0].full_name) if len(variables) == 1 and not text else column


def may_be_sparse(scope: Any) -> bool:
    """Whether a step can give a sparse matrix. A converter cannot see whether it did."""
    steps = [operator.raw_operator for operator in scope.operators.values()]
    return any(
        getattr(step, "sparse_output", False)
        or getattr(step, "encode", None) == "onehot"
        or type(step).__module__.startswith("sklearn.feature_extraction")
        for step in steps
    )


def _is_text(variable: Any) -> bool:
    return type(variable.type).__name__ == "StringTensorType"
