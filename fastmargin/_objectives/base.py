"""What boosting needs from a loss."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fastmargin._model.link import Link
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._objectives.typical_row import typical_weight


class Leaves(NamedTuple):
    """A tree's rows, before the tree is added."""

    scores: np.ndarray  # of the tree's output
    leaf_of_row: np.ndarray  # uint16; `n_leaves` for a row left out
    n_leaves: int


class Units(NamedTuple):
    """Powers of two: what a stored float32 gradient or Hessian of 1 stands for."""

    gradient: float = 1.0
    hessian: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Objective(ABC):
    """A loss and its parameters. Scores are contiguous float64 (outputs, rows), with the offset."""

    link: Link
    metric_name: str  # the name of `mean_loss` in a history, such as "log_loss"
    n_outputs: int = 1
    hessian_factor: float = 1.0  # damps Newton's steps, by overstating every Hessian
    renews_leaves: ClassVar[bool] = False
    hessian_is_weight: ClassVar[bool] = False  # so a node's weight sums its sample weights

    def check(self, targets: WeightedTargets) -> None:  # noqa: B027
        """Raise a ValueError if the loss has no meaning for these targets."""

    @abstractmethod
    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        """The best constant for each output, given the offset."""

    def row_curvature(self, targets: WeightedTargets) -> float:
        """The Hessian that penalties call one row: a typical weight, times the loss's scale."""
        return typical_weight(targets)

    @abstractmethod
    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        """Fill float32 (outputs, rows, 2) with weighted gradients and non-negative Hessians."""

    @abstractmethod
    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        """The weighted mean loss."""

    def stopping_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        """`mean_loss` over a constant power of two, so that it ranks rounds in any units.

        The squared error of targets near 1e200 or 1e-200 is itself infinite or zero.
        """
        return self.mean_loss(targets, scores)

    def leaf_values(self, targets: WeightedTargets, output: int, leaves: Leaves) -> np.ndarray:
        """The best unshrunk step of each leaf, where `renews_leaves` says that Newton's is not."""
        raise NotImplementedError


def weighted_units(targets: WeightedTargets, gradient: float, hessian: float) -> Units:
    """Units for derivatives that are stored in these units, times the scaled weights."""
    units = Units(gradient * targets.weight_unit, hessian * targets.weight_unit)
    if not (0 < units.gradient < math.inf and 0 < units.hessian < math.inf):
        raise ValueError(
            f"sample_weight (about {targets.weight_unit:.0e}) times the loss's derivatives is "
            "beyond the range of float64. Rescale the weights or the targets."
        )
    return units


def newton_steps(objective: Objective, targets: WeightedTargets, least: float) -> np.ndarray:
    """Each output's step from zero on this machine's rows, with a Hessian of at least `least`."""
    scores = np.zeros((objective.n_outputs, targets.n_rows))
    pairs = np.empty((*scores.shape, 2), np.float32)
    units = objective.derivatives(targets, scores, pairs)
    gradients, hessians = (pairs.sum(axis=1, dtype=np.float64) * units).T
    return -gradients / np.maximum(hessians, least)


def zero_of(slope: Callable[[float], float], start: float, step: float) -> float:
    """Where a rising slope crosses zero, searching outwards from `start`."""
    from scipy.optimize import brentq

    slope = functools.cache(slope)
    if slope(start) == 0:
        return start
    direction = -math.copysign(1, slope(start))
    near = start
    for doublings in range(64):
        far = start + direction * math.ldexp(step, doublings)
        if direction * slope(far) >= 0:
            return brentq(slope, near, far, xtol=max(1e-12 * step, 5e-324), disp=False)
        near = far
    return start
