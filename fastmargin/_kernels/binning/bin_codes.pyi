from typing import Any

import numpy as np

from fastmargin._kernels.binning.columns import Columns
from fastmargin._kernels.binning.compressed import Compressed
from fastmargin._kernels.runtime.team import Team

def code_dense(table: Columns, bins: Any, team: Team) -> list[np.ndarray]: ...
def code_sparse(
    table: Compressed, bins: Any, absent_is_missing: bool, team: Team
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
