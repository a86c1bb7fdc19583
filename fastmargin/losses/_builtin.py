"""The losses that have closed forms."""

from dataclasses import dataclass

import numpy as np

from fastmargin._kernels.objectives.curve import Curve, Family
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin.losses._base import MarginLoss, checked_width


def _logit(eta: np.ndarray) -> np.ndarray:
    return log(eta / (1 - eta))


@dataclass(frozen=True)
class _Canonical(MarginLoss):
    margin_width: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "margin_width", checked_width(self.margin_width))

    @property
    def is_canonical(self) -> bool:
        return True


@dataclass(frozen=True)
class Logistic(_Canonical):
    """The canonical logistic loss, log(1 + exp(−av)) / a, where a = 1 / `margin_width`."""

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return self.margin_width * _logit(eta)

    def _compile(self) -> Curve:
        return Curve(Family.LOGISTIC, self.margin_width)


@dataclass(frozen=True)
class Boosting(_Canonical):
    """The canonical boosting loss, (√(4 + (av)²) − av) / 2a, where a = 1 / `margin_width`.

    It has the exponential loss's minimum risk, but a bounded gradient.
    """

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return self.margin_width * (2 * eta - 1) / np.sqrt(eta * (1 - eta))

    def _compile(self) -> Curve:
        return Curve(Family.BOOSTING, self.margin_width)


@dataclass(frozen=True)
class Exponential(MarginLoss):
    """AdaBoost's loss, exp(−v). The exponent is capped at 700, which keeps it finite."""

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return _logit(eta) / 2

    def _compile(self) -> Curve:
        return Curve(Family.EXPONENTIAL)


@dataclass(frozen=True)
class Hinge(MarginLoss):
    """The support vector machine's loss, max(0, 1 − v). It gives no probabilities."""

    @property
    def has_probabilities(self) -> bool:
        return False

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return np.sign(2 * eta - 1)

    def _compile(self) -> Curve:
        return Curve(Family.HINGE)


@dataclass(frozen=True)
class SquaredHinge(MarginLoss):
    """The loss max(0, 1 − v)²."""

    @property
    def name(self) -> str:
        return "squared_hinge"

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return 2 * eta - 1

    def _compile(self) -> Curve:
        return Curve(Family.SQUARED_HINGE)


@dataclass(frozen=True)
class Squared(MarginLoss):
    """The least-squares loss (1 − v)², which also penalises margins above 1."""

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return 2 * eta - 1

    def _compile(self) -> Curve:
        return Curve(Family.SQUARED)


@dataclass(frozen=True)
class Savage(MarginLoss):
    """The loss 1 / (1 + exp(2v))². It is bounded, so a wrong label costs at most 1."""

    @property
    def is_convex(self) -> bool:
        return False

    def _link(self, eta: np.ndarray) -> np.ndarray:
        return _logit(eta) / 2

    def _compile(self) -> Curve:
        return Curve(Family.SAVAGE)
