"""A user's own gradients and Hessians."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._training.objective import Targets, Units
from fastmargin._training.objectives.sums import largest_magnitude, unit_of
from fastmargin._training.objectives.weighted import WeightedObjective


class CustomObjective(WeightedObjective):
    """`function(y, scores)` returns `(gradient, hessian)`, each shaped like the scores.

    Scores are (rows,) for one output and (rows, outputs) for more. The peers allow negative
    Hessians and functions that weight their own results, hence the two switches.
    """

    metric_name = "custom"

    def __init__(
        self,
        targets: Targets,
        team: Team,
        cluster: Cluster,
        *,
        function: Callable[[np.ndarray, np.ndarray], Any],
        n_outputs: int,
        clip_negative_hessians: bool = False,
        function_applies_weights: bool = False,
    ) -> None:
        super().__init__(targets, team, cluster)
        self.function, self.n_outputs = function, n_outputs
        self.clip_negative_hessians = clip_negative_hessians
        self.function_applies_weights = function_applies_weights

    def base_scores(self) -> np.ndarray:
        return np.zeros(self.n_outputs)

    def mean_loss(self, scores: np.ndarray) -> float:
        raise ValueError("A custom objective gives no loss to monitor, so it needs a metric.")

    def derivatives(self, scores: np.ndarray, out: np.ndarray) -> Units:
        gradient, hessian = self._evaluate(scores)
        units = Units(*(unit_of(largest_magnitude(self.cluster, a)) for a in (gradient, hessian)))
        gradient /= units.gradient
        hessian /= units.hessian
        store = paths.fastest(regression_losses).store_given
        if self.function_applies_weights:
            store(gradient, hessian, None, 1.0, out)
            return units
        store(gradient, hessian, self.weights.values, self.weights.scale, out)
        return self.weighted_units(units.gradient, units.hessian)

    def _evaluate(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The function's results, checked, as new arrays (outputs, rows)."""
        if not scores.size:
            return np.zeros(scores.shape), np.zeros(scores.shape)
        shown = (scores[0] if self.n_outputs == 1 else scores.T).copy()
        shape = shown.shape
        result = self.function(self.targets.y.copy(), shown)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                "The custom objective must return the pair (gradient, hessian), but it returned "
                f"a {type(result).__name__}."
            )
        gradient = _checked(result[0], "gradient", shape)
        hessian = _checked(result[1], "hessian", shape)
        if self.clip_negative_hessians:
            np.maximum(hessian, 0, out=hessian)
        elif hessian.min() < 0:
            raise ValueError(
                f"The custom objective returned a negative hessian, {hessian.min():g}. Where the "
                "loss is not convex, return a positive stand-in such as 1."
            )
        return gradient, hessian


def _checked(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"The custom objective's {name} must be real numbers, not {array.dtype}.")
    if array.shape != shape and not (len(shape) == 1 and array.shape == (*shape, 1)):
        raise ValueError(
            f"The custom objective's {name} has the shape {array.shape}, but the scores have "
            f"the shape {shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"The custom objective's {name} holds NaN or infinite values.")
    return np.array(array.reshape(shape[0], -1).T, np.float64, order="C")
