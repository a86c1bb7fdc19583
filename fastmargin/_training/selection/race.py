"""Race candidates over more and more folds, and drop those that cannot win.

Every decision is made between steps, from figures that do not depend on who computed them. Only
a deadline makes the result depend on the clock.
"""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from fastmargin._objectives.metrics import EvalSet
from fastmargin._training.selection.blend import Blend, foreseen_scores
from fastmargin._training.selection.trials import Candidate, Fold, Trial
from fastmargin._training.selection.workers import Workers

_FEWEST_CASES_TO_JUDGE = 1000
_ALLOWANCE = 0.5
_CONFIDENCE = 0.99  # of a t-test over the folds, that a challenger is better
_HEAT_BYTES = 2**30
_LARGEST_HEAT = 32
_MOST_IDLE_MEMBERS = 8  # that are kept in case a later blend has a use for them


@dataclass(frozen=True)
class RaceRules:
    prunes: bool = True
    blends: bool = False
    is_ordered: bool = False  # each fold lies after those before it, so they are added one by one
    deadline: float = math.inf  # on the monotonic clock


class Race:
    """`report` is told how many more fits, of one candidate on one fold, are done or spared."""

    def __init__(self, workers: Workers, rules: RaceRules, report: Callable[[int], object]) -> None:
        self.trials: list[Trial] = []
        self._members: list[Trial] = []  # finished, and kept for the blend
        self._blend: Blend | None = None
        self._holder: Blend | None = None  # which challengers must beat, while they run
        self._workers, self._rules, self._report = workers, rules, report

    @property
    def blend(self) -> Blend:
        """The best model so far, which without blending is the winner alone."""
        if self._blend is None:
            raise FloatingPointError(
                "Every candidate diverged; lower learning_rate or add a penalty."
            )
        return self._blend

    @property
    def winner(self) -> Trial:
        return self.blend.trials[0]

    def enter(self, candidates: Iterable[Candidate]) -> None:
        """Race these against the winner so far, in heats that fit in memory, while time lasts."""
        waiting = iter(candidates)
        while self._blend is None or time.monotonic() < self._rules.deadline:
            heat: list[Trial] = []
            for candidate in waiting:
                heat.append(Trial(candidate))
                if self._is_full(heat):
                    break
            if not heat:
                return
            self._run_heat(heat)

    def challenge(self, candidates: Iterable[Candidate]) -> None:
        """Race candidates that replace the blend only if they beat it by more than chance would.

        They seldom do, so each must lead on the first folds to earn the rest.
        """
        self._holder = self.blend
        self.enter(candidates)
        self._holder = None

    def held_out(self, fold: int) -> EvalSet | None:
        """The blend's scores or, where the folds are ordered, those that could be known by then."""
        if not self._rules.is_ordered:
            return self.blend.held_out(fold)
        kind = self.winner.candidate.objective.link.has_probabilities
        alike = [t for t in self.trials if t.candidate.objective.link.has_probabilities == kind]
        return foreseen_scores(alike, fold, self._rules.blends)

    def _is_full(self, heat: list[Trial]) -> bool:
        """A deadline loses the heat that it cuts short, so then the heats are small."""
        largest = max(trial.candidate.n_bytes for trial in heat)
        size = max(2, min(_LARGEST_HEAT, _HEAT_BYTES // largest))
        if self._rules.deadline < math.inf:
            busy = self._workers.candidates_at_once(len(heat[0].candidate.folds))
            size = 1 if self._blend is None else min(size, busy)
        return len(heat) >= size

    def _run_heat(self, heat: list[Trial]) -> None:
        folds, started = heat[0].candidate.folds, time.monotonic()
        for n_folds in self._rungs(folds, has_rivals=len(heat) > 1 or self._blend is not None):
            deadline = self._rules.deadline
            if self._blend is None:  # the first candidate must reach every fold in time
                cells = [fold.n_cells + 1 for fold in folds]
                deadline = started + (deadline - started) * sum(cells[:n_folds]) / sum(cells)
            is_in_time = self._boost(_alive(heat), n_folds, deadline)
            if not is_in_time and self._blend is not None:
                for trial in heat:
                    trial.release()
                return
            for trial in _alive(heat):
                self._conclude(trial)
            if n_folds < len(folds) and self._rules.prunes:
                self._drop_laggards(_alive(heat), n_folds)
        self.trials += heat
        self._settle(_alive(heat))

    def _rungs(self, folds: Sequence[Fold], has_rivals: bool) -> list[int]:
        """The numbers of folds after which to judge: the first with enough cases, then doubling."""
        if self._rules.is_ordered:
            return list(range(1, len(folds) + 1))
        totals = itertools.accumulate(fold.n_cases for fold in folds)
        count = 1 + sum(total < _FEWEST_CASES_TO_JUDGE for total in totals)
        count = count if self._holder is None else 1
        rungs = []
        while self._rules.prunes and has_rivals and count < len(folds) >= 2 * count - 1:
            rungs.append(count)
            count *= 2
        return [*rungs, len(folds)]

    def _settle(self, finalists: list[Trial]) -> None:
        """Choose the winner and the blend again, and free what neither can use."""
        if self._holder is not None:
            self._drop_lucky(finalists, self._holder)
        field = self._members + _alive(finalists)
        if not field:
            return
        winner, blends = max(field, key=Trial.mean_score), self._rules.blends
        field = [trial for trial in field if trial.candidate.family == winner.candidate.family]
        choices = [Blend([winner], [1.0])]  # which a scorer may prefer to the metric's blend
        if blends:
            choices.append(Blend.of(winner, field, len(winner.runs)))
        if self._blend is not None and self.winner is winner:
            choices.append(self._blend)
        self._blend = max(choices, key=Blend.mean_score)
        idle = [trial for trial in field if blends and trial not in self._blend.trials]
        idle = sorted(idle, key=Trial.mean_score, reverse=True)[:_MOST_IDLE_MEMBERS]
        before, self._members = self._members, self._blend.trials + idle
        for trial in before + finalists:
            if trial not in self._members:
                trial.release()
            elif trial in finalists:
                trial.finish()

    def _drop_lucky(self, challengers: list[Trial], holder: Blend) -> None:
        """Drop those that would win by no more than the noise between the folds."""
        for trial in challengers:
            gains = [a - b for a, b in zip(trial.scores, holder.scores, strict=True)]
            is_clear = len(gains) > 1 and all(map(math.isfinite, gains))
            if is_clear:
                error = statistics.stdev(gains) / math.sqrt(len(gains))
                is_clear = statistics.mean(gains) > stdtrit(len(gains) - 1, _CONFIDENCE) * error
            if not is_clear and trial.mean_score() > holder.trials[0].mean_score():
                self._drop(trial)

    def _boost(self, trials: list[Trial], n_folds: int, deadline: float) -> bool:
        """Boost until each trial stalls on so many folds, or is dropped. False if time ran out."""
        team_size = self._workers.team_size(sum(n_folds - len(trial.runs) for trial in trials))
        for trial in trials:
            trial.widen(n_folds, team_size)
        active = trials
        while active:
            goals = [
                (run, trial.horizon)
                for trial in sorted(active, key=_cost_of_a_round, reverse=True)
                for run in trial.runs
                if len(run.losses) <= trial.horizon
            ]
            self._workers.advance(goals, deadline)
            for trial in active:
                if any(run.diverged for run in trial.runs):
                    self._drop(trial)
            if time.monotonic() > deadline:
                return False
            active = [trial for trial in _alive(active) if trial.extend()]
            if self._rules.prunes and active and not self._may_blend():
                self._drop_slow_learners(active, _alive(trials), n_folds)
            active = _alive(active)
            self._report(0)
        return True

    def _may_blend(self) -> bool:
        """Whether a candidate that cannot win may still be of use."""
        return self._rules.blends and self._holder is None

    def _drop_slow_learners(self, active: list[Trial], field: list[Trial], n_folds: int) -> None:
        """Drop what cannot catch up in the rounds left. Only the metric can tell, not a scorer."""
        holder = self._holder
        bar = self._bar(field, n_folds) if holder is None else -holder.mean_score(n_folds)
        for trial in active:
            if trial.candidate.scorer is None and trial.hoped_loss() > bar:
                self._conclude(trial)
                self._drop(trial)

    def _drop_laggards(self, field: list[Trial], n_folds: int) -> None:
        if not field:
            return
        rivals, bar = self._with_leader(field), self._bar(field, n_folds)
        top = max(rivals, key=lambda trial: trial.mean_score(n_folds))
        top_score = top.mean_score(n_folds)
        if self._holder is not None:
            top_score, bar = max(top_score, self._holder.mean_score(n_folds)), -math.inf
        laggards = [t for t in field if t.best_loss(n_folds) > bar and t.mean_score() < top_score]
        if laggards and self._may_blend():
            others = field if self._rules.is_ordered else self._members + field
            useful = Blend.of(top, others, n_folds).trials
            laggards = [trial for trial in laggards if trial not in useful]
        for trial in laggards:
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
        trial.conclude(self._rules.is_ordered)

    def _drop(self, trial: Trial) -> None:
        trial.dropped = True
        trial.release()
        self._report(len(trial.candidate.folds) - len(trial.scores))

    def _with_leader(self, trials: list[Trial]) -> list[Trial]:
        """An earlier heat's winner has seen every fold, so it cannot judge ordered ones."""
        return trials if self._blend is None or self._rules.is_ordered else [self.winner, *trials]


def _alive(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.dropped]


def _cost_of_a_round(trial: Trial) -> int:
    candidate = trial.candidate
    return candidate.settings.most_leaves(candidate.folds[0].training.n_rows)
