"""A random forest's round: its trees see none of the others, and the model is their mean."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastmargin._model.model import Model
from fastmargin._objectives.base import Units
from fastmargin._training.plain_trees import Tree
from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.scores import ScoreUpdater

if TYPE_CHECKING:
    from fastmargin._training.session import Session


class ForestRound(PlainRound):
    """Every tree takes a full step from one constant, the centre.

    After n rounds, the next is grown at the rate 1 / n and added like any other. Then all that the
    trees add shrinks by n / (n + 1).
    """

    def start(self, session: "Session") -> None:
        earlier, self._centre = session.earlier, session.base_scores
        if session.first_round and not earlier.averaged:  # type: ignore[union-attr]
            raise ValueError("A forest can only continue a forest, not a boosted model.")
        if session.first_round and not (self._centre.any() or session.kind.spans_outputs):
            # A peer's file holds the centre in every tree.
            self._centre = session.objective.base_scores(session.training.targets)
        super().start(session)
        self.unsplit = replace(self.unsplit, drops_round=False, first_values=None)
        self._units: Units | None = None

    def run(self, session: "Session") -> None:
        n_before, targets = session.n_rounds, session.training.targets
        if self._units is None:
            self._seen = np.zeros_like(session.training.scores) + self._start(session.updaters[0])
            self._units = session.objective.derivatives(targets, self._seen, session.derivatives)
        self.grow(session, self._seen, self._units, 1 / max(1, n_before))
        for rows in session.updaters if n_before else ():
            rows.scores *= n_before / (n_before + 1)
            rows.scores += self._start(rows) / (n_before + 1)

    def rescore(self, session: "Session", rows: ScoreUpdater) -> None:
        n_rounds, first = session.n_rounds, session.first_round
        rows.reset(session.base_scores)
        if session.grown:
            rows.scores *= first / n_rounds
            rows.scores += self._start(rows) * (1 - first / n_rounds)
            self.add_grown(session, rows, self.factors(session, n_rounds))

    def undo(self, session: "Session", trees: list[Tree]) -> None:
        for rows in session.updaters:
            self.rescore(session, rows)

    def factors(self, session: "Session", n_rounds: int) -> np.ndarray:
        """Of the earlier model's trees, which were divided by their number, and then of our own."""
        divisors = np.arange(n_rounds).clip(max(1, session.first_round))
        return np.repeat(divisors[:, None] / n_rounds, session.trees_per_round, axis=1)

    def finish(self, session: "Session", model: Model) -> Model:
        trees = model.ensemble.trees.scaled(self.factors(session, model.n_rounds).ravel())
        if session.first_round and self._centre is not session.base_scores:
            shifts = (self._centre - session.base_scores)[trees.outputs]
            shifts[: session.first_round * session.trees_per_round] = 0
            trees = trees.shifted(shifts / (model.n_rounds * self.settings.parallel_trees))
        return replace(model.with_trees(trees), averaged=True)

    def _start(self, rows: ScoreUpdater) -> np.ndarray:
        offset = rows.data.targets.offset
        return self._centre[:, None] if offset is None else self._centre[:, None] + offset
