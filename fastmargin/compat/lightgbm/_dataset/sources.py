"""Rows that come in parts: one under another, or side by side."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.batches.passes import Batches
from fastmargin._data.reading.source import Source, read
from fastmargin._parameters import Integer, check_value
from fastmargin.compat._shared.options import as_list
from fastmargin.compat._shared.streams import Stream, by_batch


class Sequence(ABC):
    """Rows that are fetched `batch_size` at a time. A Dataset keeps only their bins."""

    batch_size = 4096

    @abstractmethod
    def __getitem__(self, idx: Any) -> np.ndarray:
        """The rows of a slice, as a matrix."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of rows."""


def are_blocks(data: Any) -> bool:
    if isinstance(data, list) and data:
        return isinstance(data[0], Sequence) or getattr(data[0], "ndim", 0) == 2
    return isinstance(data, Sequence)


def streamed(blocks: Any) -> Stream:
    blocks = list(as_list(blocks))
    return Stream.of(Batches(lambda: (batch for block in blocks for batch in _batches(block))))


def stacked(stream: Stream, rows: np.ndarray | None = None) -> np.ndarray:
    """All the rows, or some increasing ones, for the few methods that need their values."""

    def chosen(X: Source, own: slice) -> np.ndarray:
        values = np.column_stack(X.data) if isinstance(X.data, list) else X.data
        if rows is None:
            return values.copy()  # a reader may fill one buffer again and again
        return values[rows[slice(*np.searchsorted(rows, [own.start, own.stop]))] - own.start]

    return by_batch(stream, chosen)


def _batches(block: Any) -> Iterator[np.ndarray]:
    if not isinstance(block, Sequence):
        yield np.asarray(block)
        return
    n_rows, size = len(block), block.batch_size or Sequence.batch_size
    check_value("batch_size", size, [Integer(1)])
    for start in range(0, n_rows, size):
        yield _rows(block, start, min(start + size, n_rows))


def _rows(sequence: Sequence, start: int, stop: int) -> np.ndarray:
    rows = np.asarray(sequence[start:stop])
    if rows.shape[:1] != (stop - start,):
        raise ValueError(f"Rows {start}:{stop} of a Sequence have the shape {rows.shape}.")
    return rows


def side_by_side(left: Any, right: Any) -> Any:
    """Of the same kind as `left`, unless only a frame can hold the columns of `right`."""
    if not (_has_labels(right) or hasattr(left, "columns")):
        if scipy.sparse.issparse(left):
            right = scipy.sparse.csr_matrix(right)
            return scipy.sparse.hstack([left, right], format=left.format)
        return np.hstack([left, _dense(right)])
    import pandas

    frames = [pandas.DataFrame(_dense(each)).reset_index(drop=True) for each in (left, right)]
    return pandas.concat(frames, axis=1, ignore_index=True)


def _has_labels(data: Any) -> bool:
    return hasattr(data, "columns") and any(each.kind not in "biuf" for each in _dense(data).dtypes)


def _dense(data: Any) -> Any:
    """An array or a pandas frame."""
    if scipy.sparse.issparse(data):
        return data.toarray()
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def with_width(data: Any, n_columns: int) -> Any:
    """Without the columns past so many, and with zeros for those that are lacking."""
    if scipy.sparse.issparse(data):
        data = data.copy()
        data.resize(data.shape[0], n_columns)
        return data
    if (width := read(data).n_columns) == n_columns:
        return data
    data = _dense(data) if hasattr(data, "columns") else np.asarray(data)
    if width < n_columns:
        return side_by_side(data, np.zeros((len(data), n_columns - width)))
    return getattr(data, "iloc", data)[:, :n_columns]
