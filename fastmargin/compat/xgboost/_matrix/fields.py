"""What a DMatrix holds beside its columns: labels, weights, margins and queries."""

import copy
from typing import Any

import numpy as np

from fastmargin._data.targets import as_weights
from fastmargin._parameters import Choice, check_value
from fastmargin.compat.xgboost._matrix.queries import starts_from_ids, starts_from_sizes

BOUNDS = ("label_lower_bound", "label_upper_bound")
OF_ROWS = ("label", "weight", "base_margin", *BOUNDS)
FIELDS = (*OF_ROWS, "feature_weights")
OF_QUERIES = ("group", "qid")


class Fields:
    """The getters and setters of a DMatrix."""

    _kept = staticmethod(copy.deepcopy)
    _label: Any = None
    _weight: Any = None
    _base_margin: Any = None
    _label_lower_bound: Any = None
    _label_upper_bound: Any = None
    _feature_weights: np.ndarray | None = None
    _query_starts: np.ndarray | None = None  # and where the last query ends
    _version = 0  # it counts changes, so that a booster in training notices them

    def num_row(self) -> int:
        raise NotImplementedError

    def num_col(self) -> int:
        raise NotImplementedError

    def get_float_info(self, field: str) -> np.ndarray:
        """A field in float32. It is empty if it was not set."""
        check_value("field", field, [Choice(*FIELDS)])
        if (values := getattr(self, f"_{field}")) is None:
            return np.zeros(0, np.float32)
        is_wide = field in ("label", "base_margin")
        array = np.array(by_row(values, self.num_row()) if is_wide else values, np.float32)
        return array.ravel() if array.shape[1:] == (1,) else array

    def set_float_info(self, field: str, data: Any) -> None:
        check_value("field", field, [Choice(*FIELDS, *OF_QUERIES)])
        if field == "group":
            self._query_starts = starts_from_sizes(data)
        elif field == "qid":
            self._query_starts = starts_from_ids(data, self.num_row())
        elif field == "feature_weights":
            self._feature_weights = _column_weights(data, self.num_col())
        else:
            setattr(self, f"_{field}", self._kept(self._checked(field, data)))
        self._version += 1

    def get_uint_info(self, field: str) -> np.ndarray:
        """Under "group_ptr", where each query starts, and where the last one ends."""
        check_value("field", field, [Choice("group_ptr", "group")])
        return np.array([] if self._query_starts is None else self._query_starts, np.uint32)

    set_float_info_npy2d = set_uint_info = set_float_info

    def get_label(self) -> np.ndarray:
        return self.get_float_info("label")

    def get_weight(self) -> np.ndarray:
        return self.get_float_info("weight")

    def get_base_margin(self) -> np.ndarray:
        return self.get_float_info("base_margin")

    def get_group(self) -> np.ndarray:
        """The number of rows of each query."""
        return np.diff(self.get_uint_info("group_ptr"))

    def set_group(self, group: Any) -> None:
        self.set_uint_info("group", group)

    def set_label(self, label: Any) -> None:
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        self.set_float_info("base_margin", margin)

    def _checked(self, field: str, values: Any) -> Any:
        """An empty vector clears a field. Training checks the values."""
        shape = getattr(values, "shape", None) or np.shape(values)
        if not shape:
            return values
        if not shape[0]:
            return None
        n_rows = self.num_row()
        rows = by_row(values, n_rows) if field in ("label", "base_margin") else values
        may_be_of_queries = field == "weight" and len(rows) < n_rows  # which may be set later
        if len(shape) > 2 or not (len(rows) == n_rows or may_be_of_queries):
            raise ValueError(f"{field} has the shape {shape}, but the data has {n_rows} rows.")
        return np.ravel(rows) if shape[1:] == (1,) else rows


def _column_weights(values: Any, n_columns: int) -> np.ndarray | None:
    if not (weights := np.array(values).ravel()).size:
        return None
    if len(weights) != n_columns:
        raise ValueError(f"feature_weights has {len(weights)} values for {n_columns} columns.")
    return as_weights(weights, n_columns, "feature_weights")


def by_row(values: Any, n_rows: int) -> Any:
    """XGBoost also takes several values for each row as one long vector."""
    is_long = np.ndim(values) == 1 and len(values) > n_rows > 0 and len(values) % n_rows == 0
    return np.reshape(values, (n_rows, -1)) if is_long else values
