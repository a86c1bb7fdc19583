"""The `fit` that the boosters share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

from fastmargin._data.reader import EncodedData, RawData, Reader
from fastmargin._estimators.boosted import BoostedEstimator
from fastmargin._estimators.boosting.parameters import BoosterParameters
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.datasets import unpacked
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import Metric
from fastmargin._parameters import CALLABLE, LIST, NONE, all_or_nothing, check_value
from fastmargin._training.monitoring import Callback, History


class BaseBooster(BoostedEstimator, BoosterParameters, ABC):
    """Subclasses name their data, their loss and their metrics."""

    history_: History

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        callbacks: Sequence[Callback] | None = None,
    ) -> Self:
        """Grow the trees. A fit that fails leaves the earlier model as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, columns), or Dataset
            A Dataset brings its own y, weights and offset, here and as `X_val`.
        y : array-like of shape (rows,), or (rows, targets) for several targets or labels
        sample_weight : array-like of shape (rows,), optional
            Non-negative. A row of weight zero is as good as absent.
        offset : array-like of shape (rows,) or (rows, outputs), optional
            A known part of each raw score, to be given to `predict` too.
        X_val, y_val, sample_weight_val, offset_val : optional
            Validation data, scored after each round for `history_` and early stopping.
        callbacks : list of callables, optional
            Each gets a `Progress` after every round, and ends the fit by returning True.
        """
        training, validation, callbacks = fit_arguments(locals())
        plan = BoosterPlan(self)
        plan.check(bool(validation))
        plan.fit(training, validation, callbacks)
        return self

    def refit_leaves(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        decay: float = 0.9,
    ) -> Self:
        """A copy with the same splits, whose leaf values have moved towards these rows.

        It boosts once more through the fitted trees, which is far quicker than a fit. A leaf that
        none of the rows reaches stays as it was.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `fit`.
        decay : float, default=0.9
            The share of its old value that a leaf keeps. With 0 it is fitted to these rows alone.
        """
        return BoosterPlan(self).refit_leaves(unpacked(RawData(X, y, sample_weight, offset)), decay)

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _objective(self, data: EncodedData) -> Objective: ...

    @abstractmethod
    def _metric(self, name: str) -> Metric:
        """Any metric but "loss", or a ValueError that lists the names."""

    def _default_metric(self) -> str:
        return "loss"


def fit_arguments(
    given: Mapping[str, Any], **further: str
) -> tuple[RawData, dict[str, RawData], Any]:
    """From the arguments of `fit`: the training set, the validation sets, and the callbacks.

    `further` names the argument that fills each further field of RawData.
    """
    names = {name: name for name in ("X", "y", "sample_weight", "offset")} | further
    training = unpacked(RawData(**{field: given[name] for field, name in names.items()}), names)
    validation = {}
    parts = {field: given.get(f"{name}_val") for field, name in names.items()}
    if any(part is not None for part in parts.values()):
        held = validation["validation"] = unpacked(RawData(**parts, suffix="_val"), names)
        if (
            held.X is None
            or held.y is None
            or (training.offset is not None and held.offset is None)
        ):
            raise ValueError("Validation needs X_val, y_val and, with an offset, offset_val.")
    check_value("callbacks", given["callbacks"], [NONE, LIST])
    for callback in given["callbacks"] or ():
        check_value("Each of callbacks", callback, [CALLABLE])
    return training, validation, given["callbacks"] or ()
