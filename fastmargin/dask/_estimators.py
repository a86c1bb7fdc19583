"""The boosters for Dask data."""

import functools
from collections.abc import Iterator
from typing import Any, Self

from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from fastmargin._estimators.boosted import has_probabilities
from fastmargin._estimators.boosting.booster import fit_arguments
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._estimators.datasets import filled_in, plain_truths, truths
from fastmargin._estimators.ranking.base import ndcg_of
from fastmargin._estimators.ranking.inputs import require_groups
from fastmargin._estimators.ranking.plan import RankerPlan
from fastmargin._estimators.ranking.ranker import FastMarginRanker
from fastmargin._estimators.survival.estimator import FastMarginSurvival, concordance_of
from fastmargin.dask._model import DaskModel, arguments_of
from fastmargin.dask._partitions import is_per_row, on_client


class DaskFastMarginClassifier(DaskModel, FastMarginClassifier):
    """`FastMarginClassifier`, fitted on the workers of the current `distributed.Client`.

    It has the same parameters and gives the same model, bit for bit. `n_jobs` is the threads on
    each worker, by default as many as Dask gave it. Given Dask data, a prediction is a lazy Dask
    array with a block for each partition; given other data, it is computed at once.
    """

    __module__ = "fastmargin.dask"
    _local_type = FastMarginClassifier

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. The labels and predictions come to the client; X does not."""
        y, weight, predicted = on_client(*plain_truths(X, y, sample_weight), self.predict(X))
        return float(accuracy_score(y, predicted, sample_weight=weight))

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

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R². The targets and predictions come to the client; X does not."""
        y, weight, predicted = on_client(*plain_truths(X, y, sample_weight), self.predict(X))
        return float(r2_score(y, predicted, sample_weight=weight))

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """(rows,), or a column for each target or level."""
        return self._lazily("predict", X, offset=offset, n_iter=n_iter)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict` after each round."""
        return self._in_stages("predict", X, offset)


class DaskFastMarginRanker(DaskModel, FastMarginRanker):
    """`FastMarginRanker`, fitted on the workers of the current `distributed.Client`.

    It has the same parameters and gives the same model, bit for bit. The rows may come in any
    order: those of a query that lies on several workers are first brought to one of them.
    """

    __module__ = "fastmargin.dask"
    _local_type = FastMarginRanker

    @functools.wraps(FastMarginRanker.fit)
    def fit(self, *args: Any, **kwargs: Any) -> Self:
        given, plan = arguments_of(self.fit, args, kwargs), RankerPlan(self.to_local())
        training, validation, calls = fit_arguments(given, groups="groups", positions="positions")
        for each in (training, *validation.values()):
            require_groups(each.groups if is_per_row(each.groups) else None, f"groups{each.suffix}")
        plan.check_positions(training.positions)
        return self._fit_by(plan, training, validation, calls)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        offset: Any = None,
    ) -> float:
        """The mean NDCG at `top_k`. The other arguments come to the client; X does not."""
        known = *truths(X, y, sample_weight), filled_in(X, "groups", groups)
        return ndcg_of(self, *on_client(self.predict(X, offset=offset), *known))

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """A score for each row, by which to sort a query's rows from the highest down."""
        return self._lazily("predict", X, offset=offset, n_iter=n_iter)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict` after each round."""
        return self._in_stages("predict", X, offset)


class DaskFastMarginSurvival(DaskModel, FastMarginSurvival):
    """`FastMarginSurvival`, fitted on the workers of the current `distributed.Client`.

    It has the same parameters and gives the same model, bit for bit. Cox's loss sends every row's
    score to every worker in each round; accelerated failure time sends only sums.
    """

    __module__ = "fastmargin.dask"
    _local_type = FastMarginSurvival

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> float:
        """Harrell's concordance. The other arguments come to the client; X does not."""
        scores = self.decision_function(X, offset=offset)
        return concordance_of(self, *on_client(scores, *truths(X, y, sample_weight)))

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """A hazard ratio for "cox", and a typical time for "aft"."""
        return self._lazily("predict", X, offset=offset, n_iter=n_iter)

    def decision_function(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> Any:
        """The raw scores."""
        return self._lazily("decision_function", X, offset=offset, n_iter=n_iter)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """`predict` after each round."""
        return self._in_stages("predict", X, offset)
