from typing import Any

import numpy as np

from fastmargin._kernels.runtime.team import Team

class Features:
    count: int
    n_rows: int
    is_sparse: bool
    def __init__(self, codes: Any, sizes: np.ndarray, is_categorical: np.ndarray) -> None: ...

class RowLayout:
    features: Features
    n_blocks: int
    def __init__(self, features: Features, block_ends: list[int], team: Team) -> None: ...
