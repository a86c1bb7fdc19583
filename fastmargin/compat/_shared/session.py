"""Boosting one round at a time, since the peers' callbacks and folds want to drive the loop."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.binning import apply_bins, learn_bins, take_codes
from fastmargin._data.schema import Schema, learn_schema
from fastmargin._data.table import Table
from fastmargin._data.targets import as_offset, recode_labels
from fastmargin._estimators.boosting.booster import RULES
from fastmargin._estimators.inputs import Prepared
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import Trees
from fastmargin._parameters import check_parameters
from fastmargin._training.booster import Booster
from fastmargin._training.objective import Objective, Targets
from fastmargin._training.objectives import CustomObjective
from fastmargin._training.rows import Rows
from fastmargin._training.settings import TreeSettings
from fastmargin.compat._shared.inputs import encode, mark_missing, without_negative_codes
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Recipe
from fastmargin.compat._shared.trained import altered, apply_link, flatten


class Binning:
    """The columns and bins of a training matrix, which its folds and validation sets share.

    `earlier` is a fitted estimator of ours to continue, and `names` rename the columns.
    """

    def __init__(self, recipe: Recipe, data: Data, earlier: Any = None, names: Any = None) -> None:
        estimator = recipe.estimator()
        check_parameters(estimator, RULES)
        self.recipe, self.earlier, self.team = recipe, earlier, team_for(estimator.n_jobs)
        if earlier is None:
            self.schema, table = self._learn(data, estimator.categorical_features)
        else:
            self.schema, table = earlier._schema, encode(earlier._schema, data.X, data.missing)
        if names is not None:
            if not len(names) == len(set(names)) == self.schema.n_columns:
                raise ValueError(f"{self.schema.n_columns} distinct feature names are needed.")
            self.schema = replace(self.schema, names=tuple(names))
        if recipe.category_options and self.schema.is_categorical.any():
            refuse(f"{', '.join(recipe.category_options)} on categorical columns")
        self.bins = learn_bins(
            table,
            self.schema.n_levels,
            estimator.max_bins,
            self.team,
            absent_is_missing=recipe.absent_is_missing,
        )
        self._data, self._own = data, self._bin(table)

    def rows(self, data: Data, targets: Targets) -> Rows:
        if data.X is self._data.X and np.array_equal(data.missing, self._data.missing, True):
            codes, prior = self._own
        else:
            codes, prior = self._bin(encode(self.schema, data.X, data.missing))
        if data.rows is not None:
            codes = take_codes(codes, data.rows)
            prior = None if prior is None else prior[:, data.rows]
        return Rows(codes, targets, None, prior)

    def _learn(self, data: Data, categorical: Any) -> tuple[Schema, Table]:
        found, table = learn_schema(data.X, categorical)
        schema = (
            without_negative_codes(found, data.X)
            if self.recipe.negative_codes_are_missing
            else found
        )
        table = table if schema is found else schema.encode(data.X)
        return schema, mark_missing(table, schema, data.missing)

    def _bin(self, table: Table) -> tuple[Any, np.ndarray | None]:
        codes = apply_bins(table, self.bins, self.team, self.recipe.absent_is_missing)
        if self.earlier is None:
            return codes, None
        return codes, self.earlier._ensemble.raw_scores(table, self.team).T


class Session:
    """One fit in progress. Make and use it inside `binning.team.hold`."""

    def __init__(self, binning: Binning, data: Data) -> None:
        self.binning, self.data, self.loss = binning, data, binning.recipe.loss
        self._estimator = binning.recipe.estimator()
        self._classes = np.arange(self.loss.n_classes) if self.loss.n_classes else None
        self._estimator._adopt_loss(self._classes)
        if data.weight is not None and not data.weight.any():
            raise ValueError("Every sample weight is zero.")
        self._base = self._base_scores()
        rows = self._weighty(binning.rows(data, self._training_targets(self.targets(data))))
        self.first_round = 0 if binning.earlier is None else binning.earlier.n_iter_
        settings = self._settings(rows.targets)
        self._booster = Booster(
            binning.bins, rows, self.objective, settings, self._base, self.first_round
        )

    @property
    def n_rounds(self) -> int:
        return self._booster.n_rounds

    def boost(self) -> None:
        self._booster.boost()

    def watch(self, data: Data) -> "Watched":
        """Follow the scores of some rows. Call this before the first round."""
        scores = self._booster.training.scores
        if data is not self.data or scores.shape[1] != len(data.y):
            scores = self._booster.watch(self.binning.rows(data, self.targets(data))).scores
        return Watched(self, data, scores)

    def model(self) -> Any:
        """Our own estimator, fitted with the rounds so far."""
        binning, factor = self.binning, self.loss.hessian_factor
        trees = self._booster.trees(self.n_rounds)
        if not np.isfinite(trees.value).all():
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        trees = replace(trees, gain=trees.gain / factor, weight=trees.weight * factor)
        if binning.earlier is not None:
            trees = Trees.concatenate([binning.earlier._ensemble.trees, trees])
        model, schema = altered(self._estimator), binning.schema
        model.n_iter_, model.history_ = self.n_rounds, {}
        absent_is_missing = binning.recipe.absent_is_missing
        model._adopt(schema, Ensemble(trees, self._base, schema.n_columns, absent_is_missing))
        return model

    def objective(self, targets: Targets) -> Objective:
        derivatives, data = self.loss.derivatives, self.data
        if derivatives is None:
            return self._estimator._objective(targets, self.binning.team, LOCAL)
        return CustomObjective(
            targets,
            self.binning.team,
            LOCAL,
            function=lambda _, scores: derivatives(data, scores),
            n_outputs=self.loss.n_outputs,
            clip_negative_hessians=True,
            function_applies_weights=True,
        )

    def targets(self, data: Data) -> Targets:
        offset = as_offset(data.offset, len(data.y), self.loss.n_outputs, "The initial score")
        if offset is not None and self.binning.recipe.offset_replaces_base:
            offset = offset - self._base[:, None]
        return replace(self._bare_targets(data), offset=offset)

    def _bare_targets(self, data: Data) -> Targets:
        if self.loss.derivatives is not None:
            return Targets(np.zeros(len(data.y)))
        if self._classes is None:
            return Targets(data.y, data.weight)
        return Targets(recode_labels(data.y, self._classes, len(data.y)), data.weight)

    def _training_targets(self, targets: Targets) -> Targets:
        if self.loss.row_factors is None:
            return targets
        factors = self.loss.row_factors(targets.y)
        return replace(targets, weight=factors * (1 if targets.weight is None else targets.weight))

    def _base_scores(self) -> np.ndarray:
        n_outputs, earlier = self.loss.n_outputs, self.binning.earlier
        if earlier is not None:
            if (before := earlier._ensemble.n_outputs) != n_outputs:
                raise ValueError(f"The model to continue has {before} outputs, not {n_outputs}.")
            return earlier._ensemble.base_scores
        if self.loss.start is not None:
            return np.zeros(n_outputs) + self.loss.start(self.data)
        return self.objective(self._training_targets(self._bare_targets(self.data))).base_scores()

    @staticmethod
    def _weighty(rows: Rows) -> Rows:
        weight = rows.targets.weight
        return rows if weight is None or weight.all() else rows.take(np.flatnonzero(weight))

    def _settings(self, targets: Targets) -> TreeSettings:
        recipe, factor = self.binning.recipe, self.loss.hessian_factor
        training = Prepared(self.binning.schema, [], targets, None, None, None)
        settings = self._estimator._tree_settings(training, self.objective(targets))
        # The step G / (factor H + l2) is G / (H + l2 / factor), shrunk by the factor.
        settings = replace(
            settings,
            learning_rate=settings.learning_rate / factor,
            l2_regularization=settings.l2_regularization / factor,
            min_child_weight=settings.min_child_weight / factor,
            min_split_gain=settings.min_split_gain * factor,
            max_step=recipe.max_step * factor,
            counts_by_hessian=recipe.counts_by_hessian,
            max_features_per_level=recipe.max_features_per_level,
            interactions=_regrouped(settings.interactions, recipe.ungrouped),
        )
        if recipe.round_columns is None:
            return settings
        return _with_whole_shares(settings, len(self.binning.bins.columns), recipe.round_columns)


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


class Watched:
    """Some rows, and their scores after the session's latest round."""

    def __init__(self, session: Session, data: Data, scores: np.ndarray) -> None:
        self.session, self.data, self.scores = session, data, scores

    @functools.cached_property
    def objective(self) -> Objective:
        return self.session.objective(self.session.targets(self.data))

    def raw(self) -> np.ndarray:
        return flatten(self.scores.T.copy())

    def predicted(self) -> np.ndarray:
        session = self.session
        return flatten(apply_link(session._estimator, session.loss.link, self.scores.T.copy()))

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean over the rows, and over the columns if there are several."""
        by_row = values if values.ndim == 1 else values.mean(axis=1)
        return float(np.average(by_row, weights=self.data.weight))
