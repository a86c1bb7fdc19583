"""The targets, weights and other fields of all batches, joined into what `fit` would be given.

They stay as they came, since only the estimator knows whether a target is a number or a class.
"""

from typing import Any

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.checks import Layout
from fastmargin._data.reading.categories import as_list, drop_unused, factorize, look_up
from fastmargin._data.reading.column import Coded, Column, Kind
from fastmargin._data.reading.quantities import as_numbers, resolve
from fastmargin._data.reading.source import Source
from fastmargin._data.targets import Labels, as_weights, tightest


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
            f"It contains NaN or another missing value, first in row {lacks.argmax()}."
        )
    return part.X


class _Column:
    """Copies of its parts: numbers as they are, and labels as codes among those of all parts."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray | Coded] = []
        self._codes: dict[Any, int] = {}

    def add(self, column: Column) -> None:
        if isinstance(column, np.ndarray) and column.dtype != object:
            self._parts.append(column.copy())
        elif (resolved := resolve(column))[0] > Kind.NUMBER:
            self._parts.append(self._recoded(column))
        elif (
            isinstance(column, np.ndarray) and (plain := tightest(column.tolist())).dtype != object
        ):
            self._parts.append(plain)
        else:
            self._parts.append(np.array(as_numbers(resolved[1])))

    def latest(self) -> Any:
        part = self._parts[-1]
        return Labels(Coded(part.codes, list(self._codes))) if isinstance(part, Coded) else part

    def joined(self) -> np.ndarray | Labels:
        parts: Any = self._parts
        self._parts = []
        if Coded not in map(type, parts):
            return np.concatenate(parts)
        codes = [(part if isinstance(part, Coded) else self._recoded(part)).codes for part in parts]
        return Labels(Coded(np.concatenate(codes), list(self._codes)))

    def _recoded(self, column: Column) -> Coded:
        coded, codes = drop_unused(factorize(column)), self._codes
        table = [codes.setdefault(label, len(codes)) for label in as_list(coded.labels)]
        dtype = np.min_scalar_type(-len(codes) - 1)
        return Coded(look_up(np.array([*table, -1], dtype), coded.codes), None)
