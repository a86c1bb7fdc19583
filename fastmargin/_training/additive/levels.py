"""Target statistics: how far to trust a level's rows, and its effect as the other rows see it."""

import numpy as np

from fastmargin._training.additive.row_sums import RowSums
from fastmargin._training.additive.solver import ratio


class Levels:
    """The levels of one column, for one output at a time.

    A cell is the rows of a level that must not vouch for each other: one row, or one group's.
    A row's residual is its Newton step times its Hessian, as if the column had no effect.
    """

    def __init__(
        self, codes: np.ndarray, n_levels: int, sums: RowSums, groups: np.ndarray | None
    ) -> None:
        self.codes, self._n_levels, self._sums = codes, n_levels, sums
        self._cells, self._level_of_cell = None, codes
        if groups is not None:
            keys, self._cells = np.unique(
                groups.astype(np.int64) << 16 | codes, return_inverse=True
            )
            self._level_of_cell = keys & 0xFFFF
        self._has_pairs = self._by_level(np.ones(len(self._level_of_cell))) > 1

    def variance(self, residuals: np.ndarray, hessians: np.ndarray, ridge: float) -> float:
        """Of the levels' true effects, from how far the cells of a level agree.

        Levels of one cell, as in an identifier, tell nothing. Each counts by its precision.
        """
        _, agreement = self._pairs(residuals)
        totals, n_pairs = self._pairs(hessians)
        weights = 1 / np.square(totals + ridge)
        return ratio((weights * agreement).sum(), (weights * n_pairs).sum())

    def effects_from_others(
        self, residuals: np.ndarray, hessians: np.ndarray, ridge: float
    ) -> np.ndarray:
        """For each row, its level's effect without the row's own cell."""
        return self._of_others(residuals) / (np.maximum(self._of_others(hessians), 0) + ridge)

    def _pairs(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each level, the sum of its cells, and that of the products of different cells."""
        by_cell = self._by_cell(values)
        totals = self._by_level(by_cell)
        products = totals * totals - self._by_level(by_cell * by_cell)
        return totals, np.where(self._has_pairs, products, 0)

    def _of_others(self, values: np.ndarray) -> np.ndarray:
        by_cell = self._by_cell(values)
        others = self._by_level(by_cell)[self._level_of_cell] - by_cell
        return others if self._cells is None else others[self._cells]

    def _by_cell(self, values: np.ndarray) -> np.ndarray:
        return values if self._cells is None else np.bincount(self._cells, values)

    def _by_level(self, by_cell: np.ndarray) -> np.ndarray:
        levels = self._level_of_cell
        return self._sums.of(by_cell, lambda each: np.bincount(levels, each, self._n_levels))
