from typing import Any

import numpy as np

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

NODE: np.dtype

def leaf_count(tree: bytearray) -> int: ...
def set_leaf_steps(
    tree: bytearray, steps: np.ndarray, max_step: float, learning_rate: float
) -> None: ...
def flatten(grown: list[bytearray], bins: Any) -> dict[str, np.ndarray]: ...

class Router:
    def __init__(self, features: Features, max_leaves: int, team: Team) -> None: ...
    def add(self, tree: bytearray, scores: np.ndarray) -> None: ...
