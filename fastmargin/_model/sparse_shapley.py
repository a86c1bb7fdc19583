"""SHAP values as sparse matrices: only the columns that the trees split on can have any."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.table import Table, row_count
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble

_BLOCK_VALUES = 1 << 20  # that are dense at one time
_FEWEST_BLOCK_ROWS = 64


def sparse_contributions(
    ensemble: Ensemble, table: Table, team: Team, by_weight: bool = False
) -> list[scipy.sparse.csr_array]:
    """`Ensemble.contributions` as a matrix of (rows, columns + 1) for each output."""
    trees, n_rows = ensemble.trees, row_count(table)
    used = np.union1d(trees.used_columns(), [0])  # a table needs one column at least
    zeros = tuple(np.flatnonzero(np.isin(used, ensemble.zero_is_missing)).tolist())
    narrow = replace(
        ensemble, trees=trees.narrowed(used), n_columns=len(used), zero_is_missing=zeros
    )
    table = _take_columns(table, used)
    step = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // (ensemble.n_outputs * (len(used) + 1)))
    blocks = []
    for start in range(0, max(1, n_rows), step):
        rows = slice(start, start + step)
        part = [each[rows] for each in table] if isinstance(table, list) else table[rows]
        values = narrow.contributions(part, team, by_weight=by_weight)
        blocks.append([scipy.sparse.csr_array(each) for each in values.transpose(1, 0, 2)])
    places = np.append(used, ensemble.n_columns)
    return [_widened(scipy.sparse.vstack(own, "csr"), places) for own in zip(*blocks, strict=True)]


def _take_columns(table: Table, columns: np.ndarray) -> Any:
    if isinstance(table, list):
        return [table[j] for j in columns]
    return table[:, columns] if isinstance(table, np.ndarray) else table[:, columns].tocsr()


def _widened(narrow: Any, places: np.ndarray) -> scipy.sparse.csr_array:
    indices = places.astype(narrow.indices.dtype)[narrow.indices]
    shape = narrow.shape[0], places[-1] + 1
    return scipy.sparse.csr_array((narrow.data, indices, narrow.indptr), shape)
