from typing import Any

import numpy as np

def sort_segments(values: np.ndarray, bounds: np.ndarray) -> None: ...
def find_edges(
    values: np.ndarray,
    bounds: np.ndarray,
    n_rows: int,
    extremes: np.ndarray,
    max_bins: np.ndarray,
    settings: Any,
) -> tuple[np.ndarray, np.ndarray]: ...
