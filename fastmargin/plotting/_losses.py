"""Losses and links as functions of the margin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastmargin._model.display import literal
from fastmargin.losses import MarginLoss, get_loss
from fastmargin.plotting._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

Losses = str | MarginLoss | Sequence[str | MarginLoss]


def plot_losses(
    losses: Losses = ("logistic", "boosting", "exponential", "hinge", "savage"),
    *,
    margin_widths: Sequence[float] | None = None,
    limits: tuple[float, float] = (-3, 3),
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot losses against the margin, beside the 0/1 loss.

    Parameters
    ----------
    losses : name, loss object, or a sequence of them
    margin_widths : sequence of float, optional
        Draw each loss at each of these widths, not at its own.
    limits : (float, float)
        The range of margins.
    ax : matplotlib Axes, optional
    """
    chosen, v = _at_widths(losses, margin_widths), _margins(limits)
    values = [loss.value(v) for loss in chosen]
    ax = axes_or_new(ax)
    lines = [ax.plot(v, y, label=_label(loss))[0] for loss, y in zip(chosen, values, strict=True)]
    steps = [min(v[0], 0), 0, 0, max(v[-1], 0)]
    lines += ax.plot(steps, [1, 1, 0, 0], color="black", linestyle="--", label="0/1 loss")
    # A loss that explodes on the left may leave the picture, or it would flatten the others.
    at_zero = max(1.0, *(float(loss.value(0)) for loss in chosen))
    top = min(max(1.0, np.max(values)), at_zero + max(-v[0], 1))
    ax.set_ylim(min(0, np.min(values)) - 0.03 * top, 1.05 * top)
    return _finish(ax, lines, v, "margin v", "loss φ(v)")


def plot_links(
    losses: Losses = ("logistic", "boosting", "exponential"),
    *,
    margin_widths: Sequence[float] | None = None,
    limits: tuple[float, float] = (-5, 5),
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the probability that each loss reads from a score. See `plot_losses`."""
    chosen, v = _at_widths(losses, margin_widths), _margins(limits)
    values = [loss.inverse_link(v) for loss in chosen]
    ax = axes_or_new(ax)
    lines = [ax.plot(v, y, label=_label(loss))[0] for loss, y in zip(chosen, values, strict=True)]
    return _finish(ax, lines, v, "score v", "probability f⁻¹(v)")


def _at_widths(losses: Losses, widths: Sequence[float] | None) -> list[MarginLoss]:
    listed = [losses] if isinstance(losses, str | MarginLoss) else losses
    each_width = [None] if widths is None else np.ravel(widths).tolist()
    chosen = [get_loss(loss, width) for loss in listed for width in each_width]
    if not chosen:
        raise ValueError("There is nothing to plot: losses or margin_widths is empty.")
    return chosen


def _margins(limits: tuple[float, float]) -> np.ndarray:
    if len(limits) != 2 or not -np.inf < limits[0] < limits[1] < np.inf:
        raise ValueError(f"limits must be two finite numbers, the smaller first, not {limits!r}.")
    return np.linspace(*limits, 601)


def _label(loss: MarginLoss) -> str:
    width = getattr(loss, "margin_width", None)
    return literal(loss.name) + ("" if width is None else f", width {width:g}")


def _finish(ax: "Axes", lines: "list[Line2D]", v: np.ndarray, xlabel: str, ylabel: str) -> "Axes":
    ax.set(xlim=(v[0], v[-1]), xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.3)
    # Naming the lines keeps a label that starts with an underscore in the legend.
    ax.legend(lines, [str(line.get_label()) for line in lines])
    return ax
