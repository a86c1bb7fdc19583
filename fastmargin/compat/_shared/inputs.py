"""Reading data as the peers do: targets, missing-value markers and columns by position."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reader import class_factors
from fastmargin._data.reading.quantities import resolve
from fastmargin._data.reading.source import read
from fastmargin._data.schema import Kind, Schema
from fastmargin._data.table import Table
from fastmargin._data.targets import as_offset, as_values, as_weights
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._parameters import Choice, Instance, check_value


def target_count(y: Any) -> int:
    shape: Any = np.shape(y[:1]) if isinstance(y, list) else getattr(y, "shape", ())
    return shape[1] if len(shape) == 2 else 1


def as_targets(y: Any, n_rows: int) -> np.ndarray:
    """(rows,), or (rows, targets) for several."""
    if (n_targets := target_count(y)) == 1:
        return as_values(y, n_rows)
    return np.transpose(as_offset(y, n_rows, n_targets, "y"))  # type: ignore[arg-type]


def weighted_by_class(
    sample_weight: Any, class_weight: Any, classes: np.ndarray, codes: np.ndarray
) -> np.ndarray | None:
    """The peers balance classes by their counts of rows, whatever the sample weights."""
    weight = as_weights(sample_weight, len(codes))
    if class_weight is None:
        return weight
    check_value("class_weight", class_weight, [Choice("balanced"), Instance(Mapping, "a mapping")])
    factors = class_factors(class_weight, classes, codes, None, LOCAL)[codes]
    return factors if weight is None else weight * factors


def numeric_categories(schema: Schema, X: Any) -> list[int]:
    """The categorical columns that hold plain numbers, and so had to be declared."""
    if not schema.is_categorical.any():
        return []
    positions = list(schema.labels_by_column)
    columns = zip(positions, read(X).columns(positions), strict=True)
    return [
        j
        for j, column in columns
        if resolve(column)[0] == Kind.NUMBER
        and all(type(x) is int for x in schema.labels_by_column[j])
    ]


def without_negative_codes(schema: Schema, X: Any) -> Schema:
    """A code that is not among the labels is a missing value."""
    labels = dict(schema.labels_by_column)
    for j in numeric_categories(schema, X):
        labels[j] = tuple(code for code in labels[j] if code >= 0) or labels[j]
    kept = tuple(labels.values())
    return schema if kept == schema.labels else replace(schema, labels=kept)


def encode(schema: Schema, X: Any, missing: float = math.nan) -> Table:
    return mark_missing(by_name_or_position(Schema.encode, schema, X), schema, missing)


def by_name_or_position(encoder: Callable[[Schema, Any], Table], schema: Schema, X: Any) -> Table:
    """Columns that do not have the names of the fit go by position, as they do in LightGBM."""
    try:
        return encoder(schema, X)
    except ValueError:
        names = None if schema.names is None else read(X).names
        if names is None or set(names) == set(schema.names or ()):
            raise
    return encoder(replace(schema, names=None), X)


def mark_missing(table: Any, schema: Schema, missing: float) -> Table:
    """A copy of the table with NaN wherever a numeric column holds the marker."""
    if math.isnan(missing):
        return table
    numeric = schema.holds_own_numbers

    def blanked(values: np.ndarray, eligible: Any) -> np.ndarray:
        return np.where((values == missing) & eligible, np.nan, values)

    if isinstance(table, list):
        return [blanked(c, True) if own else c for c, own in zip(table, numeric, strict=True)]
    if not scipy.sparse.issparse(table):
        return blanked(table, numeric)
    table = table.copy()
    table.data = blanked(table.data, numeric[table.tocoo().col])
    return table
