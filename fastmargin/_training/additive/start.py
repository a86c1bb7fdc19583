"""Fit the additive model from which a session's trees start."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.trees import Trees
from fastmargin._objectives.base import Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.additive.levels import Levels
from fastmargin._training.additive.row_sums import RowSums
from fastmargin._training.additive.solver import Solver, ratio
from fastmargin._training.additive.stairs import Stairs, stairs_of_levels, stairs_of_number, tree_of
from fastmargin._training.additive.terms import BinnedRows, Terms
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.settings import TreeSettings

FEWEST_LEVELS = 16  # of a column that gets target statistics
_RIDGE_ROWS = 16  # the penalty on a linear term, in average rows
_RIDGE_RANGE = 1e-3, 1e9  # of a column's levels, likewise
_REFITS = 3  # under better and better penalties on the levels
_STAIRS_IN_NOISE = 64  # to which levels' effects are rounded, in a row's standard deviation


@dataclass(frozen=True)
class AdditiveStart:
    """`trees` hold the same effects as `table`, with a tree for each output and column."""

    base_scores: np.ndarray
    table: np.ndarray  # (outputs, bins)
    features: np.ndarray  # those with an effect
    trees: list[Trees]

    def scored(self, data: Dataset, team: Team) -> Dataset:
        """Rows that the start was not fitted on, with its scores."""
        scores = BinnedRows(data, self.features, team).look_up(self.table)
        return replace(data, earlier_scores=scores + self.base_scores[:, np.newaxis])


def without_statistics(settings: TreeSettings, train: Dataset) -> TreeSettings:
    """Settings under which no tree splits on a column that has statistics, or draws it first."""
    hidden = _with_statistics(train, settings)
    if not hidden.any():
        return settings
    shown = np.ones(train.schema.n_columns)
    shown[train.bins.columns[hidden]] = 0
    factors, weights = settings.feature_gain_factors, settings.feature_weights
    return replace(
        settings,
        feature_gain_factors=shown if factors is None else shown * factors,
        feature_weights=shown if weights is None else shown * weights,
    )


def obstacle(objective: Objective, settings: TreeSettings, rounds: RoundSettings) -> str | None:
    """What rules a start out, if anything does."""
    if objective.renews_leaves:
        return f"the loss {objective.link.loss!r}, whose derivatives do not give a step's size"
    if rounds.boosting != "plain":
        return f"boosting={rounds.boosting!r}"
    return "vector_leaves" if settings.vector_leaves else None


def refuse_obstacles(objective: Objective, settings: TreeSettings, rounds: RoundSettings) -> None:
    if settings.start_options and (found := obstacle(objective, settings, rounds)):
        raise ValueError(f"{settings.start_options[0]} does not work with {found}.")


def fit_start(
    train: Dataset,
    objective: Objective,
    targets: WeightedTargets,
    base_scores: np.ndarray,
    settings: TreeSettings,
    groups: np.ndarray | None = None,
) -> tuple[AdditiveStart, Dataset]:
    """The start, and the training rows with scores that no row's own target or group has raised.

    Linear terms are fitted even where they are not kept, or levels would take the credit for them.
    """
    with_statistics = _with_statistics(train, settings)
    is_linear = _free_features(train, settings) & ~has_many_levels(train.bins)
    rows = BinnedRows(train, np.flatnonzero(is_linear | with_statistics), targets.team)
    offset: Any = 0.0 if targets.offset is None else targets.offset
    scores = np.zeros((len(base_scores), train.n_rows)) + base_scores[:, np.newaxis] + offset
    terms = Terms(rows, RowSums(targets))
    fit = _Fit(terms, Solver(terms, objective, targets, scores), with_statistics, groups)
    unit, coefficients = fit.solver.unit, fit.solver.coefficients
    exact = terms.table(coefficients) * unit
    table = np.zeros_like(exact)
    hessians = terms.sums.of(fit.solver.hessians, rows.sums) * fit.solver.hessian_unit
    features, trees = [], []
    for feature in np.flatnonzero(with_statistics | is_linear & settings.linear_start).tolist():
        span = rows.span(feature)
        by_output = [fit.stairs(feature, k, effects[span]) for k, effects in enumerate(exact)]
        if any(len(stairs.values) > 1 for stairs in by_output):
            features.append(feature)
            for k, stairs in enumerate(by_output):
                table[k, span] = stairs.values[stairs.of_bin]
                sums = terms.counts[span], hessians[k, span]
                trees.append(tree_of(stairs, train.bins, feature, k, *sums))
    # The constant stands in for the terms that are not kept.
    dropped = ((exact - table) * terms.counts).sum(axis=1) / targets.all_rows
    shift = coefficients[:, 0] * unit + dropped
    base_scores = base_scores + shift
    start = AdditiveStart(base_scores, table, np.array(features, np.int32), trees)
    scores = rows.look_up(table, np.setdiff1d(start.features, [*fit.levels]).astype(np.int32))
    scores += fit.from_others * unit + base_scores[:, np.newaxis]
    return start, replace(train, earlier_scores=scores)


def has_many_levels(bins: Bins) -> np.ndarray:
    return bins.is_categorical & (bins.sizes > FEWEST_LEVELS)


def _with_statistics(train: Dataset, settings: TreeSettings) -> np.ndarray:
    is_free = _free_features(train, settings)
    return is_free & has_many_levels(train.bins) & settings.target_statistics


def _free_features(train: Dataset, settings: TreeSettings) -> np.ndarray:
    """A feature that is constrained or barred is left to the trees."""
    columns = train.bins.columns
    is_free = np.ones(len(columns), bool)
    if settings.monotone is not None:
        is_free &= settings.monotone[columns] == 0
    if settings.feature_gain_factors is not None:
        is_free &= settings.feature_gain_factors[columns] > 0
    return is_free


class _Fit:
    """All effects at once. Empirical Bayes sets the penalty on the levels of each column."""

    def __init__(
        self, terms: Terms, solver: Solver, many_levels: np.ndarray, groups: np.ndarray | None
    ) -> None:
        self.terms, self.solver, sizes = terms, solver, terms.rows.bins.sizes
        self.levels = {
            feature: Levels(terms.rows.codes(feature), sizes[feature], terms.sums, groups)
            for feature in np.flatnonzero(many_levels).tolist()
        }
        self._row_hessian = np.maximum([*map(self._mean, solver.hessians)], 1e-30)
        self.ridge = np.ones_like(solver.coefficients) * _RIDGE_ROWS * self._row_hessian[:, None]
        self.ridge[:, 0] = 0
        # The sum of the effects of each row's levels, as they were fitted and without the row.
        self._as_fitted, self.from_others = np.zeros((2, *solver.scores.shape))
        for _ in range(_REFITS if self.levels else 1):
            self._choose_ridges()
            solver.descend(self.ridge)
            self._leave_rows_out()
        self._noise = [
            math.sqrt(ratio(self._dispersion(k), self._mean(hessians)))
            for k, hessians in enumerate(solver.hessians)
        ]

    def stairs(self, feature: int, output: int, effects: np.ndarray) -> Stairs:
        counts = self.terms.counts[self.terms.rows.span(feature)]
        if not self.terms.rows.bins.is_categorical[feature]:
            return stairs_of_number(effects, counts)
        noise = self._noise[output] * self.solver.unit
        return stairs_of_levels(effects, counts, noise / _STAIRS_IN_NOISE)

    def _choose_ridges(self) -> None:
        for output, row_hessian in enumerate(self._row_hessian):
            least, most = (row_hessian * end for end in _RIDGE_RANGE)
            dispersion = self._dispersion(output)
            for feature, levels in self.levels.items():
                residuals, hessians, ridge = self._without(feature, output)
                variance = levels.variance(residuals, hessians, min(ridge, 100 * row_hessian))
                ridge = dispersion / variance if dispersion < most * variance else most
                self.ridge[output, self.terms.places[feature]] = max(ridge, least)

    def _leave_rows_out(self) -> None:
        self._as_fitted[:] = self.from_others[:] = 0
        for output in range(len(self.ridge)):
            for feature, levels in self.levels.items():
                self._as_fitted[output] += self._effects(feature, output)
                without = self._without(feature, output)
                self.from_others[output] += levels.effects_from_others(*without)

    def _dispersion(self, output: int) -> float:
        """The variance of the noise in a gradient, over its Hessian."""
        gradients, hessians = self.solver.gradients[output], self.solver.hessians[output]
        left_out = gradients + hessians * (self.from_others[output] - self._as_fitted[output])
        return max(0.0, ratio(self._mean(gradients * left_out), self._mean(hessians)))

    def _mean(self, values: np.ndarray) -> float:
        return self.terms.sums.total(values) / self.terms.sums.n_rows

    def _without(self, feature: int, output: int) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows' residuals without the feature's effect, their Hessians, and its ridge."""
        hessians, place = self.solver.hessians[output], self.terms.places[feature]
        residuals = hessians * self._effects(feature, output) - self.solver.gradients[output]
        return residuals, hessians, float(self.ridge[output, place.start])

    def _effects(self, feature: int, output: int) -> np.ndarray:
        by_level = self.solver.coefficients[output, self.terms.places[feature]]
        return by_level[self.levels[feature].codes]
