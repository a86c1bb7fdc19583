"""A matrix's values in float32, and the cuts between their bins."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.binned import Bins
from fastmargin._data.reading.categories import LevelCoder
from fastmargin._data.reading.column import Scattered
from fastmargin._data.reading.quantities import as_numbers, resolve
from fastmargin._data.reading.source import Source
from fastmargin._model.exchange.xgboost.thresholds import to_conditions

_MARGIN = 1e-5  # that XGBoost leaves around a column's range


def present_values(source: Source, labels: Mapping[int, tuple], missing: float) -> Any:
    """A CSR matrix that stores zeros and leaves out what is missing. Labels become codes."""
    data, shape = source.data, (source.n_rows, source.n_columns)
    with np.errstate(over="ignore"):
        if scipy.sparse.issparse(data):
            entries = data.tocoo()
            rows, columns, values = entries.row, entries.col, entries.data.astype(np.float32)
        else:
            if isinstance(data, list):
                data = np.empty(shape, np.float32)
                for j, column in enumerate(source.data):
                    data[:, j] = _numbers(column, labels.get(j))
            rows, columns = np.indices(shape, np.int32).reshape(2, -1)
            values = data.astype(np.float32, copy=False).ravel()
        kept = ~np.isnan(values) & (values != np.float32(missing))
    return scipy.sparse.csr_matrix((values[kept], (rows[kept], columns[kept])), shape)


def some_rows(source: Source, rows: np.ndarray) -> Source:
    """In any order, and with repeats."""
    if isinstance(source.data, list):
        columns = [each.dense() if isinstance(each, Scattered) else each for each in source.data]
        source = replace(source, data=columns)
    return source.take(rows)


def finite_ends(values: Any) -> np.ndarray:
    """Each column's least and greatest finite entry, or NaN, as (2, columns)."""
    entries, ends = values.tocoo(), np.full((2, values.shape[1]), np.nan, np.float32)
    is_finite = np.isfinite(entries.data)
    np.fmin.at(ends[0], entries.col[is_finite], entries.data[is_finite])
    np.fmax.at(ends[1], entries.col[is_finite], entries.data[is_finite])
    return ends


def quantile_cuts(ends: np.ndarray, bins: Bins, is_categorical: np.ndarray) -> tuple[Any, ...]:
    """Where each column's cuts start, and the cuts. A bin holds its lower cut but not its upper.

    `ends` has the `finite_ends` of some batches, one under another.
    """
    edges = dict(zip(bins.columns.tolist(), np.split(bins.upper_edges, bins.offsets[1:-1])))  # noqa: B905
    cuts = []
    for j, present in enumerate(ends.T):
        present = present[~np.isnan(present)]
        least, most = (present.min(), present.max()) if present.size else (0.0, 0.0)
        if is_categorical[j]:
            cuts.append(np.arange(int(most) + 1))
        else:
            inner = np.unique(to_conditions(edges.get(j, np.zeros(0))[1:-1]))
            cuts.append(np.r_[least - abs(least) - _MARGIN, inner, most + abs(most) + _MARGIN])
    starts = np.cumsum([0, *map(len, cuts)]).astype(np.uint64)
    return starts, np.concatenate(cuts).astype(np.float32)


def _numbers(column: Any, labels: tuple | None) -> np.ndarray:
    if labels is None:
        return as_numbers(resolve(column)[1])
    codes = LevelCoder(labels)(column)
    return np.where(codes < 0, np.nan, codes)
