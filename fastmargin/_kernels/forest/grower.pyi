from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

def compiled_path() -> str: ...

class ForestGrower:
    def __init__(
        self,
        features: Features,
        y: np.ndarray,
        weight: np.ndarray | None,
        n_classes: int,
        limits: Mapping[str, float],
    ) -> None: ...
    def draws(self, tree: int) -> np.ndarray: ...
    def grow(
        self, n_trees: int, team: Team, report: Callable[[int], object] | None = None
    ) -> None: ...
    def flatten(
        self, bins: Any, value_unit: float, weight_unit: float, gain_unit: float, team: Team
    ) -> dict[str, np.ndarray]: ...
