"""A Booster's methods for training it a round at a time."""

from typing import Any, Self

import numpy as np

from fastmargin._training.session import boost
from fastmargin.compat._shared.options import thread_request
from fastmargin.compat.lightgbm._booster.job import Job
from fastmargin.compat.lightgbm._booster.learner import Learner
from fastmargin.compat.lightgbm._booster.resetting import changed_settings, with_changes
from fastmargin.compat.lightgbm._booster.state import BoosterState
from fastmargin.compat.lightgbm._dataset.dataset import Dataset, check_dataset
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._metrics import objective_name
from fastmargin.compat.lightgbm._parameters import with_categorical, with_value
from fastmargin.compat.lightgbm.callback import EvalResult

_NO_DATA = (
    "This booster holds no training data. Make it with Booster(params, train_set), or with "
    "train(..., keep_training_booster=True), and neither pickle it nor free its Dataset."
)


class Learning(BoosterState):
    name_valid_sets: list[str]
    _train_data_name = "training"

    @property
    def train_set(self) -> Dataset:
        return self._in_training(AttributeError).train_set

    @property
    def valid_sets(self) -> list[Dataset]:
        return [each.dataset for each in self._in_training(AttributeError).valid]

    def update(self, train_set: Dataset | None = None, fobj: Any = None) -> bool:
        """Run one round, and tell whether it found no split. `fobj` replaces the objective."""
        learner = self._in_training()
        if train_set is not None and train_set is not learner.train_set:
            check_dataset(train_set, "train_set", "update")
            learner.switch(learner.settings, train_set)
        if fobj is not None:
            if not callable(fobj):
                raise TypeError(f"fobj must be a function, not a {type(fobj).__name__}.")
            if objective_name(learner.settings) != "custom":
                self.reset_parameter({"objective": "none"})
            learner.custom.function = fobj
        before = self._n_rounds
        try:
            boost([learner.ready()], 1, lambda _: False)
        finally:
            learner.custom.function = learner.settings["objective"]
        if before:
            return self._n_rounds == before
        return bool(np.diff(self._model.ensemble.trees.starts).max() == 1)

    def rollback_one_iter(self) -> Self:
        """Take the latest round back, if this booster's own training made it."""
        if self._learner and self._n_rounds > self._learner.session.first_round:
            self._learner.undo()
        else:
            warn("rollback_one_iter has no effect: no round of a training in progress is left.")
        return self

    def reset_parameter(self, params: dict[str, Any]) -> Self:
        """Train the later rounds with these parameters."""
        learner = self._learner
        changes = changed_settings(self.params, params, learner is not None)
        if learner and "objective" in changes:
            settings = learner.settings | changes
            learner.switch(settings, learner.train_set)
            learner.custom.function = settings["objective"]
        elif learner:
            learner.configure(learner.settings | changes)
        if "num_threads" in changes:
            self._n_jobs = thread_request(changes["num_threads"])
        self._keep_params(with_changes(self.params, params))
        return self

    def add_valid(self, data: Dataset, name: str) -> Self:
        """Keep the scores of a validation set up to date."""
        check_dataset(data, "data", "add_valid")
        self._in_training().watch(data)
        self.name_valid_sets = [*self.name_valid_sets, name]
        return self

    def set_train_data_name(self, name: str) -> Self:
        self._train_data_name = name
        return self

    def eval(self, data: Dataset, name: str, feval: Any = None) -> list[EvalResult]:
        """The metrics of a set. A new one becomes a validation set."""
        learner = self._in_training()
        if data is learner.train_set:
            return learner.evaluate(learner.training(), name, feval)
        if data not in self.valid_sets:
            self.add_valid(data, name)
        return learner.evaluate(learner.valid[self.valid_sets.index(data)], name, feval)

    def eval_train(self, feval: Any = None) -> list[EvalResult]:
        return self.eval(self._in_training().train_set, self._train_data_name, feval)

    def eval_valid(self, feval: Any = None) -> list[EvalResult]:
        if (learner := self._learner) is None:
            return []
        pairs = zip(learner.valid, self.name_valid_sets, strict=True)
        return [result for pair in pairs for result in learner.evaluate(*pair, feval)]

    def free_dataset(self) -> Self:
        """Keep the model, and let go of the data. This ends the training."""
        if self._learner:
            self._latest, self._learner = self._model, None
        return self

    def _begin(self, job: Job, train_set: Dataset) -> Self:
        self._learner, self._n_jobs = Learner(job, train_set), job.binning.recipe.n_jobs
        categorical = list(job.binning.schema.labels_by_column)
        self._keep_params(with_categorical(job.params, categorical))
        return self

    def _keep_params(self, params: dict[str, Any]) -> None:
        """Without the objective's function, which may not survive a pickle."""
        has_function = self._learner and callable(self._learner.settings["objective"])
        self.params = with_value(params, "objective", "none") if has_function else dict(params)

    def _in_training(self, fault: type[Exception] = ValueError) -> Learner:
        if self._learner is None:
            raise fault(_NO_DATA)
        return self._learner
