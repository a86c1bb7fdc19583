"""A Booster that trains, one round at a time."""

import contextlib
import weakref
from typing import Any, Self

from fastmargin._kernels.runtime.team import Team
from fastmargin._model.model import Model
from fastmargin._training.session import boost
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._booster.session import BoosterSession
from fastmargin.compat.xgboost._booster.tuning import Tuning
from fastmargin.compat.xgboost._matrix.matrix import DMatrix, as_matrix
from fastmargin.compat.xgboost._parameters import drops_trees


class Rounds(Tuning):
    """It keeps its session while the matrix lives and stays the same, and else starts another."""

    def __getstate__(self) -> dict[str, Any]:
        if self._cached is not None:
            _ = self._model
        return super().__getstate__() | {"_cached": None}

    def update(self, dtrain: Any, iteration: int, fobj: Any = None) -> None:
        """Add a round. `fobj(margins, dtrain)` may give the gradients and the Hessians."""
        matrix = as_matrix(dtrain)
        session = self._session_for(matrix, fobj is not None)
        with session.deriving(fobj, matrix, lambda: iteration):
            try:
                boost([session], 1, after=lambda _: False)
            except KeyboardInterrupt:  # the scores may hold part of a round
                self._detach()
                raise

    def boost(
        self, dtrain: Any, iteration: int, grad: Any = None, hess: Any = None, *, fobj: Any = None
    ) -> None:
        """Add a round that is fitted to these gradients and Hessians, or to those of `fobj`."""
        if (grad is None, hess is None) != (fobj is not None,) * 2:
            raise ValueError("boost needs either both grad and hess, or else fobj.")
        if fobj is None and drops_trees(self._settings()):
            refuse("grad and hess under DART, which must know the dropped trees", "Pass fobj.")
        self.update(dtrain, iteration, fobj or (lambda *_: (grad, hess)))

    def reset(self) -> Self:
        """Let go of the training data. The model stays, and can be trained further."""
        if self._session is not None or self._cached is not None:
            self._detach()
        self._cached = None
        return self

    @property
    def _model(self) -> Model:
        if self._latest is None and self._session is None and (matrix := self._cached):
            params, is_custom = self._parameters(), not matrix._is_labelled()
            blank = BoosterSession(
                params, matrix, None, 0, is_custom=is_custom, n_jobs=self._n_jobs
            )
            self._latest, self._objective = blank.model(), blank.options["objective"]
            self._started_afresh = True
        return super()._model

    def _session_for(
        self, matrix: DMatrix, is_custom: bool, n_rounds: int = 1, team: Team | None = None
    ) -> BoosterSession:
        session = self._session
        if session and session.serves(matrix, is_custom) and team in (None, session.team):
            return session
        if self._latest is not None:  # even one of no rounds, which is about to be replaced
            matrix._require_names(self._latest.schema.names)
        earlier, owner = None if self._is_blank() else self._in_codes(), weakref.ref(self)

        def let_go(_: Any) -> None:
            with contextlib.suppress(FloatingPointError):  # the next use of the model raises it
                if (booster := owner()) is not None and booster._session is not None:
                    booster._detach()

        options: dict[str, Any] = {"n_jobs": self._n_jobs, "team": team, "on_loss": let_go}
        params = self._parameters()
        session = BoosterSession(params, matrix, earlier, n_rounds, is_custom=is_custom, **options)
        self._session, self._latest, self._cached = session, None, None
        self._objective, self._numeric_categories = session.options["objective"], ()
        self._started_afresh = earlier is None
        return session
