"""Share the cores among boosters. No choice made here can change a result."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Self

Task = Callable[[threading.Event], None]  # returns early once the event is set

# In training entries. Below the first, a round is mostly Python, and threads queue for the GIL.
_FEWEST_CELLS_FOR_THREADS = 20_000
_CELLS_FOR_EACH_TEAM_MEMBER = 250_000


class Workers:
    """Python threads that each drive a booster, on a team of `team_size` when cores are spare."""

    def __init__(self, n_threads: int, n_folds: int, n_cells: int) -> None:
        spare = min(n_threads // n_folds, n_cells // _CELLS_FOR_EACH_TEAM_MEMBER)
        self.team_size = max(1, spare)
        count = n_threads // self.team_size if n_cells >= _FEWEST_CELLS_FOR_THREADS else 1
        self._pool = ThreadPoolExecutor(count, "fastmargin") if count > 1 else None
        self._cancelled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled.set()
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def run(self, tasks: Sequence[Task]) -> None:
        if self._pool is None:
            for task in tasks:
                task(self._cancelled)
            return
        pending = {self._pool.submit(task, self._cancelled) for task in tasks}
        while pending:  # on Windows, only a wait that times out lets Ctrl-C through
            done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
            for future in done:
                future.result()
