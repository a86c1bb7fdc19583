"""Show how far a pass has come: a bar for a person, and now and then a line for a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from tqdm.auto import tqdm

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 30.0


@contextlib.contextmanager
def showing_progress(
    purpose: str, total: int | None, verbose: bool | None
) -> Iterator[Callable[[int], object]]:
    """Gives a function that counts rows. With `verbose=None`, a quick pass shows nothing."""
    delay = 0.0 if verbose else _QUIET_SECONDS
    if sys.stderr is None or not (verbose or verbose is None):
        yield lambda n_rows: None
    elif "ipykernel" in sys.modules or sys.stderr.isatty():
        with tqdm(desc=purpose, total=total, unit=" rows", unit_scale=True, delay=delay) as bar:
            yield bar.update
    else:
        log = _Log(purpose, total, delay)
        yield log.count
        log.finish()


class _Log:
    """Whole lines, since a file cannot redraw a bar."""

    def __init__(self, purpose: str, total: int | None, delay: float) -> None:
        self._purpose, self._total, self._delay = purpose, total, delay
        self._start, self._next_line = time.monotonic(), delay
        self._n_rows = 0
        self._n_shown: int | None = None

    def count(self, n_rows: int) -> None:
        self._n_rows += n_rows
        if (elapsed := time.monotonic() - self._start) >= self._next_line:
            self._next_line = elapsed + _SECONDS_BETWEEN_LINES
            self._show()

    def finish(self) -> None:
        if self._n_shown not in (None, self._n_rows):
            self._show()

    def _show(self) -> None:
        of_total = "" if self._total is None else f" of {self._total:,}"
        elapsed, self._n_shown = time.monotonic() - self._start, self._n_rows
        line = f"{self._purpose}: {self._n_rows:,}{of_total} rows in {elapsed:.0f} s"
        print(line, file=sys.stderr, flush=True)
