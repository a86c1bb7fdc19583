"""All that the schema and the bins need to know of the rows, gathered in one pass."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from fastmargin._data.batches.batch import Batch
from fastmargin._data.binning import Summary, column_extremes, stack_tables, take_rows
from fastmargin._data.reading.categories import choose_levels, count_levels, drop_unused, factorize
from fastmargin._data.reading.column import Coded, Kind, Precise
from fastmargin._data.reading.names import plain_names
from fastmargin._data.reading.quantities import as_pairs, choose_landmarks, ends_of
from fastmargin._data.reading.source import Source
from fastmargin._data.reading.survey import agreed_kinds, blaming, survey
from fastmargin._data.sampling import GrowingSample
from fastmargin._data.schema import Schema, check_shape, declared_columns
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team


class Survey:
    """Each column's kind, extremes and counts of levels, and the raw rows of the binning sample.

    To extend an `earlier` schema, the batches' columns are put in its order.
    """

    # For each column, once there has been a batch.
    _kinds: np.ndarray
    _held_quantities: np.ndarray  # in a batch where it was not categorical

    def __init__(self, categorical_features: Any, team: Team, earlier: Schema | None = None):
        self._categorical_features, self._team, self._earlier = categorical_features, team, earlier
        self._counts: defaultdict[int, Counter] = defaultdict(Counter)
        self._sample = GrowingSample()
        self._is_started = False

    def add(self, batch: Batch, rows: np.ndarray | None, ids: np.ndarray | None = None) -> None:
        """Some `rows` of a batch, with their global numbers. None is all of them, or the next."""
        if self._earlier is not None:
            batch = Batch(self._earlier.in_order(batch.X), {}, batch.start)
        source, numbers = batch.X, batch.surveyed[1]
        if not self._is_started:
            self._start(source)
        if rows is not None:
            source, numbers = source.take(rows), take_rows(numbers, rows)
        kinds, fine, source = survey(source, self._names, self.declared, LOCAL)
        self._kinds = agreed_kinds(np.array([self._kinds, kinds]))
        self._held_quantities |= (kinds != Kind.EMPTY) & (kinds != Kind.CATEGORY)
        self._note_extremes(column_extremes(numbers, self._team), source, fine)
        categorical = np.flatnonzero(kinds == Kind.CATEGORY).tolist()
        for j, column in zip(categorical, source.columns(categorical), strict=True):
            try:
                self._counts[j].update(count_levels(factorize(column)))
            except (TypeError, ValueError) as error:
                raise blaming(error, j, self._names) from None
        self._sample.add(source.n_rows, ids, lambda drawn: _compact(source.take(drawn)))

    def mixed_columns(self, cluster: Cluster) -> np.ndarray:
        """Those found to be categorical too late. They need a new survey that declares them."""
        check_shape(Source(self._sample.n_seen, self.n_columns, None, None), self._names, cluster)
        self._kinds = agreed_kinds(np.array(cluster.gather(self._kinds)))
        return np.flatnonzero(cluster.max(self._held_quantities) & (self._kinds == Kind.CATEGORY))

    def finish(self, cluster: Cluster) -> tuple[Schema, Summary]:
        """Once there are no `mixed_columns`."""
        parts = self._sample.finish(cluster)
        kinds, labels, ranked = self._kinds.copy(), [], {}
        for j in np.flatnonzero(kinds == Kind.CATEGORY).tolist():
            if levels := choose_levels(self._counts[j], cluster):
                labels.append(levels)
            else:
                kinds[j] = Kind.EMPTY
        for j in np.flatnonzero(cluster.max(self._is_fine)).tolist():
            seen = np.concatenate([as_pairs(part.columns([j])[0]) for part in parts])
            if len(landmarks := choose_landmarks(seen, self._ends_of(j), cluster)):
                ranked[j] = landmarks
        columns = len(kinds), self._names, kinds, tuple(labels)
        schema = Schema(*columns, tuple(ranked), tuple(ranked.values()))
        if self._earlier is not None:
            schema = self._earlier.extended(schema)
        sample = stack_tables([schema.encode_source(parts.pop(0)) for _ in range(len(parts))])
        return schema, Summary(sample, None, self._encoded_extremes(schema))

    def _start(self, source: Source) -> None:
        self.n_columns = n_columns = source.n_columns
        earlier = self._earlier
        names = None if source.names is None else plain_names(source.names)
        self._names = names if earlier is None else earlier.names
        self.declared = declared_columns(self._categorical_features, self._names, n_columns)
        if earlier is not None:
            self.declared = np.union1d(self.declared, np.flatnonzero(earlier.is_categorical))
        self._kinds = np.zeros(n_columns, np.uint8)
        self._held_quantities, self._is_fine = np.zeros((2, n_columns), bool)
        self._extremes = np.full((n_columns, 1), -np.inf)
        # Each column's least and greatest value, as exactly as `Precise` holds them.
        self._least, self._greatest = np.full((2, n_columns), [[np.inf], [-np.inf]], complex)
        self._is_started = True

    def _note_extremes(self, extremes: np.ndarray, source: Source, fine: list[int]) -> None:
        self._extremes = np.maximum(self._extremes, extremes)
        low, high, _, minus_infinity, infinity = extremes.T
        least = np.where(minus_infinity, -np.inf, -low).astype(complex)
        greatest = np.where(infinity, np.inf, high).astype(complex)
        for j, column in zip(fine, source.columns(fine), strict=True):
            if len(ends := ends_of(as_pairs(column))):
                least[j], greatest[j] = ends
        self._least = np.minimum(self._least, least)
        self._greatest = np.maximum(self._greatest, greatest)
        self._is_fine[fine] = True

    def _ends_of(self, j: int) -> np.ndarray:
        ends = np.array([self._least[j], self._greatest[j]])
        return ends if ends[0] <= ends[1] else ends[:0]

    def _encoded_extremes(self, schema: Schema) -> np.ndarray:
        """Levels and ranks have those of a few values that stand for all the column's rows."""
        extremes = self._extremes
        for j in (*schema.labels_by_column, *schema.ranked_columns):
            witnesses: Any
            if schema.is_categorical[j]:
                counts = self._counts[j]
                first_code = -(counts.total() < self._sample.n_seen)
                witnesses = Coded(np.arange(first_code, len(counts)), list(counts))
            else:
                pairs = np.append(self._ends_of(j), [np.nan] * int(extremes[j, 2]))
                witnesses = Precise(Kind(schema.kinds[j]), pairs)
            extremes[j] = column_extremes([schema.encode_column(j, witnesses)], self._team)[0]
        return extremes


def _compact(source: Source) -> Source:
    """A few rows must not keep their whole batch's labels alive."""
    if isinstance(source.data, list):
        source.data = [drop_unused(c) if isinstance(c, Coded) else c for c in source.data]
    return source
