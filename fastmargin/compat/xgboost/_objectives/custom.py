"""A user's objective: a function of the margins, or an `Objective` of ours or of XGBoost's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.reading.frames import is_a
from fastmargin._objectives.base import Units
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.compat.xgboost.objective import Objective


@dataclass(frozen=True)
class UserObjective:
    function: Any
    matrix: Any
    iteration: Callable[[], int]
    has_vector_leaves: bool

    def derivatives(self, margins: np.ndarray) -> Any:
        function = self.function
        if not (
            isinstance(function, Objective) or is_a(function, "xgboost.objective", "Objective")
        ):
            return function(margins, self.matrix)
        pair = function(self.iteration(), margins, self.matrix)
        if self.can_reduce and not self.has_vector_leaves and self.reduced(*pair) is not None:
            raise ValueError("split_grad needs several outputs and 'multi_output_tree'.")
        return pair

    @property
    def can_reduce(self) -> bool:
        return hasattr(self.function, "split_grad")

    def reduced(self, gradient: Any, hessian: Any) -> Any:
        return self.function.split_grad(self.iteration(), gradient, hessian)


@dataclass(frozen=True, kw_only=True)
class GuidedObjective(CustomObjective):
    """The latest of `users` may choose the splits of vector leaves by other derivatives."""

    users: list[UserObjective]
    targets: WeightedTargets

    def split_derivatives(self, derivatives: np.ndarray, units: Units) -> Any:
        if not (user := self.users[-1]).can_reduce:
            return None
        if (pair := user.reduced(*(derivatives * np.array(units)).T)) is None:
            return None
        n_rows = derivatives.shape[1]
        width = max(1, np.size(pair[0]) // n_rows)
        given = CustomObjective(
            function=lambda *_: pair, link=self.link, n_outputs=width, clips_negative_hessians=True
        )
        out = np.empty((width, n_rows, 2), np.float32)
        return out, given.derivatives(self.targets, np.zeros((width, n_rows)), out)
