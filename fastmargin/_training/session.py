"""One fit in progress, and the loop that boosts it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData
from fastmargin._kernels.boosting.grower import Grower
from fastmargin._kernels.boosting.grown import NODE, flatten
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.growers import make_grower
from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.settings import TreeSettings

Hook = Callable[[int], object]  # given the rounds that this loop has run; True ends it


class Session:
    """Between any two rounds it can watch a further set, take new settings or give its model.

    To continue an `earlier` model, build the datasets from rows that `continued` has scored.
    `convert` restates the new trees in other terms than the dataset's, such as that model's.
    """

    grower: Grower
    learning_rate: float  # of the round that is running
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
    ) -> None:
        self.train, self.objective, self.team = train, objective, team
        self.parameters = parameters or {}  # for the model to record
        self._convert = convert
        self._round, self._earlier = kind_of_round or PlainRound(), earlier
        self.trees_per_round = self._round.trees_per_output * objective.n_outputs
        targets = self._checked_targets(train)
        if earlier is not None:
            if (before := earlier.trees_per_round) != self.trees_per_round:
                now = self.trees_per_round
                raise ValueError(f"The model to continue has {before} trees a round, not {now}.")
            base_scores = earlier.ensemble.base_scores
        self.base_scores = objective.base_scores(targets) if base_scores is None else base_scores
        self.n_rounds = self.first_round = 0 if earlier is None else earlier.n_rounds
        self._updaters = [ScoreUpdater(train, self.base_scores, team)]
        self.training = EvalSet(objective, targets, self._updaters[0].scores)
        self.derivatives = np.empty((*self.training.scores.shape, 2), np.float32)
        self._grown: list[bytearray] = []  # each tree, in bins, as the grower left it
        self.settings, self._grower_threads = settings, 0

    @property
    def n_trees(self) -> int:
        return self.first_round * self.trees_per_round + len(self._grown)

    def configure(self, settings: TreeSettings) -> None:
        """Grow the later trees by these settings. Only a new learning rate costs nothing."""
        if not settings.differs_only_in_rate(self.settings):
            self._grower_threads = 0
        self.settings = settings

    def watch(self, data: Dataset) -> EvalSet:
        """Keep the scores of some rows, in the training set's bins, up to date."""
        targets = self._checked_targets(data)
        if self._has_training_scores(data):
            self._lends_scores = True
            return EvalSet(self.objective, targets, self.training.scores)
        self._updaters.append(updater := self._scored(data))
        return EvalSet(self.objective, targets, updater.scores)

    def redirect(self, other: "Session") -> None:
        """Keep the trees, and go on as a new session on the same bins would: its rows, its loss."""
        if not self._has_training_scores(other.train):
            self._updaters[: not self._lends_scores] = [self._scored(other.train)]
            self._lends_scores = False
        if (ratio := other.objective.hessian_factor / self.objective.hessian_factor) != 1:
            for nodes in (np.frombuffer(tree, NODE) for tree in self._grown):
                nodes["gain"] *= ratio
                nodes["weight"] /= ratio
        self.train, self.objective, self._round = other.train, other.objective, other._round
        self.training = replace(other.training, scores=self._updaters[0].scores)
        self.derivatives, self.parameters = other.derivatives, other.parameters
        self.settings, self._grower_threads = other.settings, 0

    def step(self) -> None:
        """Run one round."""
        self.team.hold(self._run_round)

    def undo(self) -> None:
        """Take the latest round back, if it is this session's own."""
        if not self._grown:
            return
        for output, tree in enumerate(self._grown[-self.trees_per_round :]):
            np.frombuffer(opposite := tree.copy(), NODE)["value"] *= -1
            for updater in self._updaters:
                updater.add(opposite, output % self.objective.n_outputs)
        del self._grown[-self.trees_per_round :]
        self.n_rounds -= 1

    def add_trees(self, trees: list[bytearray], in_training_scores: bool = False) -> None:
        """For a round to call. The trees take the outputs in turn."""
        for updater in self._updaters[in_training_scores:]:
            for number, tree in enumerate(trees, len(self._grown)):
                updater.add(tree, number % self.objective.n_outputs)
        self._grown += trees

    def rescore(self) -> None:
        """For a round to call: clear the training scores of any tree that was not added."""
        self.training.scores[:] = self._scored(self.train).scores

    def model(self, n_rounds: int | None = None) -> Model:
        """The rounds so far, or the first of them. A continued model keeps all of its own."""
        n_own = (self.n_rounds if n_rounds is None else n_rounds) - self.first_round
        trees = self._flattened(self._grown[: max(0, n_own) * self.trees_per_round])
        model = self._model_of(trees, self.base_scores, self.trees_per_round)
        model = model if self._convert is None else self._convert(model)
        if self._earlier is None:
            return model
        trees = Trees.concatenate([self._earlier.ensemble.trees, model.ensemble.trees])
        return replace(model, ensemble=replace(model.ensemble, trees=trees))

    @staticmethod
    def mean_model(sessions: Sequence["Session"], n_rounds: int) -> Model:
        """The mean raw score of sessions on the same bins. Each round holds all their trees."""
        first, size, count = sessions[0], sessions[0].trees_per_round, len(sessions)
        starts = range(0, n_rounds * size, size)
        grown = [tree for k in starts for each in sessions for tree in each._grown[k : k + size]]
        trees = first._flattened(grown)
        base_scores = functools.reduce(np.add, (each.base_scores for each in sessions)) / count
        return first._model_of(replace(trees, value=trees.value / count), base_scores, size * count)

    def _has_training_scores(self, data: Dataset) -> bool:
        offsets: Any = data.targets.offset, self.train.targets.offset
        return data.codes is self.train.codes and np.array_equal(*offsets)

    def _scored(self, data: Dataset) -> ScoreUpdater:
        updater = ScoreUpdater(data, self.base_scores, self.team)
        for number, tree in enumerate(self._grown):
            updater.add(tree, number % self.objective.n_outputs)
        return updater

    def _checked_targets(self, data: Dataset) -> WeightedTargets:
        targets = WeightedTargets(data.targets, self.team, data.cluster)
        self.objective.check(targets)
        return targets

    def _run_round(self) -> None:
        # Waiting for other machines would look like contention, and a new grower needs them all.
        if not self.train.cluster.distributed:
            self.team.adapt()
        if self._grower_threads != self.team.active:  # another session may have changed it too
            vars(self).pop("grower", None)  # its memory serves the next one
            rows = self.train, self._updaters[0].features, self.training.targets
            self.grower = make_grower(*rows, self.objective, self.settings)
            self._grower_threads = self.team.active
        self.learning_rate = self.settings.rate_at(self.n_rounds)
        self.grower.set_learning_rate(self.learning_rate / self.objective.hessian_factor)
        self._round.run(self)
        self.n_rounds = self.n_trees // self.trees_per_round  # a round may keep no trees

    def _flattened(self, grown: list[bytearray]) -> Trees:
        outputs = np.arange(len(grown), dtype=np.int32) % self.objective.n_outputs
        trees = Trees(outputs=outputs, **flatten(grown, self.train.bins))
        if not np.isfinite(trees.value).all():
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        factor = self.objective.hessian_factor  # which the grower has folded into its settings
        return replace(trees, gain=trees.gain / factor, weight=trees.weight * factor)

    def _model_of(self, trees: Trees, base_scores: np.ndarray, trees_per_round: int) -> Model:
        train, link = self.train, self.objective.link
        ensemble = Ensemble(trees, base_scores, train.schema.n_columns, train.absent_is_missing)
        parts = train.schema, ensemble, link, trees_per_round, train.classes
        weighted = self.objective.hessian_is_weight and train.targets.weight is not None
        return Model(*parts, parameters=self.parameters, weighted=weighted)


def continued(data: EncodedData, earlier: Model | None, team: Team) -> EncodedData:
    """The rows with the scores of a model to continue, if there is one."""
    scores = None if earlier is None else earlier.scores(data.table, team).T
    return replace(data, earlier_scores=scores)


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
