"""How an estimator takes a `fastmargin.Dataset` in place of X and the arguments that go with it."""

import functools
import inspect
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import RegressorMixin

from fastmargin._data.batches.passes import Batches
from fastmargin._data.batches.table import BatchedTable
from fastmargin._data.reader import RawData
from fastmargin._data.sources.binning_parameters import differing
from fastmargin._data.sources.dataset import Dataset, batches_of, fields_of
from fastmargin._data.sources.fields import as_array
from fastmargin._data.table import Table
from fastmargin._model.model import Model

_FIELDS = {
    "y": "target",
    "sample_weight": "weight",
    "offset": "offset",
    "groups": "groups",
    "positions": "positions",
}


@dataclass(frozen=True)
class EncodedRows:
    """It stands for X where only the table is at hand, as a search's scorer has it."""

    table: Table


def unpacked(raw: RawData, takes: Collection[str] = ("offset",)) -> RawData:
    """With a Dataset's batches and fields in place. `takes` names those besides y and weights."""
    if not isinstance(raw.X, Dataset):
        return raw
    given = {name: filled_in(raw.X, name, getattr(raw, name), raw.suffix) for name in _FIELDS}
    if given["y"] is None:
        raise ValueError(f"X{raw.suffix} is a Dataset without targets. Give it y, or a target.")
    for name in sorted(given.keys() - {"y", "sample_weight", *takes}):
        if given.pop(name) is None:
            continue
        if name == "offset":
            raise ValueError("The Dataset has an offset, which this estimator cannot take.")
        message = f"The {name} of the Dataset have no effect on this estimator."
        warnings.warn(message, UserWarning, stacklevel=5)
    return replace(raw, X=batches_of(raw.X), **given)


def filled_in(X: Any, name: str, argument: Any, suffix: str = "") -> Any:
    """An argument, or else the field of that name if X is a Dataset."""
    if not isinstance(X, Dataset) or (field := fields_of(X).get(_FIELDS[name])) is None:
        return argument
    if argument is not None:
        raise ValueError(f"{name}{suffix} is given twice: as an argument, and in the Dataset.")
    return field


def truths(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The y and the weights that `score` is to use."""
    if (y := filled_in(X, "y", y)) is None:
        raise ValueError("score requires y to be passed, or a Dataset with targets.")
    return y, filled_in(X, "sample_weight", sample_weight)


def plain_truths(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The same, as scikit-learn's metrics read them."""
    y, sample_weight = truths(X, y, sample_weight)
    return as_array(y), as_array(sample_weight)


class DatasetRegressorMixin(RegressorMixin):
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The coefficient of determination, R². A Dataset brings its own y and weights."""
        return super().score(X, *plain_truths(X, y, sample_weight))


def binning_of(raw: RawData, estimator: Any) -> dict[str, Any]:
    """The parameters that a Dataset sets for the estimator, which must not set them otherwise."""
    wanted = raw.X.binning if isinstance(raw.X, Batches) else {}
    for name, value in wanted.items():
        kind, parameter = type(estimator), inspect.signature(type(estimator)).parameters.get(name)
        if parameter is None:
            raise ValueError(f"The Dataset sets {name}={value!r}, which {kind.__name__} lacks.")
        own = {name: getattr(estimator, name)}
        if differing(own, {name: parameter.default}) and differing(own, wanted):
            raise ValueError(
                f"{name} is {own[name]!r} in the estimator, but {value!r} in the Dataset. "
                "Set it in one of them only."
            )
    return dict(wanted)


def warn_of_own_binning(validation: RawData, parameters: dict[str, Any]) -> None:
    """A validation set is put in the bins that these parameters give the training set."""
    wanted = validation.X.binning if isinstance(validation.X, Batches) else {}
    for name in differing(wanted, parameters):
        message = f"{name} has no effect on a validation set, which takes the training set's bins."
        warnings.warn(message, UserWarning, stacklevel=5)


def table_for(model: Model, X: Any, owner: str) -> Table | BatchedTable:
    """The rows as the model reads them."""
    if isinstance(X, Dataset):
        return BatchedTable(batches_of(X), functools.partial(model.encode, owner=owner))
    return X.table if isinstance(X, EncodedRows) else model.encode(X, owner)
