"""Targets, class labels, weights, offsets and groups as plain arrays. The results may share memory
with the caller's data, so they must not be written to.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.exceptions import DataConversionWarning

from fastmargin._data.reading.categories import as_list, count_codes, factorize, look_up
from fastmargin._data.reading.column import (
    Coded,
    Column,
    Kind,
    Masked,
    Precise,
    Scattered,
    objects,
    unmask,
)
from fastmargin._data.reading.frames import as_frame, is_a, read_series
from fastmargin._data.reading.labels import canonical, kind_of_value, sort_key
from fastmargin._data.reading.quantities import as_numbers, decode, resolve
from fastmargin._data.reading.source import read
from fastmargin._data.sharding import distinct
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster

_MOST_COUNTED_LABELS = 1 << 16


@dataclass(frozen=True)
class Targets:
    """What is to be learned, as contiguous arrays whose last axis is the rows."""

    # float64 values, (targets, rows) for several; or class codes from 0, as int32 or `narrowed`
    y: np.ndarray
    weight: np.ndarray | None = None  # float64, in the user's units
    offset: np.ndarray | None = None  # float64 (outputs, rows), added to every score
    groups: np.ndarray | None = None  # an int32 code for each row's group or query, in any order
    positions: np.ndarray | None = None  # an int32 code for where each row was shown in its query

    def __len__(self) -> int:
        return self.y.shape[-1]

    @property
    def n_targets(self) -> int:
        return len(self.y) if self.y.ndim > 1 else 1

    def take(self, rows: np.ndarray) -> "Targets":
        parts = (None if a is None else a.take(rows, axis=-1) for a in vars(self).values())
        return Targets(*parts)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Labels:
    """A vector in the room of its codes. The labels are a list, or an array if they are numbers."""

    coded: Coded
    ndim = 1

    def __len__(self) -> int:
        return len(self.coded.codes)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        codes, labels = self.coded.codes, self.coded.labels
        if isinstance(labels, list):
            labels = tightest(labels + [None] * int(codes.min(initial=0) < 0))
        return np.asarray(look_up(labels, codes), dtype)


def narrowed(codes: np.ndarray, y: Any, n_classes: int) -> np.ndarray:
    """Class codes as int8 if the labels came as compactly, and in their memory if they can be."""
    if not isinstance(y, Labels) or n_classes > 127:
        return codes
    own = y.coded.codes
    return own if own.dtype == np.int8 and np.array_equal(own, codes) else codes.astype(np.int8)


def as_values(y: Any, n_rows: int, name: str = "y") -> np.ndarray:
    """Finite, contiguous float64."""
    return _finite_numbers(read_vector(y, n_rows, name), name)


def is_matrix(y: Any) -> bool:
    """Whether there are several columns."""
    if (frame := as_frame(y)) is not None:
        return frame.shape[1] > 1
    if y is None or _dimensions(y) != 2:
        return False
    if isinstance(y, dict):
        return len(y) > 1
    if isinstance(y, list | tuple):  # a tuple in a list may be one class label
        return len(y[0]) > 1
    return np.shape(y)[1] > 1


def as_matrix(values: Any, n_rows: int, name: str = "y") -> np.ndarray:
    """From (rows, columns) to finite float64 (columns, rows)."""
    source = read(values.toarray() if scipy.sparse.issparse(values) else values)
    _check_length(source.n_rows, n_rows, name)
    columns = enumerate(source.columns(list(range(source.n_columns))))
    return np.stack([_finite_numbers(column, f"{name} (column {j})") for j, column in columns])


def as_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = _values_or_scalar(sample_weight, n_rows, name)
    if weights.min(initial=0) < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"{name} must not be negative, but row {row} has {weights[row]:g}.")
    return weights


def as_offset(offset: Any, n_rows: int, n_outputs: int, name: str = "offset") -> np.ndarray | None:
    """From (rows, outputs) to (outputs, rows). A number or a vector serves every output."""
    if offset is None:
        return None
    if as_frame(offset) is None and _dimensions(offset) < 2:
        return np.tile(_values_or_scalar(offset, n_rows, name), (n_outputs, 1))
    source = read(offset)
    if (source.n_rows, source.n_columns) != (n_rows, n_outputs):
        raise ValueError(
            f"{name} has shape {source.n_rows, source.n_columns}, but {n_rows, n_outputs} is "
            "expected: a row for each row of X and a column for each score."
        )
    return np.stack([_finite_numbers(c, name) for c in source.columns(list(range(n_outputs)))])


def as_groups(groups: Any, n_rows: int, name: str = "groups") -> np.ndarray:
    array = objects(groups) if isinstance(groups, list | tuple) else np.asarray(groups)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"{name} has the shape {array.shape}, but X has {n_rows} rows.")
    return array.ravel()


def as_codes(labels: Any, n_rows: int, name: str, cluster: Cluster = LOCAL) -> np.ndarray | None:
    """An int32 code from 0 for each row's label. Across machines, the labels are numbers."""
    if labels is None:
        return None
    labels = as_groups(labels, n_rows, name)
    if cluster.distributed:
        return np.searchsorted(distinct(labels, cluster), labels).astype(np.int32)
    return np.asarray(factorize(labels).codes, np.int32)


