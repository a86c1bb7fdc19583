"""From a peer's matrices to Datasets."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.batches.table import by_rows, in_memory
from fastmargin._data.bin_settings import BinSettings, as_settings
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData
from fastmargin._data.schema import extend_schema, learn_schema
from fastmargin._data.table import Table, row_count
from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.category_codes import with_more_levels
from fastmargin._model.model import Model
from fastmargin._parameters import N_JOBS, check_value, check_values
from fastmargin._training.parameters import RULES
from fastmargin.compat._shared.columns import CodedColumns, ColumnRules
from fastmargin.compat._shared.recipe import Data, Recipe
from fastmargin.compat._shared.streams import Stream


class LabelledColumns:
    """What `CodedColumns` is for a peer that, like us, matches categories by label."""

    def __init__(self, categorical: Any, earlier: Model | None) -> None:
        self._categorical, self.earlier = categorical, earlier

    def learn(self, X: Any, missing: float) -> Table:
        if self.earlier is None:
            self.schema, table = learn_schema(X, self._categorical)
        else:
            self.schema, table = extend_schema(self.earlier.schema, X, self._categorical)
            self.earlier = with_more_levels(self.earlier, self.schema)
        return table

    def encode(self, X: Any, missing: float) -> Table:
        return self.schema.encode(X)

    def levelled(self, table: Table) -> Table:
        return table

    def convert(self, model: Model) -> Model:
        return model


class BinnedMatrix:
    """A training matrix, binned once for its folds and validation sets. It keeps no raw value."""

    def __init__(
        self,
        data: Data,
        columns: CodedColumns | LabelledColumns,
        settings: BinSettings,
        absent_is_missing: bool,
        team: Team,
        sample: np.ndarray | None = None,
        drops_earlier: bool = False,
    ) -> None:
        self.columns, self._absent_is_missing = columns, absent_is_missing
        self._drops_earlier = drops_earlier
        table = columns.learn(data.named_X(), data.missing)
        self.whole = _in_order(
            Dataset.build(self._encoded(data, table, team), settings, team, sample)
        )

    def like(self, data: Data, team: Team) -> Dataset:
        """A matrix that remembers its rows is a snapshot, and is binned once for many fits."""
        memory = {} if data.memory is None or self.columns.earlier else data.memory
        if memory.get("bins") is not self.whole.bins:
            table = self.columns.encode(data.named_X(), data.missing)
            rows = _in_order(self.whole.like(self._encoded(data, table, team), team))
            memory.update(bins=rows.bins, rows=rows)
        return memory["rows"]

    def _encoded(self, data: Data, table: Any, team: Team) -> EncodedData:
        """Without targets, which depend on the session."""
        columns, earlier, scores = self.columns, self.columns.earlier, None
        is_streamed = isinstance(data.X, Stream)
        if earlier is not None:
            scores = by_rows(table, lambda part: earlier.scores(part, team)).T
        return EncodedData(
            columns.schema,
            columns.levelled(table),
            Targets(np.zeros(data.X.n_rows if is_streamed else row_count(table), bool)),
            row_ids=data.X.places if is_streamed else None,
            absent_is_missing=self._absent_is_missing,
            earlier_scores=scores,
            earlier_table=in_memory(table, "Continuing under DART")
            if self._drops_earlier
            else None,
        )


def _in_order(rows: Dataset) -> Dataset:
    """A slice of batches was read in their order, and not in its own."""
    return rows if rows.row_ids is None else rows.take(np.argsort(rows.row_ids), renumber=True)


def binned_by_codes(
    data: Data,
    rules: ColumnRules,
    bins: BinSettings | int,
    team: Team,
    earlier: Model | None = None,
    drops_earlier: bool = False,
) -> BinnedMatrix:
    """The matrix as it was first binned, unless it must now be binned in another way."""
    memory = {} if data.memory is None or earlier else data.memory
    request = [np.asarray(each, object).tolist() for each in (*vars(rules).values(), data.names)]
    request.append(settings := as_settings(bins))
    if memory.get("request") != request:
        columns = CodedColumns(rules, earlier)
        matrix = BinnedMatrix(
            data, columns, settings, rules.absent_is_missing, team, None, drops_earlier
        )
        memory.update(request=request, matrix=matrix)
    return memory["matrix"]


class Binning:
    """The binned rows of one call. `earlier` is a model to continue.

    With `rules`, categories go by the peer's codes; without, by label, and then a `sample` of the
    rows may place the edges of the bins.
    """

    def __init__(
        self,
        recipe: Recipe,
        data: Data,
        earlier: Model | None = None,
        rules: ColumnRules | None = None,
        sample: np.ndarray | None = None,
    ) -> None:
        check_values(recipe.parameters, RULES)
        check_value("n_jobs", recipe.n_jobs, N_JOBS)
        self.recipe, self.team, self._data = recipe, team_for(recipe.n_jobs), data
        bins = BinSettings.from_parameters(recipe.parameters)
        if rules is None:
            columns = LabelledColumns(recipe.categorical_features, earlier)
            self._matrix = BinnedMatrix(data, columns, bins, False, self.team, sample)
        else:
            drops = earlier is not None and recipe.parameters.get("boosting") == "dart"
            self._matrix = binned_by_codes(data, rules, bins, self.team, earlier, drops)
        self.columns = self._matrix.columns
        self.schema, self.earlier = self.columns.schema, self.columns.earlier

    def with_recipe(self, recipe: Recipe) -> "Binning":
        """The same bins and team."""
        other = copy.copy(self)
        other.recipe = recipe
        return other

    def rows(self, data: Data) -> Dataset:
        own, n_classes = self._data, self.recipe.loss.n_classes
        is_own = data.X is own.X and data.memory is own.memory
        rows = self._matrix.whole if is_own else self._matrix.like(data, self.team)
        rows = replace(rows, classes=np.arange(n_classes) if n_classes else None)
        return rows if data.rows is None else rows.take(data.rows, renumber=True)
