import numpy as np

from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def measure_paths(query: Query, depths: np.ndarray, distinct: np.ndarray) -> None: ...
def explain(
    query: Query,
    team: Team,
    result: np.ndarray,
    shares: np.ndarray,
    depths: np.ndarray,
    rule_starts: np.ndarray,
    rule_sizes: np.ndarray,
    rules: np.ndarray,
) -> None: ...
