from typing import Any

import numpy as np

from fastmargin._kernels.linear_leaves.terms import Terms
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...

class LeafRows:
    n_left_out: int
    def __init__(self, table: Any, absent_is_missing: bool, team: Team) -> None: ...
    def group(self, leaf_of_row: np.ndarray, n_leaves: int) -> None: ...
    def fit(
        self, terms: Terms, derivatives: np.ndarray, l2: float, rate: float, own_level: bool
    ) -> None: ...
    def add(self, terms: Terms, scores: np.ndarray, factor: float = ...) -> None: ...
