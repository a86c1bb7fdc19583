"""Bagged trees: from binned rows to Trees, and the scores of the rows that each tree left out."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from fastmargin._data.binning import take_rows
from fastmargin._data.dataset import Dataset
from fastmargin._data.table import Table, row_count
from fastmargin._kernels.forest import grower
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import Trees
from fastmargin._training.progress_bar import ProgressBar

_LEAST_WEIGHT = 2.0**-400  # relative to the greatest; products of it must not vanish
_MOST_EXPONENT = 900  # of a unit: sums over all rows and trees stay finite, and small ones nonzero


@dataclass(frozen=True)
class Limits:
    """Zero means no limit for the leaves, and every row once for the draws."""

    seed: int
    n_draws: int
    max_features: int
    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_leaf_share: float
    balances: bool


class ForestTrainer:
    """Grows trees on targets and weights that it scales, by powers of two, to about one."""

    def __init__(self, train: Dataset, limits: Limits) -> None:
        bins, targets = train.bins, train.targets
        n_classes = None if train.classes is None else len(train.classes)
        y = targets.y.astype(np.float64, copy=False)
        self._y_exponent = 0 if n_classes else _exponent(y)
        weight, self._weight_unit = _relative_weights(targets.weight)
        features = Features(train.codes, bins.sizes, bins.is_categorical)
        y = np.ldexp(y, -self._y_exponent)
        self._bins = bins
        kernel = paths.fastest(grower)
        self._grower = kernel.ForestGrower(features, y, weight, n_classes or 1, asdict(limits))

    def grow(self, n_trees: int, team: Team, show_progress: bool = False) -> Trees:
        """Trees whose sum is their average."""
        with ProgressBar(show_progress, n_trees, "tree") as bar:
            report = (lambda done: bar.update(done - bar.done)) if bar.may_show else None
            self._grower.grow(n_trees, team, report)
            bar.update(n_trees - bar.done)
        value_unit = 2.0**self._y_exponent / n_trees
        weight_unit = _in_range(self._weight_unit, 0)
        gain_unit = _in_range(self._weight_unit, 2 * self._y_exponent)
        return Trees(**self._grower.flatten(self._bins, value_unit, weight_unit, gain_unit, team))

    def out_of_bag_scores(self, ensemble: Ensemble, table: Table, team: Team) -> np.ndarray:
        """Each row's average over the trees that did not draw it, or NaN if all did."""
        n_trees = len(ensemble.trees)
        totals = np.zeros((row_count(table), ensemble.n_outputs))
        votes = np.zeros((len(totals), 1))
        for tree in range(n_trees):
            rows = np.flatnonzero(self._grower.draws(tree) == 0)
            totals[rows] += ensemble.raw_scores(take_rows(table, rows), team, tree, tree + 1)
            votes[rows] += 1
        return totals * (n_trees / np.where(votes > 0, votes, np.nan))


def _exponent(values: np.ndarray) -> int:
    """Of the power of two that the greatest magnitude just reaches."""
    return math.frexp(max(values.max(), -values.min()))[1] - 1


def _relative_weights(weight: np.ndarray | None) -> tuple[np.ndarray | None, float]:
    """The weights and their unit. Equal ones count as none, so that no rounding breaks a tie."""
    if weight is None or weight.min() == weight.max():
        return None, 1.0 if weight is None else float(weight[0])
    exponent = _exponent(weight)
    return np.maximum(np.ldexp(weight, -exponent), _LEAST_WEIGHT), 2.0**exponent


def _in_range(unit: float, shift: int) -> float:
    """unit * 2**shift, as far as floats allow. Importances need only the ratios."""
    fraction, exponent = math.frexp(unit)
    return math.ldexp(fraction, max(-_MOST_EXPONENT, min(exponent + shift, _MOST_EXPONENT)))
