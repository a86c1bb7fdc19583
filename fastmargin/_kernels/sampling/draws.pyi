import numpy as np

from fastmargin._kernels.runtime.team import Team

SIZES: np.ndarray

def compiled_path() -> str: ...
def stream(key: int, *counters: int) -> int: ...
def uniforms(key: int, count: int) -> np.ndarray: ...
def stratify(
    derivatives: np.ndarray, factors: tuple[float, float, float], strata: np.ndarray, team: Team
) -> np.ndarray: ...
def draw_rows(
    key: int,
    ids: np.ndarray | None,
    strata: np.ndarray | None,
    chances: np.ndarray,
    drawn: np.ndarray,
    team: Team,
    derivatives: np.ndarray | None = None,
    weighted: np.ndarray | None = None,
) -> None: ...
