"""The targets, weights and other fields of all batches, joined into what `fit` would be given.

They stay as they came, since only the estimator knows whether a target is a number or a class.
"""

from typing import Any

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.checks import Layout
from fastmargin._data.reading.categories import as_list, drop_unused, factorize, look_up
from fastmargin._data.reading.column import Coded, Column, Kind, Precise
from fastmargin._data.reading.quantities import as_numbers, resolve
from fastmargin._data.reading.source import Source
from fastmargin._data.targets import Labels, as_weights, code_whole_numbers, tightest


class Fields:
    def __init__(self) -> None:
        self._layouts: dict[str, Layout] | None = None
        self._columns: dict[str, list[_Column]] = {}

    def add(self, batch: Batch) -> np.ndarray | None:
        """Returns the batch's rows of positive weight, or None if that is all of them."""
        if self._layouts is None:
            self._layouts = {name: Layout(source) for name, source in batch.fields.items()}
            self._columns = {
                name: [_Column() for _ in range(source.n_columns)]
                for name, source in batch.fields.items()
            }
        if batch.fields.keys() != self._layouts.keys():
            now, before = (", ".join(["X", *each]) for each in (batch.fields, self._layouts))
            raise ValueError(f"It holds ({now}), but the first holds ({before}).")
        for name, source in batch.fields.items():
            try:
                source = _checked(source, self._layouts[name], may_lack=name == "groups")
            except ValueError as error:
                raise ValueError(f"Its {name} is wrong. {error}") from None
            parts = source.columns(list(range(source.n_columns)))
            for column, part in zip(self._columns[name], parts, strict=True):
                column.add(part)
        if "weight" not in self._columns:
            return None
        return weighty_rows(self._columns["weight"][0].latest(), batch.X.n_rows)

    def joined(self) -> dict[str, Any]:
        """A vector for each field, or a dict of them if it has several columns."""
        fields: dict[str, Any] = {}
        for name, layout in (self._layouts or {}).items():
            vectors = [column.joined() for column in self._columns[name]]
            named = zip(layout.names or range(len(vectors)), vectors, strict=True)
            is_one = len(vectors) == 1
            fields[name] = vectors[0] if is_one else {key: np.asarray(v) for key, v in named}
        return fields


def weighty_rows(weight: Any, n_rows: int) -> np.ndarray | None:
    weight = as_weights(weight, n_rows, "weight")
    return None if weight is None or weight.all() else np.flatnonzero(weight)


def as_array(field: Any) -> Any:
    """For other libraries, which know neither of our forms."""
    if isinstance(field, dict):
        return np.column_stack(list(field.values()))
    return np.asarray(field) if isinstance(field, Labels) else field


def _checked(source: Source, layout: Layout, may_lack: bool) -> Source:
    part = Batch(layout.in_order(source), {}, 0)
    layout.check_kinds(part)
    numbers: Any = part.surveyed[1]
    lacks = np.isnan(numbers if isinstance(numbers, list) else numbers.T).any(axis=0)
    if lacks.any() and not may_lack:
        raise ValueError(
            f"It contains NaN or another missing value, first in its row {lacks.argmax()}."
        )
    return part.X


def _compact(values: np.ndarray) -> np.ndarray | Labels:
    """Classes take a byte a row. Other floats take the form that a fit would copy them to."""
    if (coded := code_whole_numbers(values, 128)) is not None:
        return Labels(Coded(coded.codes.astype(np.int8), coded.labels))
    is_fractional = values.dtype.kind == "f" and (values != np.floor(values)).any()
    return values.astype(np.float64, copy=False) if is_fractional else values


class _Column:
    """Numbers as they are, or labels as codes. It grows in place: many parts would scatter."""

    def __init__(self) -> None:
        self._values: Any = None
        self._codes: dict[Any, int] | None = None
        self._start = self._stop = 0  # of the latest part

    def add(self, column: Column) -> None:
        numbers = None if self._codes is not None else _as_plain(column)
        if numbers is None and self._codes is None:
            self._codes = {}
            if self._values is not None:
                self._values = self._recoded(self._values[: self._stop])
        self._append(self._recoded(column) if numbers is None else numbers)

    def latest(self) -> np.ndarray | Labels:
        return self._vector(self._values[self._start : self._stop])

    def joined(self) -> np.ndarray | Labels:
        values, self._values = self._values, None
        values.resize(self._stop, refcheck=False)
        return _compact(values) if self._codes is None else self._vector(values)

    def _vector(self, values: np.ndarray) -> np.ndarray | Labels:
        return values if self._codes is None else Labels(Coded(values, list(self._codes)))

    def _append(self, part: np.ndarray) -> None:
        self._start, self._stop = self._stop, self._stop + len(part)
        values = part[:0].copy() if self._values is None else self._values
        values = values.astype(np.result_type(values, part), copy=False)
        if self._stop > len(values):
            values.resize(self._stop + len(values) // 4, refcheck=False)
        values[self._start : self._stop], self._values = part, values

    def _recoded(self, column: Column) -> np.ndarray:
        coded, codes = drop_unused(factorize(column)), self._codes
        assert codes is not None
        table = [codes.setdefault(label, len(codes)) for label in as_list(coded.labels)]
        return look_up(np.array([*table, -1], np.min_scalar_type(-len(codes) - 1)), coded.codes)


def _as_plain(column: Column) -> np.ndarray | None:
    """An array without Python objects, or None for labels that no such array can hold."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        return column
    kind, resolved = resolve(column)
    if kind > Kind.NUMBER or isinstance(resolved, Precise):
        return None
    if isinstance(column, np.ndarray) and (plain := tightest(column.tolist())).dtype != object:
        return plain
    return as_numbers(resolved)
