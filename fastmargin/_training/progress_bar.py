"""The bar that a fit shows on request, and unasked in a notebook once it has proved to be long."""

import math
import sys
import threading
import time
from typing import Any, Self

from tqdm.auto import tqdm

_QUIET_SECONDS = 2.0


class ProgressBar:
    """A bar that was not asked for disappears at the end."""

    def __init__(self, verbose: bool | int, total: int | None, unit: str, done: int = 0) -> None:
        in_notebook = "ipykernel" in sys.modules
        is_watched = in_notebook and threading.current_thread() is threading.main_thread()
        self.may_show = bool(verbose) or is_watched
        self._options = {"total": total, "unit": unit, "miniters": 0, "leave": bool(verbose)}
        self.done, self._due = done, time.monotonic() + _QUIET_SECONDS if is_watched else math.inf
        self._bar = tqdm(initial=done, **self._options) if verbose else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, count: int = 1, figures: dict[str, Any] | None = None) -> None:
        self.done += count
        if self._bar is not None:
            self._bar.set_postfix(figures, refresh=False)
            self._bar.update(count)
        elif self.may_show and time.monotonic() > self._due:
            self._bar = tqdm(initial=self.done, **self._options)
