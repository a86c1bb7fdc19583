import numpy as np

from fastmargin._kernels.ranking.queries import Queries
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def derivatives(
    queries: Queries,
    scores: np.ndarray,
    gains: np.ndarray,
    weight: np.ndarray | None,
    weight_scale: float,
    seed: int,
    round_number: int,
    out: np.ndarray,
    team: Team,
) -> None: ...
