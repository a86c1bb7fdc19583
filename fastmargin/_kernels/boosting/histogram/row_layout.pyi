from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features

class RowLayout:
    features: Features
    n_blocks: int
    def __init__(self, features: Features, block_ends: list[int], team: Team) -> None: ...
