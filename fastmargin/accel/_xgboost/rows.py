"""The user's data as XGBoost reads it: float32, with codes for categories and NaN for missing."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.frames import is_a
from fastmargin.accel._xgboost.categories import KEEPS_LABELS, Labels, labels_of, new_codes
from fastmargin.accel._xgboost.handles import RELEASE
from fastmargin.compat._shared.options import refuse

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_PLAIN = frozenset([*_INTEGERS, "float32", "float64", "bool"])
_NULLABLE = [name.title().replace("Ui", "UI") for name in _PLAIN - {"bool"}]
_OF_ARROW = frozenset([*_INTEGERS, "float", "double", "bool"])
_OF_PANDAS = _PLAIN.union(_NULLABLE, ["float16", "boolean", "category"])
_OF_PANDAS |= {f"{name}[pyarrow]" for name in _OF_ARROW}
_CODE_LIMIT = 2**24
_VALUES_IN_BLOCK = 1 << 18


@dataclass(frozen=True)
class Rows:
    table: Any  # an array, or a canonical CSR matrix
    dictionaries: dict[int, Any] = field(default_factory=dict)  # of pandas or of Arrow, by column

    @cached_property
    def labels(self) -> dict[int, Labels]:
        return {j: labels_of(each) for j, each in self.dictionaries.items() if KEEPS_LABELS}

    @property
    def values(self) -> np.ndarray:
        return self.table.data if scipy.sparse.issparse(self.table) else self.table

    def has_infinity(self) -> bool:
        flat = self.values.ravel("K")
        starts = range(0, len(flat), _VALUES_IN_BLOCK)
        return any(np.isinf(flat[k : k + _VALUES_IN_BLOCK]).any() for k in starts)

    def check_codes(self, columns: list[int]) -> None:
        """XGBoost refuses other codes in training, and takes them for unseen ones in prediction."""
        if columns := [j for j in columns if j not in self.dictionaries]:
            codes = Rows(self.table[:, columns]).values
            if ((codes < 0) | (codes >= _CODE_LIMIT)).any():
                refuse(f"a category's code below 0 or above {_CODE_LIMIT - 1:,}")

    def in_codes_of(self, known: dict[int, Labels]) -> Any:
        """The table for a model that has these labels."""
        if not known or not self.labels or self.labels == known:
            return self.table
        if self.labels.keys() != known.keys():
            refuse("other categorical columns than the model's")
        table = self.table.copy("K")
        for j, labels in self.labels.items():
            codes = np.append(new_codes(labels, known[j]), np.float32("nan"))
            table[:, j] = codes[_integers(table[:, j])]
        return table

    def take(self, rows: np.ndarray) -> "Rows":
        return replace(self, table=self.table[rows])

    def for_xgboost(self) -> Any:
        """Data from which XGBoost reads these same rows and labels."""
        if not (self.dictionaries and KEEPS_LABELS):
            return self.table
        columns = {str(j): column for j, column in enumerate(self.table.T)}
        if is_a(next(iter(self.dictionaries.values())), "pandas", "Index"):
            import pandas

            for j, each in self.dictionaries.items():
                columns[str(j)] = pandas.Categorical.from_codes(_integers(columns[str(j)]), each)
            return pandas.DataFrame(columns, copy=False)
        import pyarrow

        for j, each in self.dictionaries.items():
            codes = _integers(columns[str(j)])
            columns[str(j)] = pyarrow.DictionaryArray.from_arrays(codes, each, mask=codes < 0)
        return pyarrow.table(columns)


def as_table(data: Any) -> Any:
    """An array, a CSR matrix, a pandas frame or an Arrow table. None if we do not read the data."""
    if isinstance(data, np.ndarray):
        is_plain = data.ndim == 2 and data.dtype.kind in "biufO" and data.dtype.isnative
        return data if is_plain and not np.ma.isMaskedArray(data) else None
    if scipy.sparse.issparse(data):
        if data.ndim != 2 or data.format not in ("csr", "csc", "coo"):
            return None
        data = scipy.sparse.csr_matrix(data)
        data = data if data.has_sorted_indices else data.sorted_indices()
        return data if data.has_canonical_format and data.dtype.name in _PLAIN else None
    if is_a(data, "pandas", "Series"):
        data = data.to_frame()
    if is_a(data, "pandas", "DataFrame"):
        kinds = {getattr(each, "subtype", each).name for each in data.dtypes}  # sparse ones too
        return data if data.columns.is_unique and kinds <= _OF_PANDAS else None
    if RELEASE >= (3, 0) and is_a(data, "polars", "DataFrame"):
        if RELEASE >= (3, 3) and "Categorical" in (type(each).__name__ for each in data.dtypes):
            return None  # which XGBoost refuses
        data = data.to_arrow()
    if not is_a(data, "pyarrow", "Table"):
        return None
    kinds = {str(each).partition("<")[0] for each in data.schema.types}
    is_plain = kinds - ({"dictionary"} if KEEPS_LABELS else set()) <= _OF_ARROW
    return data.combine_chunks() if is_plain else None


def has_dictionaries(table: Any) -> bool:
    if is_a(table, "pandas", "DataFrame"):
        return any(each.name == "category" for each in table.dtypes)
    return is_a(table, "pyarrow", "Table") and any(map(_is_dictionary, table.schema.types))


def read_rows(table: Any, missing: float, copy: bool) -> Rows:
    """From what `as_table` gave. Without `copy`, the rows may share its memory."""
    copy |= not np.isnan(missing)
    with np.errstate(over="ignore"):
        if isinstance(table, np.ndarray):
            rows = Rows(np.asarray(table).astype(np.float32, "K", copy=copy))
        elif scipy.sparse.issparse(table):
            rows = Rows(table.astype(np.float32, copy=copy))
        elif is_a(table, "pandas", "DataFrame"):
            rows = _from_pandas(table, copy)
        else:
            rows = _from_arrow(table)
        if not np.isnan(missing):
            rows.values[rows.values == np.float32(missing)] = np.nan
    return rows


def from_entries(entries: Any) -> Rows:
    """From a real DMatrix's `get_data`, which leaves out what is missing."""
    n_rows, n_columns = entries.shape
    entries.sort_indices()
    if not entries.has_canonical_format:
        refuse("a sparse matrix with two entries in one place")
    if entries.nnz == n_rows * n_columns:
        return Rows(entries.data.reshape(n_rows, n_columns))
    if 2 * entries.nnz < n_rows * n_columns:
        return Rows(entries)
    table = np.full(entries.shape, np.nan, np.float32)
    table[np.repeat(np.arange(n_rows), np.diff(entries.indptr)), entries.indices] = entries.data
    return Rows(table)


