"""The columns of a DMatrix: their names, types and values."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import scipy.sparse

from fastmargin._data.reading.names import joined_names
from fastmargin._data.reading.source import Source
from fastmargin._data.schema import Schema
from fastmargin.compat._shared.columns import ColumnRules
from fastmargin.compat._shared.inputs import named
from fastmargin.compat._shared.streams import Stream, columns_of
from fastmargin.compat.xgboost._contents import (
    Categories,
    checked_types,
    labels_in,
    present_values,
    types_of,
)
from fastmargin.compat.xgboost._matrix.fields import Fields


class Features(Fields):
    """It keeps the data in the form that it was given, or as a Stream of batches."""

    _data: Any
    _missing: float
    _names: list | None = None
    _types: list[str] | None = None  # as given
    _categories: Categories | None = None  # by which to code the labels
    _may_be_narrow = False  # sparse rows, as from a LibSVM file, may stop at their last entry

    @property
    def feature_names(self) -> list[str] | None:
        names = self._source.names if self._names is None else self._names
        return None if names is None else joined_names(names)

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        self._names = None if names is None else named(self._source, list(names)).names
        self._version += 1

    @property
    def feature_types(self) -> list[str] | None:
        return types_of(self._source) if self._types is None else list(self._types)

    @feature_types.setter
    def feature_types(self, types: Any) -> None:
        if isinstance(types, Categories):
            self._types, self._categories = None, types
        else:
            self._types = None if types is None else checked_types(types, self.num_col())
        self._version += 1

    @property
    def missing(self) -> float:
        return self._missing

    def num_row(self) -> int:
        return (self._data if isinstance(self._data, Stream) else self._source).n_rows

    def num_col(self) -> int:
        return self._source.n_columns

    def num_nonmissing(self) -> int:
        return sum(self._of_values(lambda values: values.nnz))

    def data_split_mode(self) -> int:
        """By rows, always."""
        return 0

    def get_data(self) -> scipy.sparse.csr_matrix:
        """The values that are not missing, in float32, with codes for labels."""
        parts = self._of_values(lambda values: values)
        if not isinstance(self._data, Stream):
            return parts[0]
        return self._data.in_order(scipy.sparse.vstack(parts, "csr"))

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        labels = labels_in(self._source) | (self._categories.labels if self._categories else {})
        return Categories(labels, self.feature_names, self.num_col())

    @cached_property
    def _source(self) -> Source:
        return columns_of(self._data)

    def _of_values(self, function: Callable[[Any], Any]) -> list[Any]:
        """A function of each batch's part of `get_data`."""
        labels = self.get_categories().labels

        def of_batch(X: Source, _: Any = None) -> Any:
            return function(present_values(X, labels, self._missing))

        data = self._data
        return data.visit(of_batch) if isinstance(data, Stream) else [of_batch(self._source)]

    def _columns(self, schema: Schema | None) -> tuple[Any, list | None]:
        """The data and the names to give it, for a model of this schema if there is one."""
        X, names = self._data, self._names
        if schema is None:
            return X, names
        if self._may_be_narrow and self.num_col() < schema.n_columns:
            X = self._source.data.tocsr()
            shape = self.num_row(), schema.n_columns
            X = scipy.sparse.csr_matrix((X.data, X.indices, X.indptr), shape)
        if (
            names
            and self._source.names is None
            and joined_names(schema.names or ()) == joined_names(names)
        ):
            names = None  # with them it would pass for a frame, which holds labels and not codes
        return X, names

    def _rules(self) -> ColumnRules:
        categorical = "auto" if self._types is None else [kind == "c" for kind in self._types]
        return ColumnRules(categorical, absent_is_missing=True, checks_names=True)

    def _require_names(self, expected: Any) -> None:
        if expected is not None and self.feature_names is None:
            raise ValueError(
                f"The data has no feature names, and the model has {joined_names(expected)[:5]}."
            )
