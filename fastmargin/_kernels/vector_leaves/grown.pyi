import numpy as np

from fastmargin._kernels.runtime.team import Team

def add_values(
    leaf_of_row: np.ndarray, values: np.ndarray, scores: np.ndarray, team: Team
) -> None: ...
def node_values(tree: bytearray, values: np.ndarray) -> np.ndarray: ...
