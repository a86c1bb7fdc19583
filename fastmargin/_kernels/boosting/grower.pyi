from typing import Any

import numpy as np

from fastmargin._kernels.boosting.histogram.row_layout import RowLayout
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...

class Grower:
    leaf_of_row: np.ndarray
    n_threads: int
    barriers: int
    max_leaves: int
    def __init__(
        self,
        layout: RowLayout,
        settings: dict[str, Any],
        team: Team,
        cluster: Cluster,
        *,
        n_grids: int,
        n_shards: int,
        n_slots: int,
        least_kept: int,
        most_trees: int,
        scan_costs: np.ndarray,
        monotone: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        row_ids: np.ndarray | None = None,
        feature_weights: np.ndarray | None = None,
        gain_factors: np.ndarray | None = None,
    ) -> None: ...
    def grow(
        self,
        derivatives: np.ndarray,
        units: Any,
        first_tree: int,
        scores: np.ndarray | None,
        rows: np.ndarray | None = None,
    ) -> list[bytearray]: ...
    def set_learning_rate(self, rate: float) -> None: ...