def _from_pandas(frame: Any, copy: bool) -> Rows:
    if all(isinstance(each, np.dtype) for each in frame.dtypes):
        return Rows(frame.to_numpy(np.float32, copy))
    rows = Rows(np.empty(frame.shape, np.float32, "F"))
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.name == "category":
            rows.dictionaries[j] = column.array.categories
            rows.table[:, j] = codes = column.array.codes
            rows.table[codes < 0, j] = np.nan
        elif isinstance(column.dtype, np.dtype):
            rows.table[:, j] = column.to_numpy()
        else:
            rows.table[:, j] = column.to_numpy(np.float32, na_value=np.nan)
    return rows


def _from_arrow(table: Any) -> Rows:
    rows = Rows(np.empty(table.shape, np.float32, "F"))
    for j, column in enumerate(each.combine_chunks() for each in table.columns):
        if _is_dictionary(column.type):
            rows.dictionaries[j], column = column.dictionary, column.indices
        rows.table[:, j] = column.cast("float32", safe=False).to_numpy(zero_copy_only=False)
    return rows


def _is_dictionary(kind: Any) -> bool:
    return hasattr(kind, "index_type")


def _integers(codes: np.ndarray) -> np.ndarray:
    return np.nan_to_num(codes, nan=-1).astype(np.int32)
