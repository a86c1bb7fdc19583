"""XGBoost's objects as its library has them, without what we keep beside them."""

import re
from collections.abc import Callable
from typing import Any

import xgboost

RELEASE = tuple(map(int, re.findall(r"\d+", xgboost.__version__)[:2]))


class _Bare:
    """Another object's handle, as it is. Every method acts on it as XGBoost's own does."""

    handle: Any = None  # which hides the property that completes it

    def __init__(self, owner: Any) -> None:
        self.handle = vars(owner)["handle"]

    def __del__(self) -> None:
        """The owner frees it."""


class BareMatrix(_Bare, xgboost.DMatrix):
    pass


class BareBooster(_Bare, xgboost.Booster):
    pass


def handle_property(complete: Callable[[Any], None], forget: Callable[[Any], Any]) -> property:
    """The handle stays in the object's `__dict__`, where pickles and copies expect it."""

    def get(owner: Any) -> Any:
        if "handle" not in vars(owner):
            raise AttributeError(f"{type(owner).__name__!r} object has no attribute 'handle'")
        complete(owner)
        return vars(owner)["handle"]

    def put(owner: Any, handle: Any) -> None:
        forget(owner)
        vars(owner)["handle"] = handle

    def delete(owner: Any) -> None:
        forget(owner)
        del vars(owner)["handle"]

    return property(get, put, delete)
