"""A loss held as a table, which the kernels read through cubic interpolation."""

import dataclasses
import functools
import numbers
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.curve import MOST_CELLS, Curve, Family, Piece, knots
from fastmargin.losses._base import MarginLoss, checked_width
from fastmargin.losses._numerics import bisect

_COLUMNS = (
    "tail",
    "density",
    "right_value",
    "right_gradient",
    "right_hessian",
    "wrong_value",
    "wrong_gradient",
    "wrong_hessian",
)


@dataclasses.dataclass(frozen=True, repr=False)
class TabulatedLoss(MarginLoss):
    """A loss made by `design_loss`. It holds numbers only, so it can be saved without code.

    Each column has an entry for each knot u ≥ 0 at width 1, and there are 128 evenly spaced knots
    for each doubling of 1 + u / `scale`. Past the last one the probability and the loss of a right
    answer stay as they are, and the loss of a wrong one goes on in a straight line.

    Attributes
    ----------
    scale : float
    tail, density : tuple of float
        The inverse link and its derivative at −u.
    right_value, right_gradient, right_hessian : tuple of float
        The loss and its derivatives at u.
    wrong_value, wrong_gradient, wrong_hessian : tuple of float
        The same at −u.
    name : str
    margin_width : float
        With a = 1 / `margin_width`, the loss is φ(av) / a.
    """

    scale: float
    tail: tuple[float, ...]
    density: tuple[float, ...]
    right_value: tuple[float, ...]
    right_gradient: tuple[float, ...]
    right_hessian: tuple[float, ...]
    wrong_value: tuple[float, ...]
    wrong_gradient: tuple[float, ...]
    wrong_hessian: tuple[float, ...]
    name: str = "designed"
    margin_width: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"A loss's name must be a string, not {self.name!r}.")
        if not (isinstance(self.scale, numbers.Real) and 1e-50 <= self.scale <= 1e50):
            raise ValueError(f"A loss table's scale must be from 1e-50 to 1e50: {self.scale!r}.")
        object.__setattr__(self, "scale", float(self.scale))
        object.__setattr__(self, "margin_width", checked_width(self.margin_width))
        for column in _COLUMNS:
            object.__setattr__(self, column, _checked_column(getattr(self, column), column))
            if len(getattr(self, column)) != len(self.tail):
                raise ValueError(f"A loss table's {column} and tail must have the same length.")
        if self.tail[0] != 0.5 or self.tail[-1] < 0 or (np.diff(self.tail) > 0).any():
            raise ValueError("A loss table's tail must fall from 0.5 and not pass 0.")

    def __repr__(self) -> str:
        return f"TabulatedLoss(name={self.name!r}, margin_width={self.margin_width})"

    @functools.cached_property
    def is_canonical(self) -> bool:
        tail = np.array(self.tail)
        gradients = [self.right_gradient, self.wrong_gradient]
        return np.allclose(gradients, [-tail, tail - 1], rtol=0, atol=1e-9)

    @functools.cached_property
    def is_convex(self) -> bool:
        # The allowance is for the noise of numerical derivatives far out in the tail.
        allowance = 0.01 * np.abs([self.right_gradient, self.wrong_gradient]) / self.scale
        return bool((np.array([self.right_hessian, self.wrong_hessian]) >= -allowance).all())

    @functools.cached_property
    def _knots(self) -> np.ndarray:
        return self.scale * knots(len(self.tail) - 1)

    def _link(self, eta: np.ndarray) -> np.ndarray:
        rarer, edges = np.minimum(eta, 1 - eta), self._knots * self.margin_width
        cell = np.searchsorted(np.negative(self.tail), -rarer).clip(1, len(edges) - 1)
        distance = bisect(lambda u: self.inverse_link(-u) > rarer, edges[cell - 1], edges[cell])
        return np.sign(eta - 0.5) * distance

    def _compile(self) -> Curve:
        tail, density, right, right_1, right_2, wrong, wrong_1, wrong_2 = (
            np.array(getattr(self, column)) for column in _COLUMNS
        )
        steps = np.diff(self._knots)
        cubics = np.zeros((len(tail), Piece.PIECES, 4))
        cubics[:, Piece.TAIL] = _hermite(tail, -density, steps)
        cubics[:, Piece.RIGHT_VALUE] = _hermite(right, right_1, steps)
        cubics[:, Piece.WRONG_VALUE] = _hermite(wrong, -wrong_1, steps)
        cubics[:-1, Piece.RIGHT_GRADIENT] = _hermite(right_1, right_2, steps)[:-1]
        cubics[:, Piece.WRONG_GRADIENT] = _hermite(wrong_1, -wrong_2, steps)
        if self.is_canonical:
            # Differences of a gradient near −1 are rounding noise; its mirror image's are not.
            cubics[:, Piece.WRONG_GRADIENT, 1:] = -cubics[:, Piece.RIGHT_GRADIENT, 1:]
        if self.is_convex:
            for piece, gradient, sign in (
                (Piece.RIGHT_CURVATURE, Piece.RIGHT_GRADIENT, 1),
                (Piece.WRONG_CURVATURE, Piece.WRONG_GRADIENT, -1),
            ):
                cubics[:-1, piece, :3] = sign * cubics[:-1, gradient, 1:] * [1, 2, 3]
                cubics[:-1, piece] /= steps[:, None]
        else:
            # The Hessian averaged over both labels at the predicted probability is not negative.
            expected = -(right_1 + wrong_1) * density
            for piece in (Piece.RIGHT_CURVATURE, Piece.WRONG_CURVATURE):
                cubics[:-1, piece, 0], cubics[:-1, piece, 1] = expected[:-1], np.diff(expected)
        return Curve(Family.TABLE, self.margin_width, cubics, self.scale)


def _checked_column(values: Any, column: str) -> tuple[float, ...]:
    if not (isinstance(values, tuple | list | np.ndarray) and 1 < len(values) <= MOST_CELLS + 1):
        raise ValueError(f"A loss table's {column} must hold 2 to {MOST_CELLS + 1} numbers.")
    if not all(isinstance(x, int | float) and -1e200 < x < 1e200 for x in values):
        raise ValueError(f"A loss table's {column} must hold finite numbers only.")
    return tuple(map(float, values))


def _hermite(values: np.ndarray, slopes: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each cell's cubic in the fraction of the way through it, then the last value, held."""
    rise, start, end = np.diff(values), slopes[:-1] * steps, slopes[1:] * steps
    cubics = np.zeros((len(values), 4))
    cubics[:, 0] = values
    cubics[:-1, 1:] = np.stack([start, 3 * rise - 2 * start - end, start + end - 2 * rise], axis=1)
    return cubics
