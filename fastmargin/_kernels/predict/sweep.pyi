import numpy as np

from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.predict.sweep_plan import SweepPlan
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def add_scores(
    plan: SweepPlan, query: Query, team: Team, scores: np.ndarray, base: np.ndarray | None
) -> None: ...
