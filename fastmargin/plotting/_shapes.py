"""The shape functions of an additive model."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmargin._estimators.toolbox.histogram_boost import HistogramBoostClassifier
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.display import literal
from fastmargin.plotting._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELLED_LEVELS = 60


def plot_shape_function(
    model: HistogramBoostClassifier, column: Any, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot what one column adds to the score: steps for numbers, bars for categories.

    Where training saw missing values, their score is a dotted line.

    Parameters
    ----------
    model : fitted HistogramBoostClassifier
    column : name or position
    ax : matplotlib Axes, optional
    """
    if not isinstance(model, HistogramBoostClassifier):
        raise TypeError(f"Only a HistogramBoostClassifier is additive; got {type(model).__name__}.")
    shape, schema = model.shape_function(column), model_of(model).schema
    (position,) = schema.positions([column], "column")
    curves, missing = shape.scores.reshape(len(shape.scores), -1).T, np.ravel(shape.missing)
    ax, handles = axes_or_new(ax), []
    labels = [literal(name) for name in model.classes_[-len(curves) :]]
    for k, scores in enumerate(curves):
        if shape.edges is not None:
            stairs = ax.stairs(scores, _bounds(shape.edges), baseline=None, linewidth=2, ec=f"C{k}")
            handles.append(stairs)
        else:
            width = 0.8 / len(curves)
            places = np.arange(len(scores)) - 0.4 + (k + 0.5) * width
            handles.append(ax.bar(places, scores, width, color=f"C{k}"))  # type: ignore[arg-type, unused-ignore]
    for k in np.flatnonzero(missing).tolist():
        handles.append(ax.axhline(missing[k], color=f"C{k}", linestyle=":"))  # type: ignore[arg-type, unused-ignore]
        labels.append(f"{labels[k]}, if missing")
    if shape.levels is not None and len(shape.levels) <= _MOST_LABELLED_LEVELS:
        ticks = [literal(level) for level in shape.levels]
        ax.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", rotation_mode="anchor")
    name = f"column {position}" if schema.names is None else literal(schema.names[position])
    coded = shape.levels is None and not schema.holds_own_numbers[position]
    ax.set(xlabel=f"{name} (as encoded)" if coded else name, ylabel="contribution to the score")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.legend(handles, labels, title="class")
    return ax


def _bounds(edges: np.ndarray) -> np.ndarray:
    """The outer bins have no end, so draw them as wide as an average one."""
    finite = edges[np.abs(edges) < np.finfo(np.float64).max]
    low, high = (finite[0], finite[-1]) if len(finite) else (0.0, 0.0)
    width = (high - low) / (len(finite) - 1) if high > low else max(abs(low), 1.0)
    return np.clip(np.append(-np.inf, edges), low - width, high + width)
