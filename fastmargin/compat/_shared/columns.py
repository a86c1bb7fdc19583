"""The columns of a training matrix, read as LightGBM and XGBoost read them.

Training needs levels that count from 0. The model that comes of it splits on the peer's codes, so
it has the form of one from the peer's own file, and any such model can be continued.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.batches.table import BatchedTable
from fastmargin._data.reading.categories import (
    MAX_LEVELS,
    LevelCoder,
    choose_levels,
    count_levels,
)
from fastmargin._data.reading.column import Coded
from fastmargin._data.reading.names import find_columns, plain_names
from fastmargin._data.reading.source import Source, read
from fastmargin._data.reading.sparse import with_zeros_stored
from fastmargin._data.reading.survey import blaming
from fastmargin._data.schema import extend_schema, learn_schema
from fastmargin._data.table import Table
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._model.category_codes import in_peer_codes, with_labels
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs, in_order, labelled_columns, order_by_name
from fastmargin.compat._shared.codes import as_codes, can_be_codes, labels_of, values_of
from fastmargin.compat._shared.inputs import by_name_or_position, mark_missing
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.streams import Stream, columns_of


@dataclass(frozen=True)
class ColumnRules:
    """Where the two peers differ. A column of text is categorical under any rules."""

    categorical: Any = "auto"  # names, positions or a mask; "auto" is those of category dtype
    otherwise: Any = ()  # the categorical columns if that names none
    ordered_are_numbers: bool = False
    unseen_is_missing: bool = False  # and they go right together, which is all that the format has
    reads_as_lightgbm: bool = False  # as in an Ensemble
    absent_is_missing: bool = False
    checks_names: bool = False
    lists_every_frame: bool = False  # notes of a frame without categories that it had none


class CodedColumns:
    """Learned from X. `schema` and `levelled` are for training, and `convert` undoes them."""

    def __init__(self, rules: ColumnRules, earlier: Model | None) -> None:
        if earlier is not None and _inputs_of(earlier).zero_is_missing:
            refuse("continuing this model, which was trained with zero_as_missing")
        self._rules, self.earlier = rules, earlier

    def learn(self, X: Any, missing: float) -> Any:
        """Returns the table that `encode` would."""
        earlier, source = self.earlier, columns_of(X)
        own_names = None if source.names is None else plain_names(source.names)
        order = np.arange(source.n_columns)
        if earlier is not None:
            source, order = self._in_order(source, earlier.schema), self._order(source, earlier)
        categorical = self._categorical(source, own_names, np.argsort(order))
        unseen = (np.zeros(0, np.int32),) * len(categorical)
        self._inputs = PeerInputs((), *self._lists(source, categorical), categorical, unseen)
        table = None
        if isinstance(X, Stream):
            own = replace(X.schema_of_codes(order), names=own_names)
            self._numeric = own if earlier is None else earlier.schema.extended(own)
        elif earlier is None:
            self._numeric, table = learn_schema(self._inputs.with_codes(source))
        else:
            self._numeric, table = extend_schema(earlier.schema, self._inputs.with_codes(source))
        if earlier is not None and earlier.schema.names is None:
            self._numeric = replace(self._numeric, names=own_names)
        if table is None:
            return self._learn_from_batches(X, missing, categorical)
        table = self._cleaned(table, source, missing)
        self._learn_levels(self._code_counts(table), scipy.sparse.issparse(table))
        return table

    def encode(self, X: Any, missing: float) -> Any:
        """The table that a model in the peer's codes reads. That of a Stream is batched."""
        if isinstance(X, Stream):
            return X.table(lambda batch: self.encode(batch, missing))
        source = self._inputs.with_codes(self._in_order(read(X), self._numeric))
        return self._cleaned(self._numeric.encode_source(source), source, missing)

    def levelled(self, table: Any) -> Any:
        if not self._coders:
            return table
        if isinstance(table, BatchedTable):
            return table.then(self.levelled)
        is_sparse = scipy.sparse.issparse(table)
        table = table.tocsc(copy=True) if is_sparse else list(getattr(table, "T", table))
        for j, coder in self._coders.items():
            levels = coder(self._as_codes(values := values_of(table, j)))
            if is_sparse:
                values[:] = levels
            else:
                table[j] = levels
        return table

    def convert(self, model: Model) -> Model:
        inputs = replace(self._inputs, seen_codes=self._levels)
        model = in_peer_codes(model, self._numeric, inputs, self._rules.unseen_is_missing)
        model = model.read_as_lightgbm() if self._rules.reads_as_lightgbm else model
        if self.earlier is None:
            return model
        trees, before = self.earlier.ensemble.trees, _inputs_of(self.earlier).codes_by_column
        if unlisted := inputs.codes_by_column.keys() - before.keys():
            before = before | trees.levels_in_sets(unlisted)
        seen = tuple(
            np.unique(np.concatenate([codes, before[j]]))
            for j, codes in inputs.codes_by_column.items()
        )
        return replace(model, peer_inputs=replace(inputs, seen_codes=seen))

    def _learn_from_batches(
        self, stream: Stream, missing: float, categorical: tuple[int, ...]
    ) -> BatchedTable:
        has_codes = bool(categorical or labelled_columns(stream.outline) or self.earlier)
        changes_nothing = stream.is_dense and math.isnan(missing) and not has_codes
        table = stream.table(lambda batch: self.encode(batch, missing), changes_nothing)
        counts: dict[int, Counter] = {j: Counter() for j in categorical}

        def count(part: Table, _: int) -> bool:
            for j, own in self._code_counts(part).items():
                counts[j].update(own)
            return scipy.sparse.issparse(part)

        is_sparse = bool(categorical) and any(table.visit(count, "Counting categories"))
        self._learn_levels(counts, is_sparse)
        return table

    def _in_order(self, source: Source, schema: Any) -> Source:
        return in_order(
            source if self._rules.checks_names else by_name_or_position(source, schema), schema
        )

    @staticmethod
    def _order(source: Source, earlier: Model) -> np.ndarray:
        """Where each of the earlier model's columns is in the source."""
        names = earlier.schema.names
        order = source.names and names and order_by_name(source.names, names)
        return np.array(order or range(source.n_columns))

    def _cleaned(self, table: Table, source: Source, missing: float) -> Table:
        table = with_zeros_stored(table, source) if self._rules.absent_is_missing else table
        return mark_missing(table, self._numeric, missing)

    def _categorical(self, source: Source, names: Any, place: np.ndarray) -> tuple[int, ...]:
        """The user's names and positions are of the data as given, and `place` reorders them."""
        rules, data = self._rules, source.data

        def find(wanted: Any) -> set[int]:
            return set(
                place[find_columns(wanted, names, len(place), "categorical_feature")].tolist()
            )

        labelled = labelled_columns(source)
        typed = {j for j in labelled if isinstance(data[j], Coded) and data[j].from_dtype}
        if isinstance(rules.categorical, str) and rules.categorical == "auto":
            chosen = {j for j in typed if not (data[j].ordered and rules.ordered_are_numbers)}
        else:
            chosen = find(rules.categorical)
        chosen = (chosen or find(rules.otherwise)) | (set(labelled) - typed)
        if self.earlier is not None:
            trees = self.earlier.ensemble.trees
            by_threshold = trees.column[trees.is_threshold_split()]
            if clash := chosen.intersection(by_threshold.tolist()):
                raise ValueError(
                    f"Column {min(clash)} is categorical here, but the model to continue splits it "
                    "as a number. Both need the same categorical columns."
                )
            chosen.update(self.earlier.categorical_columns())
        return tuple(sorted(chosen))

    def _lists(self, source: Source, categorical: tuple[int, ...]) -> tuple[Any, tuple[int, ...]]:
        """The labels of the columns that have them, and those columns. Earlier codes stay."""
        lists: dict[int, tuple] = {}
        columns, known = set(labelled_columns(source)), set()
        if source.names is not None:
            candidates = zip(categorical, source.columns(list(categorical)), strict=True)
            columns.update(j for j, column in candidates if not can_be_codes(column))
        if self.earlier is not None:
            inputs = _inputs_of(self.earlier)
            if inputs.frame_categories and not (inputs.frame_columns or source.names or columns):
                return inputs.frame_categories, ()  # an array cannot tell whose they are
            lists = dict(
                zip(inputs.columns_of_labels(source), inputs.frame_categories or (), strict=True)
            )
            known = set(self.earlier.ensemble.trees.column.tolist()) - lists.keys()
            if inputs.frame_categories is not None:
                columns -= known  # the model reads their labels as numbers
            columns.update(lists if source.names else ())
        for j, column in zip(sorted(columns), source.columns(sorted(columns)), strict=True):
            if not (source.n_rows or isinstance(column, Coded)):  # the outline of batches
                refuse(f"categories without codes in column {j} of batches", "Use category dtype.")
            try:
                if before := lists.get(j, ()):
                    LevelCoder(before)(column)  # which refuses labels of another kind
                lists[j] = tuple(dict.fromkeys(before + labels_of(column)))
            except (TypeError, ValueError) as error:
                raise blaming(error, j, source.names) from None
        if not (lists or (source.names and self._rules.lists_every_frame)):
            return None, ()
        return tuple(lists[j] for j in sorted(lists)), tuple(sorted(lists))

    def _code_counts(self, table: Any) -> dict[int, Counter]:
        is_sparse, categorical = scipy.sparse.issparse(table), self._inputs.categorical_columns
        table = table.tocsc() if is_sparse and categorical else getattr(table, "T", table)
        return {j: count_levels(self._as_codes(values_of(table, j))) for j in categorical}

    def _as_codes(self, values: np.ndarray) -> Coded:
        is_cut_first = self._rules.reads_as_lightgbm and values.dtype.kind == "f"
        return as_codes(np.trunc(values) if is_cut_first else values)

    def _learn_levels(self, counts: dict[int, Counter], is_sparse: bool) -> None:
        labels = {}
        for j, own in counts.items():
            codes = choose_levels(own, LOCAL)
            # An absent entry must stay absent, so code 0 must be level 0.
            labels[j] = tuple(sorted({0, *codes}))[:MAX_LEVELS] if is_sparse or not codes else codes
        self.schema = with_labels(self._numeric, labels)
        self._coders = {j: LevelCoder(codes) for j, codes in labels.items()}
        self._levels = tuple(np.array(codes, np.int32) for codes in labels.values())


def _inputs_of(model: Model) -> PeerInputs:
    return model.peer_inputs or PeerInputs((), None)
