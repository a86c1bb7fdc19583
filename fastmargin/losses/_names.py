"""Losses by name."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from fastmargin.losses import _builtin
from fastmargin.losses._base import MarginLoss, checked_width
from fastmargin.losses._design import design_loss


@functools.cache
def _gaussian() -> MarginLoss:
    from scipy.special import ndtr

    return design_loss(inverse_link=ndtr, name="gaussian")


@functools.cache
def _laplace() -> MarginLoss:
    def sigmoid(v: np.ndarray) -> np.ndarray:
        tail = np.exp(-np.abs(v)) / 2
        return np.where(v < 0, tail, 1 - tail)

    return design_loss(inverse_link=sigmoid, name="laplace")


_MAKERS: dict[str, Callable[[], MarginLoss]] = {
    "logistic": _builtin.Logistic,
    "boosting": _builtin.Boosting,
    "exponential": _builtin.Exponential,
    "hinge": _builtin.Hinge,
    "squared_hinge": _builtin.SquaredHinge,
    "squared": _builtin.Squared,
    "savage": _builtin.Savage,
    "gaussian": _gaussian,
    "laplace": _laplace,
}
NAMES = tuple(_MAKERS)


def get_loss(loss: str | MarginLoss, margin_width: float | None = None) -> MarginLoss:
    """The loss with this name, or this loss itself, at the given width.

    Parameters
    ----------
    loss : str or MarginLoss
        "logistic", "boosting", "exponential", "hinge", "squared_hinge", "squared", "savage",
        "gaussian", "laplace", or a loss object.
    margin_width : float, optional
        None keeps the loss's own width. A loss that has no width accepts only 1.
    """
    if isinstance(loss, str) and loss in _MAKERS:
        loss = _MAKERS[loss]()
    if not isinstance(loss, MarginLoss):
        error = ValueError if isinstance(loss, str) else TypeError
        raise error(f"loss must be a MarginLoss object or one of {NAMES}, not {loss!r}.")
    if margin_width is None:
        return loss
    width = checked_width(margin_width)
    if width == getattr(loss, "margin_width", 1.0):
        return loss
    if not hasattr(loss, "margin_width"):
        raise ValueError(
            f"The {loss.name} loss has no width, so margin_width={width} cannot apply. The "
            "logistic, boosting, gaussian, laplace and designed losses have one."
        )
    return dataclasses.replace(loss, margin_width=width)  # type: ignore[call-arg]
