"""Rounds of boosters in step, with XGBoost's callbacks between them."""

import contextlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fastmargin._parameters import Integer, check_value
from fastmargin._training.session import boost
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._booster.session import BoosterSession
from fastmargin.compat.xgboost._matrix.matrix import DMatrix
from fastmargin.compat.xgboost.callback import EarlyStopping, EvaluationMonitor

Fit = tuple[Booster, DMatrix]


class Loop:
    """A callback may change what a session cannot, and the loop then goes on with a new one."""

    def __init__(self, n_rounds: int, objective: Any, metric: Any, callbacks: Any) -> None:
        check_value("The number of rounds", n_rounds, [Integer(0)])
        for name, function in {"obj": objective, "custom_metric": metric}.items():
            if not (function is None or callable(function)):
                raise TypeError(f"{name} must be a function; got {function!r}.")
        self._n_rounds, self._objective = n_rounds, objective
        self._callbacks = list({id(each): each for each in as_list(callbacks)}.values())
        for callback in self._callbacks:
            if not hasattr(callback, "after_iteration"):
                raise TypeError(f"Each callback must be a TrainingCallback; got {callback!r}.")
        self.history: dict[str, Any] = {}
        self.was_stopped = False  # by a callback, after a round

    def add_shorthands(self, period: Any, show_stdv: bool, patience: Any, maximize: Any) -> None:
        if period:
            self._callbacks.append(EvaluationMonitor(period=int(period), show_stdv=show_stdv))
        if patience:
            self._callbacks.append(EarlyStopping(patience, maximize=maximize))

    def sessions(self, fits: Sequence[Fit]) -> list[BoosterSession]:
        """They share the first one's threads."""
        sessions: list[BoosterSession] = []
        for booster, matrix in fits:
            team, is_custom = sessions[0].team if sessions else None, self._objective is not None
            sessions.append(booster._session_for(matrix, is_custom, self._n_rounds, team))
        return sessions

    def announce(self, event: str, model: Any) -> Any:
        """Each callback may replace the model, before or after the training."""
        for callback in self._callbacks:
            returned = getattr(callback, event)(model)
            model = model if returned is None else returned
        return model

    def run(self, model: Any, fits: Sequence[Fit], figures: Callable[[], Iterable]) -> None:
        """The callbacks see `model`, and the history of what `figures` gives after each round."""
        epoch, announced, is_over = 0, -1, False

        def ask(event: str) -> bool:
            asked = (getattr(each, event)(model, epoch, self.history) for each in self._callbacks)
            return any(asked)

        def before(_: int) -> bool:
            nonlocal announced, is_over
            if announced < epoch:
                announced, is_over = epoch, ask("before_iteration")
            return is_over or self.sessions(fits) != sessions

        def after(_: int) -> bool:
            nonlocal epoch, is_over
            for set_name, name, value in figures():
                self.history.setdefault(set_name, OrderedDict()).setdefault(name, []).append(value)
            self.was_stopped = is_over = ask("after_iteration")
            epoch += 1
            return is_over

        while epoch < self._n_rounds and not is_over:
            with contextlib.ExitStack() as stack:
                for session, (_, matrix) in zip(sessions := self.sessions(fits), fits, strict=True):
                    stack.enter_context(session.deriving(self._objective, matrix, lambda: epoch))
                boost(sessions, self._n_rounds - epoch, after, before)
