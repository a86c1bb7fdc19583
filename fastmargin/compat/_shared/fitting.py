"""From a recipe and a peer's matrices to a Dataset and a Session."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData
from fastmargin._data.schema import Schema, learn_schema
from fastmargin._data.table import Table, row_count
from fastmargin._data.targets import Targets, as_offset, recode_labels
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.model import Model
from fastmargin._objectives.base import Objective
from fastmargin._objectives.classification import MarginObjective
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import N_JOBS, check_value, check_values
from fastmargin._training.session import Session, continued
from fastmargin._training.settings import RULES, TreeSettings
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


class PeerSession(Session):
    """A Session that is set up by a peer's rules."""

    def __init__(self, binning: Binning, data: Data) -> None:
        if data.weight is not None and not data.weight.any():
            raise ValueError("Every sample weight is zero.")
        self.binning, self.data, recipe = binning, data, binning.recipe
        self.objective, self._rows = _objective(recipe, data), binning.rows(data)
        self.base_scores = self._starting_scores()
        if (before := len(self.base_scores)) != (now := self.objective.n_outputs):
            raise ValueError(f"The model to continue has {before} outputs, not {now}.")
        train = self._rows.with_targets(self._as_trained_on(self._targets(data)))
        weight = train.targets.weight
        if not (weight is None or weight.all() or recipe.loss.counts_every_row):
            train = train.take(np.flatnonzero(weight))
        ours = {"categorical_features": recipe.categorical_features, **recipe.loss.parameters}
        super().__init__(
            train,
            self.objective,
            _settings(recipe, train),
            binning.team,
            base_scores=self.base_scores,
            earlier=binning.earlier,
            parameters={"fastmargin": {**recipe.parameters, **ours}},
        )

    def watch_data(self, data: Data) -> EvalSet:
        rows = self._rows if data is self.data else self.binning.rows(data)
        return self.watch(rows.with_targets(self._targets(data)))

    def _targets(self, data: Data) -> Targets:
        offset = as_offset(data.offset, len(data.y), self.objective.n_outputs, "The initial score")
        if offset is not None and self.binning.recipe.offset_replaces_base:
            offset = offset - self.base_scores[:, None]
        return replace(self._labels(data), offset=offset)

    def _labels(self, data: Data) -> Targets:
        if isinstance(self.objective, MarginObjective):
            classes = np.asarray(self._rows.classes)
            return Targets(recode_labels(data.y, classes, len(data.y)), data.weight)
        return Targets(np.ascontiguousarray(data.y.T), data.weight)

    def _as_trained_on(self, targets: Targets) -> Targets:
        loss = self.binning.recipe.loss
        if loss.derivatives is not None:
            return replace(targets, weight=None)
        if loss.row_factors is None:
            return targets
        factors = loss.row_factors(targets.y)
        return replace(targets, weight=factors * (1 if targets.weight is None else targets.weight))

    def _starting_scores(self) -> np.ndarray:
        """The peers choose them without regard to an offset."""
        if self.binning.earlier is not None:
            return self.binning.earlier.ensemble.base_scores
        labels, start = self._labels(self.data), self.binning.recipe.loss.start
        labels = labels if start else self._as_trained_on(labels)
        self.objective.check(targets := WeightedTargets(labels, self.binning.team))
        return np.zeros(self.objective.n_outputs) + (start or self.objective.base_scores)(targets)


def _objective(recipe: Recipe, data: Data) -> Objective:
    objective, derivatives = recipe.loss.objective, recipe.loss.derivatives
    if derivatives is None:
        return objective
    return CustomObjective(
        function=lambda _, scores: derivatives(data, scores),
        link=objective.link,
        n_outputs=objective.n_outputs,
        clips_negative_hessians=True,
    )


def _settings(recipe: Recipe, train: Dataset) -> TreeSettings:
    settings = TreeSettings.from_parameters(recipe.parameters, train.schema)
    settings = replace(
        settings,
        max_step=recipe.max_step,
        row_curvature=1.0 if recipe.loss.counts_every_row else None,
        counts_by_hessian=recipe.counts_by_hessian,
        max_features_per_level=recipe.max_features_per_level,
        interactions=_regrouped(settings.interactions, recipe.ungrouped),
    )
    if recipe.round_columns is None:
        return settings
    return _with_whole_shares(settings, len(train.bins.columns), recipe.round_columns)


def _with_whole_shares(
    settings: TreeSettings, n_columns: int, rounding: Callable[[float], int]
) -> TreeSettings:
    """Each draw of columns is from those of the draw before."""
    shares: dict[str, Any] = {}
    for name in ("max_features_per_tree", "max_features_per_level", "max_features"):
        n_drawn = max(1, rounding(n_columns * getattr(settings, name)))
        shares[name], n_columns = n_drawn / max(1, n_columns), n_drawn
    return replace(settings, **shares)


def _regrouped(groups: np.ndarray | None, ungrouped: str) -> np.ndarray | None:
    """Our last group holds the columns that the user's groups leave out."""
    if groups is None or ungrouped == "interact":
        return groups
    if ungrouped == "go_unused":
        return groups[:-1]
    alone = np.flatnonzero(groups[-1])[:, None] == np.arange(groups.shape[1])
    return np.concatenate([groups[:-1], alone])
