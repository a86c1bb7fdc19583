"""Expectiles: means in which errors above and below count differently."""

from collections.abc import Sequence

import numpy as np

from fastmargin._model.link import GAPS, IDENTITY, SORTED, Link, gap_scores
from fastmargin._objectives.base import Objective, Units, zero_of
from fastmargin._objectives.regression import RegressionObjective, checked_levels
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Logistic


class Expectiles(RegressionObjective):
    """The squared error, times the level if the target is above and otherwise its complement."""

    loss_degree = 2

    def row_curvature(self, targets: WeightedTargets) -> float:
        return super().row_curvature(targets) / 2

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        y = np.broadcast_to(targets.values, (self.n_outputs, targets.n_rows))
        residuals = y if targets.offset is None else y - targets.offset
        pairs = zip(residuals / targets.unit, self.parameters, strict=True)
        return np.array([_expectile(targets, *pair) for pair in pairs]) * targets.unit


class StackedExpectiles(Expectiles):
    """XGBoost's, whose later scores set the gaps between expectiles. Steps are Gauss-Newton's."""

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        units = super().derivatives(targets, self._predictions(targets, scores), out)
        for k in reversed(range(self.n_outputs - 1)):  # a score moves all later expectiles
            out[k] += out[k + 1]
        slopes = Logistic().inverse_link(scores[1:])
        out[1:, :, 0] *= slopes
        out[1:, :, 1] *= slopes * slopes
        return units

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        """One Newton step from the mean."""
        mean = targets.mean(targets.y)
        shares = (np.where(targets.y > mean, level, 1 - level) for level in self.parameters)
        steps = [targets.mean(each * (targets.y - mean)) / targets.mean(each) for each in shares]
        return gap_scores(np.maximum.accumulate(mean + np.array(steps)))

    def stopping_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return super().stopping_loss(targets, self._predictions(targets, scores))

    def _predictions(self, targets: WeightedTargets, scores: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.link.apply(scores.T.copy(), targets.team).T)


def expectile_objective(expectile: float | Sequence[float], stacked: bool = False) -> Objective:
    """Each expectile is an output. Sorting keeps several from crossing, unless they are stacked."""
    given = expectile if stacked else checked_levels("expectile", expectile)
    levels = np.array(given, np.float64, ndmin=1)
    kind = IDENTITY if len(levels) == 1 else GAPS if stacked else SORTED
    return (StackedExpectiles if stacked else Expectiles)(
        link=Link(kind, "expectile"),
        metric_name="expectile",
        n_outputs=len(levels),
        family="expectile",
        parameters=levels,
    )


def _expectile(targets: WeightedTargets, values: np.ndarray, level: float) -> float:
    def slope(shift: float) -> float:
        return targets.mean(np.where(values > shift, level, 1 - level) * (shift - values))

    mean = targets.mean(values)
    return zero_of(slope, mean, targets.mean(np.abs(values - mean)) or 1.0)
