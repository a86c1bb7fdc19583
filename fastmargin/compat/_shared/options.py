"""Refusing, by name, what a peer can do and we cannot."""

import contextlib
import json
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from fastmargin._parameters import Real

PENALTY = Real(0, math.inf, "[]")  # the peers allow infinity


class UnsupportedError(ValueError, NotImplementedError):
    """An option of the peer's that would change the model, and that fastmargin lacks."""


def refuse(what: str, advice: str = "") -> NoReturn:
    raise UnsupportedError(f"fastmargin does not support {what}. {advice}".strip())


def refuse_changes(values: Mapping[str, Any], allowed: Mapping[str, tuple]) -> None:
    """Each option must be unset, empty, or at one of the values that mean what we do anyway."""
    for name, harmless in allowed.items():
        value = values.get(name)
        if value is None or (isinstance(value, str | list | tuple) and not value):
            continue
        if not isinstance(value, str | int | float | np.generic):
            refuse(name)
        if value not in harmless:
            refuse(f"{name}={value!r}")


def changed(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(name for name, usual in defaults.items() if values.get(name, usual) != usual)


def refusal(name: str, advice: str = "") -> Callable[..., NoReturn]:
    """A stand-in for a function or class, so that importing it works and using it says why not."""

    def refused(*args: Any, **kwargs: Any) -> NoReturn:
        refuse(name, advice)

    refused.__doc__ = "Not supported: calling it raises an error."
    return refused


def warn_of_unknown(names: Iterable[str]) -> None:
    if unknown := sorted(names):
        warnings.warn(f"Unknown parameters have no effect: {unknown}.", UserWarning, stacklevel=2)


def as_list(value: Any) -> list:
    """None is no items, and anything but a collection is one."""
    if isinstance(value, set | frozenset):
        return sorted(value)
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def item_for_set(values: Any, position: int, n_sets: int, name: str) -> Any:
    """One validation set's share of an argument that lists a value for each."""
    if values is None:
        return None
    if isinstance(values, Mapping):
        return values.get(position)
    if not isinstance(values, list | tuple) or len(values) > n_sets:
        raise ValueError(f"{name} must be a list with one item for each of {n_sets} eval sets.")
    return values[position] if position < len(values) else None


def parsed(value: Any) -> Any:
    """Both peers pass their parameters as text, so they take numbers and switches written out."""
    if isinstance(value, str) and value.lower() != "null":
        for read in (json.loads, int, float):
            with contextlib.suppress(ValueError):
                return read(value.lower())
    return value


def finite(penalty: float) -> float:
    """An infinite penalty does what a vast one does."""
    return min(float(penalty), 1e300)


def thread_request(count: Any) -> Any:
    """Both peers read zero threads as their default."""
    return None if count == 0 else count


def unsigned_seed(seed: Any) -> Any:
    """Both peers allow negative seeds."""
    return int(seed) % 2**64 if isinstance(seed, int | np.integer) else seed
