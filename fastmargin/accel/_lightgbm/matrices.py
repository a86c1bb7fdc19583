"""Between the C interface's matrices and NumPy's and SciPy's."""

import ctypes
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin.accel._kept_rows import KeptArray
from fastmargin.accel._lightgbm.library import array_at, plain, pointer_to, type_code


def dense(values: Any, _: Any, n_rows: Any, n_columns: Any, is_by_row: Any) -> np.ndarray:
    shape = plain(n_rows), plain(n_columns)
    flat = array_at(values, shape[0] * shape[1])
    return flat.reshape(shape, order="C" if plain(is_by_row) else "F")


def blocks(n_blocks: Any, values: Any, code: Any, heights: Any, width: Any, layouts: Any) -> Any:
    """Older releases give one layout for all."""
    kind = ctypes.POINTER(ctypes.c_double if plain(code) else ctypes.c_float)
    parts = []
    for k in range(plain(n_blocks)):
        layout = layouts[k] if isinstance(layouts, ctypes.Array) else layouts
        parts.append(dense(ctypes.cast(values[k], kind), code, heights[k], width, layout))
    return np.concatenate(parts)


def by_rows(*arguments: Any) -> Any:
    arrays, n_lines, width = _compressed(*arguments)
    return scipy.sparse.csr_matrix(arrays, (n_lines, width))


def by_columns(*arguments: Any) -> Any:
    arrays, n_lines, height = _compressed(*arguments)
    return scipy.sparse.csc_matrix(arrays, (height, n_lines))


def _compressed(
    starts: Any, _: Any, indices: Any, values: Any, __: Any, n_starts: Any, size: Any, length: Any
) -> tuple[tuple, int, int]:
    arrays = array_at(values, size), array_at(indices, size), array_at(starts, n_starts)
    return arrays, plain(n_starts) - 1, plain(length)


# By the end of a function's name: how many arguments describe its matrix, and their reader.
READERS: dict[str, Any] = {
    "Mat": (5, dense),
    "Mats": (6, blocks),
    "CSR": (8, by_rows),
    "CSC": (8, by_columns),
}


class KeptMatrix:
    """A data set's values, from which LightGBM can still make its own."""

    def __init__(self, matrix: Any) -> None:
        self._is_sparse = scipy.sparse.issparse(matrix)
        arrays = (matrix.data, matrix.indices, matrix.indptr) if self._is_sparse else (matrix,)
        self._kept = list(map(KeptArray, arrays))
        kept = tuple(each.values for each in self._kept)
        self.values = type(matrix)(kept, matrix.shape) if self._is_sparse else kept[0]

    def check_unchanged(self) -> None:
        for each in self._kept:
            each.check_unchanged("Dataset")

    def creation(self) -> tuple[Any, ...]:
        """The function that makes a data set of them, and its first arguments."""
        self.check_unchanged()
        return creation_from(self.values)


def creation_from(matrix: Any) -> tuple[Any, ...]:
    if not scipy.sparse.issparse(matrix):
        layout = *matrix.shape, int(matrix.flags.c_contiguous)
        return "LGBM_DatasetCreateFromMat", pointer_to(matrix), type_code(matrix), *layout
    sizes = len(matrix.indptr), len(matrix.data), matrix.shape[matrix.format == "csr"]
    return (
        f"LGBM_DatasetCreateFrom{matrix.format.upper()}",
        *(pointer_to(matrix.indptr), type_code(matrix.indptr)),
        pointer_to(matrix.indices.astype(np.int32, copy=False)),
        *(pointer_to(matrix.data), type_code(matrix.data)),
        *map(ctypes.c_int64, sizes),
    )
