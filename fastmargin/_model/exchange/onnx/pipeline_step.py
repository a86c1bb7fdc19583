"""A model as a step of a skl2onnx graph, with the outputs that skl2onnx's own estimators have."""

from typing import Any

import numpy as np

from fastmargin._extras import require
from fastmargin._model.exchange import common
from fastmargin._model.exchange.onnx import links
from fastmargin._model.exchange.onnx.inputs import reader
from fastmargin._model.exchange.onnx.pipeline_graph import PipelineGraph
from fastmargin._model.exchange.onnx.pipeline_inputs import may_be_sparse, source_of
from fastmargin._model.exchange.onnx.trees import add_scores
from fastmargin._model.model import Model

REGRESSOR_OPTIONS: dict[str, list[Any]] = {"sparse": [True, False]}
CLASSIFIER_OPTIONS = REGRESSOR_OPTIONS | {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def declare_outputs(model: Model, operator: Any) -> None:
    types = require("skl2onnx.common.data_types", "onnx")
    n_rows, dtypes = operator.inputs[0].get_first_dimension(), _output_dtypes(model, operator)
    width = model.n_outputs if model.classes is None else links.class_count(model)
    shapes = [[n_rows], [n_rows, width]][-len(dtypes) :]
    tensors = {
        "object": types.StringTensorType,
        "int64": types.Int64TensorType,
        "float32": types.FloatTensorType,
        "float64": types.DoubleTensorType,
    }
    for output, dtype, shape in zip(operator.outputs, dtypes, shapes, strict=True):
        output.type = tensors[dtype.name](shape)


def add_step(model: Model, scope: Any, operator: Any, container: Any) -> None:
    common.refuse_encoded_quantities(model, "ONNX")
    graph, options = PipelineGraph(scope, container), _options(operator)
    if model.ensemble.absent_is_missing and "sparse" not in options and may_be_sparse(scope):
        raise common.refusal(
            "ONNX",
            "it takes what a sparse matrix leaves out as missing, and an earlier step may give "
            "one. Say whether it does, with options={id(model): {'sparse': True}} or False",
        )
    drops_zeros = model.ensemble.absent_is_missing and options.get("sparse", False)
    read = reader(graph, model, source_of(graph, model, list(operator.inputs), drops_zeros))
    scores, dtypes = add_scores(graph, model, read, older=True), _output_dtypes(model, operator)
    if model.classes is None:
        values = [graph.cast(links.predictions(graph, scores, model), dtypes[0])]
    else:
        scores = links.of_each_class(graph, scores, model)
        choice, probabilities = links.decision(graph, scores, model)
        second = scores if options.get("raw_scores") or probabilities is None else probabilities
        values = [graph("Gather", _labels(model, options), choice), graph.cast(second, dtypes[1])]
    for output, value, dtype in zip(operator.outputs, values, dtypes, strict=True):
        graph.output(output.full_name, value, dtype)


def _options(operator: Any) -> dict[str, Any]:
    return operator.scope_inst.get_options(operator.raw_operator)


def _output_dtypes(model: Model, operator: Any) -> list[np.dtype]:
    types, options = require("skl2onnx.common.data_types", "onnx"), _options(operator)
    is_wide = any(isinstance(each.type, types.DoubleTensorType) for each in operator.inputs)
    if model.classes is None:
        return [np.dtype(np.float64 if is_wide else np.float32)]
    is_wide = is_wide and options.get("zipmap", True) is not True  # ZipMap takes only float32
    return [_labels(model, options).dtype, np.dtype(np.float64 if is_wide else np.float32)]


def _labels(model: Model, options: dict[str, Any]) -> np.ndarray:
    """skl2onnx's labels are strings or integers."""
    if options.get("nocl"):
        return np.arange(len(np.asarray(model.costs.actions if model.costs else model.classes)))
    labels = links.labels_of(model)
    if labels.dtype != object and (labels % 1 == 0).all() and (np.abs(labels) < 2.0**63).all():
        labels = labels.astype(np.int64)
    classes_are_text = isinstance(np.asarray(model.classes)[0], str)
    if options.get("zipmap", True) and labels.dtype != (object if classes_are_text else np.int64):
        raise common.refusal(
            "ONNX",
            f"a ZipMap needs classes and answers that are all strings or all integers, but it "
            f"answers {labels.tolist()[:5]}. Pass options={{'zipmap': False}}",
        )
    return labels
