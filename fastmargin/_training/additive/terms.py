"""The coefficients of an additive model, and the way from them to rows and back."""

import math

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.bin_tables import add_by_bin, sum_by_bin
from fastmargin._kernels.tree.features import Features
from fastmargin._training.additive.row_sums import RowSums

_MOST_STAIRS = 32  # in which a number's effect rises


class BinnedRows:
    """Some features of a data set. A table is (outputs, bins), over the bins of all features."""

    def __init__(self, data: Dataset, chosen: np.ndarray, team: Team) -> None:
        self.bins, self.chosen, self.n_rows = data.bins, chosen.astype(np.int32), data.n_rows
        self._features = Features(data.codes, data.bins.sizes, data.bins.is_categorical)
        self._team = team

    def span(self, feature: int) -> slice:
        return slice(*self.bins.offsets[feature : feature + 2])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The table of the sums of (outputs, rows)."""
        table = np.zeros((len(values), self.bins.offsets[-1]))
        for by_row, by_bin in zip(values, table, strict=True):
            sum_by_bin(self._features, self.chosen, self.bins.offsets, by_row, by_bin, self._team)
        return table

    def look_up(self, table: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """The sum of each row's entries, as (outputs, rows)."""
        chosen = self.chosen if chosen is None else chosen
        values = np.zeros((len(table), self.n_rows))
        for by_bin, by_row in zip(table, values, strict=True):
            add_by_bin(self._features, chosen, self.bins.offsets, by_bin, by_row, self._team)
        return values

    def codes(self, feature: int) -> np.ndarray:
        places = np.arange(self.bins.offsets[-1], dtype=np.float64) - self.bins.offsets[feature]
        return self.look_up(places[None], np.array([feature], np.int32))[0].astype(np.intp)


class Terms:
    """A bin's effect is one coefficient times a factor. Coefficient 0 is the intercept.

    Each level has its own coefficient, and so have the missing values. The bins of a number share
    a slope, whose factor is their standardised rank.
    """

    def __init__(self, rows: BinnedRows, sums: RowSums) -> None:
        self.rows, self.sums, bins = rows, sums, rows.bins
        self.counts = sums.of(np.ones((1, rows.n_rows)), rows.sums)[0]
        self._owner, self._factor = np.zeros(len(self.counts), np.intp), np.zeros(len(self.counts))
        self.places: dict[int, slice] = {}  # of each feature's coefficients
        self.size = 1
        for feature in rows.chosen.tolist():
            span, first = rows.span(feature), self.size
            if bins.is_categorical[feature]:
                self.size += span.stop - span.start
                self._owner[span], self._factor[span] = np.arange(first, self.size), 1
            else:
                self.size += 2
                self._owner[span], self._owner[span.start] = first + 1, first
                self._factor[span] = np.append(1, _standard_ranks(self.counts[span][1:]))
            self.places[feature] = slice(first, self.size)

    def table(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients.take(self._owner, axis=1) * self._factor

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        scores = self.rows.look_up(self.table(coefficients))
        scores += coefficients[:, :1]
        return scores

    def totals(self, values: np.ndarray, squared: bool = False) -> np.ndarray:
        """For each coefficient, the sum of the rows' values times their factors."""
        sums = self.sums.of(values, lambda each: np.c_[self.rows.sums(each), each.sum(axis=1)])
        by_bin = sums[:, :-1] * (self._factor * self._factor if squared else self._factor)
        totals = np.array([np.bincount(self._owner, each, self.size) for each in by_bin], float)
        totals[:, 0] = sums[:, -1]
        return totals


def _standard_ranks(counts: np.ndarray) -> np.ndarray:
    """For bins in order. Neighbours share a rank where there are many, and an empty bin does."""
    filled, n_rows = np.flatnonzero(counts), counts.sum()
    if len(filled) < 2:
        return np.zeros(len(counts))
    sizes = counts[filled]
    ranks = (np.cumsum(sizes) - sizes / 2) / n_rows - 0.5
    stair = (_MOST_STAIRS * (ranks + 0.5)).astype(np.intp)
    if len(filled) > _MOST_STAIRS:
        ranks = np.bincount(stair, ranks * sizes)[stair] / np.bincount(stair, sizes)[stair]
    spread = math.sqrt((ranks * ranks * sizes).sum() / n_rows) or 1.0
    return ranks[np.maximum(np.cumsum(counts > 0) - 1, 0)] / spread
