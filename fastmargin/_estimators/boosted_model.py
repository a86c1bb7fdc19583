"""Predictions from boosted trees, however they were fitted or chosen."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from fastmargin._data.table import row_count
from fastmargin._data.targets import as_offset
from fastmargin._estimators.toolbox.minimum_cost import AbstainingMixin
from fastmargin._estimators.tree_model import TreeModel
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.costs import Costs, decide
from fastmargin._parameters import Integer, check_value
from fastmargin._training.objectives import probabilities, regression_mean
from fastmargin.losses import MarginLoss


class BoostedModel(TreeModel):
    """An ensemble of `n_iter_` rounds, each with equally many trees."""

    n_iter_: int

    def _scores(self, X: Any, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        table, stop = self._encode(X), None
        if n_iter is not None:
            check_value("n_iter", n_iter, [Integer(0, self.n_iter_)])
            stop = n_iter * self._trees_per_round()
        scores = self._ensemble.raw_scores(table, team_for(self.n_jobs), 0, stop)
        return scores if offset is None else scores + _offset_for(scores, offset)

    def _staged_scores(self, X: Any, offset: Any = None) -> Iterator[np.ndarray]:
        table, team = self._encode(X), team_for(self.n_jobs)
        ensemble, step = self._ensemble, self._trees_per_round()
        scores = np.tile(ensemble.base_scores, (row_count(table), 1))
        shift = 0.0 if offset is None else _offset_for(scores, offset)
        for start in range(0, len(ensemble.trees), step):
            ensemble.add_scores(scores, table, team, start, start + step)
            yield scores + shift

    def _trees_per_round(self) -> int:
        return len(self._ensemble.trees) // self.n_iter_


def _offset_for(scores: np.ndarray, offset: Any) -> np.ndarray:
    return np.ascontiguousarray(np.transpose(as_offset(offset, *scores.shape)))  # type: ignore[arg-type]


def _flatten(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _has_probabilities(model: Any) -> bool:
    booster = getattr(model, "estimator", model)  # a search has its loss there
    loss = model.__dict__.get("loss_") or getattr(booster, "loss", None)
    if not getattr(loss, "has_probabilities", loss != "hinge"):
        raise AttributeError("This loss has no inverse link, so it gives no probabilities.")
    return True


class BoostedClassifier(AbstainingMixin, BoostedModel):
    """In each method, `offset` is added to the scores and `n_iter` keeps only the first rounds."""

    classes_: np.ndarray
    loss_: MarginLoss
    _costs: Costs | None = None

    def decision_function(
        self, X: Any, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """Raw scores: (rows,) for two classes, in favour of the second; else (rows, classes)."""
        return _flatten(self._scores(X, offset, n_iter))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """The loss's inverse link of the scores, as (rows, classes) in the order of `classes_`."""
        return self._probabilities(self._scores(X, offset, n_iter))

    @available_if(_has_probabilities)
    def predict_log_proba(
        self, X: Any, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset, n_iter=n_iter))

    def predict(
        self, X: Any, cost_matrix: Any = None, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """The most probable class or, given costs here or at fit, the least costly action."""
        return self._decisions(self._scores(X, offset, n_iter), cost_matrix)

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`decision_function` after each round."""
        return map(_flatten, self._staged_scores(X, offset))

    @available_if(_has_probabilities)
    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._decisions, self._staged_scores(X, offset))

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.loss_, scores, team_for(self.n_jobs))

    def _decisions(self, scores: np.ndarray, cost_matrix: Any = None) -> np.ndarray:
        costs = self._costs if cost_matrix is None else cost_matrix
        if costs is not None:
            return decide(self._probabilities(scores), self.classes_, costs)
        binary = scores.shape[1] == 1
        return self.classes_.take(scores[:, 0] > 0 if binary else scores.argmax(axis=1))


class BoostedRegressor(RegressorMixin, BoostedModel):
    """In each method, `offset` is added to the scores and `n_iter` keeps only the first rounds."""

    loss_: str

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """(rows,), or (rows, quantiles) for several. The offset of a log link is a logarithm."""
        return self._predictions(self._scores(X, offset, n_iter))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._predictions, self._staged_scores(X, offset))

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] > 1:  # sorting keeps quantiles from crossing, and cannot raise the loss
            return np.sort(scores, axis=1)
        return regression_mean(self.loss_, scores)[:, 0]
