"""The classifier and the regressor for Dask data."""

from collections.abc import Iterator
from typing import Any

from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from fastmargin._estimators.boosted import has_probabilities
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin.dask._model import DaskModel


class DaskFastMarginClassifier(DaskModel, FastMarginClassifier):
    """`FastMarginClassifier`, fitted on the workers of the current `distributed.Client`.

    It has the same parameters and gives the same model, bit for bit. `n_jobs` is the threads on
    each worker, by default as many as Dask gave it. Given Dask data, a prediction is a lazy Dask
    array with a block for each partition; given other data, it is computed at once.
    """

    __module__ = "fastmargin.dask"
    _local_type = FastMarginClassifier
    _score = staticmethod(accuracy_score)

    def predict(
        self, X: Any, cost_matrix: Any = None, *, offset: Any = None, n_iter: int | None = None
    ) -> Any:
        """The most probable class or, given costs here or at fit, the least costly action."""
        return self._lazily("predict", X, cost_matrix=cost_matrix, offset=offset, n_iter=n_iter)

    def decision_function(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """The raw scores."""
        return self._lazily("decision_function", X, offset=offset, n_iter=n_iter)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """The probabilities, as (rows, classes) in the order of `classes_`."""
        return self._lazily("predict_proba", X, offset=offset, n_iter=n_iter)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """The logarithm of `predict_proba`."""
        return self._lazily("predict_log_proba", X, offset=offset, n_iter=n_iter)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict` after each round."""
        return self._in_stages("predict", X, offset)

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`decision_function` after each round."""
        return self._in_stages("decision_function", X, offset)

    @available_if(has_probabilities)
    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict_proba` after each round."""
        return self._in_stages("predict_proba", X, offset)


class DaskFastMarginRegressor(DaskModel, FastMarginRegressor):
    """`FastMarginRegressor`, fitted on the workers of the current `distributed.Client`.

    It has the same parameters and gives the same model, bit for bit. `n_jobs` is the threads on
    each worker, by default as many as Dask gave it. Given Dask data, a prediction is a lazy Dask
    array with a block for each partition; given other data, it is computed at once.
    """

    __module__ = "fastmargin.dask"
    _local_type = FastMarginRegressor
    _score = staticmethod(r2_score)

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """(rows,), or a column for each target or level."""
        return self._lazily("predict", X, offset=offset, n_iter=n_iter)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict` after each round."""
        return self._in_stages("predict", X, offset)
