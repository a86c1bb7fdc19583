"""The ONNX nodes that turn raw scores into predictions, probabilities and labels."""

import numpy as np

from fastmargin import losses
from fastmargin._kernels.objectives.curve import CELLS_PER_DOUBLING, knots
from fastmargin._model.exchange.common import (
    refusal,
)
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.link import EXP, MARGIN, SHARES, SORTED
from fastmargin._model.model import Model

OUTPUT_NAMES = ("predictions", "label", "probabilities")


def add_outputs(graph: Graph, scores: str, model: Model) -> None:
    n_outputs = model.n_outputs
    if model.classes is not None:
        _add_class_outputs(graph, scores, model, model.classes)
        return
    if model.link.kind == EXP:
        scores = graph("Exp", graph("Min", scores, 709.0))
    if model.link.kind == SORTED:
        scores = graph("TopK", scores, [n_outputs], n_results=2, largest=0)
    if n_outputs == 1:
        graph.output("predictions", graph("Reshape", scores, [-1]), np.float64)
    else:
        graph.output("predictions", scores, np.float64, n_outputs)


def _add_class_outputs(graph: Graph, scores: str, model: Model, classes: np.ndarray) -> None:
    if model.link.kind != SHARES and model.n_outputs == 1:
        scores = graph("Concat", graph("Neg", scores), scores, axis=1)
    has_probabilities = model.link.has_probabilities
    probabilities = _probabilities(graph, scores, model) if has_probabilities else None
    if model.costs is None:
        actions, choice = classes, graph("ArgMax", scores, axis=1, keepdims=0)
    else:
        actions, matrix = model.costs.actions, model.costs.matrix
        choice = graph("ArgMin", graph("MatMul", probabilities, matrix), axis=1, keepdims=0)
    labels = _as_tensor(actions)
    graph.output("label", graph("Gather", labels, choice), labels.dtype)
    if probabilities is not None:
        n_classes = len(classes) if model.link.kind == SHARES else max(len(classes), 2)
        graph.output("probabilities", probabilities, np.float64, n_classes)


def _as_tensor(labels: np.ndarray) -> np.ndarray:
    values = labels.tolist()
    types = set(map(type, values)) if labels.dtype.kind not in "mM" else set()
    if types == {str}:
        return np.array(values, object)
    if types in ({bool}, {float}) or (types == {int} and max(map(abs, values)) < 2**63):
        return np.array(values, np.int64 if types == {int} else None)
    raise refusal(
        "ONNX",
        f"its labels must be all strings, integers, floats or booleans, but they are {values[:5]}. "
        "Pass raw_score=True to export the raw scores",
    )


def _probabilities(graph: Graph, scores: str, model: Model) -> str:
    if model.link.kind == SHARES:
        return scores
    many = model.n_outputs > 1 and model.link.kind == MARGIN
    if many and isinstance(model.link.loss, losses.Logistic):
        return graph("Softmax", graph("Mul", scores, model.link.sigmoid_rate), axis=1)
    tail = _tail(graph, graph("Abs", scores), model)
    each = graph("Where", graph("Greater", scores, 0.0), graph("Sub", 1.0, tail), tail)
    if not many:
        return each
    all_zero = graph("Equal", graph("ReduceSum", each, [1]), 0.0)
    each = graph("Add", each, graph.cast(all_zero, np.float64))
    return graph("Div", each, graph("ReduceSum", each, [1]))


def _tail(graph: Graph, size: str, model: Model) -> str:
    """The inverse link at −`size`, by the formulas of the kernels."""
    loss = model.link.loss
    if (rate := model.link.sigmoid_rate) is not None:
        odds = graph("Exp", graph("Mul", size, -rate))
        return graph("Div", odds, graph("Add", odds, 1.0))
    if isinstance(loss, losses.Squared | losses.SquaredHinge):
        return graph("Max", graph("Sub", 0.5, graph("Mul", size, 0.5)), 0.0)
    if isinstance(loss, losses.Boosting):
        x = graph("Div", size, loss.margin_width)
        root = graph("Sqrt", graph("Add", graph("Mul", x, x), 4.0))
        return graph("Div", 2.0, graph("Mul", root, graph("Add", root, x)))
    if isinstance(loss, losses.TabulatedLoss):
        return _tabulated_tail(graph, size, loss)
    raise refusal("ONNX", f"the link of the {loss.name} loss is not known")


def _tabulated_tail(graph: Graph, size: str, loss: losses.TabulatedLoss) -> str:
    from scipy.interpolate import CubicHermiteSpline

    n_cells = len(loss.tail) - 1
    edges = 1 + knots(n_cells)
    cubics = CubicHermiteSpline(edges, loss.tail, -loss.scale * np.array(loss.density)).c
    x = graph("Add", graph("Div", size, loss.margin_width * loss.scale), 1.0)
    x = graph("Min", x, edges[-1])
    # Cells are even within each doubling. If rounding picks the next one, the spline is smooth.
    doublings = graph.cast(graph("Div", graph("Log", x), np.log(2)), np.int64)
    within = graph("Mul", x, graph("Gather", CELLS_PER_DOUBLING / 2.0 ** np.arange(66), doublings))
    first = graph("Mul", graph("Sub", doublings, 1), CELLS_PER_DOUBLING)
    cell = graph("Clip", graph("Add", first, graph.cast(within, np.int64)), 0, n_cells - 1)
    step = graph("Sub", x, graph("Gather", edges, cell))
    tail = graph("Gather", cubics[0], cell)
    for coefficients in cubics[1:]:
        tail = graph("Add", graph("Mul", tail, step), graph("Gather", coefficients, cell))
    return graph("Min", graph("Max", tail, 0.0), 0.5)
