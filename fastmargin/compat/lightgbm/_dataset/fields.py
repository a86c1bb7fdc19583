"""The labels, weights, initial scores, queries and positions of a Dataset."""

import copy
from typing import Any, Self

import numpy as np

from fastmargin._data.targets import as_values, as_weights
from fastmargin.compat.lightgbm._dataset.queries import position_codes, query_sizes

_FIELDS = ("label", "weight", "init_score", "group", "position")


class Fields:
    label: Any
    weight: Any
    init_score: Any
    group: Any = None
    position: Any = None
    version = 0  # it rises with each change to a Dataset in use, which a booster then follows
    _memory: dict[str, Any] | None = None  # from its first use on

    def num_data(self) -> int:
        raise NotImplementedError

    def get_label(self) -> np.ndarray | None:
        return None if self.label is None else np.array(self.label, np.float32).ravel()

    def get_weight(self) -> np.ndarray | None:
        """None also if every weight of a Dataset in use is 1."""
        if self.weight is None:
            return None
        weight = np.array(self.weight, np.float32).ravel()
        return None if self._memory is not None and (weight == 1).all() else weight

    def get_init_score(self) -> np.ndarray | None:
        """With a column for each class, if there are several."""
        return None if self.init_score is None else np.array(self._offset(), np.float64)

    def get_group(self) -> np.ndarray | None:
        """The size of each query."""
        return query_sizes(self.group)

    def get_position(self) -> np.ndarray | None:
        """Numbered from 0, in the order in which they first appear."""
        return position_codes(self.position)

    def get_field(self, field_name: str) -> np.ndarray | None:
        """Of "group", where each query starts and where the last ends."""
        values = getattr(self, f"get_{_field(field_name)}")()
        if field_name == "group" and values is not None:
            return np.r_[0, values].cumsum(dtype=np.int32)
        return values

    def set_field(self, field_name: str, data: Any) -> Self:
        return getattr(self, f"set_{_field(field_name)}")(data)

    def set_label(self, label: Any) -> Self:
        if self._memory is not None:
            as_values(label, self.num_data())
        return self._set("label", label)

    def set_weight(self, weight: Any) -> Self:
        if self._memory is not None:
            as_weights(weight, self.num_data())
        return self._set("weight", weight)

    def set_init_score(self, init_score: Any) -> Self:
        return self._set("init_score", init_score)

    def set_group(self, group: Any) -> Self:
        is_used = self._memory is not None
        return self._set("group", query_sizes(group, self.num_data()) if is_used else group)

    def set_position(self, position: Any) -> Self:
        if self._memory is not None:
            position = position_codes(position, self.num_data())
        return self._set("position", position)

    def _set(self, name: str, values: Any) -> Self:
        is_used = self._memory is not None
        setattr(self, name, snapshot(values) if is_used else values)
        self.version += is_used
        return self

    def _offset(self) -> Any:
        """One long vector holds a class after another."""
        offset = self.init_score
        if np.ndim(offset) == 1 and len(offset) > (n_rows := self.num_data()) > 0:
            return offset if len(offset) % n_rows else np.reshape(offset, (n_rows, -1), order="F")
        return offset


def snapshot(values: Any) -> Any:
    """An array if they are plain numbers. Anything else stays as it is, for the error to tell."""
    if values is None or np.ma.isMaskedArray(values) or isinstance(values, list | tuple):
        return copy.deepcopy(values)
    array = np.asarray(values)
    if array.dtype.kind in "iu":  # as training needs them, which spares a second copy
        return array.astype(np.float64)
    return array.copy() if array.dtype.kind in "bf" else copy.deepcopy(values)


def _field(name: str) -> str:
    if name not in _FIELDS:
        raise ValueError(f"field_name is one of {_FIELDS}; got {name!r}.")
    return name
