"""Differentiable risks, as functions of scores (outputs, rows). The rows' `shares` sum to 1."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fastmargin.losses import MarginLoss


@dataclass(frozen=True)
class Curvature:
    """Each row's Hessian in its scores is diag(diagonal) − coupling · couplingᵀ."""

    diagonal: np.ndarray
    coupling: np.ndarray | None = None

    def times(self, change: np.ndarray) -> np.ndarray:
        product = self.diagonal * change
        if self.coupling is not None:
            product -= self.coupling * np.einsum("kn,kn->n", self.coupling, change)
        return product

    def own(self) -> np.ndarray:
        if self.coupling is None:
            return self.diagonal
        return np.maximum(self.diagonal - self.coupling**2, 0)


class Risk(Protocol):
    def value(self, scores: np.ndarray) -> float: ...

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, Curvature]: ...


@dataclass(frozen=True)
class MarginRisk:
    loss: MarginLoss
    signs: np.ndarray
    shares: np.ndarray

    def value(self, scores: np.ndarray) -> float:
        return self.shares @ self.loss.value(self.signs * scores[0])

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, Curvature]:
        margins = self.signs * scores
        slopes = self.loss.gradient(margins) * self.shares * self.signs
        # Where the loss is concave, the size of its curvature still gives a step downhill.
        return slopes, Curvature(np.abs(self.loss.hessian(margins)) * self.shares)


@dataclass(frozen=True)
class SoftmaxRisk:
    margin_width: float
    codes: np.ndarray
    shares: np.ndarray

    def value(self, scores: np.ndarray) -> float:
        logits = (scores - scores.max(axis=0)) / self.margin_width
        own = logits[self.codes, np.arange(len(self.codes))]
        return self.margin_width * (self.shares @ (np.log(np.exp(logits).sum(axis=0)) - own))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, Curvature]:
        p = np.exp((scores - scores.max(axis=0)) / self.margin_width)
        p /= p.sum(axis=0)
        slopes = p * self.shares
        slopes[self.codes, np.arange(len(self.codes))] -= self.shares
        scale = self.shares / self.margin_width
        return slopes, Curvature(p * scale, p * np.sqrt(scale))


@dataclass(frozen=True)
class RoundedHinge:
    """The hinge's augmented Lagrangian: max over β in 0..1 of β(1 − v) − width (β − anchor)²/2."""

    signs: np.ndarray
    shares: np.ndarray
    anchors: np.ndarray
    width: float

    def duals(self, scores: np.ndarray) -> np.ndarray:
        return (self.anchors + (1 - self.signs * scores[0]) / self.width).clip(0, 1)

    def value(self, scores: np.ndarray) -> float:
        # Without the term in the anchors alone, which is constant.
        shifted = self.anchors + (1 - self.signs * scores[0]) / self.width
        duals = shifted.clip(0, 1)
        return self.width * (self.shares @ (duals * (shifted - duals / 2)))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, Curvature]:
        duals = self.duals(scores)[None]
        curved = (duals > 0) & (duals < 1)
        return -duals * self.shares * self.signs, Curvature(curved * self.shares / self.width)
