"""Losses of a mean, a median or quantiles."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from fastmargin._data.sums import finish, unit_of
from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.objectives.leaf_steps import clipped_totals
from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._kernels.runtime import paths
from fastmargin._model.link import EXP, IDENTITY, SORTED, Link
from fastmargin._objectives.base import Leaves, Objective, Units, weighted_units, zero_of
from fastmargin._objectives.metrics import EvalSet, pointwise
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._objectives.typical_row import rows_per_event

LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")
REGRESSION_LOSSES = ("squared_error", "absolute_error", "huber", "quantile", *LOG_LINK_LOSSES)


@dataclass(frozen=True)
class Conventions:
    """What libraries settle in different ways. The defaults are our own."""

    tie_side: int = 0  # a score that equals its target has the slope below (-1), above (1) or none
    # Far from the optimum, Newton's step under a log link grows exponentially. Hessians of at least
    # this share of their gradients keep it within 8.
    least_curvature: float = 0.125
    positive_weight: float = 1.0  # multiplies the derivatives where the target is 1
    quantile: str = "midpoint"  # a method of `leaf_quantiles`
    weighted_quantile: str = "midpoint"
    checks_targets: bool = True  # False leaves their range to the caller


@dataclass(frozen=True, kw_only=True)
class RegressionObjective(Objective):
    """A family of the regression kernel, with one parameter for each output."""

    family: str
    parameters: np.ndarray
    conventions: Conventions = field(default_factory=Conventions)
    loss_degree: ClassVar[int] = 1  # the power of `_loss_unit` that the loss is measured in

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        unit = self._gradient_unit(targets)
        problem = self._problem(targets, scores, unit)
        paths.fastest(regression_losses).derivatives(
            *problem, out, targets.team, vars(self.conventions)
        )
        return weighted_units(targets, *self._stored_units(unit))

    def stopping_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        problem = self._problem(targets, scores, self._loss_unit(targets))
        totals = paths.fastest(regression_losses).total(*problem, targets.team)
        return targets.mean_of_totals(totals) / self.n_outputs

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        units = [self._loss_unit(targets)] * self.loss_degree
        return math.prod(units, start=self.stopping_loss(targets, scores))

    def _loss_unit(self, targets: WeightedTargets) -> float:
        return targets.unit

    def _gradient_unit(self, targets: WeightedTargets) -> float:
        return self._loss_unit(targets)

    def _stored_units(self, gradient_unit: float) -> tuple[float, float]:
        return gradient_unit, 1.0

    def _problem(self, targets: WeightedTargets, scores: np.ndarray, unit: float) -> Any:
        rows = scores, targets.values, targets.weight, targets.scale
        return self.family, self.parameters, 1 / unit, *rows


class SquaredError(RegressionObjective):
    hessian_is_weight = True
    loss_degree = 2

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        y, offset = targets.values, targets.offset
        return np.array([targets.mean(each) for each in (y if offset is None else y - offset)])


class Quantiles(RegressionObjective):
    """The pinball loss, averaged over the quantiles."""

    hessian_is_weight = True
    renews_leaves = True

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        if self.conventions.tie_side < 0 and _are_all_below(scores, targets.bounds[0]):
            # Every row would have the same slope, so no tree could ever split.
            untied = replace(self, conventions=replace(self.conventions, tie_side=0))
            return untied.derivatives(targets, scores, out)
        return super().derivatives(targets, scores, out)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        outputs = range(self.n_outputs)
        return np.array([self.leaf_values(targets, k, _one_leaf(targets, k))[0] for k in outputs])

    def leaf_values(self, targets: WeightedTargets, output: int, leaves: Leaves) -> np.ndarray:
        rules = self.conventions
        method = rules.quantile if targets.weight is None else rules.weighted_quantile
        return targets.leaf_quantiles(self.parameters[output], *leaves, method)

    def _gradient_unit(self, targets: WeightedTargets) -> float:
        return 1.0


class AbsoluteError(Quantiles):
    """Twice the pinball loss of the median."""

    def stopping_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return 2 * super().stopping_loss(targets, scores)

    def _stored_units(self, gradient_unit: float) -> tuple[float, float]:
        return 2.0, 1.0


class RelativeError(Quantiles):
    """The absolute error over the target's size, or over 1. The size leaves Hessians alone."""

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        signs = replace(self, family="relative", parameters=np.ones(1))
        return Quantiles.derivatives(signs, targets, scores, out)

    def leaf_values(self, targets: WeightedTargets, output: int, leaves: Leaves) -> np.ndarray:
        return super().leaf_values(targets.relative, output, leaves)

    def stopping_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return pointwise("relative", 1)(EvalSet(self, targets, scores))

    def _loss_unit(self, targets: WeightedTargets) -> float:
        return 1.0


