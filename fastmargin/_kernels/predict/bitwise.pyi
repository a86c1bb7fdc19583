import numpy as np

from fastmargin._kernels.predict.bitwise_plan import BitwisePlan
from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def add_scores(
    plan: BitwisePlan, query: Query, team: Team, scores: np.ndarray, base: np.ndarray | None
) -> None: ...
def find_nodes(plan: BitwisePlan, query: Query, team: Team, nodes: np.ndarray) -> None: ...
