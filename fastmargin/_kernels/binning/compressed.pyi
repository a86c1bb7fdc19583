from typing import Any

class Compressed:
    n_rows: int
    n_columns: int
    n_entries: int
    def __init__(self, matrix: Any) -> None: ...
