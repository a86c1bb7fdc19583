import numpy as np

from fastmargin._kernels.ranking.queries import Queries
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def by_query(
    formula: str,
    queries: Queries,
    scores: np.ndarray,
    gains: np.ndarray,
    discounts: np.ndarray,
    averages_ties: bool,
    team: Team,
) -> np.ndarray: ...
