"""The bin codes of many batches, written into those of one table."""

import numpy as np

from fastmargin._data.binned import Bins, Codes, DenseCodes, SparseCodes
from fastmargin._data.binning import apply_bins
from fastmargin._data.table import Table, is_sparse, row_count
from fastmargin._kernels.runtime.memory import require_memory
from fastmargin._kernels.runtime.team import Team

_BYTES_PER_ENTRY = 6  # a row and a code
_ADVICE = "Read fewer rows or columns, or spread them over machines with fastmargin.dask."


def require_room(n_rows: int, n_columns: int, bytes_per_row: float) -> None:
    require_memory(
        int(n_rows * bytes_per_row) // 8,
        f"Binning {n_rows:,} rows of {n_columns:,} columns",
        _ADVICE,
    )


def require_room_to_boost(codes: Codes, bins: Bins, n_outputs: int) -> None:
    """What a fit is sure to hold: the codes, their copy by row, and each row's numbers."""
    if isinstance(codes, SparseCodes):
        of_codes = (_BYTES_PER_ENTRY + 4) * len(codes.rows)
    else:  # features of few bins may share a byte by row
        of_codes = codes.n_rows * int(bytes_per_row(bins) + np.count_nonzero(bins.sizes > 128))
    require_memory(
        of_codes // 8 + codes.n_rows * (2 * n_outputs + 1),
        f"Boosting on {codes.n_rows:,} rows of {len(bins.columns):,} columns",
        _ADVICE,
    )


def bytes_per_row(bins: Bins, sample: Table | None = None) -> float:
    """Of the codes of a dense table, or of one like this sample."""
    if sample is not None and is_sparse(sample):
        return _BYTES_PER_ENTRY * sample.nnz / max(1, row_count(sample))  # type: ignore[union-attr]
    return len(bins.columns) + int(np.count_nonzero(bins.sizes > 256))


class CodeWriter:
    """The codes are sparse if the first batch is. `n_rows` may be too few, or unknown."""

    def __init__(self, bins: Bins, team: Team, absent_is_missing: bool, n_rows: int = 0) -> None:
        self._bins, self._team, self._absent_is_missing = bins, team, absent_is_missing
        self._n_rows, self._capacity = 0, n_rows
        self._columns: list[np.ndarray] | None = None
        self._parts: list[SparseCodes] = []

    def add(self, table: Table) -> None:
        codes = apply_bins(table, self._bins, self._team, self._absent_is_missing)
        if self._columns is None and isinstance(codes, SparseCodes):
            self._parts.append(codes)
        elif self._parts:
            self._parts.append(_as_sparse(codes, self._parts[0].default_codes))
        else:
            self._write(_as_dense(codes))
        self._n_rows += codes.n_rows

    def finish(self) -> Codes:
        if self._parts:
            return _joined(self._parts, self._n_rows)
        self._resize(self._n_rows)
        return DenseCodes(self._n_rows, self._columns or [])

    def _write(self, codes: DenseCodes) -> None:
        stop = self._n_rows + codes.n_rows
        if self._columns is None:
            dtypes = (np.uint8 if size <= 256 else np.uint16 for size in self._bins.sizes)
            self._columns = [np.empty(self._capacity, dtype) for dtype in dtypes]
        if stop > self._capacity:
            require_room(stop, len(self._columns), bytes_per_row(self._bins))
            self._resize(max(stop, self._capacity + self._capacity // 4))
        for column, part in zip(self._columns, codes.codes, strict=True):
            column[self._n_rows : stop] = part

    def _resize(self, capacity: int) -> None:
        for column in self._columns or ():
            column.resize(capacity, refcheck=False)  # in place, and nobody else has seen it yet
        self._capacity = capacity


def _as_dense(codes: Codes) -> DenseCodes:
    if isinstance(codes, DenseCodes):
        return codes
    matrix = np.repeat(codes.default_codes[:, None], codes.n_rows, axis=1)
    matrix[np.repeat(np.arange(len(matrix)), np.diff(codes.starts)), codes.rows] = codes.codes
    return DenseCodes(codes.n_rows, list(matrix))


def _as_sparse(codes: Codes, defaults: np.ndarray) -> SparseCodes:
    if isinstance(codes, SparseCodes):
        return codes
    matrix = np.array(codes.codes, np.uint16).reshape(len(defaults), codes.n_rows)
    features, rows = np.nonzero(matrix != defaults[:, None])
    starts = np.searchsorted(features, np.arange(len(defaults) + 1)).astype(np.int64)
    entries = rows.astype(np.int32), matrix[features, rows]
    return SparseCodes(codes.n_rows, starts, *entries, defaults)


def _joined(parts: list[SparseCodes], n_rows: int) -> SparseCodes:
    """It empties the list, so that each part goes as soon as it is placed."""
    starts, defaults = sum(part.starts for part in parts), parts[0].default_codes
    assert isinstance(starts, np.ndarray)
    rows, codes = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint16)
    ends, first_row = starts[1:].copy(), n_rows
    while parts:
        part = parts.pop()
        lengths, first_row = np.diff(part.starts), first_row - part.n_rows
        ends -= lengths
        places = np.repeat(ends - part.starts[:-1], lengths) + np.arange(len(part.rows))
        rows[places], codes[places] = part.rows + first_row, part.codes
    return SparseCodes(n_rows, starts, rows, codes, defaults)
