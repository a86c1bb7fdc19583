"""Ordered columns (numbers, dates, durations) as numbers that the kernels can read."""

import math
from typing import Any

import numpy as np

from fastmargin._data.reading.column import (
    Coded,
    Column,
    Kind,
    Masked,
    Precise,
    Scattered,
    objects,
    readable,
)
from fastmargin._data.reading.labels import kind_of_type, kind_of_value, to_float
from fastmargin._data.reading.times import read_times, time_pair
from fastmargin._kernels.runtime.cluster import Cluster

EXACT_INTEGERS = 2**53  # float64 holds every integer up to here


def resolve(column: Column) -> tuple[Kind, Column]:
    """What a column holds, and the column with any Python numbers or times made into arrays."""
    if isinstance(column, Coded):
        return Kind.CATEGORY, column
    if isinstance(column, Masked):
        values = column.values
        missing = column.missing | np.isnan(values) if values.dtype.kind == "f" else column.missing
        return (Kind.EMPTY if missing.all() else Kind.NUMBER), column
    if isinstance(column, Precise):
        return (Kind.EMPTY if _all_nan(column.pairs) else column.kind), column
    if isinstance(column, Scattered):
        return (Kind.NUMBER if column.n_rows else Kind.EMPTY), column
    letter = column.dtype.kind
    if letter in "biuf":
        return (Kind.EMPTY if _all_nan(column) else Kind.NUMBER), column
    if letter in "mM":
        return resolve(read_times(column))
    if letter == "O":
        return _resolve_objects(column)
    if letter == "c":
        raise ValueError("Complex data not supported")
    return Kind.CATEGORY, column


def decode(column: Coded) -> np.ndarray:
    return objects([*column.labels, None])[column.codes]


def _all_nan(values: np.ndarray) -> bool:
    return not len(values) or bool(values[0] != values[0] and np.isnan(values).all())


def _resolve_objects(column: np.ndarray) -> tuple[Kind, Column]:
    values = column.tolist()
    types = set(map(type, values))
    kinds = set(map(kind_of_type, types))
    if Kind.CATEGORY in kinds:
        return Kind.CATEGORY, column
    if kinds <= {Kind.NUMBER, Kind.EMPTY}:
        return resolve(_python_numbers(column, types))
    kind_of_row = list(map(kind_of_value, values))
    kinds = set(kind_of_row) - {Kind.EMPTY}
    if len(kinds) > 1:
        return Kind.CATEGORY, column
    present = np.array(kind_of_row) != Kind.EMPTY
    if kinds <= {Kind.NUMBER}:
        return _resolve_objects(np.where(present, column, np.array(None)))
    pairs = np.full(len(values), np.nan, np.complex128)
    pairs[present] = [time_pair(value) for value in column[present]]
    kind = kinds.pop()
    return kind, Precise(kind, pairs)


def _python_numbers(column: np.ndarray, types: set[type]) -> Column:
    try:
        floats = column.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        floats = np.array([to_float(v) if kind_of_value(v) else np.nan for v in column], float)
    large = np.flatnonzero((np.abs(floats) >= EXACT_INTEGERS) & np.isfinite(floats))
    if not len(large) or types <= {float, type(None)}:
        return floats
    pairs = floats.astype(np.complex128)
    pairs.imag[large] = [int(column[row]) - int(floats[row]) for row in large]
    return Precise(Kind.NUMBER, pairs)


def as_numbers(column: Any) -> np.ndarray:
    """A resolved column to the precision of float64, with no copy where none is needed."""
    if isinstance(column, Masked):
        values = readable(column.values)
        if not column.missing.any():
            return values
        values = values.astype(np.result_type(values.dtype, np.float32))
        values[column.missing] = np.nan
        return values
    if isinstance(column, Precise):
        return column.pairs.real + column.pairs.imag
    return readable(column.dense() if isinstance(column, Scattered) else column)


def too_fine(numbers: np.ndarray) -> bool:
    """Whether float64 might merge some of these numbers."""
    if numbers.dtype.itemsize < 8 or not numbers.size:
        return False
    if numbers.dtype.kind == "f":
        return numbers.dtype.itemsize > 8
    return int(numbers.max()) > EXACT_INTEGERS or int(numbers.min()) < -EXACT_INTEGERS


def may_need_ranks(column: Column) -> bool:
    if isinstance(column, Masked):
        return too_fine(column.values)
    if isinstance(column, Scattered):
        return too_fine(column.values)
    if isinstance(column, Precise):
        return bool(column.pairs.imag.any())
    return isinstance(column, np.ndarray) and column.dtype.kind in "iuf" and too_fine(column)


def as_pairs(column: Any) -> np.ndarray:
    """A resolved column in the form that `Precise` describes."""
    if isinstance(column, Precise):
        return column.pairs
    if isinstance(column, Masked):
        return np.where(column.missing, np.nan, as_pairs(column.values))
    values = column.dense() if isinstance(column, Scattered) else column
    pairs = readable(values).astype(np.complex128)
    if too_fine(values) and values.dtype.kind == "f":
        finite = np.isfinite(pairs)
        pairs.imag[finite] = values[finite] - pairs.real[finite]
    elif too_fine(values):
        low = values % 2048  # what is left has at most 53 bits, so each step below is exact
        pairs.imag = ((values - low).astype(np.float64) - pairs.real) + low.astype(np.float64)
    return pairs


def learn_landmarks(column: Column, sample: np.ndarray | None, cluster: Cluster) -> np.ndarray:
    """Sorted values to rank a column against, as rows of two parts; none if float64 will do."""
    pairs = as_pairs(column)
    return choose_landmarks(pairs if sample is None else pairs[sample], ends_of(pairs), cluster)


def ends_of(pairs: np.ndarray) -> np.ndarray:
    """The least and the greatest, or nothing if all are missing."""
    pairs = pairs[~np.isnan(pairs)]
    return np.array([pairs.min(), pairs.max()] if len(pairs) else [], np.complex128)


def choose_landmarks(seen: np.ndarray, ends: np.ndarray, cluster: Cluster) -> np.ndarray:
    """From the pairs of the sampled rows, and the ends of all rows."""
    shares = cluster.gather((np.unique(seen[~np.isnan(seen)]), ends))
    ends = np.sort(np.concatenate([ends for _, ends in shares]))
    landmarks = np.unique(np.concatenate([ends[:1], ends[-1:], *(seen for seen, _ in shares)]))
    rounded = landmarks.real + landmarks.imag
    if (rounded[1:] > rounded[:-1]).all():
        return np.empty((0, 2))
    return landmarks.view(np.float64).reshape(-1, 2) + 0.0


def as_ranks(column: Column, landmarks: np.ndarray) -> np.ndarray:
    """The position of the nearest landmark to each value."""
    pairs = as_pairs(column)
    marks = np.ascontiguousarray(landmarks, np.float64).view(np.complex128)[:, 0]
    above = np.searchsorted(marks, pairs).clip(1, len(marks) - 1)
    with np.errstate(invalid="ignore", over="ignore"):
        up, down = marks[above] - pairs, pairs - marks[above - 1]
        go_down = (down.real + down.imag <= up.real + up.imag) | (pairs.real == -math.inf)
    ranks = (above - go_down).astype(np.float32)
    ranks[np.isnan(pairs)] = np.nan
    return ranks
