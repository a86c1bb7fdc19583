import numpy as np

def area(
    curve: str,
    scores: np.ndarray,
    positive_share: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
) -> float: ...
