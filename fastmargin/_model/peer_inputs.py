"""Encode data for a model imported from LightGBM, by LightGBM's rules."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.reading.categories import LevelCoder
from fastmargin._data.reading.column import Column, Kind, Scattered
from fastmargin._data.reading.names import match_names
from fastmargin._data.reading.quantities import resolve
from fastmargin._data.reading.source import Source, read
from fastmargin._data.reading.sparse import column_of, replace_columns
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._model.exchange.lightgbm.conventions import ZERO, lightgbm_names
from fastmargin._model.trees import LEAF, Trees


@dataclass(frozen=True)
class PeerInputs:
    """An array holds category codes, and a frame holds labels."""

    zero_is_missing: tuple[int, ...]  # the columns in which it is
    frame_categories: tuple[tuple, ...] | None  # the labels of each category column, from the left

    def encode(self, X: Any, schema: Schema, trees: Trees) -> Table:
        """Every column of `schema` is numeric: which are categorical, only a frame can say."""
        if type(X) is np.ndarray and X.dtype.kind == "f":
            table = schema.encode(X)
        else:
            source = _with_codes(_in_order(read(X), schema), self.frame_categories or ())
            table = schema.encode_source(source)
        columns = list(self.zero_is_missing)
        return _with_zeros_missing(table, columns, trees) if columns else table

    def labels_by_column(self, trees: Trees) -> dict[int, tuple]:
        """The file does not say whose labels are whose, unless the splits use them all."""
        columns = np.unique(trees.column[trees.is_set_split()]).tolist()
        lists = self.frame_categories or ()
        return dict(zip(columns, lists, strict=True)) if len(columns) == len(lists) else {}


def _in_order(source: Source, schema: Schema) -> Source:
    if source.names is None or schema.names is None:
        if source.n_columns != schema.n_columns:
            raise ValueError(
                f"X has {source.n_columns} features, but the model is expecting "
                f"{schema.n_columns} features as input."
            )
        return source
    if tuple(source.names) == schema.names:
        return source
    order = match_names(lightgbm_names(source.names), tuple(lightgbm_names(schema.names)))
    return Source(source.n_rows, schema.n_columns, None, source.columns(order))


def _with_codes(source: Source, categories: tuple[tuple, ...]) -> Source:
    """The file lists the labels of a frame's categorical columns from left to right."""
    if not isinstance(source.data, list):
        return source
    columns = list(source.data)
    found = [j for j, column in enumerate(columns) if resolve(column)[0] == Kind.CATEGORY]
    if len(found) != len(categories):
        raise ValueError(
            f"X has {len(found)} categorical columns, but LightGBM trained this model on a frame "
            f"with {len(categories)}. Give the same columns the category dtype, or pass an array "
            "of floats with LightGBM's codes."
        )
    for j, labels in zip(found, categories, strict=True):
        columns[j] = _codes(columns[j], labels) if labels else np.full(source.n_rows, np.nan)
    return Source(source.n_rows, source.n_columns, None, columns)


def _codes(column: Column, labels: tuple) -> np.ndarray:
    """Missing is NaN, since LightGBM splits an ordered category as a number."""
    codes = _coder(labels)(column)
    return np.where(codes < 0, np.nan, codes)


@functools.lru_cache(maxsize=64)
def _coder(labels: tuple) -> LevelCoder:
    return LevelCoder(labels)


def _with_zeros_missing(table: Table, columns: list[int], trees: Trees) -> Table:
    """For a model that also takes absent sparse entries as missing."""
    if isinstance(table, np.ndarray | list):
        vectors = list(table.T if isinstance(table, np.ndarray) else table)
        for j in columns:
            vectors[j] = np.where(_is_zero(vectors[j]), np.nan, vectors[j])
        return vectors
    csc = table.tocsc(copy=True)
    column_of_entry = np.repeat(np.arange(csc.shape[1]), np.diff(csc.indptr))
    csc.data[np.isin(column_of_entry, columns) & _is_zero(csc.data)] = np.nan
    # Any other column that tells zero from missing must store its zeros.
    tells_apart = trees.is_set_split() | ((trees.threshold >= 0) != trees.missing_left)
    others = np.setdiff1d(trees.column[tells_apart], [LEAF, *columns]).tolist()
    n_rows = csc.shape[0]
    filled = {j: Scattered(n_rows, np.arange(n_rows), column_of(csc, j).dense()) for j in others}
    return replace_columns(csc, filled) if filled else csc


def _is_zero(values: np.ndarray) -> np.ndarray:
    return np.abs(values.astype(np.float64, copy=False)) <= ZERO
