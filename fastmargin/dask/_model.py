"""What the Dask estimators share."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.booster import BaseBooster, fit_arguments
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.atomic import FilePath
from fastmargin._parameters import seed_from
from fastmargin._training.monitoring import Callback
from fastmargin.dask._partitions import is_lazy
from fastmargin.dask._prediction import by_partition
from fastmargin.dask._training import current_client, train


class DaskModel(BaseBooster):
    """Goes before a local estimator among a class's bases, and hands the work to copies of it."""

    _local_type: ClassVar[type[BaseBooster]]

    @functools.wraps(BaseBooster.fit)
    def fit(self, *args: Any, **kwargs: Any) -> Self:
        training, validation, callbacks = fit_arguments(arguments_of(self.fit, args, kwargs))
        return self._fit_by(BoosterPlan(self.to_local()), training, validation, callbacks)

    def refit_leaves(self, X: Any, *args: Any, **kwargs: Any) -> Self:
        """A copy whose leaf values have moved towards some rows, which must be in memory."""
        if is_lazy(X):
            raise ValueError("refit_leaves needs data in memory, not a Dask collection.")
        return super().refit_leaves(X, *args, **kwargs)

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

    def contributions(self, X: Any, *, sparse: bool = False, log_odds: bool = False) -> Any:
        """Exact SHAP values, then the expected score; lazy for Dask data."""
        if not sparse:
            return self._lazily("contributions", X, log_odds=log_odds)
        if is_lazy(X):
            raise ValueError("sparse=True needs data in memory, not a Dask collection.")
        return self.to_local().contributions(X, sparse=True, log_odds=log_odds)

    def interactions(self, X: Any, *, log_odds: bool = False) -> Any:
        """Exact SHAP interaction values; lazy for Dask data."""
        return self._lazily("interactions", X, log_odds=log_odds)

    def _fit_by(
        self,
        plan: BoosterPlan,
        training: RawData,
        validation: Mapping[str, RawData],
        callbacks: Sequence[Callback],
    ) -> Self:
        plan.check(bool(validation))  # here, where the user sees the warnings
        plan.booster.random_state = seed_from(self.random_state)
        with current_client() as client:
            fitted = train(client, plan, training, validation, callbacks)
        plan.repeat_warnings(model_of(fitted))
        self.__dict__ = vars(fitted) | self.get_params(deep=False)
        return self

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


def arguments_of(method: Callable, args: tuple, kwargs: dict[str, Any]) -> dict[str, Any]:
    """By name, with the defaults."""
    given = inspect.signature(method).bind(*args, **kwargs)
    given.apply_defaults()
    return given.arguments
