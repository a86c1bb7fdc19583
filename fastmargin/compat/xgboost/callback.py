"""XGBoost's callbacks. Those of XGBoost itself and of Optuna work here too."""

import math
from typing import Any

from fastmargin._parameters import NON_NEGATIVE, Integer, check_value
from fastmargin.compat._shared.options import refusal

__all__ = ["EarlyStopping", "EvaluationMonitor", "LearningRateScheduler", "TrainingCallback"]

_History = dict[str, dict[str, list[float]]]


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

    def before_training(self, model: Any) -> Any:
        self._first_round = model.num_boosted_rounds()
        self._best_loss, self._best_epoch = math.inf, 0
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        if not evals_log:
            raise ValueError("Early stopping needs at least one validation set and one metric.")
        curves = evals_log[_chosen(self.data, evals_log, "data_name")]
        name = _chosen(self.metric_name, curves, "metric_name")
        rises = name != "mape" and name.startswith(("auc", "pre", "map", "ndcg"))
        score = curves[name][-1]
        loss = -score if (rises if self.maximize is None else self.maximize) else score
        if not epoch or loss < self._best_loss - self.min_delta:
            self._best_loss, self._best_epoch = loss, epoch
            model.set_attr(best_score=score, best_iteration=self._first_round + epoch)
        return epoch - self._best_epoch >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not self.save_best:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_score=model.best_score, best_iteration=model.best_iteration)
        return best


class EvaluationMonitor(TrainingCallback):
    """Print the metrics after every `period` iterations, and after the last."""

    def __init__(self, rank: int = 0, period: int = 1, show_stdv: bool = False) -> None:
        check_value("period", period, [Integer(1)])
        self.period, self._unprinted = period, ""

    def after_iteration(self, model: Any, epoch: int, evals_log: _History) -> bool:
        figures = [
            f"\t{set_name}-{name}:{curve[-1]:.5f}"
            for set_name, curves in evals_log.items()
            for name, curve in curves.items()
        ]
        self._unprinted = f"[{epoch}]{''.join(figures)}\n" if figures else ""
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Any) -> Any:
        print(self._unprinted, end="")
        self._unprinted = ""
        return model


LearningRateScheduler = refusal("LearningRateScheduler, or any change of rate during training")


def _chosen(name: str | None, among: dict[str, Any], parameter: str) -> str:
    if name and name not in among:
        raise ValueError(f"{parameter} must be one of {list(among)}; got {name!r}.")
    return name or list(among)[-1]
