import numpy as np

from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime.team import Team

def add_scores(query: Query, team: Team, scores: np.ndarray, base: np.ndarray | None) -> None: ...
def find_nodes(query: Query, team: Team, nodes: np.ndarray) -> None: ...