def encode_labels(y: Any, n_rows: int, cluster: Cluster = LOCAL) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of all machines, and the int32 position of each row's among them."""
    coded, used, present = _read_labels(y, n_rows, "y")
    shares = [share for share in cluster.gather(present) if len(share)] or [present]
    if all(share.dtype.kind == shares[0].dtype.kind != "O" for share in shares):
        classes = np.unique(np.concatenate(shares))
    else:
        labels = {canonical(label): label for share in shares for label in as_list(share)}
        classes = tightest(sorted(labels.values(), key=sort_key))
    return classes, _codes_among(classes, coded, used, present, "y")


def recode_labels(y: Any, classes: np.ndarray, n_rows: int, name: str = "y") -> np.ndarray:
    return _codes_among(classes, *_read_labels(y, n_rows, name), name)


def _codes_among(
    classes: np.ndarray, coded: Coded, used: np.ndarray, present: np.ndarray, name: str
) -> np.ndarray:
    index = {canonical(label): code for code, label in enumerate(as_list(classes))}
    table = np.zeros(len(coded.labels), np.int32)
    for place, label in zip(used.tolist(), as_list(present), strict=True):
        if (code := index.get(canonical(label))) is None:
            raise ValueError(f"{name} has the label {label!r}, which is not a class of the model.")
        table[place] = code
    return look_up(table, coded.codes)


def _read_labels(y: Any, n_rows: int, name: str) -> tuple[Coded, np.ndarray, np.ndarray]:
    """The rows' codes, the codes in use, and their labels in the dtype that they came in."""
    column = read_vector(y, n_rows, name, as_labels=True)
    if isinstance(column, Scattered):
        column = column.dense()
    elif isinstance(column, Masked) and not column.missing.any():
        column = column.values
    try:
        coded = _factorize_labels(column)
    except TypeError as error:
        raise ValueError(f"Unknown label type in {name}: {error}.") from None
    counts = count_codes(coded)
    used = np.flatnonzero(counts[:-1])
    if isinstance(coded.labels, list):
        present = objects(coded.labels)[used]
        present = (
            present.astype(column.dtype)
            if isinstance(column, np.ndarray)
            else tightest(present.tolist())
        )
    else:
        present = np.asarray(coded.labels[used])
    _check_labels(present, bool(counts[-1]), name, declared=isinstance(column, Coded))
    return coded, used, present


def _factorize_labels(column: Column) -> Coded:
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biufmM" or not len(column):
        return factorize(column)
    if (coded := code_whole_numbers(column, _MOST_COUNTED_LABELS)) is not None:
        return coded
    labels = np.unique(column)
    return Coded(np.searchsorted(labels, column), labels)


def code_whole_numbers(column: np.ndarray, most_labels: int) -> Coded | None:
    """Without a sort. None unless the column holds whole numbers within so narrow a range."""
    if column.dtype.kind not in "biuf" or not len(column):
        return None
    low, high = column.min().item(), column.max().item()
    if not (low > -(2**31) and high < 2**31 and high - low < most_labels):
        return None
    codes = column.astype(np.int32)
    if column.dtype.kind == "f" and not (codes == column).all():
        return None
    codes -= int(low)
    return Coded(codes, np.arange(int(low), int(high) + 1).astype(column.dtype))


def _check_labels(present: np.ndarray, any_missing: bool, name: str, declared: bool) -> None:
    labels = as_list(present)
    if any_missing or Kind.EMPTY in map(kind_of_value, labels):
        raise ValueError(f"Input {name} contains NaN or another missing label.")
    fractions = [label for label in map(canonical, labels) if isinstance(label, float)]
    if np.isinf(fractions).any():
        raise ValueError(f"Input {name} contains infinity, which is not a class label.")
    if fractions and not declared:
        raise ValueError(
            f"Unknown label type: continuous. {name} has values such as {fractions[0]:g}, but a "
            "classifier needs discrete classes: use a regressor, or pass a categorical column."
        )


