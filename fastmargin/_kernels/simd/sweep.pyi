import numpy as np

from fastmargin._kernels.query import Query
from fastmargin._kernels.sweep_plan import SweepPlan
from fastmargin._kernels.team import Team

def compiled_path() -> str: ...
def add_scores(
    plan: SweepPlan, query: Query, team: Team, scores: np.ndarray, base: np.ndarray | None
) -> None: ...
