"""Two ways to learn, beside the trees, how much a row's clicks owe to where it was shown."""

from dataclasses import dataclass, field

import numpy as np

from fastmargin._data.sums import largest_magnitude, unit_of
from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._objectives.base import Units
from fastmargin._objectives.ranking.queries import layout_of, remembered
from fastmargin._objectives.targets import WeightedTargets

_MOST_PLACES = 32  # with propensities, where no truncation level says how many


@dataclass(frozen=True)
class AdditiveBias:
    """Training adds a learned number for each position to the scores. Predictions leave it out."""

    rate: float
    l2: float = 0.0  # for each row
    kept: np.ndarray | None = field(default=None, compare=False)  # to start from and learn in

    def values(self, targets: WeightedTargets) -> np.ndarray:
        """The biases so far, by the positions' codes."""
        if self.kept is not None:
            return self.kept[: len(_rows_by_position(targets))]
        return _biases(targets)

    def learn(self, targets: WeightedTargets, derivatives: np.ndarray, units: Units) -> None:
        """A shrunken Newton step from the rows' (rows, 2) derivatives."""
        values, penalty = self.values(targets), self.l2 * _rows_by_position(targets)
        gradient, hessian = (_by_position(targets, derivatives[:, k]) * units[k] for k in (0, 1))
        values -= self.rate * (gradient + penalty * values) / (hessian + penalty + 0.001)


@dataclass(frozen=True)
class ClickPropensities:
    """Unbiased LambdaMART. A row's position is its place among its query's rows.

    A pair's weight is divided by a propensity of its better row's place and one of its worse's.
    """

    norm: float = 1.0  # a larger one keeps the propensities nearer to 1
    start: tuple[tuple[float, float], ...] = ()  # by place; the others start at 1

    def values(self, targets: WeightedTargets, truncation: int | None) -> np.ndarray:
        """The propensities so far, (places, 2)."""
        n_places = layout_of(targets).depth(truncation or _MOST_PLACES)
        if (key := ("propensities", n_places)) not in targets.memo:
            values = targets.memo[key] = np.ones((n_places, 2))
            values[: len(self.start)] = np.reshape(self.start, (-1, 2))[:n_places]
        return targets.memo[key]

    def learn(self, targets: WeightedTargets, values: np.ndarray, costs: np.ndarray) -> None:
        """Each place's cost over the first place's, from the rows' (rows, 2) costs."""
        for side, totals in enumerate(_by_code(_places(targets), costs)[: len(values)].T):
            if totals[0] >= 1e-16:
                values[:, side] = exp(log(totals / totals[0]) / (1 + self.norm))


@remembered
def _rows_by_position(targets: WeightedTargets) -> np.ndarray:
    codes, cluster = np.asarray(targets.positions), targets.cluster
    (last,) = cluster.max(np.array([codes.max(initial=0)]))
    return cluster.sum(np.bincount(codes, minlength=last + 1))


@remembered
def _biases(targets: WeightedTargets) -> np.ndarray:
    return np.zeros(len(_rows_by_position(targets)))


@remembered
def _places(targets: WeightedTargets) -> np.ndarray:
    return layout_of(targets).places


def _by_position(targets: WeightedTargets, values: np.ndarray) -> np.ndarray:
    """Summed as whole numbers that float64 holds exactly, so the sharding cannot matter."""
    counts, cluster, values = _rows_by_position(targets), targets.cluster, values.astype(np.float64)
    step = unit_of(largest_magnitude(cluster, values)) * 2.0 ** (
        int(counts.max()).bit_length() - 52
    )
    values /= step
    sums = np.bincount(np.asarray(targets.positions), np.rint(values, out=values), len(counts))
    return cluster.sum(sums.astype(np.int64)) * step


def _by_code(codes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(codes, column) for column in pairs.T])
