"""Sparse matrices in the one form that the kernels read."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.column import Scattered, readable


def canonical_sparse(matrix: Any) -> Any:
    """CSR or CSC, sorted and without duplicates. The caller's arrays are shared, never changed."""
    if matrix.format not in ("csr", "csc"):
        if not matrix.dtype.isnative:
            matrix = matrix.astype(matrix.dtype.newbyteorder("="))
        matrix = matrix.tocsr()
    layout = scipy.sparse.csr_array if matrix.format == "csr" else scipy.sparse.csc_array
    parts = (readable(matrix.data), matrix.indices, matrix.indptr)
    try:
        matrix = layout(
            tuple(np.require(part, requirements=["C", "A"]) for part in parts), matrix.shape
        )
        matrix.check_format()
        if not matrix.nnz and matrix.indptr.any():
            raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"X is a damaged sparse matrix: {error}.") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def with_float_values(matrix: Any) -> Any:
    if matrix.dtype.kind == "f":
        return matrix
    values = matrix.data.astype(np.result_type(matrix.dtype, np.float32))
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def column_of(csc: Any, column: int) -> Scattered:
    entries = slice(csc.indptr[column], csc.indptr[column + 1])
    return Scattered(csc.shape[0], csc.indices[entries], csc.data[entries])


def scatter_like(original: Scattered, encoded: np.ndarray) -> Scattered:
    """Keep the stored entries, and store the absent ones too if they no longer are zero."""
    stored = encoded != 0
    stored[original.rows] = True
    return Scattered(original.n_rows, np.flatnonzero(stored), encoded[stored])


def join_columns(columns: list[Any], n_rows: int) -> scipy.sparse.csc_array:
    """From scattered columns and dense ones, whose every row is stored."""
    every_row = np.arange(n_rows, dtype=np.int32)
    rows = [c.rows if isinstance(c, Scattered) else every_row for c in columns]
    values = [c.values if isinstance(c, Scattered) else c for c in columns]
    dtype = np.result_type(np.float32, *{part.dtype for part in values})
    starts = np.cumsum([0, *map(len, rows)])
    index_dtype = np.int32 if starts[-1] < 2**31 else np.int64
    return scipy.sparse.csc_array(
        (
            np.concatenate(values, dtype=dtype),
            np.concatenate(rows, dtype=index_dtype),
            starts.astype(index_dtype),
        ),
        (n_rows, len(columns)),
    )


def replace_columns(csc: Any, replacements: dict[int, Scattered]) -> scipy.sparse.csc_array:
    n_rows, n_columns = csc.shape
    order = np.arange(n_columns)
    order[list(replacements)] = n_columns + np.arange(len(replacements))
    parts = [with_float_values(csc), join_columns(list(replacements.values()), n_rows)]
    return scipy.sparse.csc_array(scipy.sparse.hstack(parts, format="csc")[:, order])


def with_zeros_stored(table: Any, X: Any) -> Any:
    """Only a sparse matrix has absent entries. The zeros of a frame's sparse columns are values."""
    is_matrix = scipy.sparse.issparse(getattr(X, "data", None)) or scipy.sparse.issparse(X)
    return table if is_matrix or not scipy.sparse.issparse(table) else table.toarray()
