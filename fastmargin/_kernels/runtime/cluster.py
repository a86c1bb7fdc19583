"""The few exchanges that training needs when its rows are spread over machines."""

from typing import TypeVar

import numpy as np

_Item = TypeVar("_Item")


class Cluster:
    """One machine that holds every row. A distributed fit overrides `gather`.

    Every machine runs the same training code on its own rows, which may be none, and makes the
    same calls in the same order. Sums are of integers, so the sharding cannot change them.
    """

    distributed = False

    def gather(self, item: _Item) -> list[_Item]:
        """Every machine's item, in one agreed order."""
        return [item]

    def sum(self, integers: np.ndarray) -> np.ndarray:
        parts = self.gather(integers)
        return np.add.reduce(parts, dtype=integers.dtype) if len(parts) > 1 else integers.copy()

    def max(self, values: np.ndarray) -> np.ndarray:
        parts = self.gather(values)
        return np.maximum.reduce(parts) if len(parts) > 1 else values.copy()


LOCAL = Cluster()
