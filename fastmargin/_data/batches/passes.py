"""A source of rows that can be read again and again, one batch at a time."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.checks import Layout, Trace
from fastmargin._data.batches.progress import showing_progress
from fastmargin._data.reading.source import MAX_ROWS, Source, Unread, read

_Result = TypeVar("_Result")
# From what a source yields, and the names so far, to X and the fields.
Split = Callable[[Any, tuple], tuple[Source, Mapping[str, Source]]]
_END = object()


@dataclass(frozen=True)
class Located:
    """A batch with words for where it came from, which its errors repeat."""

    data: Any
    origin: str


def features_alone(data: Any, names: tuple) -> tuple[Source, Mapping[str, Source]]:
    return read(data, names), {}


class Batches(Unread):
    """It can stand for X in RawData. Each call of `make` starts a pass.

    Without `verifies`, only the columns' names and the number of rows are checked, and a column of
    several kinds is categorical. A machine without rows must yield an empty batch, for its columns.
    """

    def __init__(
        self,
        make: Callable[[], Iterable[Any]],
        split: Split = features_alone,
        *,
        verifies: bool = True,
        verbose: bool | None = False,
        expected_rows: int | None = None,
        is_whole: bool = False,
    ) -> None:
        self._make, self._split, self._verifies = make, split, verifies
        self._verbose, self._expected_rows = verbose, expected_rows
        self._is_whole = is_whole  # the one batch of rows in memory, which errors need not name
        self._first: Trace | None = None
        self._layout: Layout | None = None
        self.binning: Mapping[str, Any] = {}  # the parameters that the user has set for these rows
        self.encodings: list[Any] = []  # for `encode_batches` to remember
        self.lock = threading.RLock()  # so that fits on several threads read and bin only once

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.RLock())

    @property
    def n_rows(self) -> int:
        """It takes a pass, unless there has been one."""
        if self._first is None:
            self.visit(lambda batch: None, "Counting")
        return self._first.n_rows  # type: ignore[union-attr]

    @property
    def names(self) -> tuple | None:
        """Of the columns. They too take a pass."""
        return self._layout.names if self.n_rows and self._layout else None

    def visit(self, function: Callable[[Batch], _Result], purpose: str) -> list[_Result]:
        """One pass. Empty batches are skipped, except for one if there are no others."""
        total = self._expected_rows if self._first is None else self._first.n_rows
        with self.lock, showing_progress(purpose, total, self._verbose) as count:
            items = iter(self._make())
            try:
                return self._visit(items, function, count)
            finally:
                if hasattr(items, "close"):  # so that its files do not wait for the collector
                    items.close()

    def _visit(
        self, items: Iterator, function: Callable[[Batch], _Result], count: Callable[[int], object]
    ) -> list[_Result]:
        trace, results, number = Trace(self._first, self._verifies), [], 0
        empty: Source | None = None
        while (item := _next(items, number)) is not _END:
            with (
                contextlib.nullcontext() if self._is_whole else _naming(number, trace.n_rows, item)
            ):
                batch = self._read(item.data if isinstance(item, Located) else item, trace.n_rows)
                if batch.X.n_rows:
                    trace.add(batch)
                    results.append(function(batch))
                elif empty is None and batch.X.n_columns:
                    empty = batch.X.take(np.empty(0, np.intp))
            count(batch.X.n_rows)
            del item, batch  # before the source makes another
            number += 1
        trace.finish(number)
        self._first = self._first or trace
        return results if results or empty is None else [function(Batch(empty, {}, 0))]

    def _read(self, data: Any, start: int) -> Batch:
        if isinstance(data, list) and not data:
            return Batch(Source(0, 0, None, []), {}, start)
        X, fields = self._split(data, (self._layout and self._layout.names) or ())
        if not X.n_rows:
            return Batch(X, {}, start)
        if not X.n_columns:
            raise ValueError("It has 0 feature(s), while a minimum of 1 is required.")
        if start + X.n_rows > MAX_ROWS:
            raise ValueError(f"It takes the rows past the limit of {MAX_ROWS:,}.")
        layout = self._layout = self._layout or Layout(X)
        batch = Batch(layout.in_order(X), fields, start)
        if self._verifies:
            layout.check_kinds(batch)
        return batch


def _next(items: Iterator, number: int) -> Any:
    try:
        return next(items, _END)
    except Exception as error:
        error.add_note(f"The source raised this when it was asked for batch {number}.")
        raise


@contextlib.contextmanager
def _naming(number: int, start: int, item: Any) -> Iterator[None]:
    origin = f", in {item.origin}" if isinstance(item, Located) else ""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Batch {number} (from row {start:,}{origin}): {error}") from None
