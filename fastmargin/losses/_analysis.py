"""From a loss back to its link and its minimum risk."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastmargin.losses._base import MarginLoss, checked_probabilities
from fastmargin.losses._numerics import bisect, on_arrays

_MARGINS = np.append(0, np.geomspace(1e-12, 1e15, 540))


class LossAnalysis:
    """What `analyze_loss` finds.

    Attributes
    ----------
    is_canonical : bool
        Whether the link is the derivative of J = −C.
    """

    def __init__(self, loss: Callable) -> None:
        self._loss = on_arrays(loss, "loss")
        self._on_grid = self._loss(_MARGINS), self._loss(-_MARGINS)
        if not np.isfinite(self._on_grid[0][0]):
            raise ValueError("The loss must be finite at the margin 0.")
        eta = np.linspace(0.55, 0.95, 9)
        best = self._best_on_grid(eta)
        right, wrong = (values[best] for values in self._on_grid)
        at_zero = self._on_grid[0][0]
        gains = at_zero - (eta * right + (1 - eta) * wrong) > 1e-12 * abs(at_zero)
        if not (gains.all() and (right < wrong).all()):
            raise ValueError(
                "The loss is not Bayes-consistent: when one class is the more probable, a score "
                "of its sign must have a lower expected loss than 0 or a score of the other sign."
            )
        if best.max() == len(_MARGINS) - 1 or not np.isfinite(right).all():
            raise ValueError("The loss has no link: its expected value falls without a minimum.")
        self._unit = _MARGINS[best[4]]
        v = self.link(eta)
        self.is_canonical = np.allclose(self._loss(-v) - self._loss(v), v, rtol=1e-6, atol=0)

    def __repr__(self) -> str:
        return f"LossAnalysis(is_canonical={self.is_canonical})"

    def link(self, eta: ArrayLike) -> np.ndarray:
        """The score f(η) with the least expected loss. A large number stands in for infinity."""
        eta = checked_probabilities(eta)
        likelier = np.maximum(eta, 1 - eta)
        best = self._best_on_grid(likelier)
        low, high = _MARGINS.take(best - 1, mode="clip"), _MARGINS.take(best + 1, mode="clip")

        def refined(relative_step: float) -> np.ndarray:
            def falls(v: np.ndarray) -> np.ndarray:
                step = relative_step * (self._unit + v)
                return self._risk(likelier, v + step) < self._risk(likelier, v - step)

            return bisect(falls, low, high)

        # The long step beats rounding at a smooth minimum, and the short one finds a kink.
        smooth, kink = refined(1e-5), refined(1e-11)
        risk = self._risk(likelier, smooth)
        at_kink = self._risk(likelier, kink) < risk - 1e-10 * np.abs(risk)
        return np.sign(eta - 0.5) * np.where(at_kink, kink, smooth)

    def minimum_risk(self, eta: ArrayLike) -> np.ndarray:
        """That least expected loss, C(η)."""
        eta = checked_probabilities(eta)
        return self._risk(np.maximum(eta, 1 - eta), np.abs(self.link(eta)))

    def _risk(self, likelier: np.ndarray, v: np.ndarray) -> np.ndarray:
        return _expected(likelier, self._loss(v), self._loss(-v))

    def _best_on_grid(self, likelier: np.ndarray) -> np.ndarray:
        """A search of the whole range, since the loss need not be convex."""

        def best(eta: np.ndarray) -> np.intp:
            risks = _expected(eta, *self._on_grid)
            return np.where(np.isnan(risks), np.inf, risks).argmin()

        return np.vectorize(best, otypes=[np.intp])(likelier)


def _expected(likelier: np.ndarray, right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return likelier * right + np.where(likelier == 1, 0, (1 - likelier) * wrong)


def analyze_loss(loss: Callable | MarginLoss) -> LossAnalysis:
    """Find the link and the minimum risk of a loss φ(v), and whether it is canonical.

    Raises
    ------
    ValueError
        If the loss is not Bayes-consistent, or its expected value has no minimum.
    """
    return LossAnalysis(loss.value if isinstance(loss, MarginLoss) else loss)
