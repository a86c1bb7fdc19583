import numpy as np

class Columns:
    n_rows: int
    n_columns: int
    def __init__(self, source: np.ndarray | list[np.ndarray]) -> None: ...
