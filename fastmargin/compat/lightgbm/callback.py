"""LightGBM's callbacks. Those of LightGBM itself and of Optuna work here too."""

import math
import numbers
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmargin.compat.lightgbm._log import inform, warn
from fastmargin.compat.lightgbm._parameters import given_values

__all__ = [
    "CallbackEnv",
    "EarlyStopException",
    "EvalResult",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
]


class EvalResult(NamedTuple):
    """It unpacks into four items, or into five in cross-validation."""

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool
    metric_std_dev: float | None = None

    def __len__(self) -> int:
        return 4 + self.is_cv_result()

    def __iter__(self) -> Iterator[Any]:
        return iter(self[: len(self)])

    def is_cv_result(self) -> bool:
        return self.metric_std_dev is not None


@dataclass
class CallbackEnv:
    """What a callback is given. Iterations count from 0."""

    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: Any  # a list of EvalResult, or None before the iteration


class EarlyStopException(Exception):
    """A callback raises this to end the training."""

    def __init__(self, best_iteration: int, best_score: list) -> None:
        super().__init__()
        self.best_iteration = best_iteration
        self.best_score = [EvalResult(*result) for result in best_score]


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callable[[CallbackEnv], None]:
    """Print the metrics after every `period` iterations."""
    return _LogEvaluation(period, show_stdv)


def record_evaluation(eval_result: dict) -> Callable[[CallbackEnv], None]:
    """Fill `eval_result` with each metric's history, by the name of the set and of the metric."""
    if not isinstance(eval_result, dict):
        raise TypeError(f"eval_result must be a dictionary, not a {type(eval_result).__name__}.")
    return _RecordEvaluation(eval_result)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> Callable[[CallbackEnv], None]:
    """Stop once any metric on any validation set has gone so many rounds without improving."""
    if not isinstance(stopping_rounds, numbers.Integral):
        raise TypeError(
            f"early_stopping_round should be an integer. Got {type(stopping_rounds).__name__!r}: "
            f"stopping_rounds is {stopping_rounds!r}."
        )
    if np.any(np.less(min_delta, 0)):
        raise ValueError(f"min_delta must not be negative; got {min_delta!r}.")
    return _EarlyStopping(stopping_rounds, first_metric_only, verbose, min_delta)


def reset_parameter(**kwargs: Any) -> Callable[[CallbackEnv], None]:
    """Set parameters before each round, from a list for each or a function of the round."""
    return _ResetParameter(kwargs)


def _line(iteration: int, results: list[EvalResult], show_stdv: bool = True) -> str:
    parts = [
        f"{each.dataset_name}'s {each.metric_name}: {each.metric_value:g}"
        + (f" + {each.metric_std_dev:g}" if show_stdv and each.is_cv_result() else "")
        for each in results
    ]
    return "\t".join([f"[{iteration + 1}]", *parts])


@dataclass(eq=False)
class _LogEvaluation:
    period: int
    show_stdv: bool
    order, before_iteration = 10, False

    def __call__(self, env: CallbackEnv) -> None:
        if self.period > 0 and env.evaluation_result_list and not (env.iteration + 1) % self.period:
            inform(_line(env.iteration, env.evaluation_result_list, self.show_stdv))


@dataclass(eq=False)
class _RecordEvaluation:
    eval_result: dict
    order, before_iteration = 20, False

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for result in env.evaluation_result_list:
            curves = self.eval_result.setdefault(result.dataset_name, OrderedDict())
            for name, value in _named_figures(result):
                curves.setdefault(name, []).append(value)


@dataclass(eq=False)
class _ResetParameter:
    kwargs: dict[str, Any]
    order, before_iteration = 10, True

    def __call__(self, env: CallbackEnv) -> None:
        done, n_rounds = (
            env.iteration - env.begin_iteration,
            env.end_iteration - env.begin_iteration,
        )
        values = {}
        for name, schedule in self.kwargs.items():
            if not (
                callable(schedule) or (isinstance(schedule, list) and len(schedule) == n_rounds)
            ):
                raise ValueError(f"{name} needs a function of the round, or a list of {n_rounds}.")
            values[name] = schedule(done) if callable(schedule) else schedule[done]
        env.model.reset_parameter(values)
        env.params.update(values)


def _named_figures(result: EvalResult) -> list[tuple[str, Any]]:
    name, value = result.metric_name, result.metric_value
    if result.is_cv_result():
        return [(f"{name}-mean", value), (f"{name}-stdv", result.metric_std_dev)]
    return [(name, value)]


@dataclass
class _Record:
    """The best round so far of one of the figures, and all the results of that round."""

    position: int
    min_delta: float
    loss: float = math.inf
    iteration: int = 0
    results: Any = None


@dataclass(eq=False)
class _EarlyStopping:
    stopping_rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: Any
    order, before_iteration = 30, False

    @property
    def enabled(self) -> bool:
        return self.stopping_rounds > 0

    def __call__(self, env: CallbackEnv) -> None:
        if not self.enabled:
            return
        if env.iteration == env.begin_iteration:
            self._records = self._start(env)
        results = env.evaluation_result_list
        for record in self._records:
            result = results[record.position]
            loss = -result.metric_value if result.maximize else result.metric_value
            if record.results is None or loss < record.loss - record.min_delta:
                record.loss, record.iteration, record.results = loss, env.iteration, results
            if env.iteration - record.iteration >= self.stopping_rounds:
                self._stop("Early stopping, best iteration is:", record)
            if env.iteration == env.end_iteration - 1:
                self._stop("Did not meet early stopping. Best iteration is:", record)

    def _start(self, env: CallbackEnv) -> list[_Record]:
        if given_values(env.params).get("boosting") == "dart":
            warn("Early stopping is not available in dart mode: later rounds change earlier trees.")
            return []
        if not (results := env.evaluation_result_list):
            raise ValueError("Early stopping needs at least one validation set and one metric.")
        names = list(dict.fromkeys(result.metric_name for result in results))
        deltas = np.ravel(self.min_delta).tolist() or [0.0]
        if len(deltas) not in (1, len(names)):
            raise ValueError(f"min_delta needs one value, or one for each of {names}.")
        training = "train" if results[0].is_cv_result() else env.model._train_data_name
        records = [
            _Record(position, deltas[names.index(result.metric_name) % len(deltas)])
            for position, result in enumerate(results)
            if result.dataset_name != training
            and (result.metric_name == names[0] or not self.first_metric_only)
        ]
        if not records:
            warn("Only training set found, disabling early stopping. Watch a validation set.")
        elif self.verbose:
            inform(
                f"Training until validation scores don't improve for {self.stopping_rounds} rounds"
            )
        return records

    def _stop(self, message: str, record: _Record) -> None:
        if self.verbose:
            inform(f"{message}\n{_line(record.iteration, record.results)}")
        raise EarlyStopException(record.iteration, record.results)
