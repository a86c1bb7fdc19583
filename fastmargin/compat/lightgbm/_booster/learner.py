"""The session of a booster in training, and all that can change between its rounds."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmargin._model.exchange.lightgbm.layout import shrinkage
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees
from fastmargin._objectives.metrics import Metric
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat.lightgbm._booster import edits
from fastmargin.compat.lightgbm._booster.job import Job, UserObjective
from fastmargin.compat.lightgbm._booster.scored import ScoredSet
from fastmargin.compat.lightgbm._config.recipe import make_recipe
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._metrics import chosen_metrics
from fastmargin.compat.lightgbm._parameters import Settings
from fastmargin.compat.lightgbm.callback import EvalResult


class Learner:
    session: PeerSession
    _model: Model | None = None
    _edited: Model | None = None  # the first rounds as the user changed them, unseen by the scores
    _training: ScoredSet | None = None

    def __init__(self, job: Job, train_set: Dataset) -> None:
        self.job, self.custom = job, UserObjective(job.settings["objective"])
        self.valid: list[ScoredSet] = []
        self._rates: list[float] = []  # of the session's own rounds
        self._start(job.settings, train_set)

    def ready(self) -> PeerSession:
        """The session, for its next round."""
        if self.settings["boosting"] in ("dart", "rf"):  # whose rounds rescale the earlier trees
            self._refuse_after_edits(f"a round of {self.settings['boosting']}")
        if self._version != self.train_set.version:
            self.switch(self.settings, self.train_set)
        session = self.session
        self._rates[session.n_rounds - session.first_round :] = [
            float(self.settings["learning_rate"])
        ]
        return session

    def configure(self, settings: Settings) -> None:
        """Grow the later trees in another way."""
        before = self.session.binning.recipe
        self.session.follow(make_recipe(settings, before.loss, before.categorical_features))
        self.settings = settings

    def switch(self, settings: Settings, train_set: Dataset) -> None:
        """Fit the later trees to another objective, other fields or other rows."""
        if not self.session.n_rounds:
            return self._start(settings, train_set)
        data, session = self.job.read(train_set), self.session
        if train_set is self.train_set:  # LightGBM reads a set's initial scores once
            data = replace(data, offset=session.data.offset)
            if session.data.weight is None and data.weight is not None:
                warn("The new weights count. LightGBM ignores them if training began with none.")
        else:
            self._refuse_after_edits("a new train_set")
        session.switch(self.job.recipe(settings, data, self.custom), data)
        for each in self.valid:
            each.version = -1
        return self._adopt(settings, train_set)

    def undo(self) -> None:
        if self._edited is not None and self._edited.n_rounds == self.session.n_rounds:
            self._refuse_after_edits("taking a round back")
        self.session.undo()
        self._model = None

    def edit(self, model: Model) -> None:
        self._model, self._edited = model, model if model.n_rounds else None

    def watch(self, dataset: Dataset) -> None:
        self._refuse_after_edits("a new validation set")
        self.valid.append(self._watched(self.session, dataset))

    def training(self) -> ScoredSet:
        if self._training is None:
            self._training = ScoredSet(self.train_set, self.session.training, -1)
        return self._training

    def evaluate(self, scored: ScoredSet, name: str, feval: Any) -> list[EvalResult]:
        dataset, session = scored.dataset, self.session
        if scored.version != dataset.version:
            scored.rows = session.eval_set(dataset._read(), scored.rows.scores)
            scored.version = dataset.version
        functions = [] if feval is None else [f for f in as_list(feval) if f is not None]
        start = None if session.n_rounds else session.base_scores
        return scored.results(name, self.metrics, functions, start)

    @cached_property
    def metrics(self) -> list[Metric]:
        return chosen_metrics(self.job.settings)

    def model(self) -> Model:
        """LightGBM's start comes with its first round."""
        if self._model is None or self._model.n_rounds != self.session.n_rounds:
            model, edited = self.session.model(), self._edited
            rates = self._shrinkage(model)
            if edited is not None:
                first = edited.ensemble.trees
                trees = Trees.concatenate([first, model.ensemble.trees.select(len(first), None)])
                model = edits.with_trees(model, trees, edited.ensemble.base_scores)
                rates[: len(first)] = shrinkage(edited, len(first), 0)
            model = model if model.n_rounds else model.rounds(0, 0, with_base=False)
            self._model = edits.with_shrinkage(model, rates)
        return self._model

    def _start(self, settings: Settings, train_set: Dataset) -> None:
        data = self.job.read(train_set)
        binning = self.job.binning.with_recipe(self.job.recipe(settings, data, self.custom))
        session = PeerSession(binning, data)
        self.valid = [self._watched(session, each.dataset) for each in self.valid]
        self.session = session
        self._adopt(settings, train_set)

    def _adopt(self, settings: Settings, train_set: Dataset) -> None:
        self.settings, self.train_set, self._version = settings, train_set, train_set.version
        self._model = self._training = None

    def _watched(self, session: PeerSession, dataset: Dataset) -> ScoredSet:
        is_trained_on = dataset is session.data.handle
        data = session.data if is_trained_on else self.job.read(dataset)
        return ScoredSet(
            dataset, session.watch_data(data), -1 if is_trained_on else dataset.version
        )

    def _shrinkage(self, model: Model) -> np.ndarray:
        """It is 1 in a tree without a split, and in one that holds a starting score."""
        session, earlier, size = self.session, self.job.earlier, model.trees_per_round
        n_earlier = session.first_round * size
        rates = np.repeat(self._rates[: session.n_rounds - session.first_round], size)
        if model.averaged:
            return np.ones(len(model.ensemble.trees))
        rates[np.diff(model.ensemble.trees.starts[n_earlier:]) == 1] = 1
        weights = model.weights_of_trees()[n_earlier:]  # which DART leaves
        if earlier is not None and n_earlier:
            return np.concatenate([shrinkage(earlier, n_earlier, 0), rates * weights])
        rates[:size][session.base_scores[: len(rates)] != 0] = 1
        return rates * weights

    def _refuse_after_edits(self, what: str) -> None:
        if self._edited is not None:
            advice = "Go on with train(), and this booster as init_model."
            refuse(f"{what} after set_leaf_output or shuffle_models", advice)
