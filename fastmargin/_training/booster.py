"""Gradient boosting, one round at a time."""

import functools
from collections.abc import Callable

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._kernels.boosting.grown import Router, leaf_count, set_leaf_steps
from fastmargin._kernels.tree.features import Features
from fastmargin._model.trees import Trees
from fastmargin._training.conversion import to_trees
from fastmargin._training.growers import make_grower
from fastmargin._training.objective import Objective, Targets, Units
from fastmargin._training.rows import Rows
from fastmargin._training.settings import TreeSettings


class Scored:
    """Rows with their objective, and their scores after the latest round: (outputs, rows)."""

    def __init__(self, bins: Bins, rows: Rows, objective: Objective, base: np.ndarray) -> None:
        self.objective = objective
        self.features = Features(rows.codes, bins.sizes, bins.is_categorical)
        self.scores = np.empty((objective.n_outputs, rows.codes.n_rows))
        self.scores[:] = base[:, None] if rows.prior is None else rows.prior
        if rows.targets.offset is not None:
            self.scores += rows.targets.offset


class Booster:
    """The state of one fit. With more than one thread, make and use it inside `team.hold`.

    To continue a model, give its base scores and its rounds, and its scores as each `Rows.prior`.
    """

    def __init__(
        self,
        bins: Bins,
        rows: Rows,
        make_objective: Callable[[Targets], Objective],
        settings: TreeSettings,
        base_scores: np.ndarray | None = None,
        earlier_rounds: int = 0,
    ) -> None:
        objective = make_objective(rows.targets)
        self.base_scores = objective.base_scores() if base_scores is None else base_scores
        self.training = Scored(bins, rows, objective, self.base_scores)
        self.n_rounds = earlier_rounds
        self._make_grower = functools.partial(
            make_grower, self.training.features, bins, rows, objective, settings
        )
        self.grower, self._n_threads = self._make_grower(), objective.team.active
        self._bins, self._settings, self._make_objective = bins, settings, make_objective
        self._earlier_rounds = earlier_rounds
        self._derivatives = np.empty((*self.training.scores.shape, 2), np.float32)
        self.grown: list[bytearray] = []  # each tree, as the grower left it
        self._followers: list[tuple[Router, Scored]] = []
        if objective.renews_leaves:
            self._follow(self.training)

    def watch(self, rows: Rows) -> Scored:
        """Keep the scores of other rows up to date. Call this before the first round."""
        watched = Scored(self._bins, rows, self._make_objective(rows.targets), self.base_scores)
        self._follow(watched)
        return watched

    def boost(self) -> None:
        """Add one tree for each output."""
        objective, scores = self.training.objective, self.training.scores
        first_tree = self.n_rounds * len(scores)
        self._fit_grower_to_team()
        units = objective.derivatives(scores, self._derivatives)
        if objective.renews_leaves:
            trees = [self._grow_and_renew(k, units, first_tree + k) for k in range(len(scores))]
        else:
            trees = self.grower.grow(self._derivatives, units, first_tree, scores)
        for router, scored in self._followers:
            for output, tree in enumerate(trees):
                router.add(tree, scored.scores[output])
        self.grown += trees
        self.n_rounds += 1

    def trees(self, n_rounds: int) -> Trees:
        """The trees that this fit grew, up to that round of the whole model."""
        n_outputs = len(self.base_scores)
        kept = self.grown[: (n_rounds - self._earlier_rounds) * n_outputs]
        return to_trees(kept, self._bins, n_outputs)

    def _fit_grower_to_team(self) -> None:
        # Waiting for other machines would look like contention, and a new grower needs them all.
        if not self.training.objective.cluster.distributed:
            self.training.objective.team.adapt()
        n_threads = self.training.objective.team.active  # another booster may have changed it too
        if n_threads != self._n_threads:
            del self.grower  # its memory serves the next one
            self.grower, self._n_threads = self._make_grower(), n_threads

    def _follow(self, scored: Scored) -> None:
        router = Router(scored.features, self.grower.max_leaves, scored.objective.team)
        self._followers.append((router, scored))

    def _grow_and_renew(self, output: int, units: Units, number: int) -> bytearray:
        (tree,) = self.grower.grow(self._derivatives[output : output + 1], units, number, None)
        steps = self.training.objective.leaf_values(
            output, self.training.scores[output], self.grower.leaf_of_row, leaf_count(tree)
        )
        set_leaf_steps(tree, steps, self._settings.max_step, self._settings.learning_rate)
        return tree
