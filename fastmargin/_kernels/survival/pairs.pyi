import numpy as np

def concordance(
    ranks: np.ndarray,
    weight: np.ndarray,
    by_end: np.ndarray,
    by_start: np.ndarray,
    n_earlier: np.ndarray,
) -> float: ...
