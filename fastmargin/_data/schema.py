"""What a model knows about its columns, and the encoding of new data by that knowledge."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.reading.categories import MAX_LEVELS, LevelCoder, factorize, learn_levels
from fastmargin._data.reading.column import Coded, Column, Kind, Scattered, is_readable, readable
from fastmargin._data.reading.names import find_columns, match_names, plain_names
from fastmargin._data.reading.quantities import (
    as_numbers,
    as_ranks,
    decode,
    learn_landmarks,
    resolve,
)
from fastmargin._data.reading.source import Source, count_rows, read
from fastmargin._data.reading.sparse import (
    join_columns,
    replace_columns,
    scatter_like,
    with_float_values,
)
from fastmargin._data.reading.survey import blaming, survey
from fastmargin._data.sampling import sample_rows
from fastmargin._data.table import Table
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster

__all__ = ["Kind", "Schema", "count_rows", "learn_schema", "numeric_schema"]


@dataclass(frozen=True, eq=False)
class Schema:
    """In a table, a category is its position among the labels, and a time is in seconds (a date,
    since 1970 in UTC). A column too fine for float64 holds its nearest landmark's position.
    """

    n_columns: int
    names: tuple | None
    kinds: np.ndarray  # uint8 for each column: a Kind
    labels: tuple[tuple, ...]  # for each CATEGORY column, from the left: its labels by code
    ranked_columns: tuple[int, ...] = ()
    landmarks: tuple[np.ndarray, ...] = ()  # for each ranked column: float64 (coarse, fine) rows

    @functools.cached_property
    def is_categorical(self) -> np.ndarray:
        return self.kinds == Kind.CATEGORY

    @functools.cached_property
    def n_levels(self) -> np.ndarray:
        """int32 for each column: 0 unless it is categorical."""
        n_levels = np.zeros(self.n_columns, np.int32)
        n_levels[self.is_categorical] = [len(labels) for labels in self.labels]
        return n_levels

    @functools.cached_property
    def holds_own_numbers(self) -> np.ndarray:
        """For each column, whether its table values are the numbers that the user gave."""
        own = self.kinds <= Kind.NUMBER
        own[list(self.ranked_columns)] = False
        return own

    @functools.cached_property
    def labels_by_column(self) -> dict[int, tuple]:
        return dict(zip(np.flatnonzero(self.is_categorical).tolist(), self.labels, strict=True))

    def positions(self, names_or_positions: Any, parameter: str) -> np.ndarray:
        """The columns that the user means by names, positions or a boolean mask."""
        return find_columns(names_or_positions, self.names, self.n_columns, parameter)

    def encode(self, X: Any, estimator: str = "the model") -> Table:
        """Columns are matched by name if both sides have names. X may have no rows."""
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self.n_columns
            and not self._coders
            and is_readable(X)
        ):
            return X
        return self.encode_source(self.in_order(read(X, self.names), estimator))

    def in_order(self, source: Source, estimator: str = "the model") -> Source:
        """The source with its columns where this schema has them."""
        if source.names is not None and self.names is not None:
            if tuple(source.names) != self.names:
                return source.select(match_names(source.names, self.names))
        elif source.n_columns != self.n_columns:
            raise ValueError(
                f"X has {source.n_columns} features, but {estimator} is expecting "
                f"{self.n_columns} features as input."
            )
        return source

    def extended(self, later: "Schema") -> "Schema":
        """With what only later rows show: further levels, and the kinds of empty columns."""
        kinds = np.where(self.kinds == Kind.EMPTY, later.kinds, self.kinds)
        own, new = self.labels_by_column, later.labels_by_column
        labels = tuple(
            tuple(dict.fromkeys(own.get(j, ()) + new.get(j, ())))[:MAX_LEVELS]
            for j in np.flatnonzero(kinds == Kind.CATEGORY).tolist()
        )
        ranked = dict(zip(self.ranked_columns, self.landmarks, strict=True))
        for j, landmarks in zip(later.ranked_columns, later.landmarks, strict=True):
            if self.kinds[j] == Kind.EMPTY:
                ranked[j] = landmarks
        return Schema(self.n_columns, self.names, kinds, labels, tuple(ranked), (*ranked.values(),))

    @functools.cached_property
    def _coders(self) -> dict[int, Callable[[Column], np.ndarray]]:
        """For each column that does not hold the user's own numbers."""
        landmarks = dict(zip(self.ranked_columns, self.landmarks, strict=True))
        return {
            j: LevelCoder(self.labels_by_column[j])
            if self.is_categorical[j]
            else functools.partial(_encode_quantity, Kind(self.kinds[j]), landmarks.get(j))
            for j in np.flatnonzero(~self.holds_own_numbers).tolist()
        }

    def encode_source(self, source: Source) -> Table:
        """For columns that are in this schema's order already."""
        data, coders = source.data, self._coders
        if isinstance(data, list):
            return self._encode_columns(data, source.n_rows)
        if isinstance(data, np.ndarray):
            return self._encode_columns(list(data.T), source.n_rows) if coders else readable(data)
        if not coders:
            return with_float_values(data)
        columns = zip(coders, source.columns(list(coders)), strict=True)
        return replace_columns(source.data, {j: self.encode_column(j, c) for j, c in columns})

    def _encode_columns(self, columns: list[Column], n_rows: int) -> Table:
        coders = self._coders
        table = [
            column
            if type(column) is np.ndarray and j not in coders and is_readable(column)
            else self.encode_column(j, column)
            for j, column in enumerate(columns)
        ]
        return join_columns(table, n_rows) if Scattered in map(type, table) else table

    def encode_column(self, j: int, column: Column) -> Any:
        coder = self._coders.get(j)
        try:
            if isinstance(column, Scattered):
                if coder is None:
                    return Scattered(column.n_rows, column.rows, readable(column.values))
                return scatter_like(column, coder(column))
            return coder(column) if coder else _encode_quantity(Kind(self.kinds[j]), None, column)
        except (TypeError, ValueError) as error:
            raise blaming(error, j, self.names) from None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Schema)
            and (self.names, self.labels) == (other.names, other.labels)
            and np.array_equal(self.kinds, other.kinds)
            and self.ranked_columns == other.ranked_columns
            and all(map(np.array_equal, self.landmarks, other.landmarks))
        )


