"""Predictions from boosted trees, however they were fitted or chosen."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from fastmargin._data.batches.table import BatchedTable, by_rows
from fastmargin._data.targets import as_offset
from fastmargin._estimators.abstaining import AbstainingMixin
from fastmargin._estimators.datasets import DatasetRegressorMixin, filled_in, table_for
from fastmargin._estimators.tree_estimator import TreeEstimator, model_of
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.costs import decide
from fastmargin._model.link import EXP, IDENTITY, MARGIN, SIGMOIDS, SORTED, squeezed, top_class
from fastmargin._model.model import Model
from fastmargin._parameters import Integer, check_value
from fastmargin.losses import MarginLoss

_ONE_THREAD = Team(1)  # for the links of regression, which use no threads


class BoostedEstimator(TreeEstimator):
    """A model of `n_iter_` rounds."""

    n_iter_: int
    loss_: Any

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.n_iter_, self.loss_ = model.n_rounds, model.link.loss

    def _scores(self, X: Any, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        table = table_for(model_of(self), X, type(self).__name__)
        if n_iter is not None:
            check_value("n_iter", n_iter, [Integer(0, self.n_iter_)])
        model, team = self._model, team_for(self.n_jobs)
        if type(table) is BatchedTable:
            offset = filled_in(X, "offset", offset)
            scores = by_rows(table, lambda part: model.scores(part, team, 0, n_iter))
        else:  # a single row would notice any further call
            scores = model.scores(table, team, 0, n_iter)
        return scores if offset is None else scores + _offset_for(scores, offset)

    def _staged_scores(self, X: Any, offset: Any = None) -> Iterator[np.ndarray]:
        offset = filled_in(X, "offset", offset)
        for scores in model_of(self).staged_scores(self._encode(X), team_for(self.n_jobs)):
            yield scores if offset is None else scores + _offset_for(scores, offset)

    def _warn_if_set(self, names: list[str], when: str) -> None:
        defaults = type(self).__init__.__kwdefaults__ or {}
        for name in filter(defaults.__contains__, names):
            value, default = getattr(self, name), defaults[name]
            if value is not default and not np.array_equal(value, default):
                warnings.warn(f"{name} has no effect {when}.", UserWarning, stacklevel=6)


def _offset_for(scores: np.ndarray, offset: Any) -> np.ndarray:
    return np.ascontiguousarray(np.transpose(as_offset(offset, *scores.shape)))  # type: ignore[arg-type]


def has_probabilities(model: Any) -> bool:
    booster = getattr(model, "estimator", model)  # a search has its loss there
    loss = model.__dict__.get("loss_") or getattr(booster, "loss", None)
    if not getattr(loss, "has_probabilities", loss != "hinge"):
        raise AttributeError("This loss has no inverse link, so it gives no probabilities.")
    return True


def refuse_costs_of_labels(costs: Any) -> None:
    if costs is not None:
        raise ValueError(
            "cost_matrix has no meaning for several labels: choose a threshold on each one's "
            "probability."
        )


class BoostedClassifier(AbstainingMixin, BoostedEstimator):
    """In each method, `offset` is added to the scores and `n_iter` keeps only the first rounds."""

    classes_: np.ndarray
    loss_: MarginLoss
    _links = (MARGIN, SIGMOIDS)

    def decision_function(
        self, X: Any, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """Raw scores: (rows,) for two classes, in favour of the second; else (rows, classes)."""
        return squeezed(self._scores(X, offset, n_iter))

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """The loss's inverse link of the scores, as (rows, classes) in the order of `classes_`.

        With several labels it is (rows, labels): the probability that each is 1.
        """
        return self._probabilities(self._scores(X, offset, n_iter))

    @available_if(has_probabilities)
    def predict_log_proba(
        self, X: Any, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset, n_iter=n_iter))

    def predict(
        self, X: Any, cost_matrix: Any = None, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """The most probable class or, given costs here or at fit, the least costly action.

        With several labels it is (rows, labels), of 0 and 1.
        """
        return self._decisions(self._scores(X, offset, n_iter), cost_matrix)

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`decision_function` after each round."""
        return map(squeezed, self._staged_scores(X, offset))

    @available_if(has_probabilities)
    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._decisions, self._staged_scores(X, offset))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        if model.classes is None:  # scikit-learn's scorers would take [0, 1] for one label
            self.classes_ = np.tile([0, 1], (model.n_outputs, 1))

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._model.link.apply(scores, team_for(self.n_jobs))

    def _decisions(self, scores: np.ndarray, cost_matrix: Any = None) -> np.ndarray:
        costs = self._model.costs if cost_matrix is None else cost_matrix
        if self._model.classes is None:
            refuse_costs_of_labels(costs)
            return (scores > 0).astype(np.int64)
        if costs is not None:
            return decide(self._probabilities(scores), self.classes_, costs)
        return self.classes_.take(top_class(scores))


class BoostedRegressor(DatasetRegressorMixin, BoostedEstimator):
    """In each method, `offset` is added to the scores and `n_iter` keeps only the first rounds."""

    _links: tuple[str, ...] = (IDENTITY, EXP, SORTED, SIGMOIDS)

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """(rows,), or a column for each target or level. An offset is added before any link."""
        return self._predictions(self._scores(X, offset, n_iter))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._predictions, self._staged_scores(X, offset))

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return squeezed(self._model.link.apply(scores, _ONE_THREAD))
