"""Which of a batch's columns are features, and which are its targets, weights and the like."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.column import Column, Scattered
from fastmargin._data.reading.names import find_columns, plain_names
from fastmargin._data.reading.records import are_records
from fastmargin._data.reading.source import Source, read
from fastmargin._data.targets import is_matrix, read_vector

_IN_A_TUPLE = "target", "weight"  # after X


@dataclass(frozen=True)
class Roles:
    """Columns by name or position. One that fills a field is never a feature."""

    fields: Mapping[str, Any]  # one column, a list, or a mapping from new names to columns
    columns: Any = None  # the features; None is all the others
    drop: Any = None

    def named(self) -> list[Any]:
        """The columns of the fields."""
        return [column for wanted in self.fields.values() for column in listed(wanted)]

    def split(self, data: Any, feature_names: tuple) -> tuple[Source, dict[str, Source]]:
        data, beside = _untupled(data)
        source = read(data, feature_names)
        if not source.n_rows:
            return source, {}
        if twice := beside.keys() & self.fields.keys():
            raise ValueError(f"It is a tuple with a {min(twice)}, but {min(twice)} names a column.")
        fields = {name: as_field(each, source.n_rows, name) for name, each in beside.items()}
        if not self.fields and self.columns is None and self.drop is None:
            return source, fields
        names = None if source.names is None else plain_names(source.names)

        def find(wanted: Any, parameter: str) -> list[int]:
            items = [_from_the_end(each, source.n_columns) for each in listed(wanted)]
            return find_columns(items, names, source.n_columns, parameter).tolist()

        taken = set() if self.drop is None else set(find(self.drop, "drop"))
        for name, wanted in self.fields.items():
            taken.update(places := find(wanted, name))
            own = list(wanted) if isinstance(wanted, Mapping) else _chosen(names, places)
            columns = list(map(_dense, source.columns(places)))
            fields[name] = Source(source.n_rows, len(places), own, columns)
        wanted = range(source.n_columns) if self.columns is None else find(self.columns, "columns")
        X = source.select(places := [j for j in wanted if j not in taken])
        X.names = _chosen(names, places)
        return X, fields


def listed(wanted: Any) -> list[Any]:
    if isinstance(wanted, Mapping):
        return list(wanted.values())
    is_one = isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable)
    return [wanted] if is_one else list(wanted)


def _from_the_end(column: Any, n_columns: int) -> Any:
    is_negative = isinstance(column, numbers.Integral) and -n_columns <= int(column) < 0
    return column + n_columns if is_negative else column


def _dense(column: Column) -> Column:
    return column.dense() if isinstance(column, Scattered) else column


def _chosen(names: tuple | None, places: list[int]) -> list | None:
    return None if names is None else [names[j] for j in places]


def _untupled(data: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(data, tuple):
        return data, {}
    if not 1 <= len(data) <= 1 + len(_IN_A_TUPLE):
        raise ValueError(f"A tuple must be (X, y) or (X, y, weight), but it has {len(data)} items.")
    pairs = zip(_IN_A_TUPLE, data[1:], strict=False)
    return data[0], {name: values for name, values in pairs if values is not None}


def as_field(values: Any, n_rows: int, name: str) -> Source:
    has_fields = isinstance(values, np.ndarray) and values.dtype.names
    if not (has_fields or are_records(values) or is_matrix(values)):
        column = read_vector(values, n_rows, name, as_labels=True, warn=False)
        return Source(n_rows, 1, None, [_dense(column)])
    source = read(values.toarray() if scipy.sparse.issparse(values) else values)
    if source.n_rows != n_rows:
        raise ValueError(f"{name} has {source.n_rows} rows, but X has {n_rows}.")
    return source
