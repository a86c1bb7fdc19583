"""Race candidates over more and more folds, and drop those that cannot win.

Every decision is made between steps, from figures that do not depend on who computed them.
"""

import itertools
import math
from collections.abc import Callable, Sequence

from fastmargin._training.selection.trials import Candidate, Fold, Trial
from fastmargin._training.selection.workers import Workers

_FEWEST_CASES_TO_JUDGE = 1000
_ALLOWANCE = 0.5
_HEAT_BYTES = 2**30
_LARGEST_HEAT = 32


class Race:
    """`report` is told how many more fits, of one candidate on one fold, are done or spared."""

    def __init__(self, workers: Workers, prunes: bool, report: Callable[[int], object]) -> None:
        self.trials: list[Trial] = []
        self._leader: Trial | None = None
        self._lenient = True
        self._workers, self._prunes, self._report = workers, prunes, report

    @property
    def winner(self) -> Trial:
        if self._leader is None:
            raise FloatingPointError(
                "Every candidate diverged; lower learning_rate or add a penalty."
            )
        return self._leader

    def enter(self, candidates: Sequence[Candidate], lenient: bool = True) -> None:
        """Race these against the winner so far, in heats that fit in memory.

        Unless `lenient`, a candidate that is behind at all is dropped, even if it may be by chance.
        """
        self._lenient = lenient
        largest = max((candidate.n_bytes for candidate in candidates), default=1)
        size = max(2, min(_LARGEST_HEAT, _HEAT_BYTES // largest))
        for first in range(0, len(candidates), size):
            self._run_heat([Trial(each) for each in candidates[first : first + size]])

    def _run_heat(self, heat: list[Trial]) -> None:
        self.trials += heat
        folds = heat[0].candidate.folds
        has_rivals = len(heat) > 1 or self._leader is not None
        for n_folds in _rungs(folds) if self._prunes and has_rivals else [len(folds)]:
            self._boost(_alive(heat), n_folds)
            for trial in _alive(heat):
                self._conclude(trial)
            if n_folds < len(folds):
                self._drop_laggards(_alive(heat), n_folds)
        finalists = self._with_leader(_alive(heat))
        self._leader = max(finalists, key=Trial.mean_score, default=None)
        for trial in finalists:
            if trial is not self._leader:
                trial.release()

    def _boost(self, trials: list[Trial], n_folds: int) -> None:
        """Boost until each trial stalls on so many folds, or is dropped."""
        team_size = self._workers.team_size(sum(n_folds - len(trial.runs) for trial in trials))
        for trial in trials:
            trial.widen(n_folds, team_size)
        active = trials
        while active:
            self._workers.advance(
                [
                    (run, trial.horizon)
                    for trial in sorted(active, key=_cost_of_a_round, reverse=True)
                    for run in trial.runs
                    if len(run.losses) <= trial.horizon
                ]
            )
            for trial in active:
                if any(run.diverged for run in trial.runs):
                    self._drop(trial)
            active = [trial for trial in _alive(active) if trial.extend()]
            if self._prunes and active:
                self._drop_slow_learners(active, _alive(trials), n_folds)
            active = _alive(active)
            self._report(0)

    def _drop_slow_learners(self, active: list[Trial], field: list[Trial], n_folds: int) -> None:
        """Drop what cannot catch up in the rounds left. Only the metric can tell, not a scorer."""
        bar = self._bar(field, n_folds)
        for trial in active:
            if trial.candidate.scorer is None and trial.hoped_loss() > bar:
                self._conclude(trial)
                self._drop(trial)

    def _drop_laggards(self, field: list[Trial], n_folds: int) -> None:
        if not field:
            return
        bar = self._bar(field, n_folds)
        top_score = max(trial.mean_score(n_folds) for trial in self._with_leader(field))
        for trial in field:
            behind = not self._lenient or trial.best_loss(n_folds) > bar
            if behind and trial.mean_score() < top_score:
                self._drop(trial)

    def _bar(self, field: list[Trial], n_folds: int) -> float:
        """The best loss on these folds, plus what chance could explain.

        Two models that differ by a small part of what they have learned differ, on n cases, by a
        standard error that scales as √(gain × loss / n). That has the metric's own units.
        """
        best = min(self._with_leader(field), key=lambda trial: trial.best_loss(n_folds))
        loss = best.best_loss(n_folds)
        gain = abs(best.curve(n_folds)[0] - loss)
        n_cases = sum(fold.n_cases for fold in best.candidate.folds[:n_folds])
        return loss + _ALLOWANCE * math.sqrt(gain / n_cases) * math.sqrt(abs(loss))

    def _conclude(self, trial: Trial) -> None:
        self._report(len(trial.runs) - len(trial.scores))
        trial.conclude()

    def _drop(self, trial: Trial) -> None:
        trial.dropped = True
        trial.release()
        self._report(len(trial.candidate.folds) - len(trial.scores))

    def _with_leader(self, trials: list[Trial]) -> list[Trial]:
        return trials if self._leader is None else [self._leader, *trials]


def _alive(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.dropped]


def _cost_of_a_round(trial: Trial) -> int:
    candidate = trial.candidate
    return candidate.settings.most_leaves(candidate.folds[0].training.n_rows)


def _rungs(folds: Sequence[Fold]) -> list[int]:
    """The numbers of folds after which to judge: the first with enough cases, then doubling."""
    totals = itertools.accumulate(fold.n_cases for fold in folds)
    count = 1 + sum(total < _FEWEST_CASES_TO_JUDGE for total in totals)
    rungs = []
    while 2 * count <= len(folds) + 1 and count < len(folds):
        rungs.append(count)
        count *= 2
    return [*rungs, len(folds)]
