"""An estimator's state for skops, and for any other tool that stores what `__getstate__` gives.

Such a tool would name each of our private classes, and rebuild them unchecked. So it gets each
attribute as bytes in the format of a model file. Code and other libraries' objects are left to it.
"""

import inspect
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, SupportsIndex

import scipy.sparse as sp
from sklearn.base import BaseEstimator

from fastmargin._estimators import saving
from fastmargin._model.storage import container, values
from fastmargin._model.storage.checks import UNKNOWN, require
from fastmargin._model.storage.parameters import SavedByName, is_code
from fastmargin._training import densities
from fastmargin._training.convex.kernels import Kernel

_PACKED = "_packed_attributes"
# What the toolbox keeps in place of a Model, by names that never change. No kernel reads these.
_PARTS = {
    "kernel": Kernel,
    "product density": densities.Product,
    "gaussian density": densities.Gaussian,
    "mixture density": densities.Mixture,
    "kernel density": densities.KernelDensity,
    "histogram density": densities.Histogram,
}
_PART_NAMES = {cls: name for name, cls in _PARTS.items()}
_PUBLIC = {
    *saving.ESTIMATORS,
    "DensityClassifier",
    "KernelMarginClassifier",
    "LinearMarginClassifier",
    "MinimumCostClassifier",
}
_is_pickling = ContextVar("is_pickling", default=False)


class PortableEstimator(BaseEstimator):
    def __init_subclass__(cls, **kwargs: Any) -> None:
        """skops stores a class by its module and name, which must outlast any move of its file."""
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("fastmargin._estimators.") and cls.__name__ in _PUBLIC:
            cls.__module__ = "fastmargin"

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Pickles and copies keep the attributes as they are, so that joblib can map the arrays."""
        token = _is_pickling.set(True)
        try:
            return super().__reduce_ex__(protocol)
        finally:
            _is_pickling.reset(token)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state if _is_pickling.get() else _packed(self, state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if _PACKED not in state:
            super().__setstate__(state)
            return
        try:
            _unpack_into(self, state)
        except MemoryError:
            raise
        except Exception as error:  # content that is wrong in any way may upset any constructor
            fault = str(error)[:300].rstrip(".")
            raise ValueError(f"Cannot load this {type(self).__name__}: {fault}.") from None


def _is_ours(estimator: Any) -> bool:
    """A user's subclass may keep anything, which our format might not give back as it was."""
    return type(estimator).__module__.partition(".")[0] == "fastmargin"


def _packed(estimator: Any, state: dict[str, Any]) -> dict[str, Any]:
    packed = {}
    for key, value in state.items():
        if key == "_model":
            packed[key] = container.to_bytes(*values.dump(value, lambda _: None))
        elif _is_ours(estimator) and type(value) not in (str, int, float, bool, type(None)):
            with suppress(TypeError):
                packed[key] = container.to_bytes(*values.dump(value, _dismantle))
    return state | packed | {_PACKED: list(packed)}


def _unpack_into(estimator: Any, stored: dict[str, Any]) -> None:
    state = dict(stored)
    for key in state.keys() & state.pop(_PACKED):
        state[key] = values.parse(*container.from_bytes(state[key]), _assemble)
    for matrix in filter(sp.issparse, state.values()):
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy's products trust the indices
    if _is_ours(estimator):
        saving.check_names(estimator, state)
        state = _defaults(type(estimator)) | state  # for parameters newer than the file
    vars(estimator).update(state)
    if "_model" in state:
        saving.check_fitted(estimator, state["_model"])


def _defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _dismantle(value: Any) -> tuple[str, dict[str, Any]] | None:
    if (name := _PART_NAMES.get(type(value))) is None:
        if is_code(value) and type(value) is not SavedByName:
            raise TypeError("our format would keep only its name")
        return None
    if isinstance(value, densities.Histogram):
        return name, vars(value) | {"cells": value.cells.view("<i4").reshape(len(value.cells), -1)}
    return name, vars(value)


def _assemble(name: str, attributes: dict[str, Any]) -> Any:
    require(name in _PARTS, f"the part {name!r} is {UNKNOWN}")
    part: Any = object.__new__(_PARTS[name])
    saving.check_names(part, attributes)
    vars(part).update(attributes)
    if isinstance(part, densities.Histogram):
        part.cells = densities.as_cells(part.cells)
    return part
