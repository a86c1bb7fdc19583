"""Sums over all rows whose bits no order of the rows, threads or machines can change."""

import math
from collections.abc import Callable

import numpy as np

from fastmargin._data.sums import unit_of
from fastmargin._objectives.targets import WeightedTargets


class RowSums:
    """Values are rounded to a grid so coarse that float64 adds any number of them exactly."""

    def __init__(self, targets: WeightedTargets) -> None:
        self.n_rows, self._cluster = targets.all_rows, targets.cluster
        self._grid = math.ldexp(1, self.n_rows.bit_length() - 52)  # for values below 2

    def of(self, values: np.ndarray, add_up: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """What `add_up` makes of each row once. A value that is not finite makes it all NaN."""
        largest = np.abs(values).max(initial=0)
        if self._cluster.distributed:
            largest = self._cluster.max(np.array([largest if largest < np.inf else np.inf]))[0]
        if not largest < np.inf:
            return add_up(np.zeros_like(values)) * np.nan
        unit = unit_of(max(largest, 1e-290)) * self._grid
        sums = add_up(np.rint(values * (1 / unit)))
        if self._cluster.distributed:
            sums = self._cluster.sum(np.asarray(sums, np.int64))
        return sums * unit

    def total(self, values: np.ndarray) -> float:
        return float(self.of(values, np.sum))
