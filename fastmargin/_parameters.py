"""Rules for estimator parameters, and fits that either finish or change nothing."""

import copy
import functools
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

import numpy as np

_Fit = TypeVar("_Fit", bound=Callable[..., Any])


class ParameterError(ValueError, TypeError):
    """A parameter of the wrong type or out of range; both, as in scikit-learn."""


class Rule(Protocol):
    """A kind of allowed value, which `str` describes."""

    def allows(self, value: object) -> bool: ...


def _is_number(value: object, usual: type, kind: type) -> bool:
    """The usual type comes first, since a test for an abstract one is slow."""
    return type(value) is usual or (isinstance(value, kind) and not isinstance(value, bool))


@dataclass(frozen=True)
class Integer:
    low: int
    high: int = 2**31 - 1

    def allows(self, value: Any) -> bool:
        return _is_number(value, int, numbers.Integral) and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"an integer from {self.low} to {self.high}"


@dataclass(frozen=True)
class Real:
    """A number in an interval whose `brackets` are "[)", "(]", "()" or "[]"."""

    low: float
    high: float = math.inf
    brackets: str = "[)"

    def allows(self, value: Any) -> bool:
        if not _is_number(value, float, numbers.Real):
            return False
        number = float(value)
        above = number >= self.low if self.brackets[0] == "[" else number > self.low
        return above and (number <= self.high if self.brackets[1] == "]" else number < self.high)

    def __str__(self) -> str:
        return f"a number in {self.brackets[0]}{self.low:g}, {self.high:g}{self.brackets[1]}"


class Choice:
    """One of some strings, or None."""

    def __init__(self, *options: str | None) -> None:
        self.options = options

    def allows(self, value: object) -> bool:
        return (value is None or isinstance(value, str)) and value in self.options

    def __str__(self) -> str:
        return ", ".join(map(repr, self.options))


@dataclass(frozen=True)
class Instance:
    types: Any
    description: str

    def allows(self, value: object) -> bool:
        return isinstance(value, self.types)

    def __str__(self) -> str:
        return self.description


Rules = Mapping[str, list[Rule]]

NONE = Choice(None)
BOOLEAN = Instance((bool, np.bool_), "True, False")
CALLABLE = Instance(Callable, "a callable")
POSITIVE = Real(0, brackets="()")
NON_NEGATIVE = Real(0)
SHARE = Real(0, 1, "(]")
N_JOBS: list[Rule] = [NONE, Integer(1), Integer(-(2**31), -1)]
RANDOM_STATE: list[Rule] = [
    NONE,
    Integer(0, 2**64 - 1),
    Instance((np.random.RandomState, np.random.Generator), "a NumPy random generator"),
]
LIST = Instance(list | tuple, "a list")
VERBOSE: list[Rule] = [BOOLEAN, Integer(0)]


def keep_arguments(estimator: object, arguments: Mapping[str, Any]) -> None:
    """Store the `locals()` of a constructor unchanged, as scikit-learn asks."""
    for name, value in arguments.items():
        if value is not estimator:
            setattr(estimator, name, value)


def check_value(name: str, value: object, alternatives: list[Rule]) -> None:
    for rule in alternatives:  # `any` would cost a one-row prediction half a microsecond
        if rule.allows(value):
            return
    raise ParameterError(f"{name} must be {' or '.join(map(str, alternatives))}; got {value!r}.")


def check_parameters(estimator: object, rules: Rules) -> None:
    """Each named attribute must satisfy one of its rules."""
    for name, alternatives in rules.items():
        check_value(name, getattr(estimator, name), alternatives)


def check_values(values: Mapping[str, Any], rules: Rules) -> None:
    """Each value that has rules must satisfy one of them."""
    for name in filter(values.__contains__, rules):
        check_value(name, values[name], rules[name])


def seed_from(random_state: Any) -> int:
    """A 64-bit seed. None is a fixed one, so that a fit repeats unless asked not to."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    return 0 if random_state is None else int(random_state)


def all_or_nothing(fit: _Fit) -> _Fit:
    """Fit a shallow copy and adopt it on success, so that a failure leaves the earlier model.

    The fit must assign its attributes anew rather than change them in place.
    """

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        draft = object.__new__(type(self))
        draft.__dict__ = copy.copy(self.__dict__)
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(_Fit, guarded)
