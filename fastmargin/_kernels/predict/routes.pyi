from typing import Any

class Routes:
    n_columns: int
    most_leaves: int
    def __init__(
        self, trees: Any, n_columns: int, n_outputs: int, reads_as_lightgbm: bool = False
    ) -> None: ...