def _encode_quantity(expected: Kind, landmarks: np.ndarray | None, column: Column) -> np.ndarray:
    column = decode(column) if isinstance(column, Coded) else column
    kind, resolved = resolve(column)
    if kind not in (expected, Kind.EMPTY):
        if expected != Kind.EMPTY:
            raise ValueError(f"it held {expected.noun} at fit, but now holds {kind.noun}")
        if kind != Kind.NUMBER:
            return np.full(len(factorize(column).codes), np.nan, np.float32)
    if landmarks is None:
        return as_numbers(resolved)
    return as_ranks(resolved, landmarks)


def numeric_schema(n_columns: int, names: tuple | None = None) -> Schema:
    return Schema(n_columns, names, np.full(n_columns, Kind.NUMBER, np.uint8), ())


def learn_schema(
    X: Any,
    categorical_features: Any = "auto",
    rows: np.ndarray | None = None,
    cluster: Cluster = LOCAL,
    row_ids: np.ndarray | None = None,
) -> tuple[Schema, Table]:
    """Learn from the increasing `rows` of X alone, whose global numbers are `row_ids`."""
    source = read(X)
    if rows is not None:
        source = source.take(rows)
    names = None if source.names is None else plain_names(source.names)
    check_shape(source, names, cluster)
    declared = declared_columns(categorical_features, names, source.n_columns)
    kinds, maybe_ranked, source = survey(source, names, declared, cluster)

    labels = []
    categorical = np.flatnonzero(kinds == Kind.CATEGORY).tolist()
    for j, column in zip(categorical, source.columns(categorical), strict=True):
        try:
            coded = factorize(column)
            levels = learn_levels(coded, cluster)
        except (TypeError, ValueError) as error:
            raise blaming(error, j, names) from None
        if isinstance(source.data, list) and not isinstance(column, Scattered):
            source.data[j] = coded
        if levels:
            labels.append(levels)
        else:
            kinds[j] = Kind.EMPTY

    sample = sample_rows(source.n_rows, row_ids, cluster) if maybe_ranked else None
    found = [learn_landmarks(c, sample, cluster) for c in source.columns(maybe_ranked)]
    ranked = {j: marks for j, marks in zip(maybe_ranked, found, strict=True) if len(marks)}
    schema = Schema(
        source.n_columns, names, kinds, tuple(labels), tuple(ranked), tuple(ranked.values())
    )
    return schema, schema.encode_source(source)


def extend_schema(
    earlier: Schema,
    X: Any,
    categorical_features: Any = "auto",
    rows: np.ndarray | None = None,
    cluster: Cluster = LOCAL,
    row_ids: np.ndarray | None = None,
) -> tuple[Schema, Table]:
    """`learn_schema` for further training, in which every earlier code keeps its meaning."""
    source = earlier.in_order(read(X))
    source = dataclasses.replace(source if rows is None else source.take(rows), names=None)
    table = earlier.encode_source(source)  # which refuses a column that has changed its kind
    if not (earlier.is_categorical.any() or (earlier.kinds == Kind.EMPTY).any()):
        return earlier, table
    declared = earlier.is_categorical.copy()
    declared[declared_columns(categorical_features, earlier.names, earlier.n_columns)] = True
    schema = earlier.extended(learn_schema(source, declared, None, cluster, row_ids)[0])
    return (earlier, table) if schema == earlier else (schema, schema.encode_source(source))


def check_shape(source: Source, names: tuple | None, cluster: Cluster) -> None:
    shares = cluster.gather((source.n_rows, (source.n_columns, names)))
    if any(layout != shares[0][1] for _, layout in shares):
        raise ValueError("Every part of X must have the same columns, in the same order.")
    shape = (sum(n_rows for n_rows, _ in shares), source.n_columns)
    if 0 in shape:
        what = "feature(s)" if shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")


def declared_columns(categorical_features: Any, names: tuple | None, n_columns: int) -> np.ndarray:
    automatic = isinstance(categorical_features, str) and categorical_features == "auto"
    wanted = () if automatic or categorical_features is None else categorical_features
    return find_columns(wanted, names, n_columns, "categorical_features")
