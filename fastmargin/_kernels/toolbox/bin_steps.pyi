from typing import Any

import numpy as np

from fastmargin._kernels.runtime.team import Team

class BinnedRows:
    def __init__(self, codes: Any, bins: Any) -> None: ...
    def sums(self, values: np.ndarray, team: Team) -> np.ndarray: ...
    def fit(
        self,
        sums: np.ndarray,
        bin_weights: np.ndarray,
        rates: np.ndarray,
        chosen: np.ndarray,
        steps: np.ndarray,
    ) -> None: ...
    def add(self, chosen: np.ndarray, steps: np.ndarray, scores: np.ndarray) -> None: ...
