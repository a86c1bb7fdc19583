"""Trees with one number in each leaf, which the other kinds of tree extend."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._kernels.boosting.grown import flatten, leaf_count, records, set_leaf_steps
from fastmargin._kernels.objectives.leaf_steps import add_steps
from fastmargin._objectives.base import Leaves, Objective, Units
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.growers import make_grower
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.settings import TreeSettings

Tree = Any  # whatever its kind keeps of a grown tree, in bins


class TreeJob(NamedTuple):
    """What a round asks of a kind of tree: a step for every output. It only reads the arrays."""

    scores: np.ndarray  # (outputs, rows), where the derivatives were taken
    derivatives: np.ndarray  # float32 (outputs, rows, 2)
    units: Units
    rate: float  # shrinks the steps
    draw: int  # numbers the first tree's random draws, and the others count on from it
    rows: np.ndarray | None = None  # uint8 (rows,), or (trees, rows): those that the trees see
    is_reweighted: bool = False  # those rows stand for all others only by their derivatives


class PlainTrees:
    """All that a session and its rounds know of trees. Each session needs its own."""

    grower: Any
    spans_outputs = False  # whether one tree holds a value for every output

    def prepare(
        self,
        train: ScoreUpdater,
        targets: WeightedTargets,
        objective: Objective,
        settings: TreeSettings,
    ) -> None:
        """Called inside `team.hold`, and again when any of these or the team's size changes."""
        vars(self).pop("grower", None)  # its memory serves the next one
        self.train, self.targets, self.objective = train, targets, objective
        self.grower = make_grower(train.data, train.features, targets, objective, settings)

    def grow(self, job: TreeJob, added_to: np.ndarray | None) -> list[Tree]:
        """The trees in the order of their outputs, added to these training scores, if any.

        The leaves hold Newton's steps, unless the objective knows better ones.
        """
        self.grower.set_learning_rate(job.rate / self.objective.hessian_factor)
        if not self.objective.renews_leaves and (job.rows is None or job.rows.ndim == 1):
            return self.grower.grow(job.derivatives, job.units, job.draw, added_to, job.rows)
        trees = []
        for output in range(len(job.derivatives)):
            trees.append(self.grow_alone(job, output))
            if added_to is not None:
                self._add_latest(trees[-1], output, added_to)
        return trees

    def grow_alone(self, job: TreeJob, output: int) -> bytearray:
        """One output's tree, not added to any scores. `grower.leaf_of_row` then describes it."""
        rows = job.rows if job.rows is None or job.rows.ndim == 1 else job.rows[output]
        derivatives = job.derivatives[output : output + 1]
        (tree,) = self.grower.grow(derivatives, job.units, job.draw + output, None, rows)
        if self.objective.renews_leaves:  # `max_step` bounds only Newton's steps
            leaves = Leaves(job.scores[output], self.rows_to_renew(job, tree), leaf_count(tree))
            steps = self.objective.leaf_values(self.targets, output, leaves)
            set_leaf_steps(tree, steps, math.inf, job.rate)
        return tree

    def _add_latest(self, tree: bytearray, output: int, scores: np.ndarray) -> None:
        """The grower knows the leaves of the rows that it saw."""
        nodes = records(tree)
        if nodes["count"][0] < self.targets.all_rows:
            return self.train.add([tree], [output], scores)
        is_leaf, values = nodes["left"] == 0, np.empty(leaf_count(tree))
        values[nodes["leaf"][is_leaf]] = nodes["value"][is_leaf]
        return add_steps(values, self.grower.leaf_of_row, scores[output], self.train.team)

    def rows_to_renew(self, job: TreeJob, nodes: bytearray) -> np.ndarray:
        """Each row's leaf in the latest tree. Rows drawn by their errors would bias a quantile."""
        return self.train.leaves(nodes) if job.is_reweighted else self.grower.leaf_of_row

    def add(
        self,
        trees: Sequence[Tree],
        outputs: Sequence[int],
        rows: ScoreUpdater,
        scores: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None:
        """Add each tree, times its factor, to some (outputs, rows) of scores for these rows."""
        rows.add(trees, outputs, scores, factors)

    def nodes(self, tree: Tree) -> bytearray:
        """The tree's own `NODE` records, whose gains, weights and missing sides may be edited."""
        return tree

    def constant(self, tree: Tree, value: float) -> Tree:
        """A tree without a split, made to add this value. It may be changed in place."""
        set_leaf_steps(tree, np.array([value]), math.inf, 1.0)
        return tree

    def flatten(self, trees: list[Tree], bins: Bins) -> dict[str, Any]:
        """The fields of `Trees`, but for `outputs`."""
        return flatten(trees, bins)
