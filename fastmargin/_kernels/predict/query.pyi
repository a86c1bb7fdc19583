from typing import Any

from fastmargin._kernels.predict.routes import Routes

class Query:
    n_rows: int
    def __init__(
        self,
        routes: Routes,
        table: Any,
        start: int,
        stop: int,
        absent_is_missing: bool,
        single: bool = False,
    ) -> None: ...
