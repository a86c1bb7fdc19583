from collections.abc import Sequence

import numpy as np

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

def compiled_path() -> str: ...

class Router:
    def __init__(self, features: Features, team: Team) -> None: ...
    def add(
        self,
        trees: Sequence[bytearray],
        outputs: Sequence[int],
        scores: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None: ...
    def leaves(self, tree: bytearray) -> np.ndarray: ...
