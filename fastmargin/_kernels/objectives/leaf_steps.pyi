import numpy as np

from fastmargin._kernels.runtime.team import Team

def add_steps(
    values: np.ndarray, leaf_of_row: np.ndarray, scores: np.ndarray, team: Team
) -> None: ...
def clipped_totals(
    values: np.ndarray,
    leaf_of_row: np.ndarray,
    scores: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    limit: float,
    team: Team,
) -> np.ndarray: ...
