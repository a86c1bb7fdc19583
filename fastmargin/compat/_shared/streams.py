"""A matrix whose rows stay with their source, and are read one batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.encoding import Request, encode_batches
from fastmargin._data.batches.passes import Batches
from fastmargin._data.batches.survey import Survey
from fastmargin._data.batches.table import BatchedTable, rows_within
from fastmargin._data.reading.categories import as_list
from fastmargin._data.reading.column import Coded, Kind
from fastmargin._data.reading.source import Source, Unread, read
from fastmargin._data.schema import Schema
from fastmargin._data.table import is_sparse
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.peer_inputs import labelled_columns

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Stream(Unread):
    """It can stand for a Data's X. `of` makes one, in a first pass."""

    batches: Batches
    kept: np.ndarray | None  # the increasing rows of a slice; None is all of them
    places: np.ndarray | None  # where each kept row is in the slice
    outline: Source  # the columns without rows, but with the labels of all batches
    schema: Schema
    is_dense: bool
    # The values as they are, with the sample that the first pass drew. It goes with its first use.
    _sampled: list[BatchedTable]

    @classmethod
    def of(cls, batches: Batches, rows: np.ndarray | None = None) -> "Stream":
        """All the rows, or some distinct ones in any order."""
        places = None if rows is None else np.argsort(rows).astype(np.uint32)
        kept = None if rows is None else rows[places]
        survey, outline = Survey("auto", Team(1)), _Outline()

        def add(batch: Batch) -> bool:
            own, start = rows_within(kept, batch)
            stop = start + (batch.X.n_rows if own is None else len(own))
            survey.add(batch, own, None if places is None else places[start:stop])
            outline.add(batch.X)
            return is_sparse(batch.surveyed[1])

        are_sparse = batches.visit(add, "Surveying")
        if not (batches.n_rows if kept is None else len(kept)):
            raise ValueError("There is no batch with rows: found 0 samples, and 1 is required.")
        found = encode_batches(batches, Request(kept=kept, row_ids=places), survey)
        batches.encodings.clear()  # the matrix remembers its own bins
        columns = outline.finish(found.schema), found.schema, not any(are_sparse)
        return cls(batches, kept, places, *columns, [found.table])

    def __reduce__(self) -> NoReturn:
        raise TypeError("A matrix of batches holds no values, so it cannot be pickled or copied.")

    @property
    def n_rows(self) -> int:
        return self.batches.n_rows if self.kept is None else len(self.kept)

    def take(self, rows: np.ndarray) -> "Stream":
        if len(np.unique(rows)) < len(rows):
            raise ValueError("A slice of a matrix of batches cannot take a row twice.")
        return Stream.of(
            self.batches, rows if self.kept is None else self.in_order(self.kept)[rows]
        )

    def table(self, encode: Callable[[Source], Any], changes_nothing: bool = False) -> BatchedTable:
        """Its rows are in the order of the batches. Unchanged values need no pass for a sample."""
        sampled = self._sampled.pop() if self._sampled else None
        if sampled is not None and changes_nothing:
            return sampled
        names = self.outline.names
        return BatchedTable(self.batches, lambda X: encode(replace(X, names=names)), self.kept)

    def visit(self, function: Callable[[Source, Any], _Result]) -> list[_Result]:
        """One pass. The function gets each batch, and an index of its rows among all."""

        def with_places(X: Any, start: int) -> _Result:
            rows = slice(start, start + X.n_rows)
            return function(X, rows if self.places is None else self.places[rows])

        return self.table(lambda X: X).visit(with_places, "Reading")

    def in_order(self, rows: Any) -> Any:
        """From the order of the batches to the matrix's own."""
        return rows if self.places is None else rows[np.argsort(self.places)]

    def schema_of_codes(self, order: np.ndarray) -> Schema:
        """That of some columns, once codes have taken the place of labels."""
        schema, place = self.schema, np.argsort(order).tolist()
        kinds = schema.kinds.copy()
        kinds[list(labelled_columns(self.outline))] = Kind.NUMBER
        ranked = sorted(
            zip((place[j] for j in schema.ranked_columns), schema.landmarks, strict=True)
        )
        return Schema(
            schema.n_columns, None, kinds[order], (), *map(tuple, zip(*ranked, strict=True))
        )


class _Outline:
    """A dtype's categories keep their order, and those of later batches follow."""

    def __init__(self) -> None:
        self._first: Source | None = None
        self._listed: dict[int, tuple[Coded, dict]] = {}

    def add(self, X: Source) -> None:
        self._first = self._first or X.take(np.empty(0, np.intp))
        for j, column in enumerate(X.data if isinstance(X.data, list) else ()):
            if isinstance(column, Coded) and column.from_dtype:
                _, labels = self._listed.setdefault(j, (column[np.empty(0, np.intp)], {}))
                labels.update(dict.fromkeys(as_list(column.labels)))

    def finish(self, schema: Schema) -> Source:
        assert self._first is not None
        if not (schema.labels or self._listed):
            return self._first
        columns = self._first.columns(list(range(schema.n_columns)))
        for j, labels in schema.labels_by_column.items():
            columns[j] = Coded(np.arange(len(labels)), list(labels))  # each occurs
        for j, (column, listed) in self._listed.items():
            columns[j] = replace(column, labels=list(listed))
        return replace(self._first, data=columns)


def columns_of(X: Any) -> Source:
    """For their number, names, types and labels."""
    return X.outline if isinstance(X, Stream) else read(X)


def by_batch(X: Any, function: Callable[[Any, Any], np.ndarray]) -> np.ndarray:
    """A function of some rows, and of their index, that answers for each row alone."""
    if not isinstance(X, Stream):
        return function(X, slice(None))
    return X.in_order(np.concatenate(X.visit(function)))
