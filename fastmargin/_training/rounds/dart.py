"""DART's round: the new trees stand in for some dropped ones, and then share their weight."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmargin._model.model import Model
from fastmargin._training.plain_trees import Tree
from fastmargin._training.rounds.drops import choose_drops, rescaling
from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.scores import ScoreUpdater

if TYPE_CHECKING:
    from fastmargin._training.session import Session


class Drop(NamedTuple):
    """What one round did. The trees stay as they were grown, so any earlier model can be had."""

    trees: np.ndarray  # counted from the first of a continued model
    factor: float  # which they were multiplied by
    weight: float  # which the round's own trees were grown with


class DartRound(PlainRound):
    # A tree's weight is the one that it came with, times its factor since.
    _first_weights: np.ndarray
    _factors: np.ndarray

    def start(self, session: "Session") -> None:
        needs_table = session.first_round and self.settings.drops_earlier
        if needs_table and session.train.earlier_table is None:
            raise ValueError("To drop a continued model's trees, the rows must keep their table.")
        super().start(session)
        self._seen, self._dropped = np.empty((2, *session.training.scores.shape))
        if not session.grown:
            self._drops: list[Drop] = []
            self._replay(session)

    def run(self, session: "Session") -> None:
        scores, size, rate = session.training.scores, session.trees_per_round, session.learning_rate
        trees, n_dropped = self._choose(session)
        seen, factor, weight = scores, 1.0, 1.0
        if n_dropped:
            share = rate / size if self.settings.drops_single_trees else rate
            factor, weight = rescaling(self.settings, n_dropped, share)
            self._dropped.fill(0)
            self._add(session, session.updaters[0], self._dropped, trees, self._factors[trees])
            seen = np.subtract(scores, self._dropped, out=self._seen)
        units = session.objective.derivatives(session.training.targets, seen, session.derivatives)
        if not self.grow(session, seen, units, rate * weight):
            return
        if n_dropped:
            self._dropped *= factor - 1
            scores += self._dropped
            changes = self._factors[trees] * (factor - 1)
            for rows in session.updaters[1:]:
                self._add(session, rows, rows.scores, trees, changes)
            self._factors[trees] *= factor
        self._drops.append(Drop(trees, factor, weight))
        self._factors = np.concatenate([self._factors, [1.0] * size])
        self._first_weights = np.concatenate([self._first_weights, [weight] * size])

    def rescore(self, session: "Session", rows: ScoreUpdater) -> None:
        rows.reset(session.base_scores)
        self.add_grown(session, rows)
        changed = np.flatnonzero(self._factors != 1)
        self._add(session, rows, rows.scores, changed, self._factors[changed] - 1)

    def undo(self, session: "Session", trees: list[Tree]) -> None:
        self._drops.pop()
        self._replay(session)
        for rows in session.updaters:
            self.rescore(session, rows)

    def factors(self, session: "Session", n_rounds: int) -> np.ndarray:
        size = session.trees_per_round
        factors = np.ones(n_rounds * size)
        for drop in self._drops[: n_rounds - session.first_round]:
            factors[drop.trees] *= drop.factor
        return factors.reshape(n_rounds, size)

    def finish(self, session: "Session", model: Model) -> Model:
        is_latest = model.n_rounds == session.n_rounds
        factors = self._factors if is_latest else self.factors(session, model.n_rounds).ravel()
        weights = factors * self._first_weights[: len(factors)]
        model = model.with_trees(model.ensemble.trees.scaled(factors), weights)
        if not (self._holds_base(session) and len(factors)):
            return model
        base_scores = model.ensemble.base_scores * factors[0]
        return replace(model, ensemble=replace(model.ensemble, base_scores=base_scores))

    def _replay(self, session: "Session") -> None:
        earlier = np.empty(0) if session.earlier is None else session.earlier.weights_of_trees()
        own = np.repeat([drop.weight for drop in self._drops], session.trees_per_round)
        self._first_weights = np.concatenate([earlier, own])
        self._factors = self.factors(session, session.n_rounds).ravel()

    def _choose(self, session: "Session") -> tuple[np.ndarray, int]:
        """The trees to drop, and how many draws that took: one for a tree, or one for a round."""
        settings, size = self.settings, session.trees_per_round
        first = 0 if settings.drops_earlier else session.first_round * size
        step = 1 if settings.drops_single_trees else size
        weights = self._factors[first::step] * self._first_weights[first::step]
        attempt = session.n_rounds + self._n_dropped
        drawn = choose_drops(
            settings, weights, session.learning_rate, session.settings.seed, attempt
        )
        trees = drawn if step == 1 else np.add.outer(step * drawn, np.arange(step)).ravel()
        return first + trees, len(drawn)

    def _add(
        self,
        session: "Session",
        rows: ScoreUpdater,
        scores: np.ndarray,
        trees: np.ndarray,
        factors: np.ndarray,
    ) -> None:
        """Add these trees, in increasing order, as they were grown or given, times the factors."""
        size, n_earlier = session.trees_per_round, session.first_round * session.trees_per_round
        n_given = n_earlier and trees.searchsorted(n_earlier)
        if n_given and session.earlier is not None:
            rows.add_earlier(session.earlier, trees[:n_given], scores, factors[:n_given])
        own = [tree - n_earlier for tree in trees[n_given:].tolist()]
        outputs = [session.round_outputs[tree % size] for tree in own]
        session.kind.add([session.grown[t] for t in own], outputs, rows, scores, factors[n_given:])
        if self._holds_base(session) and own[:1] == [0]:
            scores += factors[0] * session.base_scores[:, None]

    def _holds_base(self, session: "Session") -> bool:
        return self.settings.drops_base and not session.first_round
