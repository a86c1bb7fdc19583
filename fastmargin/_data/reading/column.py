"""One column of the user's data, freed from the library that held it."""

import enum
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np


class Kind(enum.IntEnum):
    """What a column holds. Saved models store these numbers."""

    EMPTY = 0
    NUMBER = 1
    CATEGORY = 2
    DATE = 3
    ZONED_DATE = 4
    DURATION = 5

    @property
    def noun(self) -> str:
        return (
            "no values",
            "numbers",
            "text or categories",
            "dates without a time zone",
            "dates with a time zone",
            "durations",
        )[self]


@dataclass(slots=True)
class Masked:
    """Numbers with their missing values marked apart."""

    values: np.ndarray
    missing: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Masked":
        return Masked(self.values[rows], self.missing[rows])


@dataclass(slots=True)
class Coded:
    """Positions in `labels` (a list, an array or a pandas index), with -1 for missing."""

    codes: np.ndarray
    labels: Any
    from_dtype: bool = False  # the user's dtype lists the labels, so the codes are the user's too
    ordered: bool = False

    def __getitem__(self, rows: np.ndarray) -> "Coded":
        return replace(self, codes=self.codes[rows])


@dataclass(slots=True)
class Precise:
    """Values too fine for one float64, each the sum of a coarse and a fine part.

    The parts are the halves of a complex number, which NumPy sorts and searches in that order.
    Times are whole seconds and a fraction. NaN is missing.
    """

    kind: Kind
    pairs: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Precise":
        return Precise(self.kind, self.pairs[rows])


@dataclass(slots=True)
class Scattered:
    """Numbers that are zero outside the listed, increasing rows."""

    n_rows: int
    rows: np.ndarray
    values: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Scattered":
        """`rows` must increase."""
        places = np.searchsorted(rows, self.rows)
        kept = places < len(rows)
        kept[kept] = rows[places[kept]] == self.rows[kept]
        return Scattered(len(rows), places[kept], self.values[kept])

    def dense(self) -> np.ndarray:
        values = np.zeros(self.n_rows, self.values.dtype)
        values[self.rows] = self.values
        return values


Column: TypeAlias = np.ndarray | Masked | Coded | Precise | Scattered

FEW_ROWS = 32  # up to here, handling values one by one beats setting up a vectorised call


def is_readable(array: np.ndarray) -> bool:
    """Whether the kernels can read this array as it is."""
    dtype = array.dtype
    return dtype.char in "dfl?bhiqBHILQ" and dtype.byteorder in "=|" and array.flags.aligned


def readable(numbers: np.ndarray) -> np.ndarray:
    if is_readable(numbers):
        return numbers
    code = numbers.dtype.char
    with np.errstate(over="ignore"):
        return numbers.astype({"e": "f", "g": "d"}.get(code, code))


def objects(items: Any) -> np.ndarray:
    """A 1-D array of Python objects, even if they are tuples."""
    return np.fromiter(items, dtype=object, count=len(items))


def unmask(array: np.ndarray) -> Column:
    """A column from a 1-D array that may be a masked one."""
    values = np.asarray(array)
    if not np.ma.is_masked(array):
        return values
    missing = np.ma.getmaskarray(array)
    if values.dtype.kind in "biuf":
        return Masked(values, missing)
    if values.dtype.kind in "mM":
        return np.where(missing, values.dtype.type("NaT"), values)
    return np.where(missing, np.array(None), values.astype(object))
