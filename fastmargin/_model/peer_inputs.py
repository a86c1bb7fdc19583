"""Encode data by the peers' rules: an array holds category codes, and a frame holds labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmargin._data.reading.categories import LevelCoder
from fastmargin._data.reading.column import Coded, Kind
from fastmargin._data.reading.names import joined_names, match_names
from fastmargin._data.reading.quantities import resolve
from fastmargin._data.reading.source import Source, read
from fastmargin._data.reading.survey import blaming
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._data.zeros import with_zeros_missing
from fastmargin._model.exchange.lightgbm.conventions import lightgbm_names
from fastmargin._model.trees import LEAF, Trees


@dataclass(frozen=True, eq=False)
class PeerInputs:
    """It goes with a schema that has no categorical column, since the trees split on codes."""

    zero_is_missing: tuple[int, ...]  # in older saved models; the Ensemble says so now
    # The labels, by code, of each column that a frame holds as categories or text, from the left.
    # With None, a frame's own codes are taken as they are.
    frame_categories: tuple[tuple, ...] | None
    # LightGBM's text says none of the following.
    frame_columns: tuple[int, ...] = ()  # whose those labels are
    categorical_columns: tuple[int, ...] = ()  # those that may be split by sets
    seen_codes: tuple[np.ndarray, ...] = ()  # for each of them, increasing

    def encode(self, X: Any, schema: Schema, trees: Trees, owner: str = "the model") -> Table:
        if type(X) is np.ndarray and X.dtype.kind in "biuf":
            table = schema.encode(X, owner)
        else:
            table = schema.encode_source(
                self.with_codes(in_order(read(X, schema.names), schema, owner))
            )
        if not (zeros := self.zero_is_missing):
            return table
        return with_zeros_missing(table, zeros, columns_to_fill(trees, zeros))

    def with_codes(self, source: Source) -> Source:
        """Columns in the model's order, with codes in place of labels."""
        if not isinstance(source.data, list):
            if not (source.names and self.frame_columns):
                return source
            source = replace(source, data=source.columns(list(range(source.n_columns))))
        columns = list(source.data)
        if self.frame_categories is None:
            for j, column in enumerate(columns):
                if isinstance(column, Coded) and column.from_dtype:
                    columns[j] = _with_nans(column.codes)
        for j, coder in zip(self.columns_of_labels(source), self._coders, strict=True):
            if source.names is not None or resolve(columns[j])[0] != Kind.NUMBER:
                try:
                    codes = coder(columns[j])
                except (TypeError, ValueError) as error:
                    raise blaming(error, j, source.names) from None
                columns[j] = codes if j in self.codes_by_column else _with_nans(codes)
        return replace(source, data=columns)

    def columns_of_labels(self, source: Source) -> tuple[int, ...]:
        """Where the model does not know them, they are the categorical ones of the data."""
        if self.frame_columns or not self.frame_categories:
            return self.frame_columns
        found = labelled_columns(source)
        if len(found) != len(self.frame_categories):
            raise ValueError(
                f"X has {len(found)} categorical columns, but LightGBM trained this model on a "
                f"frame with {len(self.frame_categories)}. Give the same columns the category "
                "dtype, or pass an array of numbers with LightGBM's codes."
            )
        return found

    def labels_by_column(self, trees: Trees) -> dict[int, tuple]:
        """Where the model does not know whose labels are whose, its splits may use them all."""
        columns = self.frame_columns or np.unique(trees.column[trees.is_set_split()]).tolist()
        lists = self.frame_categories or ()
        return dict(zip(columns, lists, strict=True)) if len(columns) == len(lists) else {}

    @cached_property
    def codes_by_column(self) -> dict[int, np.ndarray]:
        return dict(zip(self.categorical_columns, self.seen_codes, strict=True))

    @cached_property
    def _coders(self) -> list[LevelCoder]:
        return list(map(LevelCoder, self.frame_categories or ()))


def labelled_columns(source: Source) -> tuple[int, ...]:
    """The columns of categories or of text."""
    columns = source.data if isinstance(source.data, list) else ()
    return tuple(j for j, column in enumerate(columns) if resolve(column)[0] == Kind.CATEGORY)


def order_by_name(given: Any, expected: Any) -> list[int] | None:
    """Where each expected column is, if the names agree as they are or as a peer spells them."""
    for spell in (list, joined_names, lightgbm_names):
        if sorted(map(str, spell(given))) == sorted(map(str, spell(expected))):
            return match_names([*map(str, spell(given))], (*map(str, spell(expected)),))
    return None


def in_order(source: Source, schema: Schema, owner: str = "the model") -> Source:
    if source.names is None or schema.names is None or tuple(source.names) == schema.names:
        return schema.in_order(source, owner)
    order = order_by_name(source.names, schema.names) or match_names(source.names, schema.names)
    return replace(source.select(order), names=list(schema.names))


def _with_nans(codes: np.ndarray) -> np.ndarray:
    """A split by threshold, as on ordered categories, would take −1 for a number."""
    return np.where(codes < 0, np.nan, codes.astype(np.result_type(codes, np.float32)))


def columns_to_fill(trees: Trees, zero_is_missing: tuple[int, ...]) -> list[int]:
    """The other columns that tell zero from missing, whose absent entries must stay zeros."""
    tells_apart = trees.is_set_split() | ((trees.threshold >= 0) != trees.missing_left)
    return np.setdiff1d(trees.column[tells_apart], [LEAF, *zero_is_missing]).tolist()
