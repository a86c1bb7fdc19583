"""Margin losses of class codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastmargin._data.sums import unit_of
from fastmargin._kernels.objectives import class_losses
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._kernels.runtime import paths
from fastmargin._model.link import MARGIN, Link
from fastmargin._objectives.base import Objective, Units, weighted_units, zero_of
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Hinge, Logistic, MarginLoss
from fastmargin.losses._base import curve_of

# A class without weight starts from this share, which keeps its score finite.
LEAST_SHARE = 2.0**-50


@dataclass(frozen=True, kw_only=True)
class MarginObjective(Objective):
    """Two classes on one output, or each of many classes against the rest."""

    loss: MarginLoss
    newton: bool

    @cached_property
    def _width(self) -> float:
        return getattr(self.loss, "margin_width", 1.0)

    @cached_property
    def _curvature(self) -> float:
        return 4 * float(self.loss.hessian(0.0)) if self.newton else 1.0

    def row_curvature(self, targets: WeightedTargets) -> float:
        return super().row_curvature(targets) * self._curvature

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        unit = unit_of(self._curvature)
        rows = scores, targets.compact_codes, targets.weight, targets.scale
        hessian_scale = 1 / self._width / unit if self.newton else 0.0
        kernel = paths.fastest(class_losses)
        kernel.derivatives(curve_of(self.loss), *rows, hessian_scale, out, targets.team)
        return weighted_units(targets, 1.0, unit)

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return margin_mean("loss", self.loss, targets, scores)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        codes = range(self.n_outputs) if self.n_outputs > 1 else [1]
        shares = self._class_shares(targets)[codes]
        scores = self.loss.link(shares)
        if targets.offset is None:
            return scores
        for output, code in enumerate(codes):
            if LEAST_SHARE < shares[output] < 1 - LEAST_SHARE:
                offset = targets.offset[output]
                scores[output] = self._best_shift(targets, offset, code, scores[output])
        return scores

    def _class_shares(self, targets: WeightedTargets) -> np.ndarray:
        return np.clip(targets.class_shares(max(self.n_outputs, 2)), LEAST_SHARE, 1 - LEAST_SHARE)

    def _best_shift(
        self, targets: WeightedTargets, offset: np.ndarray, code: int, without_offset: float
    ) -> float:
        sign = np.where(targets.codes == code, 1.0, -1.0)

        def slope(shift: float) -> float:
            return targets.mean(sign * self.loss.gradient(sign * (offset + shift)))

        return zero_of(slope, without_offset - targets.mean(offset), self._width)


class SoftmaxObjective(MarginObjective):
    """The logistic loss with a score for each class: −log softmax(aF) / a."""

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        shares, offset = self._class_shares(targets), targets.offset
        scores = self._width * log(shares)
        if offset is None:
            return scores
        scores -= [targets.mean(row) for row in offset]
        # Iterative scaling: move each class by the log of its true share over its predicted one.
        for _ in range(100):
            shifted = np.add(offset.T, scores, order="C")
            chances = Link(MARGIN, self.loss).apply(shifted, targets.team)
            steps = log(shares / np.maximum([targets.mean(p) for p in chances.T], 1e-300))
            scores += self._width * steps
            if np.abs(steps).max() < 1e-8:
                break
        return scores


def margin_mean(
    measure: str,
    loss: MarginLoss,
    targets: WeightedTargets,
    scores: np.ndarray,
    limit: float = 1e-15,
) -> float:
    """The mean of a measure of `class_losses.total`."""
    curve = curve_of(loss, needs_probabilities=measure == "log_loss")
    rows = scores, targets.compact_codes, targets.weight, targets.scale, targets.team
    return targets.mean_of_totals(paths.fastest(class_losses).total(measure, curve, *rows, limit))


def classification_objective(loss: MarginLoss, n_outputs: int, newton: bool = True) -> Objective:
    """One output serves two classes. The hinge has no curvature, so no Newton steps."""
    softmax = n_outputs > 1 and isinstance(loss, Logistic)
    return (SoftmaxObjective if softmax else MarginObjective)(
        link=Link(MARGIN, loss),
        metric_name="log_loss" if loss == Logistic() else f"{loss.name}_loss",
        n_outputs=n_outputs,
        loss=loss,
        newton=newton and not isinstance(loss, Hinge),
    )
