"""One candidate's sessions, a fold each, which advance in step and can pause at any round."""

import functools
import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastmargin._data.binned import SparseCodes
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.boosting.grown import NODE
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.model import Model
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import EvalSet, Metric
from fastmargin._training.monitoring import Patience
from fastmargin._training.rounds.kinds import make_round
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.session import Session, boost
from fastmargin._training.settings import TreeSettings

_FIRST_STRIDE = 10
_USUAL_ROUNDS = 300


def mean_of_scores(scores: Sequence[float]) -> float:
    """An undefined score ranks last."""
    mean = math.fsum(scores) / len(scores)
    return -math.inf if math.isnan(mean) else mean


@dataclass(frozen=True)
class Fold:
    training: Dataset
    validation: Dataset
    groups: np.ndarray | None = None  # of the training rows, which their statistics keep apart

    @functools.cached_property
    def n_cases(self) -> int:
        """What a metric averages over: the validation rows, or their queries."""
        queries = self.validation.targets.groups
        return self.validation.n_rows if queries is None else len(np.unique(queries))

    @property
    def n_cells(self) -> int:
        """The training entries that a tree's root reads."""
        codes = self.training.codes
        if isinstance(codes, SparseCodes):
            return len(codes.codes) + codes.n_rows
        return codes.n_rows * len(codes.codes)


@dataclass(frozen=True)
class Candidate:
    """All candidates of a race have the same rows in their folds, and comparable metrics."""

    folds: Sequence[Fold]
    objective: Objective
    settings: TreeSettings
    rounds: RoundSettings
    n_estimators: int
    metric: Metric
    patience: Patience | None  # None keeps every round
    scorer: Callable[[int, Model], float] | None = None  # of a fold's model; greater is better

    @functools.cached_property
    def family(self) -> Hashable:
        """Equal among the candidates whose trees can be added up in one model."""
        if self.rounds.boosting == "forest":  # whose first rounds are a mean, not a part of a sum
            return object()
        missing = self.folds[0].training.bins.missing
        return self.objective.link, self.settings.vector_leaves, missing

    @property
    def work_of_a_round(self) -> int:
        """Roughly, in training entries. On few rows, scanning the bins is much of it."""
        fold = self.folds[0]
        return (fold.n_cells + int(fold.training.bins.offsets[-1])) * self.objective.n_outputs

    def loss(self, rows: EvalSet) -> float:
        """The metric, signed so that less is better."""
        value = self.metric.measure(rows)
        return -value if self.metric.greater_is_better else value

    def mean_loss(self, folds: Sequence[EvalSet]) -> float:
        return -mean_of_scores([-self.loss(rows) for rows in folds])

    @property
    def n_bytes(self) -> int:
        """Roughly the working memory of the sessions of all folds."""
        fold = self.folds[0]
        n_rows = fold.training.n_rows
        n_nodes = 2 * self.settings.most_leaves(n_rows)
        histograms = 6 * n_nodes * int(fold.training.bins.offsets[-1])
        per_output = 24 * n_rows + min(self.n_estimators, _USUAL_ROUNDS) * n_nodes * NODE.itemsize
        per_fold = 2 * fold.n_cells + histograms + self.objective.n_outputs * per_output
        return len(self.folds) * per_fold


class Run:
    """One fold. `losses[r]` is the metric after r rounds, signed so that less is better."""

    session: Session
    _validation: EvalSet

    def __init__(self, candidate: Candidate, fold: int, n_threads: int) -> None:
        self.losses: list[float] = []
        self.n_threads = n_threads
        self.seconds = 0.0
        self.diverged = False
        self._candidate, self._fold, self._team = candidate, fold, Team(n_threads)

    def advance(self, n_rounds: int, cancelled: threading.Event, deadline: float) -> None:
        """The first round is run even past the deadline, so that there is a model."""
        start = time.perf_counter()
        try:
            self._team.hold(functools.partial(self._boost, n_rounds, cancelled, deadline))
        except FloatingPointError:
            self.diverged = True
        self.seconds += time.perf_counter() - start

    def held_out(self, n_rounds: int) -> EvalSet:
        """The validation rows, scored by so many rounds or by all that there are."""
        rows, n_rounds = self._candidate.folds[self._fold], min(n_rounds, self.session.n_rounds)
        scores = self.session.scores_after(rows.validation, n_rounds)
        return replace(self._validation, scores=scores)

    def release(self) -> None:
        """Free the session, and keep the figures."""
        for name in ("session", "_validation"):
            vars(self).pop(name, None)

    def _boost(self, n_rounds: int, cancelled: threading.Event, deadline: float) -> None:
        def should_stop(_: int) -> bool:
            return cancelled.is_set() or (len(self.losses) > 1 and time.monotonic() > deadline)

        if not self.losses:
            self._start()
        boost([self.session], n_rounds - self.session.n_rounds, self._record_round, should_stop)

    def _record_round(self, _: int) -> None:
        self._measure()
        if not math.isfinite(self.losses[-1]):
            raise FloatingPointError

    def _start(self) -> None:
        candidate, fold = self._candidate, self._candidate.folds[self._fold]
        settings = candidate.settings
        if min(settings.max_features, settings.max_features_per_tree) < 1:
            # Folds that draw different features make a better average.
            settings = replace(settings, seed=(settings.seed + self._fold) % 2**64)
        rows, rounds = fold.training, make_round(candidate.rounds)
        self.session = Session(
            rows,
            candidate.objective,
            settings,
            self._team,
            kind_of_round=rounds,
            groups=fold.groups,
        )
        self._validation = self.session.watch(fold.validation)
        self._measure()
        metric, first = candidate.metric, self.losses[0]
        underflows = first == 0 and metric.rank is not None and metric.rank(self._validation) > 0
        if underflows or not math.isfinite(first):
            raise ValueError(
                f"The metric {metric.name} is {abs(first)} on fold {self._fold}, so it cannot rank "
                "candidates. Rescale extreme targets, or choose folds on which it is defined."
            )

    def _measure(self) -> None:
        self.losses.append(self._candidate.loss(self._validation))


