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
        return np.add.reduce(self.gather(integers), dtype=integers.dtype)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduce(self.gather(values))


LOCAL = Cluster()
