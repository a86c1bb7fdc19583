"""Learn the levels of a categorical column, and code columns by them."""

import itertools
import zlib
from collections import Counter
from typing import Any

import numpy as np

from fastmargin._data.reading.column import (
    FEW_ROWS,
    Coded,
    Column,
    Kind,
    Masked,
    Precise,
    Scattered,
)
from fastmargin._data.reading.labels import canonical, in_order, kind_of_value
from fastmargin._data.reading.times import read_times, time_label
from fastmargin._kernels.runtime.cluster import Cluster

MAX_LEVELS = 65_535
_LABELS_PER_EXCHANGE = 1 << 18
_BLOCK = 1 << 16  # rows at a time, which keeps NumPy's temporary indices small


def factorize(column: Column) -> Coded:
    """Any column as codes and labels. The labels may repeat, be unused or stand for missing."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, Scattered):
        return factorize(column.dense())
    if isinstance(column, Masked):
        coded = factorize(column.values)
        return Coded(np.where(column.missing, np.int32(-1), coded.codes), coded.labels)
    if isinstance(column, Precise):
        pairs, codes = np.unique(column.pairs, return_inverse=True)
        return Coded(codes, [time_label(column.kind, p) if p == p else None for p in pairs])
    if column.dtype.kind in "mM":
        return factorize(read_times(column))
    if column.dtype.kind not in "biuf" or len(column) <= FEW_ROWS:
        return factorize_objects(column.tolist())
    labels = np.unique(column)
    return Coded(np.searchsorted(labels, column), labels)


def factorize_objects(values: list) -> Coded:
    try:
        index = {label: code for code, label in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        if any(value is np.ma.masked for value in values):
            return factorize_objects([None if v is np.ma.masked else v for v in values])
        raise TypeError(
            f"each argument must be a string, a number, a date or a tuple of these ({error})"
        ) from None
    return Coded(np.fromiter(map(index.__getitem__, values), np.int32, len(values)), list(index))


def count_codes(column: Coded) -> np.ndarray:
    """The rows of each label, and last the rows with the missing code."""
    counts = np.zeros(len(column.labels) + 1, np.int64)
    step = max(_BLOCK, len(counts))
    for start in range(0, len(column.codes), step):
        shifted = np.add(column.codes[start : start + step], 1, dtype=np.intp)
        counts += np.bincount(shifted, minlength=len(counts))
    return np.concatenate([counts[1:], counts[:1]])


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, where -1 reads the last entry."""
    if len(codes) <= _BLOCK:
        return table.take(codes)
    found = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), _BLOCK):
        found[start : start + _BLOCK] = table.take(codes[start : start + _BLOCK])
    return found


def as_list(labels: Any) -> list:
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "mM":
        return list(labels)
    return labels if isinstance(labels, list) else labels.tolist()


def canonical_labels(labels: Any) -> list:
    """Plain text and integers, which need no change, get no loop in Python."""
    labels = as_list(labels)
    return labels if set(map(type, labels)) <= {str, int} else list(map(canonical, labels))


def learn_levels(column: Coded, cluster: Cluster) -> tuple:
    """The labels that occur on any machine, in order; the commonest, if there are too many."""
    return choose_levels(count_levels(column), cluster)


def count_levels(column: Coded) -> Counter:
    """The rows of each label that occurs, in its plain spelling."""
    sizes = count_codes(column)[:-1]
    labels = canonical_labels(list(itertools.compress(as_list(column.labels), sizes.tolist())))
    pairs = list(zip(labels, sizes[sizes > 0].tolist(), strict=True))
    if len(counts := Counter(dict(pairs))) < len(pairs):  # some labels mean the same
        counts.clear()
        for label, size in pairs:
            counts[label] += size
    counts.pop(None, None)
    return counts


def choose_levels(counts: Counter, cluster: Cluster) -> tuple:
    return tuple(in_order(_unite(counts, cluster) if cluster.distributed else _commonest(counts)))


def _commonest(counts: Counter) -> Counter:
    if len(counts) <= MAX_LEVELS:
        return counts
    kept = sorted(in_order(counts), key=counts.__getitem__, reverse=True)[:MAX_LEVELS]
    return Counter({label: counts[label] for label in kept})


def _unite(counts: Counter, cluster: Cluster) -> Counter:
    """Labels travel in groups of bounded size. Each group settles the totals of its own."""
    n_groups = 1 + sum(cluster.gather(len(counts))) // _LABELS_PER_EXCHANGE
    groups: list[dict] = [{} for _ in range(n_groups)]
    for label, count in counts.items():
        spelling = ascii(int(label) if isinstance(label, bool) else label)
        groups[zlib.crc32(spelling.encode()) % n_groups][label] = count
    united: Counter = Counter()
    for group in groups:
        for share in cluster.gather(group):
            united.update(share)
        united = _commonest(united)
    return united


class LevelCoder:
    """Codes columns by the levels seen at fit. Threads may share one."""

    def __init__(self, levels: tuple) -> None:
        self._codes = dict(zip(levels, itertools.count()))
        self._dtype = np.min_scalar_type(-len(levels) - 1)
        self._levels = list(levels)
        self._last: tuple[Any, np.ndarray | None] = (None, None)

    def __call__(self, column: Column) -> np.ndarray:
        if isinstance(column, np.ndarray) and len(column) <= FEW_ROWS:
            return self._code_few(column)
        column = factorize(column)
        labels, table = self._last
        if column.labels is not labels:
            if len(column.labels) > FEW_ROWS + 8 * len(column.codes):
                column = drop_unused(column)
            table = self._recoding(column)
            if hasattr(column.labels, "is_unique"):  # a pandas index, which cannot change
                self._last = column.labels, table
        return column.codes if table is None else look_up(table, column.codes)

    def _code_few(self, values: np.ndarray) -> np.ndarray:
        try:
            return np.array([self._codes[value] for value in as_list(values)], self._dtype)
        except (KeyError, TypeError):
            return self(factorize(values))

    def _recoding(self, column: Coded) -> np.ndarray | None:
        """The code of each of the column's labels and of missing; None if they need no change."""
        labels = canonical_labels(column.labels)
        if labels == self._levels:
            return None
        table = np.array([*map(self._codes.get, labels, itertools.repeat(-1)), -1], self._dtype)
        if self._levels and table.max() < 0:
            self._check_kinds(labels, column)
        return table

    def _check_kinds(self, labels: list, column: Coded) -> None:
        """Unseen labels are missing values, unless they are of another kind altogether."""
        used = [labels[code] for code in np.flatnonzero(count_codes(column)[:-1])]
        found = set(map(kind_of_value, used)) - {Kind.EMPTY}
        if found and found.isdisjoint(map(kind_of_value, self._levels)):
            example = next(label for label in used if label is not None)
            raise ValueError(
                f"it held categories such as {self._levels[0]!r} at fit, "
                f"but now holds {min(found).noun}, such as {example!r}"
            )


def drop_unused(column: Coded) -> Coded:
    used = np.unique(column.codes[column.codes >= 0])
    codes = np.where(column.codes < 0, -1, np.searchsorted(used, column.codes))
    if isinstance(column.labels, list):
        return Coded(codes, [column.labels[code] for code in used])
    return Coded(codes, as_list(column.labels[used]))