class Trial:
    """A candidate on its first few folds. All of them share one number of rounds."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.runs: list[Run] = []
        self.horizon = min(_FIRST_STRIDE, candidate.n_estimators)  # the round to boost up to
        self.dropped = False
        self.n_rounds = 0  # the best number, as of `conclude`
        self.scores: list[float] = []  # each fold's at that round; greater is better
        self._held_out: dict[int, EvalSet] = {}
        self._models: list[Model] = []
        self._foreseen: list[EvalSet] = []

    def widen(self, n_folds: int, n_threads: int) -> None:
        self.runs += [Run(self.candidate, k, n_threads) for k in range(len(self.runs), n_folds)]

    def curve(self, n_folds: int | None = None) -> np.ndarray:
        """The mean loss of the first folds after each round, from round 0."""
        losses = [run.losses for run in self.runs[:n_folds]]
        length = min(map(len, losses))
        return functools.reduce(np.add, (np.array(each[:length]) for each in losses)) / len(losses)

    def best_loss(self, n_folds: int) -> float:
        curve = self.curve(n_folds)
        return float(curve[self._best_round(curve)])

    def extend(self) -> bool:
        """Move the horizon on, unless the loss has stalled or the rounds are spent."""
        patience, stop = self.candidate.patience, self.candidate.n_estimators
        stride = max(_FIRST_STRIDE, self.horizon // 2)
        if patience is not None:
            losses = self.curve()[1:]
            last_progress = 1 + int(np.argmax(losses <= losses.min() + patience.tol))
            stop = min(stop, last_progress + patience.rounds)
        if self.horizon >= stop:
            return False
        stop = min(max(stop, self.horizon + _FIRST_STRIDE), self.candidate.n_estimators)
        self.horizon = min(stop, self.horizon + stride)
        return True

    def hoped_loss(self) -> float:
        """The loss if it went on falling at its recent rate. Learning curves flatten instead."""
        curve = self.curve()
        done, best = len(curve) - 1, float(curve[self._best_round(curve)])
        span = max(1, done // 3)
        fall = max(0.0, float(curve[done - span] - curve[done])) / span
        return min(best, float(curve[done]) - fall * (self.candidate.n_estimators - done))

    def conclude(self, foresees: bool = False) -> None:
        """Fix the number of rounds, and score each fold there.

        If it `foresees`, each new fold is also scored at the round that the earlier ones chose.
        """
        scorer, n_rounds = self.candidate.scorer, self._best_round(self.curve())
        for run in self.runs[len(self._foreseen) :] if foresees else ():
            self._foreseen.append(run.held_out(self.n_rounds or n_rounds))
        self.n_rounds, self._held_out, self._models = n_rounds, {}, []
        self.scores = [
            -run.losses[n_rounds] if scorer is None else scorer(fold, run.session.model(n_rounds))
            for fold, run in enumerate(self.runs)
        ]

    def mean_score(self, n_folds: int | None = None) -> float:
        return mean_of_scores(self.scores[:n_folds])

    def has_foreseen(self, fold: int) -> bool:
        return fold < len(self._foreseen)

    def held_out(self, fold: int, foreseen: bool = False) -> EvalSet:
        if foreseen:
            return self._foreseen[fold]
        if fold not in self._held_out:
            self._held_out[fold] = self.runs[fold].held_out(self.n_rounds)
        return self._held_out[fold]

    def models(self) -> list[Model]:
        self._models = self._models or [run.session.model(self.n_rounds) for run in self.runs]
        return self._models

    def finish(self) -> None:
        """Free the sessions, and keep their models and their scores."""
        kept = {fold: self.held_out(fold) for fold in range(len(self.runs))}, self.models()
        self.release()
        self._held_out, self._models = kept

    def release(self) -> None:
        self._held_out, self._models = {}, []
        for run in self.runs:
            run.release()

    def _best_round(self, curve: np.ndarray) -> int:
        return len(curve) - 1 if self.candidate.patience is None else 1 + int(curve[1:].argmin())
