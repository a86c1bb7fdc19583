"""Decide what kind of values each column holds, from the rows of every machine."""

from collections.abc import Sequence

import numpy as np

from fastmargin._data.reading.column import Coded, Kind
from fastmargin._data.reading.quantities import EXACT_INTEGERS, may_need_ranks, resolve, too_fine
from fastmargin._data.reading.source import Source
from fastmargin._kernels.runtime.cluster import Cluster


def blaming(error: Exception, column: int, names: Sequence | None) -> Exception:
    """The same complaint with the column's name in front."""
    cls = TypeError if isinstance(error, TypeError) else ValueError
    name = column if names is None else names[column]
    return cls(f"Column {name!r} of X: {str(error).rstrip('.')}.")


def survey(
    source: Source, names: tuple | None, declared: np.ndarray, cluster: Cluster
) -> tuple[np.ndarray, list[int], Source]:
    """The kinds, the columns that may be too fine for float64, and the data in resolved form."""
    if isinstance(source.data, list):
        local_kinds, fine, resolved = _survey_columns(source.data, names)
    else:
        local_kinds, fine = _survey_matrix(source)
    kinds = agreed_kinds(np.array(cluster.gather(local_kinds)))
    kinds[declared] = Kind.CATEGORY
    categorical = kinds == Kind.CATEGORY
    if isinstance(source.data, list):
        choices = zip(categorical.tolist(), source.data, resolved, strict=True)
        columns = [given if keep else converted for keep, given, converted in choices]
        source = Source(source.n_rows, source.n_columns, source.names, columns)
    return kinds, np.flatnonzero(cluster.max(fine) & ~categorical).tolist(), source


def agreed_kinds(shares: np.ndarray) -> np.ndarray:
    """From the kinds in each share of the rows. A column of several kinds is categorical."""
    kinds = shares.max(axis=0)
    kinds[((shares != kinds) & (shares != Kind.EMPTY)).any(axis=0)] = Kind.CATEGORY
    return kinds


def _survey_columns(columns: list, names: tuple | None) -> tuple[np.ndarray, np.ndarray, list]:
    kinds, resolved = [], []
    for j, column in enumerate(columns):
        try:
            kind, column = resolve(column)
        except (TypeError, ValueError) as error:
            raise blaming(error, j, names) from None
        if isinstance(column, Coded) and not len(column.labels):
            kind, column = Kind.EMPTY, np.full(len(column.codes), np.nan, np.float32)
        kinds.append(kind)
        resolved.append(column)
    return np.array(kinds, np.uint8), np.array(list(map(may_need_ranks, resolved))), resolved


def _survey_matrix(source: Source) -> tuple[np.ndarray, np.ndarray]:
    matrix = source.data
    kinds = np.full(source.n_columns, Kind.NUMBER if source.n_rows else Kind.EMPTY, np.uint8)
    fine = np.zeros(source.n_columns, bool)
    if not isinstance(matrix, np.ndarray):
        if too_fine(matrix.data):
            entries = matrix.tocoo()
            fine[entries.col[np.abs(entries.data.astype(float)) >= EXACT_INTEGERS]] = True
    elif matrix.dtype.kind == "f":
        kinds[_empty_columns(matrix)] = Kind.EMPTY
        fine[:] = too_fine(matrix)
    elif too_fine(matrix):
        fine[:] = [too_fine(column) for column in matrix.T]
    return kinds, fine


def _empty_columns(matrix: np.ndarray) -> np.ndarray:
    candidates, start = np.flatnonzero(np.isnan(matrix[:1]).all(axis=0)), 1
    while len(candidates) and start < len(matrix):
        stop = start + 1 + 2**16 // len(candidates)
        candidates = candidates[np.isnan(matrix[start:stop, candidates]).all(axis=0)]
        start = stop
    return candidates
