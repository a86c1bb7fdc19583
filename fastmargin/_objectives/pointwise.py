"""Smooth losses that need no more than their derivatives and a place to start."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._model.link import IDENTITY, MARGIN, SIGMOIDS, STEP, Link
from fastmargin._objectives.base import Objective, Units, zero_of
from fastmargin._objectives.metrics import EvalSet, mean_of_formula, pointwise
from fastmargin._objectives.regression import RegressionObjective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import Real
from fastmargin.losses import Logistic


def _mean(targets: WeightedTargets, y: np.ndarray) -> float:
    return targets.mean(y)


def _log_odds(targets: WeightedTargets, y: np.ndarray) -> float:
    share = min(max(targets.mean(y), 1e-15), 1 - 1e-15)
    return float(log(share / (1 - share)))


class _Loss(NamedTuple):
    start: Callable[[WeightedTargets, np.ndarray], float]  # from one output's targets
    labels: Real = Real(-np.inf)
    link: Link = Link(IDENTITY, "squared_error")


# By the name of the derivatives in `regression_losses`, and of the loss in `pointwise_metrics`.
LOSSES = {
    "fair": _Loss(_mean),
    "huber": _Loss(_mean, link=Link(IDENTITY, "huber")),  # by gradient steps, without new leaves
    "pseudo_huber": _Loss(_mean),
    "squared_log": _Loss(_mean, Real(-1, brackets="()")),
    "cross_entropy": _Loss(_log_odds, Real(0, 1, "[]"), Link(SIGMOIDS, Logistic())),
    "hinge": _Loss(lambda *_: 0.0, link=Link(STEP, "hinge")),  # which curves only where it slopes
}


class PointwiseObjective(RegressionObjective):
    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        return np.array([LOSSES[self.family].start(targets, y) for y in targets.values])

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        if not all(map((labels := LOSSES[self.family].labels).allows, targets.bounds)):
            raise ValueError(f"Under the {self.family} objective, each label must be {labels}.")
        return super().derivatives(targets, scores, out)

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        if self.link.kind == STEP:
            return mean_of_formula(self.family, self.parameters, scores, targets)
        return pointwise(self.family, self.parameters)(EvalSet(self, targets, scores))

    stopping_loss = mean_loss

    def _gradient_unit(self, targets: WeightedTargets) -> float:
        return 1.0


class Proportions(PointwiseObjective):
    """The cross entropy, whose start allows for an offset. The peers' does not."""

    def check(self, targets: WeightedTargets) -> None:
        for bound in targets.bounds:
            if not 0 <= bound <= 1:
                raise ValueError(
                    f"loss='cross_entropy' needs targets from 0 to 1, but y holds {bound:g}."
                )

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        start = super().base_scores(targets)
        if targets.offset is None or not 0 < targets.mean(targets.y) < 1:
            return start
        offset = targets.offset[0]

        def slope(shift: float) -> float:
            return targets.mean(self.link.loss.inverse_link(offset + shift) - targets.y)

        return np.array([zero_of(slope, start[0] - targets.mean(offset), 1.0)])


def proportion_objective() -> Objective:
    return Proportions(
        link=LOSSES["cross_entropy"].link,
        metric_name="cross_entropy",
        family="cross_entropy",
        parameters=np.array([1e-15]),  # the least probability that the loss takes a logarithm of
    )


def pointwise_objective(name: str, parameter: float = 1.0, n_targets: int = 1) -> Objective:
    link = LOSSES[name].link
    return PointwiseObjective(
        link=Link(MARGIN, link.loss) if link.kind == SIGMOIDS and n_targets == 1 else link,
        metric_name=name,
        n_outputs=n_targets,
        family=name,
        parameters=np.full(n_targets, parameter, np.float64),
    )
