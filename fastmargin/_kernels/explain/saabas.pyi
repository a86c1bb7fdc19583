import numpy as np

from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime.team import Team

def explain(query: Query, team: Team, result: np.ndarray, shares: np.ndarray) -> None: ...
