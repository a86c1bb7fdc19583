from typing import Any

import numpy as np

from fastmargin._kernels.columns import Columns
from fastmargin._kernels.compressed import Compressed
from fastmargin._kernels.team import Team

def code_dense(table: Columns, bins: Any, team: Team) -> list[np.ndarray]: ...
def code_sparse(
    table: Compressed, bins: Any, absent_is_missing: bool, team: Team
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