def tightest(labels: list) -> np.ndarray:
    """Python numbers of one type as a numeric array, which metrics need; others as objects."""
    if set(map(type, labels)) in ({int}, {bool}, {float}):
        array = np.array(labels)
        if type(array.tolist()[0]) is type(labels[0]):
            return array
    return objects(labels)


def _dimensions(values: Any) -> int:
    if is_a(values, "pyarrow", "Array", "ChunkedArray") or is_a(values, "polars", "Series"):
        return 1
    if isinstance(values, dict):  # of columns
        return 2
    if isinstance(values, list | tuple):
        return 2 if len(values) and isinstance(values[0], list | tuple | np.ndarray) else 1
    return values.ndim if hasattr(values, "ndim") else np.asarray(values).ndim


def _values_or_scalar(values: Any, n_rows: int, name: str) -> np.ndarray:
    if as_frame(values) is None and _dimensions(values) == 0:
        return np.full(n_rows, _finite_numbers(np.reshape(values, 1), name)[0])
    return _finite_numbers(read_vector(values, n_rows, name, warn=False), name)


def read_vector(
    data: Any, n_rows: int, name: str, as_labels: bool = False, warn: bool = True
) -> Column:
    if data is None:
        raise ValueError(f"This model requires {name} to be passed, but the target {name} is None.")
    if scipy.sparse.issparse(data):
        raise ValueError(f"{name} must be a dense vector, not a sparse matrix.")
    if (frame := as_frame(data)) is not None:
        _check_one_column(frame.shape, name, warn)
        is_pandas, is_polars = (is_a(frame, lib, "DataFrame") for lib in ("pandas", "polars"))
        data = frame.iloc[:, 0] if is_pandas else frame.to_series() if is_polars else frame[0]
    column = data.coded if isinstance(data, Labels) else read_series(data)
    if column is None:
        data = _as_array(data, as_labels)
        if data.ndim != 1:
            _check_one_column(data.shape, name, warn)
            data = data.reshape(-1) if np.ma.is_masked(data) else np.asarray(data).reshape(-1)
        column = unmask(data)
    elif as_labels and (isinstance(column, Precise) or "period" in str(getattr(data, "dtype", ""))):
        column = objects(data.to_pylist() if hasattr(data, "to_pylist") else list(data))
    _check_length(len(data), n_rows, name)
    if isinstance(column, np.ndarray) and column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    return column


def _check_length(length: int, n_rows: int, name: str) -> None:
    if length != n_rows:
        raise ValueError(
            f"Inconsistent numbers of samples: {name} has {length} rows, but X has {n_rows}."
        )


def _as_array(data: Any, as_labels: bool) -> np.ndarray:
    if not isinstance(data, list | tuple):
        return np.asanyarray(data)
    types = set(map(type, data))
    if as_labels and not types <= {list, np.ndarray}:
        # NumPy would unpack tuples, and give mixed labels a common type.
        if len(types) > 1 or any(issubclass(cls, tuple) for cls in types):
            return objects(data)
        array = np.asarray(data)
        intact = array.dtype.kind in "mM" or array.tolist() == list(data)
        return array if intact else objects(data)
    try:
        return np.asarray(data)
    except ValueError:
        return objects(data)


def _check_one_column(shape: tuple, name: str, warn: bool) -> None:
    if len(shape) != 2 or shape[1] != 1:
        raise ValueError(f"{name} should be a 1d array, got an array of shape {shape} instead.")
    if warn:
        warnings.warn(
            f"A column-vector {name} was passed when a 1d array was expected. Please change "
            f"the shape of {name} to (n_samples,), for example using ravel().",
            DataConversionWarning,
            stacklevel=5,
        )


def _finite_numbers(column: Column, name: str) -> np.ndarray:
    if isinstance(column, Coded):
        are_numbers = isinstance(column.labels, np.ndarray) and column.codes.min(initial=0) >= 0
        column = look_up(column.labels, column.codes) if are_numbers else decode(column)
    kind, column = resolve(column)
    if kind not in (Kind.NUMBER, Kind.EMPTY):
        raise ValueError(f"{name} must hold numbers, but it holds {kind.noun}.")
    values = np.ascontiguousarray(as_numbers(column), np.float64)
    if not (finite := np.isfinite(values)).all():
        row = int(np.argmin(finite))
        what = "NaN" if np.isnan(values[row]) else "infinity"
        raise ValueError(f"Input {name} contains {what} (first in row {row}); it must be finite.")
    return values
