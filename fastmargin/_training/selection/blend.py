"""Weigh candidates by how well their mean score does on the rows that they did not train on."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastmargin._model.blending import blended
from fastmargin._model.model import Model
from fastmargin._objectives.metrics import EvalSet
from fastmargin._training.selection.trials import Trial, mean_of_scores

_VOTES = 12  # which the members share


@dataclass(frozen=True)
class Blend:
    """The first trial is the best alone. The weights are positive, and add up to 1."""

    trials: list[Trial]
    weights: list[float]

    @classmethod
    def of(
        cls, best: Trial, others: Sequence[Trial], n_folds: int, foreseen: bool = False
    ) -> "Blend":
        """Each vote goes to the member that helps most on the first folds. One may get many."""
        family = best.candidate.family
        trials = [best, *(t for t in others if t is not best and t.candidate.family == family)]
        if len(trials) == 1:
            return cls(trials, [1.0])
        held = [[trial.held_out(k, foreseen) for k in range(n_folds)] for trial in trials]
        votes, totals = [1] + [0] * (len(trials) - 1), [rows.scores for rows in held[0]]
        least_loss, kept = best.candidate.mean_loss(held[0]), votes.copy()
        for count in range(2, _VOTES + 1):
            sums = [[a + b.scores for a, b in zip(totals, folds, strict=True)] for folds in held]
            losses = [
                best.candidate.mean_loss(
                    [replace(rows, scores=s / count) for rows, s in zip(held[0], each, strict=True)]
                )
                for each in sums
            ]
            chosen = int(np.argmin(losses))
            votes[chosen], totals = votes[chosen] + 1, sums[chosen]
            if losses[chosen] < least_loss:
                least_loss, kept = losses[chosen], votes.copy()
        members = [trial for trial, count in zip(trials, kept, strict=True) if count]
        return cls(members, [count / sum(kept) for count in kept if count])

    def held_out(self, fold: int, foreseen: bool = False) -> EvalSet:
        parts = [trial.held_out(fold, foreseen) for trial in self.trials]
        weighted = (weight * rows.scores for weight, rows in zip(self.weights, parts, strict=True))
        return replace(parts[0], scores=functools.reduce(np.add, weighted))

    def model(self, folds: slice = slice(None)) -> Model:
        members = [trial.models()[folds] for trial in self.trials]
        return blended(members, self.weights, self.trials[0].n_rounds)

    @functools.cached_property
    def scores(self) -> list[float]:
        """As a trial's: one for each fold, and greater is better."""
        best = self.trials[0]
        candidate, folds = best.candidate, range(len(best.scores))
        if len(self.trials) == 1:
            return best.scores
        if candidate.scorer is None:
            return [-candidate.loss(self.held_out(k)) for k in folds]
        return [candidate.scorer(k, self.model(slice(k, k + 1))) for k in folds]

    def mean_score(self, n_folds: int | None = None) -> float:
        return mean_of_scores(self.scores[:n_folds])


def foreseen_scores(trials: Sequence[Trial], fold: int, blends: bool) -> EvalSet | None:
    """A fold's scores from a choice that only the earlier folds have informed."""
    field = [trial for trial in trials if trial.has_foreseen(fold)]
    if not (fold and field):
        return None

    def earlier_loss(trial: Trial) -> float:
        return trial.candidate.mean_loss([trial.held_out(k, True) for k in range(fold)])

    best = min(field, key=earlier_loss)
    return Blend.of(best, field if blends else [], fold, True).held_out(fold, True)
