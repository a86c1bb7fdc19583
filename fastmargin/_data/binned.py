"""Features as small integers, which is all that tree growing sees of them."""

from dataclasses import dataclass

import numpy as np

MISSING_BIN = 0


@dataclass(frozen=True)
class Bins:
    """How each usable column maps to bins. A column that no split could divide is left out.

    Bin 0 is for missing values. Level code c is bin c + 1. A number x is in the first bin b >= 1
    with x <= upper_edges[offsets[feature] + b], and a feature's last edge is infinity.
    A level whose edge is NaN is too rare for a bin, and counts as missing.
    """

    columns: np.ndarray  # int32, increasing: the table column of each feature
    is_categorical: np.ndarray  # bool for each feature
    offsets: np.ndarray  # int64, one more than the features: the running total of their bins
    upper_edges: np.ndarray  # float64 for each bin; unused for missing bins
    missing: str = "nan"  # as in BinSettings

    @property
    def sizes(self) -> np.ndarray:
        """Each feature's number of bins, the missing one included: 2 to 65,536."""
        return (self.offsets[1:] - self.offsets[:-1]).astype(np.int32)

    def equals(self, other: "Bins") -> bool:
        return self is other or (
            self.missing == other.missing
            and np.array_equal(self.columns, other.columns)
            and np.array_equal(self.is_categorical, other.is_categorical)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.upper_edges, other.upper_edges, equal_nan=True)
        )

    def rare_levels(self) -> dict[int, np.ndarray]:
        """For each column that has any, whether each of its levels is one."""
        is_rare = np.isnan(self.upper_edges)
        features = np.unique(np.searchsorted(self.offsets, np.flatnonzero(is_rare), "right") - 1)
        return {
            int(self.columns[f]): is_rare[self.offsets[f] + 1 : self.offsets[f + 1]]
            for f in features
        }

    def of_number(self, number: float) -> np.ndarray:
        """Its bin in each numeric feature, and the missing bin in the others."""
        is_below = self.upper_edges < number
        is_below[self.offsets[:-1]] = True
        so_far = np.concatenate([[0], np.cumsum(is_below)])
        return np.where(self.is_categorical, MISSING_BIN, np.diff(so_far[self.offsets]))


@dataclass(frozen=True)
class DenseCodes:
    n_rows: int
    codes: list[np.ndarray]  # contiguous for each feature: uint8 up to 256 bins, else uint16

    def has_missing(self) -> np.ndarray:
        """For each feature."""
        return np.array([codes.min(initial=1) == MISSING_BIN for codes in self.codes], bool)

    def bin_counts(self, feature: int, n_bins: int) -> np.ndarray:
        return np.bincount(self.codes[feature], minlength=n_bins)


@dataclass(frozen=True)
class SparseCodes:
    """Compressed columns that list only the rows outside each feature's default bin."""

    n_rows: int
    starts: np.ndarray  # int64, one more than the features
    rows: np.ndarray  # int32, increasing within a feature
    codes: np.ndarray  # uint16
    default_codes: np.ndarray  # uint16 for each feature: the bin of an absent entry

    def has_missing(self) -> np.ndarray:
        """For each feature."""
        found = (self.default_codes == MISSING_BIN) & (np.diff(self.starts) < self.n_rows)
        listed = np.flatnonzero(self.codes == MISSING_BIN)
        found[np.searchsorted(self.starts, listed, "right") - 1] = True
        return found

    def bin_counts(self, feature: int, n_bins: int) -> np.ndarray:
        listed = self.codes[self.starts[feature] : self.starts[feature + 1]]
        counts = np.bincount(listed, minlength=n_bins)
        counts[self.default_codes[feature]] += self.n_rows - len(listed)
        return counts


Codes = DenseCodes | SparseCodes
