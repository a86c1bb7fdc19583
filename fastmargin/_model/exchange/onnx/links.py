"""The ONNX nodes that turn raw scores into predictions, probabilities and labels."""

import numpy as np

from fastmargin import losses
from fastmargin._kernels.objectives.curve import CELLS_PER_DOUBLING, knots
from fastmargin._model import link as links
from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.link import MARGIN, SHARES, SIGMOIDS
from fastmargin._model.model import Model

OUTPUT_NAMES = ("predictions", "label", "probabilities")


def add_outputs(graph: Graph, scores: str, model: Model, dtype: np.dtype) -> None:
    def output(name: str, value: str, *row_shape: int) -> None:
        value = value if dtype == np.float64 else graph.cast(value, dtype)
        graph.output(name, value, dtype, *row_shape)

    if model.classes is not None:
        scores = of_each_class(graph, scores, model)
        choice, probabilities = decision(graph, scores, model)
        labels = labels_of(model)
        graph.output("label", graph("Gather", labels, choice), labels.dtype)
        if probabilities is not None:
            output("probabilities", probabilities, class_count(model))
    elif model.n_outputs == 1:
        output("predictions", graph("Reshape", predictions(graph, scores, model), [-1]))
    else:
        output("predictions", predictions(graph, scores, model), model.n_outputs)


def predictions(graph: Graph, scores: str, model: Model) -> str:
    kind = model.link.kind
    if kind == links.IDENTITY:
        return scores
    if kind == links.EXP:
        return graph("Exp", graph("Min", scores, 709.0))
    if kind == links.SORTED:
        return graph("TopK", scores, [model.n_outputs], n_results=2, largest=0)
    if kind == links.SOFTPLUS:
        return _softplus(graph, scores)
    if kind == links.SIGNED_SQUARE:
        return graph("Mul", scores, graph("Abs", scores))
    if kind == links.STEP:
        return graph.cast(graph("Greater", scores, 0.0), np.float64)
    if kind == links.GAPS:
        gaps = graph("Add", _softplus(graph, scores), links.LEAST_GAP)
        return graph("CumSum", graph("Where", np.arange(model.n_outputs) == 0, scores, gaps), 1)
    if kind in (MARGIN, SIGMOIDS, SHARES):
        return _probabilities(graph, scores, model)
    raise refusal("ONNX", f"the link {kind!r} has no graph. Pass raw_score=True")


def _softplus(graph: Graph, scores: str) -> str:
    """ONNX has no log1p, so what rounding takes from 1 + x is added back."""
    small = graph("Exp", graph("Neg", graph("Abs", scores)))
    near_one = graph("Add", small, 1.0)
    lost = graph("Div", graph("Sub", small, graph("Sub", near_one, 1.0)), near_one)
    return graph("Add", graph("Max", scores, 0.0), graph("Add", graph("Log", near_one), lost))


def class_count(model: Model) -> int:
    return model.n_outputs if model.link.kind == SHARES else max(model.n_outputs, 2)


def of_each_class(graph: Graph, scores: str, model: Model) -> str:
    """One margin becomes the scores of two classes."""
    if class_count(model) == model.n_outputs:
        return scores
    return graph("Concat", graph("Neg", scores), scores, axis=1)


def decision(graph: Graph, scores: str, model: Model) -> tuple[str, str | None]:
    """From each class's score: the place of each row's label, and any probabilities."""
    probabilities = _probabilities(graph, scores, model) if model.link.has_probabilities else None
    if model.costs is None:
        return graph("ArgMax", scores, axis=1, keepdims=0), probabilities
    expected_costs = graph("MatMul", probabilities, model.costs.matrix)
    return graph("ArgMin", expected_costs, axis=1, keepdims=0), probabilities


def labels_of(model: Model) -> np.ndarray:
    """What a classifier can answer, in a type that ONNX has."""
    labels = np.asarray(model.classes if model.costs is None else model.costs.actions)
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
