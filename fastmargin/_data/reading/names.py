"""Find columns by name or position."""

import numbers
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np


def plain_names(names: Iterable) -> tuple:
    """Names as plain Python values, checked to be distinct. A NaN name becomes None."""
    plain = tuple(name if type(name) is str else _plain_name(name) for name in names)
    if len(set(plain)) < len(plain):
        repeated = [name for name, count in Counter(plain).items() if count > 1]
        raise ValueError(f"X has duplicate column names: {some_of(repeated)}.")
    return plain


def _plain_name(name: Any) -> Any:
    if isinstance(name, tuple):
        return tuple(map(_plain_name, name))
    if isinstance(name, np.number | np.str_ | np.bool_):
        name = name.item()
    is_null = type(name).__name__ in ("NAType", "NaTType") or name != name
    return None if is_null else name


def match_names(given: list, expected: tuple) -> list[int]:
    """Where each expected column is among the given ones."""
    places = {name: place for place, name in enumerate(plain_names(given))}
    known = set(expected)
    missing = [name for name in expected if name not in places]
    unseen = [name for name in places if name not in known]
    if missing or unseen:
        raise ValueError(
            "The feature names should match those that were passed during fit."
            + (f" Columns missing from X: {some_of(missing)}." if missing else "")
            + (f" Columns unseen at fit: {some_of(unseen)}." if unseen else "")
        )
    return [places[name] for name in expected]


def find_columns(wanted: Any, names: tuple | None, n_columns: int, parameter: str) -> np.ndarray:
    """Positions for one name or position, for several in their order, or for a boolean mask."""
    single = isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable)
    items = [wanted] if single else list(wanted)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"{parameter} is a boolean mask of length {len(items)}, "
                f"but X has {n_columns} columns."
            )
        return np.flatnonzero(items)
    places = {name: place for place, name in enumerate(names or ())}
    return np.array([_find_column(item, places, n_columns, parameter) for item in items], np.intp)


def _find_column(item: Any, places: dict, n_columns: int, parameter: str) -> int:
    try:
        named = places.get(item)
    except TypeError:
        raise TypeError(f"{parameter} must hold column names or positions, not {item!r}.") from None
    is_integer = isinstance(item, numbers.Integral) and not isinstance(item, bool)
    if is_integer and 0 <= item < n_columns:
        if named not in (None, item):
            raise ValueError(
                f"{parameter} has {item}, which is ambiguous: it is both a position and the name "
                f"of the column at position {named}. Give the columns string names."
            )
        return int(item)
    if named is not None:
        return named
    if is_integer:
        raise ValueError(f"{parameter} has position {item}, but X has {n_columns} columns.")
    lack = "no such column" if places else "no column names"
    raise ValueError(f"{parameter} names the column {item!r}, but X has {lack}.")


def joined_names(names: Iterable) -> list[str]:
    """As text, with a space between the levels of a name that has several."""
    return [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names]


def distinct_names(names: list[str], taken: tuple[str, ...] = ()) -> list[str]:
    """The names, with a number added to each that came before or is taken."""
    unavailable, seen, result = {*names, *taken}, set(taken), []
    for position, name in enumerate(names):
        if name in seen:
            while name in unavailable:
                name = f"{name}_{position}"
            unavailable.add(name)
        seen.add(name)
        result.append(name)
    return result


def some_of(names: list) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more
