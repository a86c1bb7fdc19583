import numpy as np

from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def derivatives(
    family: str,
    parameters: np.ndarray,
    scale: float,
    scores: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    out: np.ndarray,
    team: Team,
    conventions: dict[str, float],
) -> None: ...
def total(
    family: str,
    parameters: np.ndarray,
    scale: float,
    scores: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    team: Team,
) -> np.ndarray: ...
def store_given(
    gradient: np.ndarray,
    hessian: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    out: np.ndarray,
) -> None: ...
