"""Watch a fit: metrics after each round, early stopping, callbacks and the progress bar."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from fastmargin._objectives.metrics import EvalSet, Metric
from fastmargin._training.progress_bar import ProgressBar
from fastmargin._training.session import Session, boost

Figures = dict[str, dict[str, float]]
History = dict[str, dict[str, list[float]]]


@dataclass(frozen=True)
class Progress:
    """What a callback is given after each round. It ends the fit by returning True."""

    n_iter: int  # the rounds so far
    n_estimators: int  # the most that there will be
    metrics: Figures  # by the name of the set, then of the metric


Callback = Callable[[Progress], object]


@dataclass
class Patience:
    """Follows a figure that should fall, and runs out after `rounds` without a fall of `tol`."""

    rounds: int
    tol: float = 0.0
    best: float = math.inf
    best_round: int = 0
    _bar: float = math.inf
    _last_progress: int = 0

    def runs_out(self, value: float, n_rounds: int) -> bool:
        if value < self.best or not self.best_round:
            self.best, self.best_round = value, n_rounds
        if value < self._bar - self.tol or not self._last_progress:
            self._bar, self._last_progress = value, n_rounds
        return n_rounds - self._last_progress >= self.rounds


@dataclass
class Monitor:
    """With `patience`, the first metric on the last set decides which round is the best."""

    metrics: Sequence[Metric]
    patience: Patience | None = None
    callbacks: Sequence[Callback] = ()
    show_progress: bool = False
    history: History = field(default_factory=dict)

    def run(self, session: Session, watched: Mapping[str, EvalSet], n_estimators: int) -> int:
        """Boost until something says stop. Returns the number of rounds to keep."""
        first = session.n_rounds
        if self.patience is not None and first:  # the model so far may stay the best
            self._runs_out(self.patience, watched, {}, first)

        def should_stop(done: int) -> bool:
            figures = {name: self._measure(name, rows) for name, rows in watched.items()}
            if bar.may_show:
                bar.update(1, next(reversed(figures.values()), None))
            stops = [call(Progress(first + done, n_estimators, figures)) for call in self.callbacks]
            if self.patience is not None:
                stops.append(self._runs_out(self.patience, watched, figures, first + done))
            return any(stops)

        with ProgressBar(self.show_progress, n_estimators, "round", first) as bar:
            boost([session], n_estimators - first, should_stop)
        return (self.patience and self.patience.best_round) or session.n_rounds

    def _measure(self, name: str, rows: EvalSet) -> dict[str, float]:
        figures = {metric.name: metric.measure(rows) for metric in self.metrics}
        for metric_name, value in figures.items():
            self.history.setdefault(name, {}).setdefault(metric_name, []).append(value)
        return figures

    def _runs_out(
        self, patience: Patience, watched: Mapping[str, EvalSet], figures: Figures, n_rounds: int
    ) -> bool:
        metric, (name, rows) = self.metrics[0], list(watched.items())[-1]
        if metric.rank is not None and patience.tol == 0:
            value = metric.rank(rows)
        else:
            value = figures[name][metric.name] if figures else metric.measure(rows)
        if math.isnan(value):
            raise ValueError(f"The metric {metric.name} is NaN on the validation data.")
        return patience.runs_out(-value if metric.greater_is_better else value, n_rounds)
