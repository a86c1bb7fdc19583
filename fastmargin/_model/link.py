"""From raw scores to what a model predicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._kernels.objectives import loss_functions
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin.losses import Exponential, Logistic, Savage
from fastmargin.losses._base import curve_of

# The kinds of link. Saved models store these names.
IDENTITY = "identity"
EXP = "exp"
SORTED = "sorted"  # several quantiles, which must not cross
MARGIN = "margin"  # the probabilities of a margin loss, normalised over many classes
SIGMOIDS = "sigmoids"  # the same for each score alone
SHARES = "shares"  # the scores are the classes' probabilities already
SOFTPLUS = "softplus"  # log(1 + exp(score))
SIGNED_SQUARE = "signed square"  # the scores are signed square roots
STEP = "step"  # 1 for a positive score, and otherwise 0
GAPS = "gaps"  # each output exceeds the last by LEAST_GAP and the softplus of its own score
KINDS = (IDENTITY, EXP, SORTED, MARGIN, SIGMOIDS, SHARES, SOFTPLUS, SIGNED_SQUARE, STEP, GAPS)
LEAST_GAP = 1e-6


@dataclass(frozen=True)
class Link:
    kind: str = IDENTITY
    loss: Any = None  # a MarginLoss, or the name of a regression loss

    def apply(self, scores: np.ndarray, team: Team) -> np.ndarray:
        """From C-contiguous (rows, outputs). One margin gives the probabilities of two classes."""
        kind = self.kind
        if kind == IDENTITY:
            return scores
        if kind == MARGIN:
            curve = curve_of(self.loss, needs_probabilities=True)
            return paths.fastest(loss_functions).probabilities(curve, scores, team)
        if kind == EXP:
            return paths.fastest(loss_functions).exp(np.minimum(scores, 709.0))
        if kind == SIGMOIDS:
            return self.loss.inverse_link(scores)
        if kind == SORTED:
            return np.sort(scores, axis=1)
        if kind == SOFTPLUS:
            return softplus(scores)
        if kind == SIGNED_SQUARE:
            return scores * np.abs(scores)
        if kind == STEP:
            return (scores > 0).astype(np.float64)
        if kind == GAPS:
            return np.hstack([scores[:, :1], LEAST_GAP + softplus(scores[:, 1:])]).cumsum(axis=1)
        return scores / scores.sum(axis=1, keepdims=True)  # rounding may take a sum past one

    def for_each_score(self, scores: np.ndarray, team: Team) -> np.ndarray:
        """Predictions shaped like the scores, so that two classes give the second's probability."""
        return self.apply(scores, team)[:, -scores.shape[1] :]

    @property
    def has_probabilities(self) -> bool:
        return getattr(self.loss, "has_probabilities", True)

    @property
    def sigmoid_rate(self) -> float | None:
        """The a for which the inverse link is 1 / (1 + exp(−av)), if there is one."""
        if isinstance(self.loss, Logistic):
            return 1 / self.loss.margin_width
        return 2.0 if isinstance(self.loss, Exponential | Savage) else None


def softplus(scores: np.ndarray) -> np.ndarray:
    """It is the logistic loss of the opposite margin."""
    return Logistic().value(-scores)


def inverse_softplus(values: np.ndarray) -> np.ndarray:
    """Of positive values."""
    small = np.minimum(values, 1e-5)
    rise = np.where(values < 1e-5, small - small * small / 2, 1 - loss_functions.exp(-values))
    return values + loss_functions.log(rise)


def gap_scores(predictions: np.ndarray) -> np.ndarray:
    """The scores from which the GAPS link gives one row of increasing predictions."""
    gaps = np.maximum(np.diff(predictions) - LEAST_GAP, LEAST_GAP)
    return np.concatenate([predictions[:1], inverse_softplus(gaps)])


def top_class(scores: np.ndarray) -> np.ndarray:
    """The position of each row's most probable class."""
    return scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)


def squeezed(values: np.ndarray) -> np.ndarray:
    """Without the axis of outputs, if there is only one."""
    return values[:, 0] if values.shape[1] == 1 else values
