"""What the two Dask estimators share."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import dask

from fastmargin._estimators.boosting.booster import BaseBooster, fit_arguments
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.atomic import FilePath
from fastmargin._parameters import seed_from
from fastmargin.dask._partitions import in_one_block, is_lazy
from fastmargin.dask._prediction import by_partition
from fastmargin.dask._training import current_client, train


class DaskModel(BaseBooster):
    """Goes before a local estimator among a class's bases, and hands the work to copies of it."""

    _local_type: ClassVar[type[BaseBooster]]

    @functools.wraps(BaseBooster.fit)
    def fit(self, *args: Any, **kwargs: Any) -> Self:
        given = inspect.signature(self.fit).bind(*args, **kwargs)
        given.apply_defaults()
        training, validation, callbacks = fit_arguments(given.arguments)
        local = self.to_local()
        BoosterPlan(local).check(bool(validation))  # here, where the user sees the warnings
        local.random_state = seed_from(self.random_state)
        with current_client() as client:
            fitted = train(client, local, training, validation, callbacks)
        self.__dict__ = vars(fitted) | self.get_params(deep=False)
        return self

    def to_local(self) -> Any:
        """The same parameters and trees, in an estimator that needs no Dask."""
        local = self._local_type()
        local.__dict__ = dict(vars(self))
        return local

    def save(self, path: FilePath) -> None:
        """Write `to_local()` to a file, for `fastmargin.load` to restore."""
        self.to_local().save(path)

    def apply(self, X: Any) -> Any:
        """The leaf that each row reaches in each tree; lazy for Dask data."""
        return self._lazily("apply", X)

    def contributions(self, X: Any, *, sparse: bool = False) -> Any:
        """Exact SHAP values, then the expected score; lazy for Dask data."""
        if not sparse:
            return self._lazily("contributions", X)
        if is_lazy(X):
            raise ValueError("sparse=True needs data in memory, not a Dask collection.")
        return self.to_local().contributions(X, sparse=True)

    def interactions(self, X: Any) -> Any:
        """Exact SHAP interaction values; lazy for Dask data."""
        return self._lazily("interactions", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R². The targets and predictions come to the client; X does not."""
        vectors = map(in_one_block, (self.predict(X), y, sample_weight))
        predicted, y, sample_weight = dask.compute(*vectors, traverse=False)
        return float(self._score(y, predicted, sample_weight=sample_weight))

    def _lazily(self, method: str, X: Any, **options: Any) -> Any:
        local = self.to_local()
        if not is_lazy(X):
            return getattr(local, method)(X, **options)
        if local.n_jobs is None:  # Dask already runs a block on each of its threads
            local.n_jobs = 1
        return by_partition(local, method, X, **options)

    def _in_stages(self, method: str, X: Any, offset: Any) -> Iterator[Any]:
        model_of(self)
        if not is_lazy(X):
            return getattr(self.to_local(), f"staged_{method}")(X, offset=offset)
        rounds = range(1, self.n_iter_ + 1)
        return (self._lazily(method, X, offset=offset, n_iter=n_iter) for n_iter in rounds)
