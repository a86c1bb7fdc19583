"""Single values of any Python type: which are missing, which are equal, and their order."""

import datetime as dt
import decimal
import functools
import math
import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from fastmargin._data.reading.column import Kind
from fastmargin._data.reading.times import time_label, time_pair

_NULL_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_MOST_NESTING = 16


@functools.lru_cache(maxsize=256)
def kind_of_type(cls: type) -> Kind:
    """Dates of either sort are DATE here, since only a value knows if it has a time zone."""
    if cls.__name__ in _NULL_TYPES:
        return Kind.EMPTY
    if issubclass(cls, dt.timedelta | np.timedelta64 | dt.time):
        return Kind.DURATION
    if issubclass(cls, dt.date | np.datetime64):
        return Kind.DATE
    if issubclass(cls, numbers.Real | decimal.Decimal | np.bool_):
        return Kind.NUMBER
    if issubclass(cls, numbers.Complex):
        raise ValueError("Complex data not supported")
    return Kind.CATEGORY


def kind_of_value(value: Any) -> Kind:
    kind = kind_of_type(value.__class__)
    if kind in (Kind.EMPTY, Kind.CATEGORY):
        return kind
    if value.is_nan() if isinstance(value, decimal.Decimal) else value != value:
        return Kind.EMPTY
    if kind == Kind.DATE and getattr(value, "tzinfo", None) is not None:
        return Kind.ZONED_DATE
    return kind


def canonical(label: Any, depth: int = 0) -> Hashable:
    """One plain spelling for all the values that mean the same, and None for a missing one."""
    if type(label) in (str, int, bool, bytes):
        return label
    kind = kind_of_value(label)
    if kind == Kind.EMPTY:
        return None
    if kind == Kind.NUMBER:
        return _canonical_number(label)
    if kind != Kind.CATEGORY:
        return time_label(kind, time_pair(label))
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bytes):
        return bytes(label)
    if isinstance(label, tuple):
        if depth == _MOST_NESTING:
            raise ValueError(f"a label nests tuples more than {_MOST_NESTING} deep")
        return tuple(canonical(part, depth + 1) for part in label)
    return _canonical_object(label)


def _canonical_number(number: Any) -> Hashable:
    if isinstance(number, np.bool_):
        return bool(number)
    if math.isfinite(to_float(number)) and number == int(number):
        return int(number)
    return to_float(number)


def _canonical_object(label: Any) -> Hashable:
    """pandas' own label types become plain ones, so that a model can be saved without pandas."""
    cls = type(label)
    if cls.__module__.startswith("pandas"):
        if cls.__name__ == "Interval":
            return canonical(label.left), canonical(label.right), label.closed
        if cls.__name__ == "Period":
            return canonical(label.start_time)
    return label


def to_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def sort_key(label: Any) -> tuple:
    """A total order on labels of mixed types, which is the usual one within a type."""
    kind = kind_of_value(label)
    if kind == Kind.EMPTY:
        return (0,)
    if kind == Kind.NUMBER:
        return 1, label.item() if isinstance(label, np.generic) else label
    if kind != Kind.CATEGORY:
        pair = time_pair(label)
        return 2, kind, pair.real, pair.imag
    if isinstance(label, str):
        return 3, label
    if isinstance(label, bytes):
        return 4, label
    if isinstance(label, tuple):
        return 5, tuple(map(sort_key, label))
    plain = _canonical_object(label)
    return (6, type(label).__qualname__, repr(label)) if plain is label else sort_key(plain)


def in_order(labels: Any) -> list:
    labels = list(labels)
    alike = set(map(type, labels)) in ({str}, {int}, {bytes})
    return sorted(labels) if alike else sorted(labels, key=sort_key)
