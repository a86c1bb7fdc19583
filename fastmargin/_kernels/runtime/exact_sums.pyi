import numpy as np

from fastmargin._kernels.runtime.team import Team

def accumulators(threads: int, n_groups: int) -> np.ndarray: ...
def group_totals(
    values: np.ndarray | None,
    weight: np.ndarray | None,
    weight_scale: float,
    group: np.ndarray | None,
    n_groups: int,
    team: Team,
) -> np.ndarray: ...
def merge(totals: np.ndarray) -> None: ...
def rounded(totals: np.ndarray, exponent: int = 0) -> list[float]: ...
