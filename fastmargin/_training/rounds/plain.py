"""Gradient boosting's own round."""

from typing import TYPE_CHECKING

import numpy as np

from fastmargin._kernels.boosting.grown import leaf_count, set_leaf_steps
from fastmargin._objectives.base import Leaves, Units

if TYPE_CHECKING:
    from fastmargin._training.session import Session


class PlainRound:
    """A tree for each output, fitted to what all earlier trees leave unexplained.

    Another kind of round overrides the steps that it changes.
    """

    trees_per_output = 1

    def run(self, session: "Session") -> None:
        scores = self.scores_to_improve(session)
        units = self.write_derivatives(session, scores)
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
        objective, settings, grower = session.objective, session.settings, session.grower
        if not objective.renews_leaves:
            trees = grower.grow(
                session.derivatives, units, session.n_trees, session.training.scores
            )
            session.add_trees(trees, in_training_scores=True)
            return
        for output in range(objective.n_outputs):
            derivatives = session.derivatives[output : output + 1]
            (tree,) = grower.grow(derivatives, units, session.n_trees, None)
            leaves = Leaves(scores[output], grower.leaf_of_row, leaf_count(tree))
            steps = objective.leaf_values(session.training.targets, output, leaves)
            set_leaf_steps(tree, steps, settings.max_step, settings.learning_rate)
            session.add_trees([tree])
