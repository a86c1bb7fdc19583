"""Rows as a web service holds them: a dict, a list of dicts, or a dict of columns."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.column import Column, objects, unmask
from fastmargin._data.reading.frames import read_series

_PLAIN_NUMBERS = {float, type(None)}


def are_records(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping)
    return isinstance(X, Mapping) and not scipy.sparse.issparse(X)


def read_records(X: Any, expected: tuple = ()) -> tuple[int, list, list[Column]]:
    """The number of rows, the names and the columns. A row that lacks a name has no value there.

    The `expected` names come first, so that one row gives the same columns as many.
    """
    if isinstance(X, Mapping) and any(map(_is_column, X.values())):
        return _read_columns(X)
    rows = [X] if isinstance(X, Mapping) else X
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(
                f"Row {number} of X is a {type(row).__name__}, but the first is a dict."
            )
    names = list(dict.fromkeys(itertools.chain(expected, *rows)))
    return len(rows), names, [_column([row.get(name) for row in rows]) for name in names]


def _is_column(value: Any) -> bool:
    """A tuple is a label."""
    return isinstance(value, list) or (
        hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0
    )


def _column(values: list) -> np.ndarray:
    is_plain = all(type(v) in _PLAIN_NUMBERS or (type(v) is int and abs(v) < 2**53) for v in values)
    return np.array(values, np.float64) if is_plain else objects(values)


def _read_columns(X: Mapping) -> tuple[int, list, list[Column]]:
    n_rows = len(next(filter(_is_column, X.values())))
    columns: list[Column] = []
    for name, values in X.items():
        if not _is_column(values) or len(values) != n_rows or getattr(values, "ndim", 1) != 1:
            raise ValueError(f"Column {name!r} of X must hold one value for each of {n_rows} rows.")
        if isinstance(values, list):
            columns.append(_column(values))
        else:
            column = read_series(values)
            columns.append(unmask(np.asanyarray(values)) if column is None else column)
    return n_rows, list(X), columns
