"""Targets with the sums and scales over all machines that objectives and metrics ask of them."""

import math

import numpy as np

from fastmargin._data.sums import finish, largest_magnitude, unit_of
from fastmargin._data.targets import Targets
from fastmargin._kernels.objectives.leaf_quantiles import Selection
from fastmargin._kernels.runtime import exact_sums
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.lazy import lazy


class WeightedTargets:
    """Kernels multiply the weights by `scale`, a power of two, so that no product overflows."""

    def __init__(self, targets: Targets, team: Team, cluster: Cluster = LOCAL) -> None:
        self.y, self.weight, self.offset = targets.y, targets.weight, targets.offset
        self.n_rows, self.team, self.cluster = len(targets), team, cluster
        self.all_rows = int(cluster.sum(np.array([self.n_rows], np.int64))[0])
        self.weight_unit, self.scaled_total = 1.0, float(self.all_rows)
        if self.weight is not None:
            self.weight_unit = unit_of(largest_magnitude(cluster, self.weight))
            totals = exact_sums.group_totals(self.weight, None, 1.0, None, 1, team)
            self.scaled_total = finish(totals, cluster, 1 - math.frexp(self.weight_unit)[1])[0]
        self.scale = 1 / self.weight_unit

    @lazy
    def values(self) -> np.ndarray:
        """The targets as float64 (targets, rows)."""
        return np.atleast_2d(np.asarray(self.y, np.float64))

    @lazy
    def codes(self) -> np.ndarray:
        """The targets as class codes."""
        return np.asarray(self.y, np.int32)

    @lazy
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest target. All machines agree, so all refuse them together."""
        ends = np.array([-self.values.min(initial=np.inf), self.values.max(initial=-np.inf)])
        minus_least, greatest = self.cluster.max(ends).tolist()
        return -minus_least, greatest

    @lazy
    def unit(self) -> float:
        """A power of two near the largest target or offset."""
        return unit_of(largest_magnitude(self.cluster, self.y, self.offset))

    @property
    def mean_weight(self) -> float:
        return self.scaled_total / self.all_rows * self.weight_unit

    def mean(self, values: np.ndarray) -> float:
        values = np.ascontiguousarray(values, np.float64)
        return self.mean_of_totals(
            exact_sums.group_totals(values, self.weight, self.scale, None, 1, self.team)
        )

    def mean_of_totals(self, totals: np.ndarray) -> float:
        """The mean, from a kernel's totals of value x scaled weight."""
        if not self.scaled_total:
            raise ValueError("There are no rows of positive weight to take a mean of.")
        # Dividing by the power of two first keeps the sum of huge values finite.
        fraction, exponent = math.frexp(self.scaled_total)
        return finish(totals, self.cluster, -exponent)[0] / fraction

    def group_sums(self, values: np.ndarray | None, group: np.ndarray, n_groups: int) -> np.ndarray:
        """Each group's sum of value x scaled weight; without values, of its scaled weights."""
        totals = exact_sums.group_totals(
            values, self.weight, self.scale, group, n_groups, self.team
        )
        return np.array(finish(totals, self.cluster))

    def leaf_quantiles(
        self, level: float, scores: np.ndarray, leaf_of_row: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        """The value of y − score that minimises each leaf's pinball loss; 0 for an empty leaf.

        Where a whole interval does, as for the median of an even count, this is its midpoint.
        """
        selection = Selection(self.y, scores, self.weight, leaf_of_row, n_leaves, level, self.team)
        while selection.is_open(self.cluster.max(selection.extremes())):
            selection.narrow(self.cluster.sum(selection.histograms()))
        return selection.quantiles()
