"""Read a Dataset's fields and bin its rows, in as few passes as there can be."""

from typing import Any

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.batches.codes import CodeWriter
from fastmargin._data.batches.encoding import Request, encode_batches
from fastmargin._data.batches.passes import Batches
from fastmargin._data.batches.survey import Survey
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binned import Bins
from fastmargin._data.schema import Schema
from fastmargin._data.sources.fields import Fields, weighty_rows
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team


class NoTarget(Exception):
    """The first batch has shown that these rows are only for prediction."""


class FirstPass:
    """`given` is the fields of rows in memory. Otherwise the batches bring their own."""

    def __init__(self, batches: Batches, team: Team, given: dict[str, Any] | None) -> None:
        self._batches, self._team, self._given = batches, team, given
        self.fields: dict[str, Any] = {}

    def bin(self, categorical_features: Any, settings: BinSettings) -> tuple[Schema, Bins]:
        """A second pass writes the codes, which the batches remember."""
        survey = Survey(categorical_features, self._team)
        request = Request(categorical_features, kept=self._run(survey.add, "Surveying"))
        encoding = encode_batches(self._batches, request, survey)
        schema, table = encoding.schema, encoding.table
        settings = settings.for_columns(schema)
        bins = table.bins(schema.n_levels, settings, self._team, LOCAL, None, False)
        table.codes(bins, self._team, False)
        return schema, bins

    def bin_like(self, schema: Schema, bins: Bins) -> None:
        writer = CodeWriter(bins, self._team, False)

        def write(batch: Batch, rows: np.ndarray | None) -> None:
            if rows is None or len(rows):
                writer.add(schema.encode(batch.X if rows is None else batch.X.take(rows)))

        request = Request(schema=schema, kept=self._run(write, "Binning"))
        encode_batches(self._batches, request).table.remember(bins, writer.finish())

    def _run(self, function: Any, purpose: str) -> np.ndarray | None:
        """Call it with each batch and its rows of positive weight. Returns all of those rows."""
        fields, given = Fields(), self._given

        def visit(batch: Batch) -> None:
            if given is not None:
                function(batch, weighty_rows(given.get("weight"), batch.X.n_rows))
            elif "target" in batch.fields or batch.start or not batch.X.n_rows:
                function(batch, fields.add(batch))
            else:
                raise NoTarget

        self._batches.visit(visit, purpose)
        if not self._batches.n_rows:
            raise ValueError("The data has no rows: found 0 samples, and 1 is required.")
        self.fields = fields.joined() if given is None else given
        kept = weighty_rows(self.fields.get("weight"), self._batches.n_rows)
        if kept is not None and not len(kept):
            raise ValueError("Every weight is zero.")
        return kept
