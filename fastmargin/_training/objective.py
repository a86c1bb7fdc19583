"""What the boosting loop needs from a loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team


@dataclass(frozen=True)
class Targets:
    """One machine's share of what is to be learned. Arrays are contiguous, maybe read-only."""

    y: np.ndarray  # float64 values, or int32 class codes from 0
    weight: np.ndarray | None = None  # float64, positive, in the user's units
    offset: np.ndarray | None = None  # float64 (outputs, rows), added to every score


@dataclass(frozen=True)
class Units:
    """Powers of two: what a stored float32 gradient or Hessian of 1 stands for."""

    gradient: float = 1.0
    hessian: float = 1.0


class Objective(ABC):
    """A loss bound to targets. Scores are contiguous float64 (outputs, rows), offset included.

    Every result has the same bits for any team, vector path and sharding.
    """

    n_outputs: int
    metric_name: str  # the name of `mean_loss` in a history, such as "log_loss"
    renews_leaves = False

    def __init__(self, targets: Targets, team: Team, cluster: Cluster) -> None:
        self.targets = targets
        self.team = team
        self.cluster = cluster

    @abstractmethod
    def base_scores(self) -> np.ndarray:
        """The best constant for each output, given the offset."""

    @abstractmethod
    def row_curvature(self) -> float:
        """The Hessian that penalties call one row: the mean weight, times the loss's own scale."""

    @abstractmethod
    def derivatives(self, scores: np.ndarray, out: np.ndarray) -> Units:
        """Fill float32 (outputs, rows, 2) with weighted gradients and non-negative Hessians."""

    @abstractmethod
    def mean_loss(self, scores: np.ndarray) -> float:
        """The weighted mean loss."""

    def stopping_loss(self, scores: np.ndarray) -> float:
        """`mean_loss` over a constant power of two, so that it ranks rounds in any units.

        The squared error of targets near 1e200 or 1e-200 is itself infinite or zero.
        """
        return self.mean_loss(scores)

    def leaf_values(
        self, output: int, scores: np.ndarray, leaf_of_row: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        """The best unshrunk step of each leaf, where `renews_leaves` says that Newton's is not.

        `scores` is that output's row. `leaf_of_row` is uint16, and `n_leaves` for a row left out.
        """
        raise NotImplementedError
