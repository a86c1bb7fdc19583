"""XGBoost's callbacks. Those of XGBoost itself and of Optuna work here too."""

import math
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._parameters import NON_NEGATIVE, Integer, check_value

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

_History = dict[str, dict[str, list]]  # of numbers or, in cv, of means with their deviations


class TrainingCallback:
    """Override any of these. A method of an iteration ends the training by returning True."""

    EvalsLog = _History

    def before_training(self, model: Any) -> Any:
        return model

    def after_training(self, model: Any) -> Any:
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        return False


class EarlyStopping(TrainingCallback):
    """Stop after `rounds` without improvement, by default of the last metric on the last set."""

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = False,
        min_delta: float = 0.0,
    ) -> None:
        check_value("The rounds of early stopping", rounds, [Integer(0)])
        check_value("min_delta", min_delta, [NON_NEGATIVE])
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self.min_delta = maximize, save_best, min_delta
        self.starting_round = self.current_rounds = 0  # the second counts those since the best
        self.stopping_history: _History = {}
        self.best_scores: _History = {}

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise ValueError("save_best has no meaning in cv, which returns no model.")
        self.starting_round, self.current_rounds = model.num_boosted_rounds(), 0
        self.stopping_history, self.best_scores, self._best_loss = {}, {}, math.inf
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        if not evals_log:
            raise ValueError("Early stopping needs at least one validation set and one metric.")
        curves = evals_log[set_name := _chosen(self.data, evals_log, "data_name")]
        name = _chosen(self.metric_name, curves, "metric_name")
        rises = name != "mape" and name.startswith(("auc", "pre", "map", "ndcg"))
        latest = curves[name][-1]
        score = latest[0] if isinstance(latest, tuple) else latest
        loss = -score if (rises if self.maximize is None else self.maximize) else score
        self.current_rounds += 1
        if not self.stopping_history or loss < self._best_loss - self.min_delta:
            self._best_loss, self.current_rounds = loss, 0
            self.best_scores.setdefault(set_name, {}).setdefault(name, []).append(latest)
            model.set_attr(best_score=score, best_iteration=self.starting_round + epoch)
        self.stopping_history.setdefault(set_name, {}).setdefault(name, []).append(latest)
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not self.save_best:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_score=model.best_score, best_iteration=model.best_iteration)
        return best


class EvaluationMonitor(TrainingCallback):
    """Print the metrics after every `period` iterations, and after the last, or give `logger` them.

    This process is rank 0, so any other `rank` prints nothing.
    """

    # For pickles of format 1, which lack these.
    printer_rank, show_stdv = 0, False
    _logger: Callable[[str], Any] | None = None

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], Any] | None = None,
    ) -> None:
        check_value("period", period, [Integer(1)])
        self.printer_rank, self.period, self.show_stdv = rank, period, show_stdv
        self._logger, self._unprinted = logger, ""

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        figures = [
            f"\t{set_name}-{name}:{self._written(curve[-1])}"
            for set_name, curves in evals_log.items()
            for name, curve in curves.items()
        ]
        self._unprinted = f"[{epoch}]{''.join(figures)}\n" if figures else ""
        if epoch % self.period == 0:
            self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        self._flush()
        return model

    def _written(self, figure: Any) -> str:
        parts = figure if isinstance(figure, tuple) else (figure,)
        return "+".join(f"{each:.5f}" for each in parts[: 2 if self.show_stdv else 1])

    def _flush(self) -> None:
        line, self._unprinted = self._unprinted, ""
        if line and not self.printer_rank:
            (self._logger or sys.stdout.write)(line)


class LearningRateScheduler(TrainingCallback):
    """Rates from a sequence, or from a function of the epoch.

    As in XGBoost, an epoch's rate is set after it, so the first round has the parameters' rate.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not (callable(learning_rates) or isinstance(learning_rates, Sequence | np.ndarray)):
            raise TypeError(f"learning_rates must be a function or a sequence: {learning_rates!r}.")
        self.learning_rates = (
            learning_rates if callable(learning_rates) else learning_rates.__getitem__
        )

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        model.set_param("learning_rate", self.learning_rates(epoch))
        return False


class TrainingCheckPoint(TrainingCallback):
    """Save the model after every `interval` further epochs, as `name_100.ubj` or `name_100.pkl`."""

    default_format = "ubj"

    def __init__(
        self, directory: FilePath, name: str = "model", as_pickle: bool = False, interval: int = 100
    ) -> None:
        check_value("interval", interval, [Integer(1)])
        self._stem, self._as_pickle = os.path.join(directory, name), as_pickle
        self._interval, self._first_round = interval, 0

    def before_training(self, model: Any) -> Any:
        if hasattr(model, "cvfolds"):
            raise ValueError("TrainingCheckPoint has no meaning in cv, which has no one model.")
        self._first_round = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        if epoch and epoch % self._interval == 0:
            stem = f"{self._stem}_{self._first_round + epoch}"
            if self._as_pickle:
                write_atomically(f"{stem}.pkl", [pickle.dumps(model)])
            else:
                model.save_model(f"{stem}.{self.default_format}")
        return False


def _chosen(name: str | None, among: dict[str, Any], parameter: str) -> str:
    if name and name not in among:
        raise ValueError(f"{parameter} must be one of {list(among)}; got {name!r}.")
    return name or list(among)[-1]
