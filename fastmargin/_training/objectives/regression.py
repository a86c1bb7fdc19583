"""Regression losses bound to targets."""

import math
import numbers
from collections.abc import Sequence

import numpy as np

from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._training.objective import Targets, Units
from fastmargin._training.objectives.lazy import lazy
from fastmargin._training.objectives.quantiles import leaf_quantiles
from fastmargin._training.objectives.sums import largest_magnitude, unit_of
from fastmargin._training.objectives.weighted import WeightedObjective, zero_of
from fastmargin.losses._probabilities import LOG_LINK_LOSSES

REGRESSION_LOSSES = ("squared_error", "absolute_error", "huber", "quantile", *LOG_LINK_LOSSES)


class RegressionObjective(WeightedObjective):
    """A family of the regression kernel, with one parameter for each output."""

    family: str
    loss_degree: int  # the power of `_loss_unit` that the loss is measured in

    def __init__(
        self, targets: Targets, team: Team, cluster: Cluster, name: str, *parameters: float
    ) -> None:
        super().__init__(targets, team, cluster)
        self.metric_name = name
        self.parameters = np.array(parameters, np.float64)
        self.n_outputs = len(parameters)

    @lazy
    def _loss_unit(self) -> float:
        return unit_of(largest_magnitude(self.cluster, self.targets.y, self.targets.offset))

    @lazy
    def _gradient_unit(self) -> float:
        return self._loss_unit

    @lazy
    def _units(self) -> Units:
        return self.weighted_units(self._gradient_unit, 1.0)

    def derivatives(self, scores: np.ndarray, out: np.ndarray) -> Units:
        weights = self.weights
        paths.fastest(regression_losses).derivatives(
            self.family,
            self.parameters,
            1 / self._gradient_unit,
            scores,
            self.targets.y,
            weights.values,
            weights.scale,
            out,
            self.team,
        )
        return self._units

    def stopping_loss(self, scores: np.ndarray) -> float:
        totals = paths.fastest(regression_losses).total(
            self.family,
            self.parameters,
            1 / self._loss_unit,
            scores,
            self.targets.y,
            self.weights.values,
            self.weights.scale,
            self.team,
        )
        return self.weights.mean_of_totals(totals) / self.n_outputs

    def mean_loss(self, scores: np.ndarray) -> float:
        return math.prod([self._loss_unit] * self.loss_degree, start=self.stopping_loss(scores))

    def _start(self, output: int) -> np.ndarray:
        offset = self.targets.offset
        return np.zeros(len(self.targets.y)) if offset is None else offset[output]

    def _quantiles(
        self, level: float, scores: np.ndarray, leaf_of_row: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        return leaf_quantiles(
            self.targets, scores, leaf_of_row, n_leaves, level, self.team, self.cluster
        )

    def _overall_quantile(self, level: float, output: int) -> float:
        one_leaf = np.zeros(len(self.targets.y), np.uint16)
        return self._quantiles(level, self._start(output), one_leaf, 1)[0]


class SquaredError(RegressionObjective):
    family, loss_degree = "squared", 2

    def base_scores(self) -> np.ndarray:
        y, offset = self.targets.y, self.targets.offset
        return np.array([self.weights.mean(y if offset is None else y - offset[0])])


class Quantiles(RegressionObjective):
    """The pinball loss, averaged over the quantiles."""

    family, loss_degree = "pinball", 1
    renews_leaves = True

    @lazy
    def _gradient_unit(self) -> float:
        return 1.0

    def base_scores(self) -> np.ndarray:
        return np.array([self._overall_quantile(q, k) for k, q in enumerate(self.parameters)])

    def leaf_values(
        self, output: int, scores: np.ndarray, leaf_of_row: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        return self._quantiles(self.parameters[output], scores, leaf_of_row, n_leaves)


class AbsoluteError(Quantiles):
    """Twice the pinball loss of the median."""

    @lazy
    def _units(self) -> Units:
        return self.weighted_units(2.0, 1.0)

    def stopping_loss(self, scores: np.ndarray) -> float:
        return 2 * super().stopping_loss(scores)


class Huber(RegressionObjective):
    family, loss_degree = "huber", 2
    renews_leaves = True

    @lazy
    def _gradient_unit(self) -> float:
        return min(self._loss_unit, unit_of(self.parameters[0]))

    def base_scores(self) -> np.ndarray:
        delta, residuals = self.parameters[0], self.targets.y - self._start(0)

        def slope(shift: float) -> float:
            return (
                self.weights.mean(np.clip(shift - residuals, -delta, delta)) / self._gradient_unit
            )

        median = self._overall_quantile(0.5, 0)
        return np.array([zero_of(slope, median, self._gradient_unit)])

    def leaf_values(
        self, output: int, scores: np.ndarray, leaf_of_row: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        """The median, then one step that cannot raise the loss. It is the mean if delta is wide."""
        delta, leaf = self.parameters[0], leaf_of_row.astype(np.int32)
        medians = self._quantiles(0.5, scores, leaf_of_row, n_leaves)
        pulls = self.targets.y - scores
        pulls -= medians.take(leaf, mode="clip")
        sums = self.weights.group_sums(pulls.clip(-delta, delta, out=pulls), leaf, n_leaves)
        weights = self.weights.group_sums(None, leaf, n_leaves)
        return medians + np.divide(sums, weights, out=np.zeros(n_leaves), where=weights > 0)


class Tweedie(RegressionObjective):
    """Half the deviance under a log link, for powers from 1 (Poisson) to 2 (gamma).

    `mean_loss` is the whole deviance, as in scikit-learn's metrics.
    """

    family, loss_degree = "tweedie", 1

    def __init__(
        self, targets: Targets, team: Team, cluster: Cluster, name: str, power: float
    ) -> None:
        super().__init__(targets, team, cluster, f"{name}_deviance", power)
        self.name, self.power = name, power
        # Every machine must refuse together, or the others would wait for ever.
        least = -cluster.max(np.array([-targets.y.min(initial=np.inf)]))[0]
        if least < 0 or (least == 0 and power == 2):
            domain = "positive" if power == 2 else "non-negative"
            raise ValueError(f"loss={name!r} needs {domain} targets, but y holds {least:g}.")

    def _curvature_at(self, mean: float) -> float:
        return float(exp((2 - self.power) * log(mean))) if mean > 0 else 1.0

    @lazy
    def _loss_unit(self) -> float:
        return unit_of(self._curvature_at(largest_magnitude(self.cluster, self.targets.y)))

    @lazy
    def _units(self) -> Units:
        return self.weighted_units(self._loss_unit, self._loss_unit)

    def row_curvature(self) -> float:
        return self.weights.mean_weight * self._curvature_at(self.weights.mean(self.targets.y))

    def base_scores(self) -> np.ndarray:
        y, offset, mean = self.targets.y, self.targets.offset, self.weights.mean
        if mean(y) == 0:
            raise ValueError(f"loss={self.name!r} needs a positive target, but y is all zero.")
        if offset is None:
            return log([mean(y)])
        centre = mean(offset[0])
        centred = np.clip(offset[0] - centre, -300, 300)
        observed = mean(y / mean(y) * exp((1 - self.power) * centred))
        fitted = mean(exp((2 - self.power) * centred))
        return log([mean(y)]) + log(observed) - log(fitted) - centre


def regression_objective(
    targets: Targets,
    team: Team,
    cluster: Cluster,
    *,
    loss: str,
    quantile: float | Sequence[float] = 0.5,
    huber_delta: float = 1.0,
    tweedie_power: float = 1.5,
) -> RegressionObjective:
    """The objective for float64 targets. Each quantile is an output."""
    bound = targets, team, cluster, loss
    if loss == "squared_error":
        return SquaredError(*bound, 0.0)
    if loss == "absolute_error":
        return AbsoluteError(*bound, 0.5)
    if loss == "quantile":
        return Quantiles(*bound, *_checked_quantiles(quantile))
    if loss == "huber":
        if not (isinstance(huber_delta, numbers.Real) and 0 < float(huber_delta) < math.inf):
            raise ValueError(f"huber_delta must be a positive number, not {huber_delta!r}.")
        return Huber(*bound, huber_delta)
    if loss in LOG_LINK_LOSSES:
        power = {"poisson": 1.0, "gamma": 2.0}.get(loss, tweedie_power)
        if not (isinstance(power, numbers.Real) and 1 <= float(power) <= 2):
            raise ValueError(f"tweedie_power must be from 1 to 2, not {power!r}.")
        return Tweedie(*bound, float(power))
    raise ValueError(f"loss must be one of {REGRESSION_LOSSES}, not {loss!r}.")


def _checked_quantiles(quantile: float | Sequence[float]) -> np.ndarray:
    levels = np.atleast_1d(np.asarray(quantile))
    numeric = levels.ndim == 1 and levels.size and levels.dtype.kind in "fiu"
    if not (numeric and (np.diff(levels, prepend=0, append=1) > 0).all()):
        raise ValueError(
            "quantile must be a number strictly between 0 and 1, or an increasing sequence of "
            f"them, not {quantile!r}."
        )
    return levels
