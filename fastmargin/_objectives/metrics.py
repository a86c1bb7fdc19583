"""What a metric is, and the metrics that compare each prediction with its target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from fastmargin._kernels.objectives import pointwise_metrics
from fastmargin._kernels.runtime import paths
from fastmargin._model.link import IDENTITY, squeezed
from fastmargin._objectives.base import Objective
from fastmargin._objectives.gathering import in_one_place
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import Real


@dataclass(frozen=True, eq=False)
class EvalSet:
    """Some targets, and their scores (outputs, rows), which a session keeps up to date."""

    objective: Objective
    targets: WeightedTargets
    scores: np.ndarray

    def gathered(self) -> "EvalSet":
        """With the rows of all machines."""
        return EvalSet(self.objective, *in_one_place(self.targets, self.scores))

    def raw_scores(self) -> np.ndarray:
        """A copy, as users see them: (rows,) or (rows, outputs)."""
        return squeezed(self.scores.T.copy())

    def predictions(self) -> np.ndarray:
        """Shaped like `raw_scores`, which stand in where the loss gives no probabilities."""
        link = self.objective.link
        if not link.has_probabilities:
            return self.raw_scores()
        return squeezed(link.for_each_score(self.scores.T.copy(), self.targets.team))


Measure = Callable[[EvalSet], float]


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Measure
    greater_is_better: bool = False
    rank: Measure | None = None  # orders rounds where `measure` may overflow


def loss(rows: EvalSet) -> float:
    return rows.objective.mean_loss(rows.targets, rows.scores)


def stopping_loss(rows: EvalSet) -> float:
    return rows.objective.stopping_loss(rows.targets, rows.scores)


def pointwise(formula: str, parameter: Any = 0.0, least: float = -math.inf) -> Measure:
    """The mean of a formula of `pointwise_metrics`, with one parameter or one for each output.

    A prediction below `least` counts as that.
    """

    def measure(rows: EvalSet) -> float:
        predicted = rows.scores
        if rows.objective.link.kind != IDENTITY:
            predicted = np.ascontiguousarray(np.atleast_2d(rows.predictions().T))
        return mean_of_formula(formula, parameter, predicted, rows.targets, least)

    return measure


def mean_of_formula(
    formula: str,
    parameter: Any,
    predicted: np.ndarray,
    targets: WeightedTargets,
    least: float = -math.inf,
) -> float:
    """From predictions as (outputs, rows)."""
    parameters = np.empty(len(predicted))
    parameters[:] = parameter
    given = parameters, predicted, targets.values, targets.weight, targets.scale, targets.team
    return targets.mean_of_totals(paths.fastest(pointwise_metrics).total(formula, *given, least))


def root_of(measure: Measure) -> Measure:
    return lambda rows: math.sqrt(measure(rows))


def sum_of(measure: Measure) -> Measure:
    return lambda rows: measure(rows) * rows.targets.scaled_total * rows.targets.weight_unit


def of_positives(measure: Measure) -> Measure:
    """With each positive label read as 1, and any other as 0."""
    return lambda rows: measure(replace(rows, targets=rows.targets.positives))


def for_labels(allowed: Real, name: str, measure: Measure) -> Measure:
    """Refuse labels for which the metric has no meaning."""

    def checked(rows: EvalSet) -> float:
        if not all(map(allowed.allows, rows.targets.bounds)):
            raise ValueError(f"Under the {name} metric, each label must be {allowed}.")
        return measure(rows)

    return checked


def r_squared(rows: EvalSet) -> float:
    """Equal targets give 1 if they are predicted exactly, and otherwise 0."""
    targets, error = rows.targets, pointwise("squared")(rows)
    variance = targets.kept(_variance)
    varies = variance and targets.bounds[0] < targets.bounds[1]
    return 1 - error / variance if varies else float(error == 0)


def poisson_log_loss(rows: EvalSet) -> float:
    """The negative log-likelihood, with the logarithm of the count's factorial."""
    return pointwise("tweedie", 1, least=1e-16)(rows) + rows.targets.kept(_mean_log_factorial)


def _variance(targets: WeightedTargets) -> float:
    return targets.mean((targets.y - targets.mean(targets.y)) ** 2)


def _mean_log_factorial(targets: WeightedTargets) -> float:
    return targets.mean(gammaln(targets.values + 1).mean(axis=0))
