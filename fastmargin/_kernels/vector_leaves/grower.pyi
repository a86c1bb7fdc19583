from typing import Any

import numpy as np

from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

def compiled_path() -> str: ...

class VectorGrower:
    leaf_of_row: np.ndarray
    def __init__(
        self,
        features: Features,
        settings: dict[str, Any],
        team: Team,
        cluster: Cluster,
        *,
        n_outputs: int,
        block_ends: list[int],
        shares_rows: bool,
        n_slots: int,
        least_kept: int,
        usual_bins: np.ndarray,
        groups: np.ndarray | None = None,
        row_ids: np.ndarray | None = None,
        feature_weights: np.ndarray | None = None,
        gain_factors: np.ndarray | None = None,
    ) -> None: ...
    def grow(
        self,
        derivatives: np.ndarray,
        units: Any,
        draw: int,
        rows: np.ndarray | None = None,
        guide: tuple[np.ndarray, Any] | None = None,
    ) -> tuple[bytearray, np.ndarray]: ...
