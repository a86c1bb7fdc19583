"""What all of a Booster's methods stand on: its model, or the learner that is growing it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.exchange.lightgbm.categories import category_codes
from fastmargin._model.exchange.lightgbm.conventions import PARAMETERS
from fastmargin._model.exchange.lightgbm.layout import shrinkage
from fastmargin._model.model import Model
from fastmargin._parameters import Choice, Integer, Rule, check_value
from fastmargin.compat._shared.trained import Trained
from fastmargin.compat.lightgbm._booster.learner import Learner
from fastmargin.compat.lightgbm._booster.record import recorded_parameters
from fastmargin.compat.lightgbm._dataset.naming import feature_names

IMPORTANCES: list[Rule] = [Choice("split", "gain")]


class BoosterState(Trained):
    params: dict[str, Any]
    best_iteration: int
    _learner: Learner | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy takes the model, and leaves the data."""
        state = vars(self).copy()
        return state | {"_latest": self._model} if state.pop("_learner", None) else state

    @property
    def pandas_categorical(self) -> list[list] | None:
        """The labels of each category column of the training frame."""
        lists = category_codes(self._in_codes())[1]
        return None if lists is None else list(map(list, lists))

    def feature_name(self) -> list[str]:
        return feature_names(self._model.schema.names, self.num_feature())

    def num_feature(self) -> int:
        return self._model.schema.n_columns

    def current_iteration(self) -> int:
        return self._n_rounds

    def num_model_per_iteration(self) -> int:
        return (self._learner.session if self._learner else self._model).trees_per_round

    def num_trees(self) -> int:
        return self._n_rounds * self.num_model_per_iteration()

    @property
    def _model(self) -> Model:
        return self._learner.model() if self._learner else super()._model

    @property
    def _n_rounds(self) -> int:
        return (self._learner.session if self._learner else self._model).n_rounds

    def _as_saved(self, model: Model) -> Model:
        """With codes and parameters, which a model that was read from text has already."""
        model = self._in_codes(model)
        if PARAMETERS in model.parameters:
            return model
        recorded = recorded_parameters(self.params, model) if self.params else {}
        return replace(model, parameters={**model.parameters, PARAMETERS: recorded})

    def _shrinkage(self) -> np.ndarray:
        """The learning rate of each tree."""
        return shrinkage(self._as_saved(self._model), self.num_trees(), 0)

    def _part(self, start: int, stop: int) -> Model:
        """LightGBM keeps its base score in the first tree, or in every tree of a forest."""
        model = self._model
        return model.rounds(start, stop, with_base=not start or (model.averaged and start < stop))

    def _rounds(self, start: int, count: int | None) -> tuple[int, int]:
        check_value("start_iteration", start, [Integer(-(2**31))])
        if count is None:
            count = self.best_iteration if start <= 0 else -1
        check_value("num_iteration", count, [Integer(-(2**31))])
        n_rounds = self._n_rounds
        start = min(max(start, 0), n_rounds)
        return start, n_rounds if count <= 0 else min(start + count, n_rounds)
