"""Trees whose leaves hold a value for every output, so that a round needs only one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._kernels.boosting.grown import flatten
from fastmargin._kernels.vector_leaves.grown import add_values, node_values
from fastmargin._objectives.base import Leaves, Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.plain_trees import PlainTrees, TreeJob
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.settings import TreeSettings
from fastmargin._training.vector_leaves_grower import make_vector_grower


class VectorTree(NamedTuple):
    nodes: bytearray
    values: np.ndarray  # (outputs, leaves), already shrunk


class VectorTrees(PlainTrees):
    """A split's gain is summed over the outputs, and a node's weight is their mean Hessian."""

    spans_outputs = True

    def prepare(
        self,
        train: ScoreUpdater,
        targets: WeightedTargets,
        objective: Objective,
        settings: TreeSettings,
    ) -> None:
        vars(self).pop("grower", None)  # its memory serves the next one
        self.train, self.targets, self.objective = train, targets, objective
        self.grower = make_vector_grower(train.data, train.features, targets, objective, settings)
        self._draws_rows = settings.subsample < 1

    def grow(self, job: TreeJob, added_to: np.ndarray | None) -> list[VectorTree]:
        objective, rows = self.objective, None if job.rows is None else job.rows.reshape(-1)
        # A custom objective may have other derivatives, of fewer outputs, to choose the splits.
        guide = getattr(objective, "split_derivatives", lambda *_: None)(job.derivatives, job.units)
        nodes, steps = self.grower.grow(job.derivatives, job.units, job.draw, rows, guide)
        leaf_of_row, rate = self.grower.leaf_of_row, job.rate
        if objective.renews_leaves:
            renewed = self.rows_to_renew(job, nodes)
            for output, scores in enumerate(job.scores):
                leaves = Leaves(scores, renewed, steps.shape[1])
                steps[output] = objective.leaf_values(self.targets, output, leaves)
        else:
            rate /= objective.hessian_factor
        tree = VectorTree(nodes, rate * steps)
        if added_to is not None:
            if self._draws_rows or rows is not None:
                leaf_of_row = self.train.leaves(nodes)
            add_values(leaf_of_row, tree.values, added_to, self.train.team)
        return [tree]

    def add(
        self,
        trees: Sequence[VectorTree],
        outputs: Sequence[int],
        rows: ScoreUpdater,
        scores: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None:
        for index, (nodes, values) in enumerate(trees):
            scaled = values if factors is None else factors[index] * values
            add_values(rows.leaves(nodes), scaled, scores, rows.team)

    def nodes(self, tree: VectorTree) -> bytearray:
        return tree.nodes

    def constant(self, tree: VectorTree, value: float) -> VectorTree:
        tree.values[:] = value
        return tree

    def flatten(self, trees: list[VectorTree], bins: Bins) -> dict[str, Any]:
        fields = flatten([tree.nodes for tree in trees], bins)
        if trees:
            fields["value"] = np.concatenate([node_values(*tree) for tree in trees])
        return fields
