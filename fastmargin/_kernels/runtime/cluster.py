"""The few exchanges that training needs when its rows are spread over machines."""

from typing import Literal, TypeVar

import numpy as np

_Item = TypeVar("_Item")

Combination = Literal["sum", "max"]
UFUNCS: dict[Combination, np.ufunc] = {"sum": np.add, "max": np.maximum}


class Cluster:
    """One machine that holds every row. A distributed fit overrides `gather`.

    Every machine runs the same training code on its own rows, which may be none, and makes the
    same calls in the same order. Sums are of integers, so the sharding cannot change them.
    """

    distributed = False

    def gather(self, item: _Item) -> list[_Item]:
        """Every machine's item, in one agreed order."""
        return [item]

    def combine(self, values: np.ndarray | memoryview, how: Combination) -> None:
        """Replace each of a contiguous vector's values by its sum or maximum over the machines."""
        own = np.asarray(values)
        if len(parts := self.gather(own)) > 1:
            own[:] = UFUNCS[how].reduce(parts, dtype=own.dtype)

    def sum(self, integers: np.ndarray) -> np.ndarray:
        return self._combined(integers, "sum")

    def max(self, values: np.ndarray) -> np.ndarray:
        return self._combined(values, "max")

    def _combined(self, values: np.ndarray, how: Combination) -> np.ndarray:
        result = values.copy()
        self.combine(result.reshape(-1), how)
        return result


LOCAL = Cluster()
