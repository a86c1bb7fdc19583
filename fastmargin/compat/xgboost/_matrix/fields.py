"""What a DMatrix holds for each row beside its columns: labels, weights and margins."""

import copy
from typing import Any

import numpy as np

from fastmargin._parameters import Choice, check_value
from fastmargin.compat._shared.options import refusal, refuse

FIELDS = ("label", "weight", "base_margin")
LACKING = ("group", "qid", "label_lower_bound", "label_upper_bound", "feature_weights")
_OF_GROUPS = ("group", "group_ptr", "qid")


class Fields:
    """The getters and setters of a DMatrix."""

    _kept = staticmethod(copy.deepcopy)
    _label: Any = None
    _weight: Any = None
    _base_margin: Any = None
    _version = 0  # it counts changes, so that a booster in training notices them

    def num_row(self) -> int:
        raise NotImplementedError

    def get_float_info(self, field: str) -> np.ndarray:
        """A field in float32. It is empty if it was not set."""
        check_value("field", field, [Choice(*FIELDS, *LACKING[2:])])
        values = vars(self).get(f"_{field}")
        array = np.array([] if values is None else by_row(values, self.num_row()), np.float32)
        return array.ravel() if array.shape[1:] == (1,) else array

    def set_float_info(self, field: str, data: Any) -> None:
        if field in (*LACKING, *_OF_GROUPS):
            refuse(field)
        check_value("field", field, [Choice(*FIELDS)])
        setattr(self, f"_{field}", self._kept(self._checked(field, data)))
        self._version += 1

    def get_uint_info(self, field: str) -> np.ndarray:
        """These fields are of ranking, so they are always empty."""
        check_value("field", field, [Choice(*_OF_GROUPS)])
        return np.zeros(0, np.uint32)

    set_float_info_npy2d = set_uint_info = set_float_info
    set_group = refusal("group, or any ranking")

    def get_label(self) -> np.ndarray:
        return self.get_float_info("label")

    def get_weight(self) -> np.ndarray:
        return self.get_float_info("weight")

    def get_base_margin(self) -> np.ndarray:
        return self.get_float_info("base_margin")

    def get_group(self) -> np.ndarray:
        return self.get_uint_info("group")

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
        rows = by_row(values, n_rows) if field != "weight" else values
        if len(shape) > 2 or len(rows) != n_rows:
            raise ValueError(f"{field} has the shape {shape}, but the data has {n_rows} rows.")
        return np.ravel(rows) if shape[1:] == (1,) else rows


def by_row(values: Any, n_rows: int) -> Any:
    """XGBoost also takes several values for each row as one long vector."""
    is_long = np.ndim(values) == 1 and len(values) > n_rows > 0 and len(values) % n_rows == 0
    return np.reshape(values, (n_rows, -1)) if is_long else values
