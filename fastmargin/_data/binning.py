"""Learn where to cut each column, and turn tables into bin codes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.bin_settings import BinSettings, as_settings
from fastmargin._data.binned import Bins, Codes, DenseCodes, SparseCodes
from fastmargin._data.reading.sparse import join_columns
from fastmargin._data.sampling import sample_rows
from fastmargin._data.table import Table, is_sparse, row_count
from fastmargin._kernels.binning import bin_codes, bin_edges, samples
from fastmargin._kernels.binning.columns import Columns
from fastmargin._kernels.binning.compressed import Compressed
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team

_LEAST_BLOCK, _MOST_BLOCK = 1 << 14, 1 << 19  # sampled values that one task sorts
_COVERED_SHARE = 0.99  # of a categorical column's rows keep their levels, whatever its limit


@dataclass(frozen=True)
class Summary:
    """All that the bins depend on, of one machine's rows."""

    table: Table
    rows: np.ndarray | None  # those of the table that are in the sample; None is all
    extremes: np.ndarray  # of every row, as `column_extremes` gives them


def learn_bins(
    table: Table,
    n_levels: np.ndarray,
    settings: BinSettings | int,
    team: Team,
    cluster: Cluster = LOCAL,
    row_ids: np.ndarray | None = None,
    absent_is_missing: bool = False,
) -> Bins:
    """The settings refer to columns by position."""
    rows = sample_rows(row_count(table), row_ids, cluster)
    summary = Summary(table, rows, column_extremes(table, team, absent_is_missing))
    return bins_from(summary, n_levels, as_settings(settings), team, cluster, absent_is_missing)


def bins_from(
    summary: Summary,
    n_levels: np.ndarray,
    settings: BinSettings,
    team: Team,
    cluster: Cluster,
    absent_is_missing: bool,
) -> Bins:
    n_levels, extremes = np.asarray(n_levels, np.int32), cluster.max(summary.extremes)
    if len(n_levels) != len(extremes):
        raise ValueError(f"n_levels has {len(n_levels)} entries for {len(extremes)} columns.")
    is_categorical, limits = n_levels > 0, settings.limits(n_levels)
    if settings.missing != "nan":
        _with_nan_as_zero(extremes, ~is_categorical)
    low, high, any_missing = -extremes[:, 0], extremes[:, 1], extremes[:, 2] > 0
    n_specials = np.count_nonzero(extremes[:, 2:], axis=1)
    has_values = (low <= high) | (n_specials > any_missing)
    divisible = (low < high) | (n_specials + (low == high) > 1)
    divisible &= np.where(is_categorical, high >= 0, has_values)

    table, rows = summary.table, summary.rows
    if cluster.distributed:
        own = table if rows is None else take_rows(table, rows)
        table, rows = stack_tables(cluster.gather(own)), None
    numeric = np.flatnonzero(divisible & ~is_categorical).astype(np.int32)
    numeric_sizes, edges = _learn_edges(
        table, rows, numeric, extremes, limits, settings, team, absent_is_missing
    )
    columns = np.flatnonzero(divisible).astype(np.int32)
    is_categorical = is_categorical[columns]
    sizes = n_levels[columns] + 1
    sizes[~is_categorical] = numeric_sizes
    offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    if is_categorical.any():
        numeric_edges, edges = edges, np.full(offsets[-1], np.inf)
        edges[np.repeat(~is_categorical, sizes)] = numeric_edges
    bins = Bins(columns, is_categorical, offsets, edges, settings.missing)
    if is_categorical.any() and (settings.min_samples_bin > 1 or (limits < n_levels).any()):
        sample = table if rows is None else take_rows(table, rows)
        codes = apply_bins(sample, bins, team, absent_is_missing)
        bins = _without_rare_levels(bins, codes, limits[columns], settings.min_samples_bin)
    return bins


def _with_nan_as_zero(extremes: np.ndarray, is_numeric: np.ndarray) -> None:
    """No split can tell the two apart, whether both are missing or neither is."""
    changed = is_numeric & (extremes[:, 2] > 0)
    extremes[changed, :2] = np.maximum(extremes[changed, :2], 0)
    extremes[changed, 2] = 0


def _without_rare_levels(bins: Bins, sample: Codes, limits: np.ndarray, least_rows: int) -> Bins:
    """LightGBM's rule, by which the two commonest levels need no least number of rows."""
    edges, sizes = bins.upper_edges.copy(), bins.sizes
    for f in np.flatnonzero(bins.is_categorical).tolist():
        counts = sample.bin_counts(f, sizes[f])[1:]
        order = np.argsort(-counts, kind="stable")
        covering = np.searchsorted(np.cumsum(counts[order]), _COVERED_SHARE * counts.sum()) + 1
        n_common = np.count_nonzero(counts >= least_rows) if least_rows > 1 else len(counts)
        n_kept = min(max(limits[f], covering), max(2, n_common))
        edges[bins.offsets[f] + 1 + order[n_kept:]] = np.nan
    return replace(bins, upper_edges=edges)


