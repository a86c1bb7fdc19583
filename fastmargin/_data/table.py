"""Features as the kernels read them, once a schema has encoded the user's data."""

from typing import TypeAlias

import numpy as np
import scipy.sparse

Table: TypeAlias = np.ndarray | list[np.ndarray] | scipy.sparse.csr_array | scipy.sparse.csc_array
"""A matrix or a list of columns that `Columns` accepts, or a canonical sparse matrix.

A numeric value means what it does as a float64, and NaN is missing. A categorical column holds
level codes from 0, where a negative code or NaN is missing. Sparse values are float32 or float64,
sorted and without duplicates; an absent entry is zero unless the model says that it is missing.
"""


def is_sparse(table: Table) -> bool:
    return not isinstance(table, np.ndarray | list)


def row_count(table: Table) -> int:
    return len(table[0]) if isinstance(table, list) else table.shape[0]
