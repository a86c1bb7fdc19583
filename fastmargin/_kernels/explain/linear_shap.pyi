import numpy as np

from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def explain(
    query: Query,
    team: Team,
    result: np.ndarray,
    shares: np.ndarray,
    means: np.ndarray,
    rules: np.ndarray,
    most_points: int,
) -> None: ...