def column_extremes(table: Table, team: Team, absent_is_missing: bool = False) -> np.ndarray:
    """A row for each column, as in bin_edges.pxd. Those of two tables merge by a maximum."""
    if is_sparse(table):
        return samples.sparse_extremes(Compressed(table), absent_is_missing, team)
    return samples.dense_extremes(Columns(table), team)


def _learn_edges(
    table: Any,
    rows: np.ndarray | None,
    columns: np.ndarray,
    extremes: np.ndarray,
    limits: np.ndarray,
    settings: BinSettings,
    team: Team,
    absent_is_missing: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's number of bins, and their edges. A task copies and sorts a few columns."""
    n_sampled = row_count(table) if rows is None else len(rows)
    source: Any
    copy: Callable[..., None]
    if is_sparse(table):
        source, copy = Compressed(table), samples.copy_sparse
        lengths = samples.count_entries(source, rows, team)[columns]
    else:
        source, copy = Columns(table), samples.copy_dense
        lengths = np.full(len(columns), n_sampled)
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    dtypes = {table[j].dtype for j in columns} if isinstance(table, list) else {table.dtype}
    dtype = np.result_type(np.float32, *dtypes)

    block = max(_LEAST_BLOCK, int(starts[-1]) // (4 * team.size))
    if not is_sparse(table):  # a block of compressed rows costs a search in each row
        block = min(block, _MOST_BLOCK)
    firsts = np.searchsorted(starts[:-1], np.arange(0, starts[-1] + 1, block)).tolist()
    spans = list(itertools.pairwise(sorted({*firsts, len(columns)})))
    results: list[Any] = [None] * len(spans)

    def learn_block(task: int) -> None:
        first, stop = spans[task]
        chosen, bounds = columns[first:stop], starts[first : stop + 1] - starts[first]
        values = np.empty(bounds[-1], dtype)
        copy(source, rows, chosen, bounds, values)
        bin_edges.sort_segments(values, bounds)
        n_rows = 0 if absent_is_missing and settings.missing != "none" else n_sampled
        sample = values, bounds, n_rows, extremes[chosen]
        results[task] = bin_edges.find_edges(*sample, limits[chosen], settings)

    samples.run_tasks(learn_block, len(spans), team)
    sizes, edges = zip((np.empty(0, np.int32), np.empty(0)), *results, strict=True)
    return np.concatenate(sizes), np.concatenate(edges)


def stack_tables(tables: list[Any]) -> Table:
    """The rows of them all. Beside a sparse table, a dense one stores its zeros."""
    tables = [table for table in tables if row_count(table)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(table, np.ndarray) for table in tables):
        return np.concatenate(tables)
    if any(map(is_sparse, tables)):
        parts = [t if is_sparse(t) else join_columns(_columns(t), row_count(t)) for t in tables]
        return scipy.sparse.csr_array(scipy.sparse.vstack(parts, format="csr", dtype=np.float64))
    return [np.concatenate(parts) for parts in zip(*map(_columns, tables), strict=True)]


def _columns(table: Any) -> list[np.ndarray]:
    return table if isinstance(table, list) else list(table.T)


def apply_bins(table: Table, bins: Bins, team: Team, absent_is_missing: bool = False) -> Codes:
    n_rows = row_count(table)
    if is_sparse(table):
        parts = bin_codes.code_sparse(Compressed(table), bins, absent_is_missing, team)
        return SparseCodes(n_rows, *parts)
    return DenseCodes(n_rows, bin_codes.code_dense(Columns(table), bins, team))


def take_codes(codes: Codes, rows: np.ndarray) -> Codes:
    rows = np.asarray(rows, np.intp)
    if isinstance(codes, DenseCodes):
        return DenseCodes(len(rows), [column.take(rows) for column in codes.codes])
    shape = (codes.n_rows, len(codes.default_codes))
    starts = codes.starts.astype(np.int32) if len(codes.rows) < 2**31 else codes.starts
    taken = scipy.sparse.csc_array((codes.codes, codes.rows, starts), shape)[rows]
    taken.sort_indices()
    new_starts, new_rows = taken.indptr.astype(np.int64), taken.indices.astype(np.int32, copy=False)
    return SparseCodes(len(rows), new_starts, new_rows, taken.data, codes.default_codes)


def take_rows(table: Table, rows: np.ndarray) -> Table:
    rows = np.asarray(rows, np.intp)
    if isinstance(table, list):
        return [column[rows] for column in table]
    taken = table[rows]
    if not isinstance(taken, np.ndarray):
        taken.sort_indices()
    return taken