class Huber(RegressionObjective):
    hessian_is_weight = True
    loss_degree, renews_leaves = 2, True

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        delta, unit = self.parameters[0], self._gradient_unit(targets)
        residuals = targets.y if targets.offset is None else targets.y - targets.offset[0]

        def slope(shift: float) -> float:
            return targets.mean(np.clip(shift - residuals, -delta, delta)) / unit

        median = targets.leaf_quantiles(0.5, *_one_leaf(targets, 0))[0]
        return np.array([zero_of(slope, median, unit)])

    def leaf_values(self, targets: WeightedTargets, output: int, leaves: Leaves) -> np.ndarray:
        """The median, then one step that cannot raise the loss. It is the mean if delta is wide."""
        medians = targets.leaf_quantiles(0.5, *leaves)
        rows = leaves.leaf_of_row, leaves.scores, targets.y, targets.weight, targets.scale
        totals = clipped_totals(medians, *rows, self.parameters[0], targets.team)
        sums, weights = np.reshape(finish(totals, targets.cluster), (-1, 2)).T
        return medians + np.divide(sums, weights, out=np.zeros(len(sums)), where=weights > 0)

    def _gradient_unit(self, targets: WeightedTargets) -> float:
        return min(targets.unit, unit_of(self.parameters[0]))


class Tweedie(RegressionObjective):
    """Half the deviance under a log link, for powers from 1 (Poisson) to 2 (gamma).

    `mean_loss` is the whole deviance, as in scikit-learn's metrics.
    """

    def check(self, targets: WeightedTargets) -> None:
        least, is_gamma = targets.bounds[0], self.parameters[0] == 2
        if self.conventions.checks_targets and (least < 0 or (least == 0 and is_gamma)):
            domain = "positive" if is_gamma else "non-negative"
            raise ValueError(
                f"loss={self.link.loss!r} needs {domain} targets, but y holds {least:g}."
            )

    def row_curvature(self, targets: WeightedTargets) -> float:
        curvature = _curvature_at(self.parameters[0], targets.mean(targets.y))
        return super().row_curvature(targets) * curvature * rows_per_event(targets)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        y, offset, mean, power = targets.y, targets.offset, targets.mean, self.parameters[0]
        if mean(y) == 0:
            raise ValueError(f"loss={self.link.loss!r} needs a positive target, but y is all zero.")
        if offset is None:
            return log([mean(y)])
        centre = mean(offset[0])
        centred = np.clip(offset[0] - centre, -300, 300)
        observed = mean(y / mean(y) * exp((1 - power) * centred))
        fitted = mean(exp((2 - power) * centred))
        return log([mean(y)]) + log(observed) - log(fitted) - centre

    def _loss_unit(self, targets: WeightedTargets) -> float:
        return unit_of(_curvature_at(self.parameters[0], targets.bounds[1]))

    def _stored_units(self, gradient_unit: float) -> tuple[float, float]:
        return gradient_unit, gradient_unit


@functools.lru_cache
def _curvature_at(power: float, mean: float) -> float:
    return float(exp((2 - power) * log(mean))) if mean > 0 else 1.0


def _are_all_below(scores: np.ndarray, limit: float) -> bool:
    """The first score usually settles it."""
    return scores[0, 0] <= limit and scores.max() <= limit


def _one_leaf(targets: WeightedTargets, output: int) -> Leaves:
    start = np.zeros(targets.n_rows) if targets.offset is None else targets.offset[output]
    return Leaves(start, np.zeros(targets.n_rows, np.uint16), 1)


def regression_objective(
    loss: str = "squared_error",
    quantile: float | Sequence[float] = 0.5,
    huber_delta: float = 1.0,
    tweedie_power: float = 1.5,
    n_targets: int = 1,
) -> RegressionObjective:
    """Each quantile is an output, and so is each target of the squared error."""
    kind, family, values = {
        "squared_error": (SquaredError, "squared", [0] * n_targets),
        "absolute_error": (AbsoluteError, "pinball", 0.5),
        "relative_error": (RelativeError, "pinball", 0.5),
        "quantile": (Quantiles, "pinball", loss == "quantile" and checked_levels(loss, quantile)),
        "huber": (Huber, "huber", huber_delta),
        "poisson": (Tweedie, "tweedie", 1),
        "gamma": (Tweedie, "tweedie", 2),
        "tweedie": (Tweedie, "tweedie", tweedie_power),
    }[loss]
    parameters = np.array(values, np.float64, ndmin=1)
    sorts = kind is Quantiles and len(parameters) > 1  # sorting cannot raise the pinball loss
    return kind(
        link=Link(EXP if kind is Tweedie else SORTED if sorts else IDENTITY, loss),
        metric_name=f"{loss}_deviance" if kind is Tweedie else loss,
        n_outputs=len(parameters),
        family=family,
        parameters=parameters,
    )


def checked_levels(name: str, given: float | Sequence[float]) -> np.ndarray:
    levels = np.atleast_1d(np.asarray(given))
    numeric = levels.ndim == 1 and levels.size and levels.dtype.kind in "fiu"
    if not (numeric and (np.diff(levels, prepend=0, append=1) > 0).all()):
        raise ValueError(
            f"{name} must be a number strictly between 0 and 1, or an increasing sequence of "
            f"them, not {given!r}."
        )
    return levels
