"""Recognise whatever the user passed as X, and reduce it to a matrix or to columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.column import Column, unmask
from fastmargin._data.reading.frames import as_frame, read_frame
from fastmargin._data.reading.quantities import EXACT_INTEGERS
from fastmargin._data.reading.records import are_records, read_records
from fastmargin._data.reading.sparse import canonical_sparse, column_of

MAX_ROWS = 2**30


@dataclass(slots=True)
class Source:
    n_rows: int
    n_columns: int
    names: list | None
    data: Any  # a list of columns, a numeric matrix, or a canonical sparse matrix

    def columns(self, positions: list[int]) -> list[Column]:
        if isinstance(self.data, list):
            return [self.data[j] for j in positions]
        if isinstance(self.data, np.ndarray):
            return [self.data[:, j] for j in positions]
        if positions:
            self.data = self.data.tocsc()
        return [column_of(self.data, j) for j in positions]

    def select(self, positions: list[int]) -> "Source":
        """Some columns, without their names."""
        is_sparse = scipy.sparse.issparse(self.data)
        data = canonical_sparse(self.data[:, positions]) if is_sparse else self.columns(positions)
        return Source(self.n_rows, len(positions), None, data)

    def take(self, rows: np.ndarray) -> "Source":
        data = [c[rows] for c in self.data] if isinstance(self.data, list) else self.data[rows]
        if not isinstance(data, list | np.ndarray):
            data.sort_indices()
        return Source(len(rows), self.n_columns, self.names, data)


class Unread:
    """Rows that are not in memory, and that only a reader of batches can take."""

    @property
    def n_rows(self) -> int:
        raise NotImplementedError


def count_rows(X: Any) -> int:
    if isinstance(X, Source | Unread):
        return X.n_rows
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple):
        return len(X)
    return read(X).n_rows if are_records(X) else _recognise(X)[1].shape[0]


def read(X: Any, schema_names: Any = ()) -> Source:
    """Dicts need the `schema_names` of a fitted model, where None says that it has none."""
    if type(X) is Source:
        return X
    if are_records(X):
        if schema_names is None:
            raise ValueError("X is given by name, but the model was fitted without column names.")
        n_rows, names, columns = read_records(X, schema_names)
        return Source(n_rows, len(names), names, columns)
    is_frame, X = _recognise(X)
    n_rows = X.shape[0]
    if is_frame:
        names, data = read_frame(X)
        return Source(n_rows, len(names), names, data)
    if X.dtype.names:
        return Source(n_rows, len(X.dtype), list(X.dtype.names), _fields(X))
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if scipy.sparse.issparse(X):
        data = canonical_sparse(X)
    elif X.dtype.kind in "biuf" and not np.ma.is_masked(X):
        data = np.asarray(X)
    else:
        data = [unmask(column) for column in (X if np.ma.is_masked(X) else np.asarray(X)).T]
    return Source(n_rows, X.shape[1], None, data)


def _recognise(X: Any) -> tuple[bool, Any]:
    """Whether X is a frame, and X as a frame, a sparse matrix or an array, of a valid shape."""
    frame = None if scipy.sparse.issparse(X) else as_frame(X)
    if frame is not None:
        data = frame
    else:
        data = X if isinstance(X, np.ndarray) or scipy.sparse.issparse(X) else _as_array(X)
        if data.ndim != (1 if data.dtype.names else 2):
            raise ValueError(_wrong_dimensions(X, data))
    if data.shape[0] > MAX_ROWS:
        raise ValueError(f"X has {data.shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")
    return frame is not None, data


def _as_array(X: Any) -> np.ndarray:
    if not isinstance(X, list | tuple):
        return np.asarray(X)
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("X must be 2-D: rows of one length, with one value in a cell.") from None
    # NumPy's common type turns numbers beside text into text, and rounds large integers.
    rounded = array.dtype.kind == "f" and (np.abs(array) >= float(EXACT_INTEGERS)).any()
    return np.array(X, dtype=object) if rounded or array.dtype.kind in "US" else array


def _fields(records: np.ndarray) -> list[Column]:
    fields = {name: records[name] for name in records.dtype.names or ()}
    for name, field in fields.items():
        if field.ndim != 1 or field.dtype.names:
            raise ValueError(f"Column {name!r} of X must hold one value in each row.")
    return [unmask(field) for field in fields.values()]


def _wrong_dimensions(X: Any, array: np.ndarray) -> str:
    if array.ndim == 0:
        return f"X must be a 2D array, a frame or a sparse matrix, not {type(X).__name__}."
    message = f"Expected a 2D array for X, got a {array.ndim}D one of shape {array.shape}."
    if array.ndim == 1:
        message += (
            " Reshape your data with array.reshape(-1, 1) if it has a single feature,"
            " or with array.reshape(1, -1) if it is a single row."
        )
    return message
