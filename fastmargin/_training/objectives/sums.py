"""Sums and scales over all rows that do not depend on how threads and machines share them."""

import math

import numpy as np

from fastmargin._kernels.runtime import exact_sums
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team


def exact_sum(values: np.ndarray, weight: np.ndarray | None, team: Team, cluster: Cluster) -> float:
    """The sum of value x weight over every machine's rows, with one rounding after the products."""
    values = np.ascontiguousarray(values, np.float64)
    return finish(exact_sums.group_totals(values, weight, 1.0, None, 1, team), cluster)[0]


def exact_mean(
    values: np.ndarray, weight: np.ndarray | None, team: Team, cluster: Cluster
) -> float:
    """The weighted mean over every machine's rows, whatever the weights' units."""
    return RowWeights(weight, len(values), team, cluster).mean(values)


def finish(totals: np.ndarray, cluster: Cluster, exponent: int = 0) -> list[float]:
    """Add up the accumulators of all threads and machines, and round each times 2**exponent."""
    exact_sums.merge(totals)
    return exact_sums.rounded(cluster.sum(totals[0]), exponent)


def largest_magnitude(cluster: Cluster, *arrays: np.ndarray | None) -> float:
    local = [max(a.max(initial=0), -a.min(initial=0)) for a in arrays if a is not None]
    return float(cluster.max(np.array([max(local, default=0.0)], np.float64))[0])


def unit_of(magnitude: float) -> float:
    """The power of two at or below a magnitude, such that its inverse is a normal number too."""
    if magnitude == 0:
        return 1.0
    return math.ldexp(1.0, min(max(math.frexp(magnitude)[1] - 1, -1022), 1022))


class RowWeights:
    """The rows' weights, which kernels multiply by `scale` so that no product overflows."""

    def __init__(self, values: np.ndarray | None, rows: int, team: Team, cluster: Cluster) -> None:
        self.values, self.team, self.cluster = values, team, cluster
        self.all_rows = int(cluster.sum(np.array([rows], np.int64))[0])
        self.unit = 1.0 if values is None else unit_of(largest_magnitude(cluster, values))
        self.scale = 1 / self.unit
        self.scaled_total = float(self.all_rows)
        if values is not None:
            totals = exact_sums.group_totals(values, None, 1.0, None, 1, team)
            self.scaled_total = finish(totals, cluster, 1 - math.frexp(self.unit)[1])[0]

    @property
    def mean_weight(self) -> float:
        return self.scaled_total / self.all_rows * self.unit

    def mean(self, values: np.ndarray) -> float:
        values = np.ascontiguousarray(values, np.float64)
        return self.mean_of_totals(
            exact_sums.group_totals(values, self.values, self.scale, None, 1, self.team)
        )

    def mean_of_totals(self, totals: np.ndarray) -> float:
        """The mean, from a kernel's totals of value x scaled weight."""
        if not self.all_rows:
            raise ValueError("There are no rows to take a mean of.")
        # Dividing by the power of two first keeps the sum of huge values finite.
        fraction, exponent = math.frexp(self.scaled_total)
        return finish(totals, self.cluster, -exponent)[0] / fraction

    def group_sums(self, values: np.ndarray | None, group: np.ndarray, n_groups: int) -> np.ndarray:
        """Each group's sum of value x scaled weight; without values, of its scaled weights."""
        totals = exact_sums.group_totals(
            values, self.values, self.scale, group, n_groups, self.team
        )
        return np.array(finish(totals, self.cluster))
