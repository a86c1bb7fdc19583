"""A model as an ONNX graph: encode the categories, sum the trees, apply the link.

The work is in float64 whatever the input. Widening is exact, so float32 goes where it does here.
"""

import json
from typing import Any

import numpy as np

from fastmargin._data.reading.names import distinct_names
from fastmargin._model.exchange import common
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.inputs import Source, reader, text_columns
from fastmargin._model.exchange.onnx.links import OUTPUT_NAMES, add_outputs
from fastmargin._model.exchange.onnx.trees import add_scores
from fastmargin._model.model import Model


def to_onnx_model(model: Model, dtype: Any = np.float64) -> Any:
    """The input is one matrix, X, unless a column holds text: then each column is an input."""
    if dtype not in (np.float32, np.float64, float, "float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, not {dtype!r}.")
    dtype = np.dtype(dtype)
    common.refuse_encoded_quantities(model, "ONNX")
    schema = model.schema
    given = schema.names or [f"x{j}" for j in range(schema.n_columns)]
    printable = [str(name).encode(errors="replace").decode() or "_" for name in given]
    names = distinct_names(printable, OUTPUT_NAMES)
    graph = Graph(names)
    read = reader(graph, model, _add_inputs(graph, model, names, dtype))
    add_outputs(graph, add_scores(graph, model, read), model, dtype)
    return graph.finish({"columns": json.dumps(names)})


def _add_inputs(graph: Graph, model: Model, names: list[str], dtype: np.dtype) -> Source:
    def widened(values: str) -> str:
        return values if dtype == np.float64 else graph.cast(values, np.float64)

    if not (text := text_columns(model)):
        return widened(graph.input("X", dtype, len(names)))
    for j, name in enumerate(names):
        graph.input(name, object if j in text else dtype)
    return lambda j: graph("Unsqueeze", names[j] if j in text else widened(names[j]), [1])
