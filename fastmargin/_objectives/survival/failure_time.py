"""Accelerated failure time: the logarithm of a time is the score plus noise."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmargin._data.sums import exact_sum
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.survival import failure_times
from fastmargin._model.link import EXP, Link
from fastmargin._objectives.base import Objective, Units, weighted_units, zero_of
from fastmargin._objectives.metrics import EvalSet, Measure
from fastmargin._objectives.survival.times import bounds_of, refuse_rows
from fastmargin._objectives.targets import WeightedTargets

DISTRIBUTIONS = ("normal", "logistic", "extreme")


@dataclass(frozen=True, kw_only=True)
class FailureTime(Objective):
    """The negative log-likelihood of exact times and of intervals, which may be open."""

    link: Link = field(default=Link(EXP, "aft"))
    metric_name: str = "aft_loss"
    distribution: str = "normal"
    scale: float = 1.0
    limit: float = math.inf  # on the size of a row's derivatives
    # Where the loss turns linear, Newton's step has no bound. This share of the gradient, as a
    # floor under the Hessian, keeps it within 8 scales. The normal loss needs none.
    least_curvature: float = 0.125

    def check(self, targets: WeightedTargets) -> None:
        _log_bounds(targets)

    def row_curvature(self, targets: WeightedTargets) -> float:
        return super().row_curvature(targets) * min(1 / (self.scale * self.scale), self.limit)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        lower, upper = _log_bounds(targets)
        if not targets.mean(upper < np.inf):
            raise ValueError("y has no event: every time is right-censored, so none is likeliest.")
        if not targets.mean(lower > -np.inf):
            raise ValueError("Every time in y is left-censored, so none is likeliest.")
        offset = np.zeros((1, targets.n_rows)) if targets.offset is None else targets.offset
        pairs = np.empty((*offset.shape, 2), np.float32)

        def slope(shift: float) -> float:
            self.derivatives(targets, offset + shift, pairs)
            return exact_sum(pairs[0, :, 0], None, targets.team, targets.cluster)

        known = np.where(lower > -np.inf, lower, np.where(upper < np.inf, upper, 0))
        return np.array([zero_of(slope, targets.mean(known - offset[0]), self.scale)])

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        guards = self.limit, 0.0 if self.distribution == "normal" else self.least_curvature
        paths.fastest(failure_times).derivatives(
            *self._problem(targets, scores), *guards, out[0], targets.team
        )
        return weighted_units(targets, 1.0, 1.0)

    def mean_loss(
        self, targets: WeightedTargets, scores: np.ndarray, most: float = math.inf
    ) -> float:
        problem = self._problem(targets, scores)
        totals = paths.fastest(failure_times).total(*problem, most, targets.team)
        return targets.mean_of_totals(totals)

    def _problem(self, targets: WeightedTargets, scores: np.ndarray) -> tuple[Any, ...]:
        rows = scores[0], _log_bounds(targets), targets.weight, targets.scale
        return self.distribution, self.scale, *rows


def failure_time_loss(distribution: str, scale: float, least_likelihood: float) -> Measure:
    """Of the raw scores of any objective."""
    objective, most = FailureTime(distribution=distribution, scale=scale), -log(least_likelihood)
    return lambda rows: objective.mean_loss(rows.targets, rows.scores, float(most))


def interval_accuracy(rows: EvalSet) -> float:
    """The share of the predicted times that lie within their bounds."""
    lower, upper = _log_bounds(rows.targets)
    return rows.targets.mean((lower <= rows.scores[0]) & (rows.scores[0] <= upper))


def _log_bounds(targets: WeightedTargets) -> np.ndarray:
    if "log bounds" not in targets.memo:
        bounds = bounds_of(targets)
        refuse_rows(bounds[1] == 0, bounds, "Accelerated failure time needs times above 0")
        targets.memo["log bounds"] = log(bounds)
    return targets.memo["log bounds"]
