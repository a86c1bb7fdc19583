"""One column's values as a peer's category codes, or as the labels that stand for them."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.categories import (
    MAX_LEVELS,
    canonical_labels,
    factorize,
    learn_levels,
)
from fastmargin._data.reading.column import Coded, Kind
from fastmargin._data.reading.quantities import as_numbers, resolve
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin.compat._shared.options import refuse

_CODE_LIMIT = 2**31


def labels_of(column: Any) -> tuple:
    """A dtype's categories in their own order, used or not. Text is sorted, as pandas would."""
    coded = factorize(column)
    if not coded.from_dtype:
        return learn_levels(coded, LOCAL)
    return tuple([label for label in canonical_labels(coded.labels) if label is not None])


def can_be_codes(column: Any) -> bool:
    kind, resolved = resolve(column)
    if kind != Kind.NUMBER:
        return kind == Kind.EMPTY
    return not np.nanmax(as_numbers(resolved)) >= _CODE_LIMIT


def values_of(table: Any, j: int) -> np.ndarray:
    """From a list of columns, or a view of a compressed column's entries."""
    if scipy.sparse.issparse(table):
        return table.data[table.indptr[j] : table.indptr[j + 1]]
    return table[j]


def as_codes(values: np.ndarray) -> Coded:
    """A fraction is cut off, and a negative number is missing."""
    if values.dtype.kind == "i" and values.itemsize <= 2 and values.min(initial=0) >= -1:
        codes = values
    else:
        if (largest := np.nanmax(values, initial=0)) >= _CODE_LIMIT and np.isfinite(largest):
            refuse(f"category codes as large as {largest:g} in an array", "Pass a frame.")
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.int32)
        codes[~((values >= 0) & (values < _CODE_LIMIT))] = -1
    if (last := int(codes.max(initial=0))) <= MAX_LEVELS:
        return Coded(codes, np.arange(last + 1))
    labels = np.unique(codes[codes >= 0])
    return Coded(np.where(codes < 0, -1, np.searchsorted(labels, codes)), labels)
