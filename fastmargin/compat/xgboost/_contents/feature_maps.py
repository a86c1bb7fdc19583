"""The names and types of columns, and XGBoost's `fmap` files of them."""

import os
from typing import Any

import numpy as np

from fastmargin._data.reading.column import Kind
from fastmargin._data.reading.quantities import resolve
from fastmargin._data.reading.source import Source
from fastmargin._parameters import Choice, check_value

TYPES = ("i", "q", "int", "float", "c")  # an indicator, a quantity, ..., a category


def checked_types(types: Any, n_columns: int) -> list[str]:
    """One type may stand for all."""
    types = [types] * n_columns if isinstance(types, str) and types in TYPES else list(types)
    if len(types) != n_columns:
        raise ValueError(f"feature_types needs a type for each of {n_columns} columns.")
    for kind in dict.fromkeys(types):
        check_value("Each of feature_types", kind, [Choice(*TYPES)])
    return list(map(str, types))


def types_of(source: Source) -> list[str] | None:
    """Only a frame has them."""
    if source.names is None:
        return None
    return [_type_of(column) for column in source.columns(list(range(source.n_columns)))]


def read_feature_map(path: str | os.PathLike, n_columns: int) -> tuple[list[str], list[str]]:
    """The names and the types, from a line of `number name type` for each column."""
    with open(os.path.expanduser(path), encoding="utf-8") as file:
        words = file.read().split()
    numbers, names, types = words[0::3], words[1::3], words[2::3]
    if numbers != list(map(str, range(len(types)))) or len(types) < n_columns:
        raise ValueError(
            f"The feature map {os.fspath(path)!r} needs a number, a name and a type for each of "
            f"{n_columns} columns, in order from 0."
        )
    return names[:n_columns], checked_types(types[:n_columns], n_columns)


def _type_of(column: Any) -> str:
    kind, column = resolve(column)
    if kind == Kind.CATEGORY:
        return "c"
    values = getattr(column, "values", column)
    letter = values.dtype.kind if isinstance(values, np.ndarray) else "f"
    return {"b": "i", "i": "int", "u": "int"}.get(letter, "float")
