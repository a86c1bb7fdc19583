import numpy as np

from fastmargin._kernels.objectives.curve import Curve
from fastmargin._kernels.ranking.queries import Queries
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...
def derivatives(
    queries: Queries,
    curve: Curve,
    scores: np.ndarray,
    gains: np.ndarray,
    discounts: np.ndarray | None,
    weight: np.ndarray | None,
    weight_scale: float,
    out: np.ndarray,
    team: Team,
    *,
    truncation: int,
    sampled_pairs: int,
    seed: int,
    round_number: int,
    newton: bool,
    by_score_gap: bool,
    damping: float,
    gradient_scale: float,
    hessian_scale: float,
    propensities: np.ndarray | None = None,
    costs: np.ndarray | None = None,
) -> None: ...
