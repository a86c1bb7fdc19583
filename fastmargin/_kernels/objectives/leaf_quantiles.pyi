import numpy as np

from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team

class Selection:
    def __init__(
        self,
        y: np.ndarray,
        scores: np.ndarray,
        weight: np.ndarray | None,
        leaf_of_row: np.ndarray,
        n_leaves: int,
        level: float,
        method: str,
        unit: float,
        team: Team,
        cluster: Cluster,
    ) -> None: ...
    def quantiles(self) -> np.ndarray: ...
    def depths(self) -> np.ndarray: ...

def towards_previous_rows(
    y: np.ndarray,
    scores: np.ndarray,
    weight: np.ndarray,
    leaf_of_row: np.ndarray,
    quantiles: np.ndarray,
    depths: np.ndarray,
) -> None: ...
