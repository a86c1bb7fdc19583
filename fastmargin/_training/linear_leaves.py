"""Trees whose leaves are ridge regressions on the numeric columns of their branches."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.boosting.grown import records
from fastmargin._kernels.linear_leaves import regression
from fastmargin._kernels.linear_leaves.terms import Terms, branch_terms, without_zeros
from fastmargin._kernels.runtime import paths
from fastmargin._model.runs import offsets, runs
from fastmargin._objectives.base import Objective, Units
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.plain_trees import PlainTrees, TreeJob
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.settings import TreeSettings


class LinearTree(NamedTuple):
    nodes: bytearray
    terms: Terms


class LinearTrees(PlainTrees):
    """The splits are those of a plain tree, whose values serve rows with a missing column."""

    def __init__(self) -> None:
        self._leaf_rows: WeakKeyDictionary[ScoreUpdater, regression.LeafRows] = WeakKeyDictionary()

    def prepare(
        self,
        train: ScoreUpdater,
        targets: WeightedTargets,
        objective: Objective,
        settings: TreeSettings,
    ) -> None:
        _refuse_unsuitable(train.data, objective, settings)
        super().prepare(train, targets, objective, settings)
        bins, self.settings = train.data.bins, settings
        # A ranked column's values are places among landmarks, in which a slope means nothing.
        is_numeric = ~bins.is_categorical & ~np.isin(bins.columns, train.data.schema.ranked_columns)
        self._term_columns = np.where(is_numeric, bins.columns, np.int32(-1))

    def grow(self, job: TreeJob, added_to: np.ndarray | None) -> list[LinearTree]:
        self.grower.set_learning_rate(job.rate / self.objective.hessian_factor)
        rows, trees = self._rows_of(self.train), []
        for output, derivatives in enumerate(job.derivatives):
            nodes = self.grow_alone(job, output)
            terms = branch_terms(nodes, self._term_columns)
            rows.group(self.grower.leaf_of_row, len(terms.values))
            if job.draw or not self.settings.linear_skips_first:
                fit_terms(
                    rows, terms, derivatives, job.units, job.rate, self.objective, self.settings
                )
            else:
                terms = _constant_terms(terms.values)
            trees.append(LinearTree(nodes, terms := without_zeros(terms)))
            if added_to is not None:
                if rows.n_left_out:
                    rows.group(self.train.leaves(nodes), len(terms.values))
                rows.add(terms, added_to[output])
        return trees

    def add(
        self,
        trees: Sequence[LinearTree],
        outputs: Sequence[int],
        rows: ScoreUpdater,
        scores: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None:
        grouped = self._rows_of(rows)
        for k, ((nodes, terms), output) in enumerate(zip(trees, outputs, strict=True)):
            grouped.group(rows.leaves(nodes), len(terms.values))
            grouped.add(terms, scores[output], 1.0 if factors is None else factors[k])

    def nodes(self, tree: LinearTree) -> bytearray:
        return tree.nodes

    def constant(self, tree: LinearTree, value: float) -> LinearTree:
        return LinearTree(super().constant(tree.nodes, value), _constant_terms(np.array([value])))

    def flatten(self, trees: list[LinearTree], bins: Bins) -> dict[str, Any]:
        fields = super().flatten([tree.nodes for tree in trees], bins)
        if not trees:
            return fields
        nodes = [records(tree.nodes) for tree in trees]
        values, starts, *of_terms = zip(*(tree.terms for tree in trees), strict=True)
        # Terms are in the order of the leaves' numbers, and go in the order of the nodes.
        first_leaves = np.repeat(offsets(np.array([*map(len, values)]))[:-1], [*map(len, nodes)])
        is_leaf = np.concatenate([each["left"] for each in nodes]) == 0
        leaves = first_leaves + np.concatenate([each["leaf"] for each in nodes]) * is_leaf
        by_leaf = np.concatenate([each[1:] - each[:-1] for each in starts])
        sizes = by_leaf[leaves] * is_leaf
        places = runs(offsets(by_leaf)[leaves], sizes)
        columns, coefficients, means = (np.concatenate(each)[places] for each in of_terms)
        return fields | {
            "term_starts": offsets(sizes),
            "term_columns": columns,
            "term_coefficients": coefficients,
            "term_means": means,
        }

    def _rows_of(self, rows: ScoreUpdater) -> regression.LeafRows:
        if rows not in self._leaf_rows:
            if (table := rows.data.values) is None:
                raise ValueError(
                    "Linear leaves need the columns' values, but the data was binned without them. "
                    "Ask for linear leaves when the data set is built."
                )
            kernel = paths.fastest(regression)
            self._leaf_rows[rows] = kernel.LeafRows(table, rows.data.absent_is_missing, rows.team)
        return self._leaf_rows[rows]


def fit_terms(
    rows: regression.LeafRows,
    terms: Terms,
    derivatives: np.ndarray,
    units: Units,
    rate: float,
    objective: Objective,
    settings: TreeSettings,
) -> None:
    """Write the coefficients and means, for rows that are grouped by these leaves."""
    gradient_unit, hessian_unit = units[0], units[1] * objective.hessian_factor
    l2, step = settings.linear_l2 / hessian_unit, rate * (gradient_unit / hessian_unit)
    rows.fit(terms, derivatives, l2, step, settings.linear_own_level)


def refuse_unscaled_gradients(objective: Objective, settings: TreeSettings) -> None:
    single: Any = getattr(objective, "single", objective)  # the loss of each of several targets
    if single.renews_leaves and single.loss_degree == 1 and not settings.linear_own_level:
        raise ValueError(
            "linear_leaves cannot fit the absolute error or a quantile, whose gradients say "
            "nothing of the size of a slope. Use loss='huber', or constant leaves."
        )


def _refuse_unsuitable(data: Dataset, objective: Objective, settings: TreeSettings) -> None:
    refuse_unscaled_gradients(objective, settings)
    if settings.monotone is not None and settings.monotone.any():
        raise ValueError(
            "Linear leaves cannot keep monotonic constraints, since the lines of neighbouring "
            "leaves may cross. Drop the constraints or the linear leaves."
        )
    if settings.vector_leaves:
        raise ValueError("linear_leaves and vector_leaves cannot be combined.")
    if data.cluster.distributed:
        raise ValueError("linear_leaves cannot be fitted across machines.")
    if data.bins.missing == "zero":
        raise ValueError("linear_leaves needs zeros to be numbers, so missing cannot be 'zero'.")


def _constant_terms(values: np.ndarray) -> Terms:
    starts = np.zeros(len(values) + 1, np.int64)
    return Terms(values, starts, np.zeros(0, np.int32), np.zeros(0), np.zeros(0))
