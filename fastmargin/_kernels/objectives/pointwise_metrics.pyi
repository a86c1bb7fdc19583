import numpy as np

from fastmargin._kernels.runtime.team import Team

FORMULAS: dict[str, int]

def compiled_path() -> str: ...
def total(
    formula: str,
    parameters: np.ndarray,
    predictions: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    team: Team,
    least: float = ...,
) -> np.ndarray: ...
