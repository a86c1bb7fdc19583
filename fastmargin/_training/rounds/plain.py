"""Gradient boosting's own round."""

from typing import TYPE_CHECKING

import numpy as np

from fastmargin._kernels.boosting.grown import leaf_count, records
from fastmargin._model.model import Model
from fastmargin._objectives.base import Units
from fastmargin._training.plain_trees import Tree, TreeJob
from fastmargin._training.rounds.sampling import Sampler, make_sampler
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin._training.scores import ScoreUpdater

if TYPE_CHECKING:
    from fastmargin._training.session import Session


class PlainRound:
    """Trees for each output, fitted to what all earlier trees leave unexplained.

    Another kind of round overrides the steps that it changes. Each session needs its own.
    """

    def __init__(
        self, unsplit: UnsplitTrees | None = None, settings: RoundSettings | None = None
    ) -> None:
        self.unsplit, self.settings = unsplit or UnsplitTrees(), settings or RoundSettings()
        self.sampler: Sampler | None = None
        self._n_dropped = 0  # trees, which have used up their random draws
        # The grower adds its trees to the scores at little cost, but none can be taken back.
        self._adds_while_growing = True

    def start(self, session: "Session") -> None:
        """Called with a new session, and again when its rows, loss or these settings change."""
        self.sampler = make_sampler(self.settings, session)

    def run(self, session: "Session") -> None:
        scores = session.training.scores
        units = session.objective.derivatives(session.training.targets, scores, session.derivatives)
        self.grow(session, scores, units, session.learning_rate)

    def grow(self, session: "Session", scores: np.ndarray, units: Units, rate: float) -> bool:
        """Add the round's trees, for the session's derivatives. False if they were not kept."""
        unsplit, kind, n_parallel = self.unsplit, session.kind, self.settings.parallel_trees
        for output in unsplit.idle_outputs:
            session.derivatives[output, :, 0] = 0
        added_to = session.training.scores if self._adds_while_growing else None
        if n_parallel > 1 and scores is added_to:
            scores = scores.copy()
        n_before = session.n_rounds * session.trees_per_round
        trees: list[Tree] = []
        first = n_before + self._n_dropped
        are_copies = n_parallel > 1 and self.settings.draws_nothing(session.settings)
        for _ in range(n_parallel):
            draw = first // n_parallel if are_copies else first + len(trees)
            job = TreeJob(scores, session.derivatives, units, rate / n_parallel, draw)
            if self.sampler is not None:
                job = self.sampler.sample(job, session)
            trees += kind.grow(job, added_to)
        if n_parallel > 1:  # the trees of one output stay together
            step = len(trees) // n_parallel
            trees = [tree for output in range(step) for tree in trees[output::step]]
        sizes = list(map(leaf_count, map(kind.nodes, trees)))
        is_kept = not (unsplit.drops_round and n_before and max(sizes) == 1)
        is_changed = 1 in sizes and self._fix_unsplit(session, trees, sizes)
        if added_to is not None and (is_changed or not is_kept):
            self.rescore(session, session.updaters[0])
            added_to, self._adds_while_growing = None, False
        if is_kept:
            session.add_trees(trees, added_to is not None)
        else:
            self._n_dropped += len(trees)
        return is_kept

    def rescore(self, session: "Session", rows: ScoreUpdater) -> None:
        """Work out some rows' scores afresh, from the trees so far."""
        rows.reset(session.base_scores)
        self.add_grown(session, rows)

    def add_grown(
        self, session: "Session", rows: ScoreUpdater, factors: np.ndarray | None = None
    ) -> None:
        """Add the session's own trees, times the last of the factors."""
        trees = session.grown
        own = None if factors is None else factors.ravel()[factors.size - len(trees) :]
        session.kind.add(trees, session.outputs(len(trees)), rows, rows.scores, own)

    def undo(self, session: "Session", trees: list[Tree]) -> None:
        """Clear the scores of the latest round, whose trees the session has just given up."""
        for rows in session.updaters:
            session.kind.add(trees, session.round_outputs, rows, rows.scores, -np.ones(len(trees)))

    def factors(self, session: "Session", n_rounds: int) -> np.ndarray:
        """What each tree had been multiplied by after so many rounds: (rounds, trees a round)."""
        return np.ones((n_rounds, session.trees_per_round))

    def finish(self, session: "Session", model: Model) -> Model:
        """The model as it was after its last round, from its trees as they were grown."""
        return model

    def _fix_unsplit(self, session: "Session", trees: list[Tree], sizes: list[int]) -> bool:
        """Whether any tree's value was changed."""
        objective, kind, changed = session.objective, session.kind, False
        for index, output in enumerate(session.round_outputs):
            if sizes[index] == 1:
                weight = records(kind.nodes(trees[index]))["weight"].item()
                case = output, not session.n_rounds, objective.renews_leaves
                value = self.unsplit.fixed_value(weight * objective.hessian_factor, *case)
                if value is not None:
                    trees[index] = kind.constant(trees[index], value / self.settings.parallel_trees)
                    changed = True
        return changed
