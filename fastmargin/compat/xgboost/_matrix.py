"""XGBoost's DMatrix."""

import copy
import math
import os
from typing import Any

import numpy as np

from fastmargin._data.reading.names import joined_names
from fastmargin._data.reading.source import read
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_weights
from fastmargin.compat._shared.inputs import as_targets, named
from fastmargin.compat._shared.options import refuse, refuse_changes
from fastmargin.compat._shared.recipe import Data

_LACKING = ("group", "qid", "label_lower_bound", "label_upper_bound", "feature_weights")


class DMatrix:
    """Data with its labels. It holds copies, so later changes to the arrays do not reach it."""

    _kept = staticmethod(copy.deepcopy)
    _memory: dict[str, Any] | None = None

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Any = None,
        feature_types: Any = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
        data_split_mode: int = 0,
    ) -> None:
        refuse_changes(locals(), dict.fromkeys(_LACKING, ()) | {"data_split_mode": (0,)})
        if isinstance(data, str | os.PathLike):
            refuse("a DMatrix from a file", "Read it into an array or a frame first.")
        self._data, self._label, self._weight, self._base_margin = map(
            self._kept, (data, label, weight, base_margin)
        )
        self._missing = math.nan if missing is None else float(missing)
        self.feature_names, self.feature_types = feature_names, feature_types

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": None}

    @property
    def feature_names(self) -> list[str] | None:
        names = read(self._data).names if self._names is None else self._names
        return None if names is None else joined_names(names)

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        self._names = None if names is None else named(self._data, list(names)).names

    def num_row(self) -> int:
        return count_rows(self._data)

    def num_col(self) -> int:
        return read(self._data).n_columns

    def get_label(self) -> np.ndarray:
        return _single_precision(self._label)

    def get_weight(self) -> np.ndarray:
        return _single_precision(self._weight)

    def get_base_margin(self) -> np.ndarray:
        return _single_precision(self._base_margin)

    def set_label(self, label: Any) -> None:
        self._label = self._kept(label)

    def set_weight(self, weight: Any) -> None:
        self._weight = self._kept(weight)

    def set_base_margin(self, margin: Any) -> None:
        self._base_margin = self._kept(margin)

    def _categorical(self) -> Any:
        if self.feature_types is None:
            return "auto"
        if len(self.feature_types) != self.num_col():
            raise ValueError(f"feature_types needs a type for each of {self.num_col()} columns.")
        return [kind == "c" for kind in self.feature_types]

    def _read(self) -> Data:
        if not (n_rows := self.num_row()):
            raise ValueError("The data has no rows: found 0 samples, and 1 is required.")
        y, weight = as_targets(self._label, n_rows), as_weights(self._weight, n_rows)
        margin = by_row(self._base_margin, n_rows)
        self._memory = self._memory or {"data": self._data}
        return Data(
            self._data, y, weight, margin, None, self, self._missing, self._names, self._memory
        )

    def _require_names(self, expected: Any) -> None:
        if expected is not None and self.feature_names is None:
            raise ValueError(
                f"The data has no feature names, and the model has {joined_names(expected)[:5]}."
            )


class BorrowedMatrix(DMatrix):
    """For an estimator's own calls, during which the arrays cannot change."""

    _kept = staticmethod(lambda values: values)  # type: ignore[assignment]


class QuantileDMatrix(DMatrix):
    """The same as a DMatrix here. The bins are those of the `max_bin` given to training."""

    def __init__(
        self, data: Any, label: Any = None, *, ref: Any = None, max_bin: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(data, label, **kwargs)


def as_matrix(data: Any) -> DMatrix:
    """Ours, or a copy of XGBoost's own."""
    if isinstance(data, DMatrix):
        return data
    if not hasattr(data, "get_base_margin"):
        raise TypeError(f"Expected a DMatrix, not a {type(data).__name__}.")
    if "c" in (data.feature_types or ()):
        refuse("categories in XGBoost's own DMatrix", "Use fastmargin.compat.xgboost.DMatrix.")
    n_rows = data.num_row()
    fields = (data.get_label(), data.get_weight(), data.get_base_margin())
    label, weight, margin = (by_row(field, n_rows) if field.size else None for field in fields)
    names = data.feature_names
    return BorrowedMatrix(
        data.get_data(), label, weight=weight, base_margin=margin, feature_names=names
    )


def by_row(values: Any, n_rows: int) -> Any:
    """XGBoost also takes several values for each row as one long vector."""
    is_long = np.ndim(values) == 1 and len(values) > n_rows > 0 and len(values) % n_rows == 0
    return np.reshape(values, (n_rows, -1)) if is_long else values


def _single_precision(values: Any) -> np.ndarray:
    array = np.array([] if values is None else values, np.float32)
    return array.ravel() if array.shape[1:] == (1,) else array
