"""Minimise a loss plus a ridge by conjugate gradients, from the loss's derivatives alone.

No sum goes through BLAS, whose order would depend on the machine.
"""

import numpy as np

from fastmargin._objectives.base import Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.additive.terms import Terms

_MOST_STEPS = 50
_MOST_TRIES = 12  # along one direction
_FLAT = 0.3  # of a direction's first slope, at which its step is accepted
_LEAST_GAIN, _LEAST_GAIN_A_ROW = 0.02, 2e-5  # in log-likelihood, for which a step is worth more


class Solver:
    """Coefficients are in `unit`s of the score, and derivatives in the loss's first units.

    Both are powers of two, so that the size of the targets and the weights changes no bit.
    """

    def __init__(
        self, terms: Terms, objective: Objective, targets: WeightedTargets, scores: np.ndarray
    ) -> None:
        self._terms, self._objective, self._targets = terms, objective, targets
        self.scores = scores
        self._pairs = np.empty((*scores.shape, 2), np.float32)
        self._units = objective.derivatives(targets, scores, self._pairs)
        self.unit = self._units.gradient / self._units.hessian
        self.hessian_unit = self._units.hessian
        self.coefficients = np.zeros((len(scores), terms.size))
        self._differentiate(scores)

    def descend(self, ridge: np.ndarray) -> None:
        """Go on from the coefficients so far, under a penalty for each."""
        terms = self._terms
        diagonal = terms.totals(self.hessians, squared=True) + ridge
        scale = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 0)
        total = terms.sums.total
        dispersion = ratio(total(self.gradients * self.gradients), total(self.hessians))
        least_gain = max(_LEAST_GAIN, _LEAST_GAIN_A_ROW * terms.sums.n_rows) * dispersion
        direction = previous = np.zeros_like(diagonal)
        self._stretch, last_gain = 1.0, np.inf
        for _ in range(_MOST_STEPS):
            gradient = terms.totals(self.gradients) + ridge * self.coefficients
            steepest = -gradient * scale
            # Polak and Ribière's rule.
            kept = ratio(_dot(steepest, previous - gradient), _dot(previous * scale, previous))
            direction = steepest + max(kept, 0) * direction
            if _dot(direction, gradient) >= 0:
                direction = steepest
            gain = self._search(direction, _dot(direction, gradient), ridge)
            if not gain or gain + last_gain < least_gain:
                return
            previous, last_gain = gradient, gain

    def _search(self, direction: np.ndarray, slope: float, ridge: np.ndarray) -> float:
        """Step to where the slope is nearly flat, and return about how far the loss fell."""
        move, pull = self._terms.scores(direction), ridge * direction
        total = self._terms.sums.total
        newton = ratio(-slope, total(self.hessians * move * move) + _dot(pull, direction))
        step, has_overshot = newton * self._stretch, False
        for _ in range(_MOST_TRIES if step > 0 else 0):
            scores = self.scores + move * (step * self.unit)
            coefficients = self.coefficients + step * direction
            with np.errstate(over="ignore", invalid="ignore"):
                self._differentiate(scores)
                left = (total(self.gradients * move) + _dot(pull, coefficients)) / slope
            if not left >= -_FLAT:  # which a slope of NaN is too
                step, has_overshot = step * (1 / (1 - left) if left > -9 else 0.1), True
            elif left > _FLAT and not has_overshot and step < 16 * newton:
                step /= max(1 - left, 0.25)
            else:
                # Classes pull at each other, which their own Hessians miss by a steady factor.
                self._stretch = min(max(step / newton / max(1 - left, 0.5), 0.25), 4)
                self.scores, self.coefficients = scores, coefficients
                return -slope * step / 2
        self._differentiate(self.scores)
        return 0.0

    def _differentiate(self, scores: np.ndarray) -> None:
        units = self._objective.derivatives(self._targets, scores, self._pairs)
        self.gradients, self.hessians = (
            np.multiply(self._pairs[..., part], units[part] / self._units[part], dtype=np.float64)
            for part in (0, 1)
        )


def ratio(above: float, below: float) -> float:
    return float(above / below) if below > 0 else 0.0


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float((a * b).sum())
