"""From a recipe and a peer's labels to a Session."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.binned import MISSING_BIN
from fastmargin._data.dataset import Dataset
from fastmargin._data.targets import Targets, as_offset, recode_labels
from fastmargin._kernels.boosting.grown import send_missing
from fastmargin._objectives.base import Objective
from fastmargin._objectives.classification import MarginObjective
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import check_value
from fastmargin._training.plain_trees import Tree
from fastmargin._training.rounds.kinds import make_round
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.session import Session
from fastmargin._training.settings import TreeSettings
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.recipe import Data, Recipe


class PeerSession(Session):
    """A Session that is set up by a peer's rules."""

    def __init__(self, binning: Binning, data: Data, start: np.ndarray | None = None) -> None:
        if data.weight is not None and not data.weight.any():
            raise ValueError("Every sample weight is zero.")
        self.binning, self.data, recipe = binning, data, binning.recipe
        self.objective, self._rows = _objective(recipe, data), binning.rows(data)
        labels = self._checked_labels()
        self.base_scores = self._starting_scores(labels) if start is None else start
        if (before := len(self.base_scores)) != (now := self.objective.n_outputs):
            raise ValueError(f"The model to continue has {before} outputs, not {now}.")
        train = self._rows.with_targets(self._as_trained_on(self._targets(data, False)))
        self._stand_ins = _stand_ins(recipe, train)
        ours = {"categorical_features": recipe.categorical_features, **recipe.loss.parameters}
        super().__init__(
            train,
            self.objective,
            _settings(recipe, train),
            binning.team,
            kind_of_round=make_round(_rounds(recipe), recipe.loss.unsplit(labels)),
            base_scores=self.base_scores,
            earlier=binning.earlier,
            convert=binning.columns.convert,
            parameters={"fastmargin": {**recipe.parameters, **ours}},
        )

    def add_trees(self, trees: list[Tree], in_training_scores: bool = False) -> None:
        if self._stand_ins is not None:
            for tree in trees:
                send_missing(self.kind.nodes(tree), self._stand_ins)
        super().add_trees(trees, in_training_scores)

    def watch_data(self, data: Data) -> EvalSet:
        rows = self._rows if data is self.data else self.binning.rows(data)
        return self.watch(rows.with_targets(self._targets(data, True)))

    def eval_set(self, data: Data, scores: np.ndarray) -> EvalSet:
        """The labels of some rows, as the metrics take them, beside scores that are kept anyway."""
        targets = WeightedTargets(self._targets(data, True), self.team)
        self.objective.check(targets)
        return EvalSet(self.objective, targets, scores)

    def follow(self, recipe: Recipe) -> None:
        """Grow the later trees by another recipe with the same loss and bins."""
        self.configure(_settings(recipe, self.train), _rounds(recipe))
        self.binning = self.binning.with_recipe(recipe)
        self.parameters = {"fastmargin": {**self.parameters["fastmargin"], **recipe.parameters}}

    def switch(self, recipe: Recipe, data: Data) -> None:
        """Fit the later trees to another loss, or to other data in the same bins."""
        other = PeerSession(self.binning.with_recipe(recipe), data, self.base_scores)
        self.redirect(other)
        self.binning, self.data, self._rows = other.binning, data, other._rows
        self._stand_ins = other._stand_ins

    def _targets(self, data: Data, is_watched: bool) -> Targets:
        offset = as_offset(data.offset, len(data.y), self.objective.n_outputs, "The initial score")
        if offset is not None and self.binning.recipe.offset_replaces_base:
            offset = offset - self.base_scores[:, None]
        return replace(self._labels(data, is_watched), offset=offset)

    def _labels(self, data: Data, is_watched: bool) -> Targets:
        """Beside a single score, the metrics take any labels as they are."""
        objective, loss = self.objective, self.binning.recipe.loss
        if isinstance(objective, MarginObjective) and not (is_watched and objective.n_outputs == 1):
            codes = recode_labels(loss.as_codes(data.y), np.arange(loss.n_classes), len(data.y))
            return Targets(codes, data.weight, None, data.groups)
        y = np.ascontiguousarray(data.y.T)
        return Targets(y, data.weight, None, data.groups, data.positions)

    def _checked_labels(self) -> WeightedTargets:
        loss = self.binning.recipe.loss
        self.objective.check(
            labels := WeightedTargets(self._labels(self.data, False), self.binning.team)
        )
        for bound in labels.bounds if loss.derivatives is None else ():
            check_value("Under this objective, each label", bound, [loss.allowed_labels])
        return labels

    def _as_trained_on(self, targets: Targets) -> Targets:
        loss = self.binning.recipe.loss
        if loss.derivatives is not None:
            return replace(targets, weight=None)
        if loss.row_factors is None:
            return targets
        factors = loss.row_factors(targets.y)
        return replace(targets, weight=factors * (1 if targets.weight is None else targets.weight))

    def _starting_scores(self, labels: WeightedTargets) -> np.ndarray:
        """The peers choose them without regard to an offset."""
        if self.binning.earlier is not None:
            return self.binning.earlier.ensemble.base_scores
        start = self.binning.recipe.loss.start or self.objective.base_scores
        return np.zeros(self.objective.n_outputs) + start(labels)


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


def _stand_ins(recipe: Recipe, train: Dataset) -> np.ndarray | None:
    """For each feature, the bin that decides where its missing values go."""
    if recipe.unseen_missing is None:
        return None
    bins = train.bins.of_number(recipe.unseen_missing)
    return np.where(train.codes.has_missing(), MISSING_BIN, bins).astype(np.int32)


def _settings(recipe: Recipe, train: Dataset) -> TreeSettings:
    settings = TreeSettings.from_parameters(recipe.parameters, train.schema)
    settings = replace(
        settings,
        max_step=recipe.max_step,
        row_curvature=1.0 if recipe.loss.counts_every_row else None,
        counts_by_hessian=recipe.counts_by_hessian,
        max_features_per_level=recipe.max_features_per_level,
        interactions=_regrouped(settings.interactions, recipe.ungrouped),
        **_exact(recipe, TreeSettings),
    )
    if recipe.round_columns is None:
        return settings
    return _with_whole_shares(settings, len(train.bins.columns), recipe.round_columns)


def _rounds(recipe: Recipe) -> RoundSettings:
    rounds = RoundSettings.from_parameters(recipe.parameters)
    return replace(rounds, **_exact(recipe, RoundSettings))


def _exact(recipe: Recipe, kind: type[TreeSettings | RoundSettings]) -> dict[str, Any]:
    fields = kind.__dataclass_fields__
    return {name: value for name, value in recipe.exact_settings.items() if name in fields}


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
