"""Gradient boosting's own round."""

import math
from typing import TYPE_CHECKING

import numpy as np

from fastmargin._kernels.boosting.grown import NODE, leaf_count, set_leaf_steps
from fastmargin._objectives.base import Leaves, Units
from fastmargin._training.rounds.unsplit import UnsplitTrees

if TYPE_CHECKING:
    from fastmargin._training.session import Session


class PlainRound:
    """A tree for each output, fitted to what all earlier trees leave unexplained.

    Another kind of round overrides the steps that it changes. Each session needs its own.
    """

    trees_per_output = 1

    def __init__(self, unsplit: UnsplitTrees | None = None) -> None:
        self.unsplit = unsplit or UnsplitTrees()
        self._n_dropped = 0  # trees, which have used up their random draws
        # The grower adds its trees to the scores at little cost, but none can be taken back.
        self._adds_while_growing = True

    def run(self, session: "Session") -> None:
        scores = self.scores_to_improve(session)
        units = self.write_derivatives(session, scores)
        for output in self.unsplit.idle_outputs:
            session.derivatives[output, :, 0] = 0
        for _ in range(self.trees_per_output):
            self.grow_trees(session, scores, units)

    def scores_to_improve(self, session: "Session") -> np.ndarray:
        """Which earlier trees the round sees."""
        return session.training.scores

    def write_derivatives(self, session: "Session", scores: np.ndarray) -> Units:
        """Which rows it sees, and how much each counts."""
        return session.objective.derivatives(session.training.targets, scores, session.derivatives)

    def grow_trees(self, session: "Session", scores: np.ndarray, units: Units) -> None:
        """What the leaves hold: Newton's steps, unless the objective knows better ones."""
        objective, draw = session.objective, session.n_trees + self._n_dropped
        is_added = self._adds_while_growing and not objective.renews_leaves
        if objective.renews_leaves:
            outputs = range(objective.n_outputs)
            trees = [_renewed_tree(session, k, scores[k], units, draw + k) for k in outputs]
        else:
            added_to = session.training.scores if is_added else None
            trees = session.grower.grow(session.derivatives, units, draw, added_to)
        if self._fix_unsplit(session, trees) and is_added:
            session.rescore()
            is_added = self._adds_while_growing = False
        if self.unsplit.drops_round and session.n_trees and max(map(leaf_count, trees)) == 1:
            self._n_dropped += len(trees)
        else:
            session.add_trees(trees, in_training_scores=is_added)

    def _fix_unsplit(self, session: "Session", trees: list[bytearray]) -> bool:
        """Whether any tree's value was changed."""
        objective, changed = session.objective, False
        for output, tree in enumerate(trees):
            if leaf_count(tree) == 1:
                weight = np.frombuffer(tree, NODE)["weight"].item() * objective.hessian_factor
                is_first = not session.n_trees
                value = self.unsplit.fixed_value(weight, output, is_first, objective.renews_leaves)
                if value is not None:
                    set_leaf_steps(tree, np.array([value]), math.inf, 1.0)
                    changed = True
        return changed


def _renewed_tree(
    session: "Session", output: int, scores: np.ndarray, units: Units, draw: int
) -> bytearray:
    """`max_step` bounds Newton's steps, so it does not apply to these leaves."""
    (tree,) = session.grower.grow(session.derivatives[output : output + 1], units, draw, None)
    leaves = Leaves(scores, session.grower.leaf_of_row, leaf_count(tree))
    steps = session.objective.leaf_values(session.training.targets, output, leaves)
    set_leaf_steps(tree, steps, math.inf, session.learning_rate)
    return tree
