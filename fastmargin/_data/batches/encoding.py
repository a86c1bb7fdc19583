"""From batches to a schema and a table, as `schema.py` has it for rows in memory."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.passes import Batches
from fastmargin._data.batches.survey import Survey
from fastmargin._data.batches.table import BatchedTable, rows_within
from fastmargin._data.binning import Summary
from fastmargin._data.reading.source import Source
from fastmargin._data.reading.sparse import with_zeros_stored
from fastmargin._data.schema import Schema, declared_columns
from fastmargin._data.table import Table
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team


@dataclass(frozen=True, eq=False)
class Request:
    """How to encode the batches. The fields are those of Reader and EncodedData."""

    categorical_features: Any = "auto"
    schema: Schema | None = None
    extends_schema: bool = False
    absent_is_missing: bool = False
    kept: np.ndarray | None = None
    row_ids: np.ndarray | None = None
    cluster: Cluster = LOCAL

    @property
    def learns(self) -> bool:
        return self.schema is None or self.extends_schema


@dataclass(frozen=True, eq=False)
class Encoding:
    request: Request
    schema: Schema
    table: BatchedTable

    def serves(self, request: Request) -> bool:
        own, schema = self.request, self.schema
        kept: Any = own.kept, request.kept
        if own.absent_is_missing != request.absent_is_missing or not np.array_equal(*kept):
            return False
        if not request.learns:
            return schema == request.schema
        if not own.learns or (own.schema != request.schema and schema != request.schema):
            return False
        before, now = (
            set(declared_columns(each.categorical_features, schema.names, schema.n_columns))
            for each in (own, request)
        )
        return before <= now <= before | schema.labels_by_column.keys()


def encode_batches(batches: Batches, request: Request, survey: Survey | None = None) -> Encoding:
    """It takes a pass to learn a schema, unless a `survey` has seen the kept rows already.

    The batches remember their first encoding and their latest other one, each with its codes.
    """
    with batches.lock:
        for known in batches.encodings:
            if known.serves(request):
                return known
        del batches.encodings[1:]
        schema, summary = request.schema, None
        if schema is None or request.extends_schema:
            schema, summary = _learn(batches, request, survey)
        encode = functools.partial(_encode, schema, request.absent_is_missing)
        summary = None if request.absent_is_missing else summary  # it took absent entries as zeros
        encoding = Encoding(request, schema, BatchedTable(batches, encode, request.kept, summary))
        if not request.cluster.distributed:  # all machines must make the same exchanges
            batches.encodings.append(encoding)
        return encoding


def _learn(batches: Batches, request: Request, survey: Survey | None) -> tuple[Schema, Summary]:
    survey = survey or _survey(batches, request, request.categorical_features)
    while len(mixed := survey.mixed_columns(request.cluster)):
        is_declared = np.isin(np.arange(survey.n_columns), [*survey.declared, *mixed])
        survey = _survey(batches, request, is_declared)
    return survey.finish(request.cluster)


def _survey(batches: Batches, request: Request, categorical_features: Any) -> Survey:
    survey, ids = Survey(categorical_features, Team(1), request.schema), request.row_ids

    def add(batch: Batch) -> None:
        rows, start = rows_within(request.kept, batch)
        stop = start + (batch.X.n_rows if rows is None else len(rows))
        survey.add(batch, rows, None if ids is None else ids[start:stop])

    batches.visit(add, "Surveying")
    return survey


def _encode(schema: Schema, absent_is_missing: bool, X: Source) -> Table:
    table = schema.encode(X)
    return with_zeros_stored(table, X) if absent_is_missing else table
