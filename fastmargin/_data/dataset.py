"""Rows binned once, for any number of fits."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from fastmargin._data.batches.table import BatchedTable, in_memory
from fastmargin._data.bin_settings import BinSettings, as_settings
from fastmargin._data.binned import Bins, Codes
from fastmargin._data.binning import apply_bins, learn_bins, take_codes, take_rows
from fastmargin._data.reader import EncodedData
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team


@dataclass(frozen=True, eq=False)
class Dataset:
    """One machine's rows, as a snapshot: it shares no memory with the caller's data.

    The exception is the targets of batches, which are joined for it and too long to copy again.
    """

    schema: Schema
    bins: Bins
    codes: Codes
    targets: Targets
    classes: np.ndarray | None
    row_ids: np.ndarray | None  # uint32 numbers that key each row's random draws; None counts up
    absent_is_missing: bool  # whether an entry that a sparse matrix leaves out is NaN or zero
    cluster: Cluster
    earlier_scores: np.ndarray | None  # (outputs, rows), of a model to continue
    earlier_table: Table | None = None  # as that model reads the rows, if DART may drop its trees
    values: Table | None = None  # a copy of the table, which only linear leaves read

    @classmethod
    def build(
        cls,
        data: EncodedData,
        settings: BinSettings | int,
        team: Team,
        sample: np.ndarray | None = None,
    ) -> "Dataset":
        """Learn the bins from these rows, or on one machine from a `sample` of them."""
        table = data.table
        if sample is not None:
            table = take_rows(in_memory(table, "A given sample"), sample)
        rows = data.cluster, data.row_ids, data.absent_is_missing
        settings = as_settings(settings).for_columns(data.schema)
        if isinstance(table, BatchedTable):
            bins = table.bins(data.schema.n_levels, settings, team, *rows)
        else:
            bins = learn_bins(table, data.schema.n_levels, settings, team, *rows)
        return cls._binned(data, bins, team, settings.keeps_values)

    def like(self, data: EncodedData, team: Team) -> "Dataset":
        """Other rows in the same bins, such as a validation set."""
        return self._binned(data, self.bins, team, self.values is not None)

    def take(self, rows: np.ndarray, renumber: bool = False) -> "Dataset":
        """Some rows, which keep their random draws unless they are numbered afresh."""
        ids = rows.astype(np.uint32) if self.row_ids is None else self.row_ids[rows]
        return replace(
            self,
            codes=take_codes(self.codes, rows),
            targets=self.targets.take(rows),
            row_ids=None if renumber else ids,
            earlier_scores=None if self.earlier_scores is None else self.earlier_scores[:, rows],
            earlier_table=_snapshot(self.earlier_table, rows),
            values=_snapshot(self.values, rows),
        )

    def with_targets(self, targets: Targets) -> "Dataset":
        return replace(self, targets=copy.deepcopy(targets))

    @property
    def n_rows(self) -> int:
        return self.codes.n_rows

    @classmethod
    def _binned(cls, data: EncodedData, bins: Bins, team: Team, keeps_values: bool) -> "Dataset":
        table, targets = data.table, data.targets
        values = in_memory(table, "linear_leaves") if keeps_values else None
        if isinstance(table, BatchedTable):
            codes = table.codes(bins, team, data.absent_is_missing)
        else:
            codes = apply_bins(table, bins, team, data.absent_is_missing)
            targets = copy.deepcopy(targets)
        return cls(
            schema=data.schema,
            bins=bins,
            codes=codes,
            targets=targets,
            classes=data.classes,
            row_ids=data.row_ids,
            absent_is_missing=data.absent_is_missing,
            cluster=data.cluster,
            earlier_scores=data.earlier_scores,
            earlier_table=_snapshot(data.earlier_table),
            values=_snapshot(values),
        )


def _snapshot(table: Table | None, rows: np.ndarray | None = None) -> Table | None:
    """A copy laid out as linear leaves read it: dense by column, sparse by row."""
    if table is None:
        return None
    table = table if rows is None else take_rows(table, rows)
    if isinstance(table, list):
        return [column.copy() for column in table]
    return np.array(table, order="F") if isinstance(table, np.ndarray) else table.tocsr(copy=True)
