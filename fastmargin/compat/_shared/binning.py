"""From a peer's matrices to Datasets."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData
from fastmargin._data.schema import Schema, learn_schema
from fastmargin._data.table import Table, row_count
from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.model import Model
from fastmargin._parameters import N_JOBS, check_value, check_values
from fastmargin._training.session import continued
from fastmargin._training.settings import RULES
from fastmargin.compat._shared.inputs import encode, mark_missing, without_negative_codes
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Recipe


class Binning:
    """A training matrix, binned once for its folds and validation sets.

    `earlier` is a model to continue, and `names` rename the columns.
    """

    def __init__(
        self, recipe: Recipe, data: Data, earlier: Model | None = None, names: Any = None
    ) -> None:
        check_values(recipe.parameters, RULES)
        check_value("n_jobs", recipe.n_jobs, N_JOBS)
        self.recipe, self.earlier, self.team = recipe, earlier, team_for(recipe.n_jobs)
        if earlier is None:
            self.schema, table = self._learn(data)
        else:
            self.schema, table = earlier.schema, encode(earlier.schema, data.X, data.missing)
        if names is not None:
            if not len(names) == len(set(names)) == self.schema.n_columns:
                raise ValueError(f"{self.schema.n_columns} distinct feature names are needed.")
            self.schema = replace(self.schema, names=tuple(names))
        if recipe.category_options and self.schema.is_categorical.any():
            refuse(f"{', '.join(recipe.category_options)} on categorical columns")
        self._data, rows = data, self._unlabelled(table)
        self.whole = Dataset.build(rows, recipe.parameters["max_bins"], self.team)

    def rows(self, data: Data) -> Dataset:
        """Without their targets, which depend on the session."""
        rows = self.whole
        if not (data.X is self._data.X and np.array_equal(data.missing, self._data.missing, True)):
            rows = rows.like(self._unlabelled(encode(self.schema, data.X, data.missing)), self.team)
        return rows if data.rows is None else rows.take(data.rows, renumber=True)

    def _learn(self, data: Data) -> tuple[Schema, Table]:
        schema, table = found = learn_schema(data.X, self.recipe.categorical_features)
        if self.recipe.negative_codes_are_missing:
            schema = without_negative_codes(schema, data.X)
        table = table if schema is found[0] else schema.encode(data.X)
        return schema, mark_missing(table, schema, data.missing)

    def _unlabelled(self, table: Table) -> EncodedData:
        n_classes, targets = self.recipe.loss.n_classes, Targets(np.zeros(row_count(table), bool))
        classes = np.arange(n_classes) if n_classes else None
        rows = EncodedData(self.schema, table, targets, classes)
        rows = replace(rows, absent_is_missing=self.recipe.absent_is_missing)
        return continued(rows, self.earlier, self.team)
