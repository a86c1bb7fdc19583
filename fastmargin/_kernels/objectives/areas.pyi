import numpy as np

def areas(
    scores: np.ndarray, is_positive: np.ndarray, weight: np.ndarray | None, weight_scale: float
) -> tuple[float, float]: ...
