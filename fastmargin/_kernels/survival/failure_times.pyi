import numpy as np

from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def derivatives(
    distribution: str,
    scale: float,
    scores: np.ndarray,
    log_bounds: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    limit: float,
    least_curvature: float,
    out: np.ndarray,
    team: Team,
) -> None: ...
def total(
    distribution: str,
    scale: float,
    scores: np.ndarray,
    log_bounds: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    limit: float,
    team: Team,
) -> np.ndarray: ...
