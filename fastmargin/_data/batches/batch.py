"""One batch of raw rows, and its values as plain numbers, by which two passes are compared."""

import functools
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from fastmargin._data.reading.categories import as_list, drop_unused, factorize, look_up
from fastmargin._data.reading.column import Column, Kind, Scattered, readable
from fastmargin._data.reading.labels import canonical, kind_of_value, to_float
from fastmargin._data.reading.quantities import as_numbers
from fastmargin._data.reading.source import Source
from fastmargin._data.reading.sparse import join_columns, with_float_values
from fastmargin._data.reading.survey import blaming, survey
from fastmargin._data.reading.times import time_pair
from fastmargin._data.table import Table, is_sparse
from fastmargin._kernels.binning.columns import Columns
from fastmargin._kernels.binning.compressed import Compressed
from fastmargin._kernels.binning.fingerprints import dense_fingerprint, sparse_fingerprint
from fastmargin._kernels.runtime.cluster import LOCAL


@dataclass(frozen=True)
class Batch:
    """It may share memory with the user's data, which the next batch may overwrite."""

    X: Source
    fields: Mapping[str, Source]  # what else is known of each row, such as its target
    start: int  # the number of its first row

    @property
    def stop(self) -> int:
        return self.start + self.X.n_rows

    @functools.cached_property
    def surveyed(self) -> tuple[np.ndarray, Table]:
        """The kind of each column of X, and its values as numbers."""
        return _as_numbers(self.X)

    def fingerprint(self) -> int:
        """Those of a pass add up to the same, whatever the batches' sizes, dtypes and libraries."""
        tables = [self.surveyed[1], *(_as_numbers(each)[1] for each in self.fields.values())]
        return sum((2 * k + 1) * _fingerprint(table, self.start) for k, table in enumerate(tables))


def _fingerprint(table: Table, start: int) -> int:
    if is_sparse(table):
        return sparse_fingerprint(Compressed(table), start)
    return dense_fingerprint(Columns(table), start)


def _as_numbers(source: Source) -> tuple[np.ndarray, Table]:
    names = None if source.names is None else tuple(source.names)
    kinds, _, source = survey(source, names, np.empty(0, np.intp), LOCAL)
    if not isinstance(data := source.data, list):
        return kinds, with_float_values(data) if is_sparse(data) else readable(data)
    table = []
    for j, (kind, column) in enumerate(zip(kinds.tolist(), data, strict=True)):
        try:
            table.append(_column_numbers(kind, column))
        except (TypeError, ValueError) as error:
            raise blaming(error, j, names) from None
    return kinds, join_columns(table, source.n_rows) if Scattered in map(type, table) else table


def _column_numbers(kind: int, column: Column) -> Any:
    if isinstance(column, Scattered):
        return Scattered(column.n_rows, column.rows, readable(column.values))
    if kind != Kind.CATEGORY:
        return as_numbers(column)
    coded = factorize(column)
    if len(coded.labels) > len(coded.codes):  # a dictionary that all batches share
        coded = drop_unused(coded)
    labels = as_list(coded.labels)
    is_text = set(map(type, labels)) == {str}
    numbers = _checksums(labels) if is_text else map(_label_number, labels)
    return look_up(np.array([*numbers, np.nan]), coded.codes)


def _label_number(label: Any) -> float:
    """A number or a time is what it would be in a batch that held no other kind of label."""
    kind = kind_of_value(label)
    if kind == Kind.EMPTY:
        return np.nan
    if kind == Kind.NUMBER:
        return to_float(label)
    if kind == Kind.CATEGORY:
        return next(_checksums([label if isinstance(label, str) else ascii(canonical(label))]))
    return (pair := time_pair(label)).real + pair.imag


def _checksums(texts: list[str]) -> Iterator[int]:
    """Unlike `hash`, the same in every process."""
    return map(zlib.crc32, map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass")))
