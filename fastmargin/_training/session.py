"""One fit in progress, and the loop that boosts it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.batches.table import by_rows
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData
from fastmargin._kernels.boosting.grown import records
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.additive.start import (
    AdditiveStart,
    fit_start,
    refuse_obstacles,
    without_statistics,
)
from fastmargin._training.missing_values import as_binned, check_continuable
from fastmargin._training.plain_trees import Tree
from fastmargin._training.rounds.kinds import kind_of_trees
from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.settings import TreeSettings

Hook = Callable[[int], object]  # given the rounds that this loop has run; True ends it


class Session:
    """Between any two rounds it can watch a further set, take new settings or give its model.

    To continue an `earlier` model, build the datasets from rows that `continued` has scored.
    `convert` restates the new trees in other terms than the dataset's, such as that model's.
    A row's target statistics leave out the other rows of its `groups`, as well as itself.
    """

    learning_rate: float  # of the round that is running
    _start: AdditiveStart | None = None
    _lends_scores = False  # whether a watched set reads the training scores

    def __init__(
        self,
        train: Dataset,
        objective: Objective,
        settings: TreeSettings,
        team: Team,
        *,
        kind_of_round: PlainRound | None = None,
        base_scores: np.ndarray | None = None,
        earlier: Model | None = None,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
        convert: Callable[[Model], Model] | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.train, self.objective, self.settings, self.team = train, objective, settings, team
        self.parameters = parameters or {}  # for the model to record
        self.earlier, self._convert = earlier, convert
        self.round, self.kind = kind_of_round or PlainRound(), kind_of_trees(settings)()
        outputs = range(1 if self.kind.spans_outputs else objective.n_outputs)
        self.round_outputs = [k for k in outputs for _ in range(self.round.settings.parallel_trees)]
        self.trees_per_round = len(self.round_outputs)
        targets = self._checked_targets(train)
        refuse_obstacles(objective, settings, self.round.settings)
        if earlier is not None:
            self._require_same_rounds(earlier)
            check_continuable(earlier, train.bins)
            base_scores = earlier.ensemble.base_scores
        self.base_scores = objective.base_scores(targets) if base_scores is None else base_scores
        if settings.start_options and earlier is None:
            self._start, train = fit_start(
                train, objective, targets, self.base_scores, settings, groups
            )
            self.train, self.base_scores = train, self._start.base_scores
        if settings.target_statistics:
            self.settings = without_statistics(settings, train)
        self.n_rounds = self.first_round = 0 if earlier is None else earlier.n_rounds
        self.updaters = [ScoreUpdater(train, self.base_scores, team)]  # the training rows' is first
        self.training = EvalSet(objective, targets, self.updaters[0].scores)
        self.derivatives = np.empty((*self.training.scores.shape, 2), np.float32)
        self.grown: list[Tree] = []  # this session's own trees, as they were grown
        self._grower_threads = 0
        self.round.start(self)

    def configure(self, settings: TreeSettings, rounds: RoundSettings | None = None) -> None:
        """Grow the later trees by these settings. Only a new learning rate costs nothing."""
        old, rounds = self.round.settings, rounds or self.round.settings
        self._require_same_kinds(settings, rounds)
        if rounds != old:
            self.round.settings = rounds
            try:
                self.round.start(self)
            except ValueError:
                self.round.settings = old
                raise
        if rounds != old or not settings.differs_only_in_rate(self.settings):
            self._grower_threads = 0
        self.settings = settings

    def watch(self, data: Dataset) -> EvalSet:
        """Keep the scores of some rows, in the training set's bins, up to date."""
        targets = self._checked_targets(data)
        if self._has_training_scores(data):
            self._lends_scores = True
            return EvalSet(self.objective, targets, self.training.scores)
        self.updaters.append(updater := self._scored(data))
        return EvalSet(self.objective, targets, updater.scores)

    def redirect(self, other: "Session") -> None:
        """Keep the trees, and go on as a new session on the same bins would: its rows, its loss."""
        self._require_same_kinds(other.settings, other.round.settings)
        if self._has_training_scores(other.train):
            self.updaters[0].data = other.train
        else:
            self.updaters[: not self._lends_scores] = [self._scored(other.train)]
            self._lends_scores = False
        if (ratio := other.objective.hessian_factor / self.objective.hessian_factor) != 1:
            for nodes in (records(self.kind.nodes(tree)) for tree in self.grown):
                nodes["gain"] *= ratio
                nodes["weight"] /= ratio
        self.train, self.objective = other.train, other.objective
        self.training = replace(other.training, scores=self.updaters[0].scores)
        self.derivatives, self.parameters = other.derivatives, other.parameters
        self.settings, self._grower_threads = other.settings, 0
        self.round.settings, self.round.unsplit = other.round.settings, other.round.unsplit
        self.round.start(self)

    def step(self) -> None:
        """Run one round."""
        self.team.hold(self._run_round)

    def undo(self) -> None:
        """Take the latest round back, if it is this session's own."""
        if trees := self.grown[-self.trees_per_round :]:
            del self.grown[-self.trees_per_round :]
            self.n_rounds -= 1
            self.round.undo(self, trees)

    def add_trees(self, trees: list[Tree], in_training_scores: bool = False) -> None:
        """For a round to call, with all of its trees."""
        for rows in self.updaters[in_training_scores:]:
            self.kind.add(trees, self.round_outputs, rows, rows.scores)
        self.grown += trees
        self.n_rounds += 1

    def outputs(self, n_trees: int) -> list[int]:
        """Of the trees of whole rounds."""
        return self.round_outputs * (n_trees // self.trees_per_round)

    def model(self, n_rounds: int | None = None) -> Model:
        """As it is now, or was after so many rounds. A continued model keeps all of its own."""
        n_own = (self.n_rounds if n_rounds is None else n_rounds) - self.first_round
        grown = self.grown[: max(0, n_own) * self.trees_per_round]
        model = self._model_of(grown)
        model = model if self._convert is None else self._convert(model)
        model = model if self.earlier is None else model.preceded_by(self.earlier)
        return self.round.finish(self, model)

    def scores_after(self, data: Dataset, n_rounds: int) -> np.ndarray:
        """Those that `model(n_rounds)` gives some binned rows, unless it continues another."""
        rows = self._at_start(data)
        trees = self.grown[: n_rounds * self.trees_per_round]
        factors = self.round.factors(self, n_rounds).ravel()
        self.kind.add(trees, self.outputs(len(trees)), rows, rows.scores, factors)
        return rows.scores

    def _require_same_rounds(self, earlier: Model) -> None:
        before, now = earlier.trees_per_round, self.trees_per_round
        if before != now:
            raise ValueError(f"The model to continue has {before} trees a round, not {now}.")
        if earlier.opening_trees and self.round.settings.boosting != "plain":
            raise ValueError("Only plain boosting can continue a model that has an additive start.")
        width = self.objective.n_outputs if self.kind.spans_outputs else 1
        if earlier.n_rounds and earlier.ensemble.trees.value.shape[1] != width:
            raise ValueError("vector_leaves must stay as it was in the model to continue.")

    def _require_same_kinds(self, settings: TreeSettings, rounds: RoundSettings) -> None:
        for name in ("boosting", "parallel_trees"):
            if getattr(rounds, name) != getattr(self.round.settings, name):
                raise ValueError(f"{name} cannot change between the rounds of a fit.")
        if kind_of_trees(settings) is not type(self.kind):
            raise ValueError("The kind of leaves cannot change between the rounds of a fit.")

    def _has_training_scores(self, data: Dataset) -> bool:
        offsets: Any = data.targets.offset, self.train.targets.offset
        return data.codes is self.train.codes and np.array_equal(*offsets)

    def _at_start(self, data: Dataset) -> ScoreUpdater:
        data = data if self._start is None else self._start.scored(data, self.team)
        return ScoreUpdater(data, self.base_scores, self.team)

    def _scored(self, data: Dataset) -> ScoreUpdater:
        updater = self._at_start(data)
        if self.grown:
            self.round.rescore(self, updater)
        return updater

    def _checked_targets(self, data: Dataset) -> WeightedTargets:
        targets = WeightedTargets(data.targets, self.team, data.cluster, data.row_ids)
        self.objective.check(targets)
        return targets

    def _run_round(self) -> None:
        # Waiting for other machines would look like contention, and a new grower needs them all.
        if not self.train.cluster.distributed:
            self.team.adapt()
        if self._grower_threads != self.team.active:  # another session may have changed it too
            settings = self.settings
            if self.round.sampler is not None:  # or else the grower draws the rows itself
                settings = replace(settings, subsample=1.0)
            self.kind.prepare(self.updaters[0], self.training.targets, self.objective, settings)
            self._grower_threads = self.team.active
        self.training.targets.round_number = self.n_rounds
        self.learning_rate = self.settings.rate_at(self.n_rounds)
        self.round.run(self)

    def _model_of(self, grown: list[Tree]) -> Model:
        train, outputs = self.train, np.array(self.outputs(len(grown)), np.int32)
        trees = Trees(outputs=outputs, **self.kind.flatten(grown, train.bins))
        if not np.isfinite(trees.value).all():
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        factor = self.objective.hessian_factor  # which the grower has folded into its settings
        trees = replace(trees, gain=trees.gain / factor, weight=trees.weight * factor)
        opening = self._start.trees if self._start is not None and grown else []
        if opening:
            trees = Trees.concatenate([*opening, trees])
        n_columns = train.schema.n_columns
        ensemble = Ensemble(trees, self.base_scores, n_columns, train.absent_is_missing)
        ensemble = as_binned(ensemble, train.bins, self.earlier)
        parts = train.schema, ensemble, self.objective.link, self.trees_per_round, train.classes
        weighted = self.objective.hessian_is_weight and train.targets.weight is not None
        return Model(
            *parts, parameters=self.parameters, weighted=weighted, opening_trees=len(opening)
        )


def continued(data: EncodedData, earlier: Model | None, team: Team) -> EncodedData:
    """The rows with the scores of a model to continue, if there is one."""
    if earlier is None:
        return data
    scores = by_rows(data.table, lambda table: earlier.scores(table, team))
    return replace(data, earlier_scores=scores.T)


def boost(
    sessions: Sequence[Session], n_rounds: int, after: Hook, before: Hook | None = None
) -> None:
    """Run up to so many more rounds of sessions that share a team, in step."""

    def loop() -> None:
        for done in range(n_rounds):
            if before is not None and before(done):
                return
            for session in sessions:
                session.step()
            if after(done + 1):
                return

    sessions[0].team.hold(loop)
