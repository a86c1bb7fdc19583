"""An encoded table that is never whole in memory, and the bins and codes that it remembers."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.codes import CodeWriter, bytes_per_row, require_room
from fastmargin._data.batches.passes import Batches
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binned import Bins, Codes
from fastmargin._data.binning import Summary, bins_from, column_extremes, stack_tables, take_rows
from fastmargin._data.sampling import sample_rows
from fastmargin._data.table import Table, is_sparse, row_count
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.memory import require_memory
from fastmargin._kernels.runtime.team import Team

_Result = TypeVar("_Result")


class BatchedTable:
    """It can stand for the table of EncodedData. `encode` turns each batch's X into a Table.

    Only the increasing `kept` rows count, or all with None. Learning the bins takes a pass, unless
    a `summary` is given, and the codes take another.
    """

    def __init__(
        self,
        batches: Batches,
        encode: Callable[[Any], Table],
        kept: np.ndarray | None = None,
        summary: Summary | None = None,
    ) -> None:
        self.batches, self._encode, self.kept, self._summary = batches, encode, kept, summary
        self._bins: list[tuple[BinSettings, Bins]] = []
        self._codes: list[tuple[Bins, Codes]] = []
        self._whole: Table | None = None

    @property
    def n_rows(self) -> int:
        return self.batches.n_rows if self.kept is None else len(self.kept)

    def then(self, change: Callable[[Table], Table]) -> "BatchedTable":
        """The same rows, with a further step in the encoding of each part."""
        return BatchedTable(self.batches, lambda X: change(self._encode(X)), self.kept)

    def visit(self, function: Callable[[Table, int], _Result], purpose: str) -> list[_Result]:
        """One pass. The function gets each part, and the number of kept rows before it."""

        def visit_kept(batch: Batch) -> _Result:
            rows, start = rows_within(self.kept, batch)
            return function(self._encode(batch.X if rows is None else batch.X.take(rows)), start)

        if self._whole is not None:
            return [function(self._whole, 0)]
        return self.batches.visit(visit_kept, purpose)

    def bins(
        self,
        n_levels: np.ndarray,
        settings: BinSettings,
        team: Team,
        cluster: Cluster,
        row_ids: np.ndarray | None,
        absent_is_missing: bool,
    ) -> Bins:
        """As `learn_bins`."""
        settings = replace(settings, keeps_values=False)
        with self.batches.lock:
            for known, bins in self._bins:
                if known == settings:
                    return bins
            summary = self._summary or self._summarise(team, cluster, row_ids, absent_is_missing)
            bins = bins_from(summary, n_levels, settings, team, cluster, absent_is_missing)
            require_room(self.n_rows, len(n_levels), bytes_per_row(bins, summary.table))
            self._summary, self._bins[1:] = None, []
            self._bins.append((settings, bins))
            return bins

    def codes(self, bins: Bins, team: Team, absent_is_missing: bool) -> Codes:
        """As `apply_bins`. The first codes are kept, and the latest others."""
        with self.batches.lock:
            for known, codes in self._codes:
                if known.equals(bins):
                    return codes
            del self._codes[1:]
            writer = CodeWriter(bins, team, absent_is_missing, self.n_rows)
            self.visit(lambda table, _: writer.add(table), "Binning")
            self.remember(bins, codes := writer.finish())
            return codes

    def remember(self, bins: Bins, codes: Codes) -> None:
        self._codes.append((bins, codes))

    def whole(self, purpose: str) -> Table:
        """All rows at once, for what cannot do with their bins. They are kept, so never write."""

        def copied(table: Table, start: int) -> Table:
            if not start:
                cells = _size(table) * self.n_rows // max(1, 8 * row_count(table))
                what = f"{purpose} reads the raw values. Holding {self.n_rows:,} rows of them"
                require_memory(cells, what, "Do without it, or take fewer rows.")
            return copy.deepcopy(table)

        with self.batches.lock:
            if self._whole is None:
                self._whole = stack_tables(self.visit(copied, "Loading"))
            return self._whole

    def _summarise(
        self, team: Team, cluster: Cluster, row_ids: np.ndarray | None, absent_is_missing: bool
    ) -> Summary:
        drawn, extremes = sample_rows(self.n_rows, row_ids, cluster), np.array(-np.inf)
        drawn = np.arange(self.n_rows) if drawn is None else drawn

        def sampled(table: Table, start: int) -> Table:
            nonlocal extremes
            extremes = np.maximum(extremes, column_extremes(table, team, absent_is_missing))
            first, stop = np.searchsorted(drawn, [start, start + row_count(table)])
            return take_rows(table, drawn[first:stop] - start)

        sample = stack_tables(self.visit(sampled, "Sampling"))
        return Summary(sample, None, extremes)


def rows_within(kept: np.ndarray | None, batch: Batch) -> tuple[np.ndarray | None, int]:
    """A batch's kept rows, or None for all of them, and the number of kept rows before it."""
    if kept is None:
        return None, batch.start
    first, stop = np.searchsorted(kept, [batch.start, batch.stop]).tolist()
    return (None if stop - first == batch.X.n_rows else kept[first:stop] - batch.start), first


def by_rows(table: Table | BatchedTable, function: Callable[[Table], np.ndarray]) -> np.ndarray:
    """A function that answers for each row alone, on a table of either sort."""
    if not isinstance(table, BatchedTable):
        return function(table)
    return np.concatenate(table.visit(lambda part, _: function(part), "Predicting"))


def in_memory(table: Table | BatchedTable, purpose: str) -> Table:
    return table.whole(purpose) if isinstance(table, BatchedTable) else table


def _size(table: Any) -> int:
    if is_sparse(table):
        return table.data.nbytes + table.indices.nbytes
    return sum(column.nbytes for column in table) if isinstance(table, list) else table.nbytes
