import numpy as np

class Queries:
    n_rows: int
    n_queries: int
    def __init__(
        self, rows: np.ndarray, starts: np.ndarray, ids: np.ndarray | None = None
    ) -> None: ...
