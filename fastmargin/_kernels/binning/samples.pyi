from collections.abc import Callable

import numpy as np

from fastmargin._kernels.binning.columns import Columns
from fastmargin._kernels.binning.compressed import Compressed
from fastmargin._kernels.runtime.team import Team

def draw_rows(n_rows: int, row_ids: np.ndarray | None, chance: int) -> np.ndarray: ...
def run_tasks(function: Callable[[int], None], count: int, team: Team) -> None: ...
def dense_extremes(table: Columns, team: Team) -> np.ndarray: ...
def sparse_extremes(table: Compressed, absent_is_missing: bool, team: Team) -> np.ndarray: ...
def count_entries(table: Compressed, rows: np.ndarray | None, team: Team) -> np.ndarray: ...
def copy_dense(
    table: Columns,
    rows: np.ndarray | None,
    columns: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None: ...
def copy_sparse(
    table: Compressed,
    rows: np.ndarray | None,
    columns: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None: ...
