"""Reading data as the peers do: targets, missing-value markers and columns by position."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reader import class_factors
from fastmargin._data.reading.categories import as_list
from fastmargin._data.reading.labels import canonical
from fastmargin._data.reading.records import are_records
from fastmargin._data.reading.source import read
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._data.targets import as_offset, as_values, as_weights, encode_labels, recode_labels
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._model.peer_inputs import order_by_name
from fastmargin._parameters import Choice, Instance, check_value
from fastmargin.compat._shared.streams import Stream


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


def named(X: Any, names: Any) -> Any:
    """X under names that were assigned to it, if any were."""
    if names is None:
        return X
    if isinstance(X, Stream):
        return replace(X, outline=named(X.outline, names))
    source = read(X)
    if not len(names) == len(set(names)) == source.n_columns:
        raise ValueError(f"{source.n_columns} distinct feature names are needed; got {len(names)}.")
    return replace(source, names=list(names))


def by_name_or_position(X: Any, schema: Schema) -> Any:
    """Columns that do not have the names of the fit go by position."""
    if schema.names is None or type(X) is np.ndarray or are_records(X):
        return X
    source = read(X)
    if source.names is None or tuple(source.names) == schema.names:
        return source
    if order_by_name(source.names, schema.names) is not None:
        return source
    return replace(
        source, names=list(schema.names) if source.n_columns == schema.n_columns else None
    )


def mark_missing(table: Any, schema: Schema, missing: float) -> Table:
    """A copy of the table with NaN wherever a number is the marker, in XGBoost's float32."""
    if math.isnan(missing):
        return table
    numeric = schema.holds_own_numbers

    def blanked(values: np.ndarray, eligible: Any) -> np.ndarray:
        with np.errstate(over="ignore"):
            is_marked = values.astype(np.float32, copy=False) == np.float32(missing)
        return np.where(is_marked & eligible, np.nan, values)

    if isinstance(table, list):
        return [blanked(c, True) if own else c for c, own in zip(table, numeric, strict=True)]
    if not scipy.sparse.issparse(table):
        return blanked(table, numeric)
    table = table.copy()
    table.data = blanked(table.data, numeric[table.tocoo().col])
    return table


def labels_to_continue(
    y: Any, n_rows: int, n_classes: int, known: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The classes and codes of a batch for a model of so many classes, `known` or not.

    A batch that lacks a class must not number the others afresh.
    """
    classes, codes = encode_labels(y, n_rows)
    shared = {*map(canonical, as_list(classes))} & {
        *map(canonical, as_list([] if known is None else known))
    }
    if len(shared) == len(classes):
        return known, recode_labels(y, known, n_rows)
    if shared or len(classes) != n_classes:
        before = f"{n_classes} classes" if known is None else f"the classes {known.tolist()}"
        raise ValueError(
            f"y holds the classes {classes.tolist()}, which cannot be matched with the model to "
            f"continue: it has {before}. Pass the fitted estimator, and labels that it knows."
        )
    return classes, codes
