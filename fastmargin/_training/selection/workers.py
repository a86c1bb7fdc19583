"""Share the cores among sessions. No choice made here can change a result."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Self

from fastmargin._kernels.runtime.threads import unpin_thread
from fastmargin._training.selection.trials import Run

# In training entries. Below the first, a round is mostly Python, and threads queue for the GIL.
_FEWEST_CELLS_FOR_THREADS = 8_000
_CELLS_FOR_EACH_TEAM_MEMBER = 100_000


class Workers:
    """Python threads that each drive a session, with no more than `n_threads` busy in all."""

    def __init__(self, n_threads: int, n_cells: int) -> None:
        self._n_threads = n_threads if n_cells >= _FEWEST_CELLS_FOR_THREADS else 1
        self._largest_team = n_cells // _CELLS_FOR_EACH_TEAM_MEMBER
        self._pool = ThreadPoolExecutor(n_threads, "fastmargin", unpin_thread)  # starts on demand
        self._cores, self._queue = threading.Semaphore(n_threads), threading.Lock()
        self._cancelled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def candidates_at_once(self, n_folds: int) -> int:
        """The fewest that keep the threads busy."""
        return max(1, 2 * self._n_threads // n_folds)

    def team_size(self, n_runs: int) -> int:
        """The threads for each of so many new runs. Separate runs use cores best, as none waits."""
        return max(1, min(self._largest_team, self._n_threads // max(1, n_runs)))

    def advance(self, goals: Sequence[tuple[Run, int]], deadline: float = math.inf) -> None:
        """Boost each run up to its round, or until that time on the monotonic clock."""
        if self._n_threads == 1:
            for run, n_rounds in goals:
                run.advance(n_rounds, self._cancelled, deadline)
            return
        pending = {self._pool.submit(self._advance, *goal, deadline) for goal in goals}
        while pending:  # on Windows, only a wait that times out lets Ctrl-C through
            done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
            for future in done:
                future.result()

    def _advance(self, run: Run, n_rounds: int, deadline: float) -> None:
        with self._queue:  # two runs that each held part of a team would wait for ever
            for _ in range(run.n_threads):
                self._cores.acquire()
        try:
            run.advance(n_rounds, self._cancelled, deadline)
        finally:
            self._cores.release(run.n_threads)
