"""Numerical tools for functions that a user wrote."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

Function = Callable[[np.ndarray], np.ndarray]


def on_arrays(function: Callable, role: str) -> Function:
    """The user's function for arrays of any shape, even if it was written for one number."""
    if not callable(function):
        raise TypeError(f"{role} must be a function, not {function!r}.")

    def one_by_one(x: float) -> float:
        try:
            return float(function(x))
        except (OverflowError, ZeroDivisionError):
            return np.nan

    def call(x: ArrayLike) -> np.ndarray:
        flat = np.array(x, np.float64).ravel()
        with np.errstate(all="ignore"):
            try:
                result = np.asarray(function(flat.copy()), np.float64).reshape(flat.shape)
            except (TypeError, ValueError, ArithmeticError):
                result = np.array([one_by_one(item) for item in flat.tolist()])
        return result.reshape(np.shape(x))

    return call


def bisect(is_below: Function, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """The last point of each interval at which `is_below` holds, or its start if there is none."""
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    for _ in range(64):
        middle = 0.5 * low + 0.5 * high
        below = is_below(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray(low)


def derivative(function: Function, x: np.ndarray, step: np.ndarray) -> np.ndarray:
    """An eighth-order central difference, which reaches four steps to each side."""
    total = np.zeros(np.shape(x))
    for k, weight in enumerate([4 / 5, -1 / 5, 4 / 105, -1 / 280], start=1):
        total += weight * (function(x + k * step) - function(x - k * step))
    return total / step
