"""Hold each batch to the columns of the others, and each pass to the rows of the first."""

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.reading.column import Kind
from fastmargin._data.reading.names import plain_names, some_of
from fastmargin._data.reading.source import Source

_ADVICE = (
    "Every call must yield the same rows in the same order: fix any seed, give a query an ORDER "
    "BY, and leave the data as it is while it is in use."
)


class Layout:
    """The columns of the first batch that has rows, and the kinds that they have shown so far."""

    def __init__(self, first: Source) -> None:
        self.n_columns = first.n_columns
        self.names = None if first.names is None else plain_names(first.names)
        self._kinds = np.zeros(first.n_columns, np.uint8)
        self._were_objects = np.ones(first.n_columns, bool)

    def in_order(self, source: Source) -> Source:
        """Columns with names may come in any order."""
        if source.names is None or self.names is None:
            if source.n_columns != self.n_columns:
                raise ValueError(
                    f"It has {source.n_columns} columns, but the first has {self.n_columns}."
                )
            if source.names is not self.names:
                has = "has no" if source.names is None else "has"
                raise ValueError(f"It {has} column names, unlike the first.")
        elif (names := plain_names(source.names)) != self.names:
            place, known = {name: j for j, name in enumerate(names)}, set(self.names)
            if place.keys() != known:
                lacking = [name for name in self.names if name not in place]
                further = [name for name in names if name not in known]
                raise ValueError(
                    "It has other columns than the first."
                    + (f" It lacks {some_of(lacking)}." if lacking else "")
                    + (f" It also has {some_of(further)}." if further else "")
                )
            source = source.select([place[name] for name in self.names])
            source.names = list(self.names)
        return source

    def check_kinds(self, batch: Batch) -> None:
        """Python objects may be of any kind, so one column of them may be cut into several."""
        kinds, data = batch.surveyed[0], batch.X.data
        are_objects = kinds == Kind.EMPTY
        if isinstance(data, list):
            are_objects |= [getattr(column, "dtype", None) == np.object_ for column in data]
        are_objects &= self._were_objects
        has_changed = (kinds != self._kinds) & (np.minimum(kinds, self._kinds) != Kind.EMPTY)
        for j in np.flatnonzero(has_changed & ~are_objects)[:1].tolist():
            raise ValueError(
                f"Column {j if self.names is None else self.names[j]!r} holds "
                f"{Kind(kinds[j]).noun}, but {Kind(self._kinds[j]).noun} in earlier batches."
            )
        self._kinds = np.where(self._kinds == Kind.EMPTY, kinds, self._kinds)
        self._were_objects = are_objects


class Trace:
    """What a pass has yielded. Two passes are compared wherever both end a batch."""

    def __init__(self, first: "Trace | None", fingerprints: bool) -> None:
        self.n_rows, self._sums = 0, {0: 0}
        self._first, self._fingerprints, self._n_agreed = first, fingerprints, 0

    def add(self, batch: Batch) -> None:
        own = batch.fingerprint() if self._fingerprints else 0
        total = self._sums[batch.stop] = (self._sums[self.n_rows] + own) % 2**64
        self.n_rows, first = batch.stop, self._first
        if first is None:
            return
        if self.n_rows > first.n_rows:
            raise ValueError(
                f"The source now yields more rows than the {first.n_rows:,} of its first pass. "
                + _ADVICE
            )
        if self.n_rows in first._sums:
            if total != first._sums[self.n_rows]:
                raise ValueError(
                    f"Rows {self._n_agreed:,} to {self.n_rows - 1:,} have other values, or another "
                    f"order, than on the first pass. {_ADVICE}"
                )
            self._n_agreed = self.n_rows

    def finish(self, n_batches: int) -> None:
        if self._first is not None and self.n_rows < self._first.n_rows:
            raise ValueError(
                f"Batch {n_batches} is missing: the source ended after {self.n_rows:,} rows, but "
                f"its first pass had {self._first.n_rows:,}. A generator or a cursor is spent "
                f"after one pass, so make a new one each time. {_ADVICE}"
            )
