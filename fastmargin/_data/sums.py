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


def finish(totals: np.ndarray, cluster: Cluster, exponent: int = 0) -> list[float]:
    """Add up the accumulators of all threads and machines, and round each times 2**exponent."""
    exact_sums.merge(totals)
    total = cluster.sum(totals[0]) if cluster.distributed else totals[0]
    return exact_sums.rounded(total, exponent)


def largest_magnitude(cluster: Cluster, *arrays: np.ndarray | None) -> float:
    local = [max(a.max(initial=0), -a.min(initial=0)) for a in arrays if a is not None]
    return float(cluster.max(np.array([max(local, default=0.0)], np.float64))[0])


def unit_of(magnitude: float) -> float:
    """The power of two at or below a magnitude, such that its inverse is a normal number too."""
    if magnitude == 0:
        return 1.0
    return math.ldexp(1.0, min(max(math.frexp(magnitude)[1] - 1, -1022), 1022))
