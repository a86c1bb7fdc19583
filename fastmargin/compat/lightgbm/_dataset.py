"""LightGBM's Dataset."""

import copy
import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import _safe_indexing

from fastmargin._data.reading.source import read
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_values, as_weights
from fastmargin._kernels.runtime.threads import team_for
from fastmargin.compat._shared.binning import binned_by_codes
from fastmargin.compat._shared.columns import ColumnRules
from fastmargin.compat._shared.options import refusal, refuse, thread_request
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat.lightgbm._parameters import (
    Settings,
    declared_categorical,
    read_settings,
    spellings,
    with_default,
)


def is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def feature_names(names: Any, n_columns: int) -> list[str]:
    """As LightGBM spells them."""
    if names is None:
        return [f"Column_{j}" for j in range(n_columns)]
    return [str(name).replace(" ", "_") for name in names]


class Dataset:
    """Data with its labels. It is binned when first used, and keeps those bins."""

    _memory: dict[str, Any] | None = None

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        if isinstance(data, str | os.PathLike):
            refuse("a Dataset from a file", "Read it into an array or a frame first.")
        self.set_group(group).set_position(position)
        self.data, self.label, self.weight, self.init_score = data, label, weight, init_score
        self.reference, self.params, self.free_raw_data = reference, params or {}, free_raw_data
        self.feature_name, self.categorical_feature = feature_name, categorical_feature
        self.used_indices: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": None}

    def construct(self) -> Self:
        """Bin the rows now. Later changes to the given arrays do not reach the Dataset."""
        settings, root = read_settings(self._inherited_params()), self._root()
        team = team_for(thread_request(settings["num_threads"]))
        rules, max_bins = root._column_rules(settings), min(settings["max_bin"], 65_535)
        matrix = binned_by_codes(root._features(), rules, max_bins, team)
        if self._features().memory is not root._memory:
            matrix.like(self._features(), team)
        return self

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> "Dataset":
        """A validation set for this one."""
        return Dataset(
            data, label, self, weight, group, init_score, params=params, position=position
        )

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> "Dataset":
        """Some of the rows, in their original order. They share the bins of the whole."""
        rows, n_rows = np.sort(used_indices), self.num_data()
        if rows.dtype.kind not in "iu" or not rows.size or rows[0] < 0 or rows[-1] >= n_rows:
            raise ValueError(f"used_indices must hold positions among the {n_rows} rows.")
        whole, part = self._read(), object.__new__(type(self))
        vars(part).update(vars(self))
        part.reference, part.params = self, self.params if params is None else params
        part.label, part.weight, part.init_score = (
            None if values is None else np.asarray(values)[rows]
            for values in (whole.y, whole.weight, whole.offset)
        )
        part.used_indices = rows if self.used_indices is None else self.used_indices[rows]
        return part

    def num_data(self) -> int:
        return count_rows(self.data) if self.used_indices is None else len(self.used_indices)

    def num_feature(self) -> int:
        return read(self.data).n_columns

    def get_data(self) -> Any:
        if self.used_indices is None:
            return self.data
        return _safe_indexing(self.data, self.used_indices)

    def get_feature_name(self) -> list[str]:
        names = read(self.data).names if is_auto(self.feature_name) else self.feature_name
        return feature_names(names, self.num_feature())

    def get_label(self) -> np.ndarray | None:
        return None if self.label is None else np.array(self.label, np.float32).ravel()

    def get_weight(self) -> np.ndarray | None:
        return None if self.weight is None else np.array(self.weight, np.float32).ravel()

    def get_init_score(self) -> np.ndarray | None:
        return None if self.init_score is None else np.array(self.init_score, np.float64)

    def get_group(self) -> None:
        return None

    def get_params(self) -> dict[str, Any]:
        return dict(self.params)

    def get_field(self, field_name: str) -> np.ndarray | None:
        return getattr(self, f"get_{_field(field_name)}")()

    def set_field(self, field_name: str, data: Any) -> Self:
        return getattr(self, f"set_{_field(field_name)}")(data)

    def set_label(self, label: Any) -> Self:
        self.label = self._kept(label)
        return self

    def set_weight(self, weight: Any) -> Self:
        self.weight = self._kept(weight)
        return self

    def set_init_score(self, init_score: Any) -> Self:
        self.init_score = self._kept(init_score)
        return self

    def set_feature_name(self, feature_name: Any) -> Self:
        self.feature_name = feature_name
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> Self:
        self.categorical_feature = categorical_feature
        return self

    def set_reference(self, reference: "Dataset") -> Self:
        self.reference = reference
        return self

    def set_group(self, group: Any) -> Self:
        if group is not None:
            refuse("group, or any ranking")
        return self

    def set_position(self, position: Any) -> Self:
        if position is not None:
            refuse("position, or any ranking")
        return self

    save_binary = refusal("Dataset.save_binary")
    add_features_from = refusal("Dataset.add_features_from")

    def _kept(self, values: Any) -> Any:
        return values if self._memory is None else copy.deepcopy(values)

    def _chain(self) -> list["Dataset"]:
        """This Dataset, its reference, that one's reference and so on."""
        chain = [self]
        while (reference := chain[-1].reference) is not None and reference not in chain:
            if not isinstance(reference, Dataset):
                raise TypeError(f"reference must be a Dataset, not a {type(reference).__name__}.")
            chain.append(reference)
        return chain

    def _root(self) -> "Dataset":
        """The Dataset whose columns and bins this one has."""
        return self._chain()[-1]

    def _inherited_params(self, params: Any = None) -> dict[str, Any]:
        params = dict(params or {})
        for each in reversed(self._chain()):
            for main, (name, *_) in spellings(each.params).items():
                params = with_default(params, main, each.params[name])
        return params

    def _column_rules(self, settings: Settings) -> ColumnRules:
        own, others = self.categorical_feature, declared_categorical(settings)
        return ColumnRules(
            categorical=() if own is None else own,
            otherwise=() if is_auto(others) else others,
            ordered_are_numbers=True,
            unseen_is_missing=True,
            lists_every_frame=True,
        )

    def _features(self) -> Data:
        """The first use takes a snapshot: of the labels here, and of the rows in their bins."""
        if self._memory is None or self._memory["data"] is not self.data:
            self._memory = {"data": self.data}
            given = self.label, self.weight, self.init_score
            self.label, self.weight, self.init_score = map(copy.deepcopy, given)
        names = None if is_auto(self.feature_name) else list(self.feature_name)
        return Data(self.data, np.zeros(0), names=names, memory=self._memory)

    def _read(self) -> Data:
        if not (n_rows := self.num_data()):
            raise ValueError("The data has no rows: found 0 samples, and 1 is required.")
        features = self._features()
        y, offset = as_values(self.label, n_rows), self.init_score
        if np.ndim(offset) == 1 and len(offset) > n_rows and len(offset) % n_rows == 0:
            offset = np.reshape(offset, (n_rows, -1), order="F")
        weight = as_weights(self.weight, n_rows)
        return replace(
            features, y=y, weight=weight, offset=offset, rows=self.used_indices, handle=self
        )


def _field(name: str) -> str:
    if name not in (fields := ("label", "weight", "init_score", "group")):
        raise ValueError(f"field_name is one of {fields}; got {name!r}.")
    return name
