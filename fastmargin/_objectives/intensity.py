"""Cross entropy in which a row's weight is its exposure: LightGBM's cross_entropy_lambda.

The softplus of a score is a rate of events, and a label is the chance of at least one.
"""

from dataclasses import dataclass, field

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.objectives.loss_functions import exp
from fastmargin._kernels.runtime import paths
from fastmargin._model.link import SOFTPLUS, Link, inverse_softplus, softplus
from fastmargin._objectives.base import Objective, Units
from fastmargin._objectives.metrics import EvalSet, mean_of_formula
from fastmargin._objectives.targets import WeightedTargets


@dataclass(frozen=True, kw_only=True)
class Intensity(Objective):
    link: Link = field(default=Link(SOFTPLUS, "cross_entropy_lambda"))
    metric_name: str = "cross_entropy_lambda"

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        _check(targets)
        return inverse_softplus(np.array([max(targets.mean(targets.y), 1e-15)]))

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        _check(targets)
        rows = scores, targets.values, targets.weight, 1.0
        conventions = {"tie_side": 0.0, "least_curvature": 0.0, "positive_weight": 1.0}
        paths.fastest(regression_losses).derivatives(
            "intensity", np.zeros(1), 1.0, *rows, out, targets.team, conventions
        )
        return Units()

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return intensity_loss(EvalSet(self, targets, scores))


def intensity_loss(rows: EvalSet, from_scores: bool = False) -> float:
    """Any prediction counts as a rate, or else the softplus of the raw score."""
    _check(targets := rows.targets)
    rates = softplus(rows.scores[0]) if from_scores else rows.predictions()
    chances = 1 - exp(-rates * (1 if targets.weight is None else targets.weight))
    alike = WeightedTargets(Targets(targets.y), targets.team, targets.cluster)
    return mean_of_formula("cross_entropy", 1e-12, chances[np.newaxis], alike)


def _check(targets: WeightedTargets) -> None:
    if Intensity in targets.memo:
        return
    if targets.bounds[0] < 0 or targets.bounds[1] > 1:
        raise ValueError("Under cross_entropy_lambda, each label must be from 0 to 1.")
    if targets.weight is not None and not targets.weight.all():
        raise ValueError("Under cross_entropy_lambda, each weight must be positive.")
    targets.memo[Intensity] = True
