import numpy as np

from fastmargin._kernels.runtime.team import Team

def area(
    curve: str,
    scores: np.ndarray,
    positive_share: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    team: Team,
) -> float: ...
