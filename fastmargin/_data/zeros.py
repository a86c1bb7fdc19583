"""Tables whose zeros are missing values."""

from collections.abc import Sequence

import numpy as np

from fastmargin._data.reading.column import Scattered
from fastmargin._data.reading.sparse import column_of, replace_columns
from fastmargin._data.table import Table

ZERO = float(np.float32(1e-35))  # LightGBM reads any input of at most this size as zero


def with_zeros_missing(table: Table, columns: Sequence[int], filled: Sequence[int]) -> Table:
    """NaN for the zeros of some columns, for a reader that takes absent entries as missing.

    The `filled` columns of a sparse table therefore store their zeros.
    """
    if isinstance(table, list):
        chosen = set(columns)
        return [_blanked(each, True) if j in chosen else each for j, each in enumerate(table)]
    is_chosen = np.zeros(table.shape[1], bool)
    is_chosen[list(columns)] = True
    if isinstance(table, np.ndarray):
        return _blanked(table, is_chosen)
    csc = table.tocsc(copy=True)
    csc.data = _blanked(csc.data, np.repeat(is_chosen, np.diff(csc.indptr)))
    n_rows = csc.shape[0]
    whole = {j: Scattered(n_rows, np.arange(n_rows), column_of(csc, j).dense()) for j in filled}
    return replace_columns(csc, whole) if whole else csc


def _blanked(values: np.ndarray, is_chosen: np.ndarray | bool) -> np.ndarray:
    return np.where((values >= -ZERO) & (values <= ZERO) & is_chosen, np.nan, values)
