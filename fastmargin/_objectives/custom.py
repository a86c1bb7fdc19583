"""A user's own gradients and Hessians."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.sums import largest_magnitude, unit_of
from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.runtime import paths
from fastmargin._objectives.base import Objective, Units, weighted_units
from fastmargin._objectives.targets import WeightedTargets


@dataclass(frozen=True, kw_only=True)
class CustomObjective(Objective):
    """`function(y, scores)` returns `(gradient, hessian)`, each shaped like the scores.

    Scores are (rows,) for one output and (rows, outputs) for more.
    """

    function: Callable[[np.ndarray, np.ndarray], Any]
    metric_name: str = "custom"
    clips_negative_hessians: bool = False

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        return np.zeros(self.n_outputs)

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        raise ValueError("A custom objective gives no loss to monitor, so it needs a metric.")

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        gradient, hessian = pair = self._evaluate(targets.y, scores)
        units = Units(*(unit_of(largest_magnitude(targets.cluster, each)) for each in pair))
        gradient /= units.gradient
        hessian /= units.hessian
        paths.fastest(regression_losses).store_given(*pair, targets.weight, targets.scale, out)
        return weighted_units(targets, *units)

    def _evaluate(self, y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The function's results, checked, as new arrays (outputs, rows)."""
        if not scores.size:
            return np.zeros(scores.shape), np.zeros(scores.shape)
        shown = (scores[0] if self.n_outputs == 1 else scores.T).copy()
        shape = shown.shape
        result = self.function(y.T.astype(np.int32 if y.dtype == np.int8 else y.dtype, "C"), shown)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                "The custom objective must return the pair (gradient, hessian), but it returned "
                f"a {type(result).__name__}."
            )
        gradient = _checked(result[0], "gradient", shape)
        hessian = _checked(result[1], "hessian", shape)
        if self.clips_negative_hessians:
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
