import numpy as np

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

def sum_by_bin(
    features: Features,
    chosen: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    team: Team,
) -> None: ...
def add_by_bin(
    features: Features,
    chosen: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
    team: Team,
) -> None: ...
