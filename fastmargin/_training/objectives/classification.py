"""Margin losses bound to class labels."""

import numpy as np

from fastmargin._kernels.objectives import class_losses
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._training.objective import Targets, Units
from fastmargin._training.objectives.lazy import lazy
from fastmargin._training.objectives.sums import unit_of
from fastmargin._training.objectives.weighted import WeightedObjective, zero_of
from fastmargin.losses import Hinge, Logistic, MarginLoss, get_loss
from fastmargin.losses._probabilities import probabilities

# A class without weight starts from this share, which keeps its score finite.
LEAST_SHARE = 2.0**-50


class MarginObjective(WeightedObjective):
    """Two classes on one output, or each of many classes against the rest."""

    def __init__(
        self,
        targets: Targets,
        team: Team,
        cluster: Cluster,
        *,
        loss: MarginLoss,
        n_classes: int,
        newton: bool,
    ) -> None:
        super().__init__(targets, team, cluster)
        self.loss = loss
        self.n_outputs = n_classes if n_classes > 2 else 1
        self.newton = newton
        self.metric_name = "log_loss" if loss == Logistic() else f"{loss.name}_loss"
        self._width: float = getattr(loss, "margin_width", 1.0)
        self._hessian_unit = unit_of(self._curvature_at_zero) if newton else 1.0
        self._hessian_scale = 1 / self._width / self._hessian_unit if newton else 0.0

    @property
    def _curvature_at_zero(self) -> float:
        return 4 * float(self.loss.hessian(0.0))

    @lazy
    def _units(self) -> Units:
        return self.weighted_units(1.0, self._hessian_unit)

    def row_curvature(self) -> float:
        return self.weights.mean_weight * (self._curvature_at_zero if self.newton else 1.0)

    def derivatives(self, scores: np.ndarray, out: np.ndarray) -> Units:
        weights = self.weights
        paths.fastest(class_losses).derivatives(
            self.loss._curve,
            scores,
            self.targets.y,
            weights.values,
            weights.scale,
            self._hessian_scale,
            out,
            self.team,
        )
        return self._units

    def mean_loss(self, scores: np.ndarray) -> float:
        return self._mean("loss", scores)

    def log_loss(self, scores: np.ndarray) -> float:
        """The log loss of this loss's own probabilities, which are clipped at 1e-15."""
        self.loss._require_probabilities()
        return self._mean("log_loss", scores)

    def error_rate(self, scores: np.ndarray) -> float:
        return self._mean("errors", scores)

    def _mean(self, measure: str, scores: np.ndarray) -> float:
        weights, curve = self.weights, self.loss._curve
        totals = paths.fastest(class_losses).total(
            measure, curve, scores, self.targets.y, weights.values, weights.scale, self.team
        )
        return weights.mean_of_totals(totals)

    def _class_shares(self) -> np.ndarray:
        totals = self.weights.group_sums(None, self.targets.y, max(self.n_outputs, 2))
        return np.clip(totals / self.weights.scaled_total, LEAST_SHARE, 1 - LEAST_SHARE)

    def base_scores(self) -> np.ndarray:
        codes = range(self.n_outputs) if self.n_outputs > 1 else [1]
        shares = self._class_shares()[codes]
        scores = self.loss.link(shares)
        if self.targets.offset is None:
            return scores
        for output, code in enumerate(codes):
            if LEAST_SHARE < shares[output] < 1 - LEAST_SHARE:
                scores[output] = self._best_shift(self.targets.offset[output], code, scores[output])
        return scores

    def _best_shift(self, offset: np.ndarray, code: int, without_offset: float) -> float:
        sign = np.where(self.targets.y == code, 1.0, -1.0)

        def slope(shift: float) -> float:
            return self.weights.mean(sign * self.loss.gradient(sign * (offset + shift)))

        return zero_of(slope, without_offset - self.weights.mean(offset), self._width)


class SoftmaxObjective(MarginObjective):
    """The logistic loss of many classes: −log softmax(aF) / a."""

    def base_scores(self) -> np.ndarray:
        shares = self._class_shares()
        scores = self._width * log(shares)
        offset = self.targets.offset
        if offset is None:
            return scores
        scores -= [self.weights.mean(row) for row in offset]
        # Iterative scaling: move each class by the log of its true share over its predicted one.
        for _ in range(100):
            shifted = np.add(offset.T, scores, order="C")
            predicted = [
                self.weights.mean(p) for p in probabilities(self.loss, shifted, self.team).T
            ]
            steps = log(shares / np.maximum(predicted, 1e-300))
            scores += self._width * steps
            if np.abs(steps).max() < 1e-8:
                break
        return scores


def classification_objective(
    targets: Targets,
    team: Team,
    cluster: Cluster,
    *,
    loss: str | MarginLoss,
    n_classes: int,
    step: str = "newton",
) -> MarginObjective:
    """The objective for int32 class codes. The hinge has no curvature, so no Newton steps."""
    if step not in ("newton", "gradient"):
        raise ValueError(f"step must be 'newton' or 'gradient', not {step!r}.")
    loss = get_loss(loss)
    softmax = n_classes > 2 and isinstance(loss, Logistic)
    return (SoftmaxObjective if softmax else MarginObjective)(
        targets,
        team,
        cluster,
        loss=loss,
        n_classes=n_classes,
        newton=step == "newton" and not isinstance(loss, Hinge),
    )
