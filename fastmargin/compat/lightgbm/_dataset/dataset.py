"""LightGBM's Dataset."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import _safe_indexing

from fastmargin._data.binned import MISSING_BIN
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_values, as_weights
from fastmargin._data.zeros import ZERO
from fastmargin._kernels.runtime.threads import team_for
from fastmargin.compat._shared.binning import BinnedMatrix, binned_by_codes
from fastmargin.compat._shared.options import refusal, refuse, thread_request
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat._shared.streams import Stream, columns_of
from fastmargin.compat.lightgbm._config.recipe import bin_settings
from fastmargin.compat.lightgbm._dataset.fields import snapshot
from fastmargin.compat.lightgbm._dataset.naming import distinct_names, is_auto, position_of
from fastmargin.compat.lightgbm._dataset.queries import (
    position_codes,
    query_codes,
    query_sizes,
    run_lengths,
)
from fastmargin.compat.lightgbm._dataset.references import References
from fastmargin.compat.lightgbm._dataset.sources import are_blocks, side_by_side, stacked
from fastmargin.compat.lightgbm._names import OF_BINS
from fastmargin.compat.lightgbm._parameters import read_settings, with_value


class Dataset(References):
    """Data with its labels. It is binned when first used, and keeps those bins."""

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
        self.group, self.position = group, position
        self.data, self.label, self.weight, self.init_score = data, label, weight, init_score
        self.reference, self.free_raw_data = reference, free_raw_data
        self.params = dict(params or {})
        self.feature_name, self.categorical_feature = feature_name, categorical_feature
        self.used_indices: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": None} | ({"_loaded": None} if are_blocks(self.data) else {})

    def construct(self) -> Self:
        """Bin the rows now. Later changes to the given arrays do not reach the Dataset."""
        matrix = self._bins()
        if self._features().memory is not self._root()._memory:
            threads = read_settings(self._inherited_params())["num_threads"]
            matrix.like(self._features(), team_for(thread_request(threads)))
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
        rest: Any = {"params": params, "free_raw_data": self.free_raw_data, "position": position}
        return Dataset(data, label, self, weight, group, init_score, **rest)

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> "Dataset":
        """Some of the rows, in their original order. They share the bins of the whole."""
        rows, n_rows = np.sort(used_indices), self.num_data()
        if rows.dtype.kind not in "iu" or not rows.size or rows[0] < 0 or rows[-1] >= n_rows:
            raise ValueError(f"used_indices must hold positions among the {n_rows} rows.")
        self._features()
        labels = None if self.label is None else as_values(self.label, n_rows)
        part = object.__new__(type(self))
        vars(part).update(vars(self))
        part.reference, part.params = self, self.params if params is None else params
        part.label, part.weight, part.init_score = (
            None if values is None else np.asarray(values)[rows]
            for values in (labels, as_weights(self.weight, n_rows), self._offset())
        )
        if (queries := query_codes(self.group, n_rows)) is not None:
            part.group = run_lengths(queries[rows])
        if self.position is not None:
            part.position = position_codes(self.position[rows])
        part.used_indices = rows if self.used_indices is None else self.used_indices[rows]
        return part

    def num_data(self) -> int:
        return count_rows(self._matrix()) if self.used_indices is None else len(self.used_indices)

    def num_feature(self) -> int:
        return columns_of(self._matrix()).n_columns

    def get_data(self) -> Any:
        """The data as it was given, or a subset's rows of it."""
        return self.data if self.used_indices is None else self._own_rows()

    def set_feature_name(self, feature_name: Any) -> Self:
        if not is_auto(feature_name):
            if self._memory is not None and len(feature_name) != (n_columns := self.num_feature()):
                raise ValueError(f"{n_columns} feature names are needed; got {len(feature_name)}.")
            self.feature_name = feature_name
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> Self:
        if not (isinstance(categorical_feature, str) and categorical_feature == "auto"):
            self.categorical_feature = categorical_feature
        return self

    def feature_num_bin(self, feature: int | str) -> int:
        """A column's bins, as LightGBM counts them; 0 if it cannot split."""
        whole = self._bins().whole
        column, bins = position_of(feature, self._root().get_feature_name()), whole.bins
        if column not in bins.columns:
            return 0
        k = int(np.searchsorted(bins.columns, column))
        if bins.is_categorical[k]:
            return int(bins.sizes[k])
        edges = bins.upper_edges[bins.offsets[k] + 1 : bins.offsets[k + 1]]
        counts = whole.codes.bin_counts(k, bins.sizes[k])
        # It gives zero a bin even where no row has that value, and we do not.
        zero = np.searchsorted(edges, 0)
        is_bounded = zero == 0 or edges[zero - 1] > -2 * ZERO
        has_zero = is_bounded and (edges[zero] == ZERO or 0 < zero == len(edges) - 1)
        return len(edges) + (not has_zero) + bool(counts[MISSING_BIN] and bins.missing == "nan")

    def add_features_from(self, other: "Dataset") -> Self:
        """Add the columns of another Dataset with the same rows. Categorical ones stay so."""
        check_dataset(other, "other", "add_features_from")
        if (own := self.num_data()) != other.num_data():
            raise ValueError(
                "Cannot add features from other Dataset with a different number of rows: "
                f"it has {other.num_data()}, and this one {own}."
            )
        pair = self, other
        ours, theirs = (read_settings(each._inherited_params()) for each in pair)
        for name in OF_BINS:
            if name != "max_bin_by_feature" and ours[name] != theirs[name]:
                refuse(f"add_features_from between Datasets that differ in {name}")
        limits = [ours["max_bin_by_feature"], theirs["max_bin_by_feature"]]
        if any(limits):
            usual = ([ours["max_bin"]] * each.num_feature() for each in pair)
            limits = [n for own, rest in zip(limits, usual, strict=True) for n in own or rest]
            self.params = with_value(self.params, "max_bin_by_feature", limits)
        is_categorical = np.concatenate(
            [each._bins().columns.schema.is_categorical for each in pair]
        )
        names = distinct_names(self.get_feature_name(), other.get_feature_name())
        self.data, self.feature_name = side_by_side(self._own_rows(), other._own_rows()), names
        self.categorical_feature = np.flatnonzero(is_categorical).tolist() or "auto"
        self.params, self.reference, self.used_indices = self._inherited_params(), None, None
        return self

    save_binary = refusal("Dataset.save_binary")

    def _own_rows(self) -> Any:
        if isinstance(rows := self._matrix(), Stream):
            return stacked(rows, self.used_indices)
        return rows if self.used_indices is None else _safe_indexing(rows, self.used_indices)

    def _bins(self) -> BinnedMatrix:
        """Those of the root."""
        settings, root = read_settings(self._inherited_params()), self._root()
        team = team_for(thread_request(settings["num_threads"]))
        return binned_by_codes(
            root._features(), root._column_rules(settings), bin_settings(settings), team
        )

    def _features(self) -> Data:
        """The first use takes a snapshot: of the labels here, and of the rows in their bins."""
        rows = self._matrix()
        if self._memory is None or self._memory["data"] is not self.data:
            n_rows = self.num_data()
            self.group = query_sizes(self.group, n_rows)
            self.position = position_codes(self.position, n_rows)
            self._memory = {"data": self.data}
            given = self.label, self.weight, self.init_score
            self.label, self.weight, self.init_score = map(snapshot, given)
        return Data(rows, np.zeros(0), names=self._given_names(), memory=self._memory)

    def _read(self) -> Data:
        if not (n_rows := self.num_data()):
            raise ValueError("The data has no rows: found 0 samples, and 1 is required.")
        features = self._features()
        y, weight = as_values(self.label, n_rows), as_weights(self.weight, n_rows)
        return replace(
            features,
            y=y,
            weight=weight,
            offset=self._offset(),
            groups=query_codes(self.group, n_rows),
            positions=position_codes(self.position, n_rows),
            rows=self.used_indices,
            handle=self,
        )


def check_dataset(value: Any, name: str, caller: str) -> None:
    if not isinstance(value, Dataset):
        kind = type(value)
        raise TypeError(
            f"{caller}() only accepts Dataset object, {name} has type {kind.__name__!r}. It must "
            f"be a fastmargin.compat.lightgbm.Dataset, not a {kind.__module__}.{kind.__name__}."
        )
