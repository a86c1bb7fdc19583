from typing import Any

import numpy as np

class Features:
    count: int
    n_rows: int
    is_sparse: bool
    def __init__(self, codes: Any, sizes: np.ndarray, is_categorical: np.ndarray) -> None: ...
