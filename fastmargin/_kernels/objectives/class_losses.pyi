import numpy as np

from fastmargin._kernels.objectives.curve import Curve
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def derivatives(
    curve: Curve,
    scores: np.ndarray,
    codes: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    hessian_scale: float,
    out: np.ndarray,
    team: Team,
) -> None: ...
def total(
    measure: str,
    curve: Curve,
    scores: np.ndarray,
    codes: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    team: Team,
    limit: float = ...,
) -> np.ndarray: ...
