"""Decide, for each call of LightGBM's C interface, who answers it."""

import ctypes
from typing import Any

from fastmargin.accel._lightgbm import booster_calls, dataset_calls, library
from fastmargin.accel._lightgbm.library import LIB
from fastmargin.compat._shared.errors import muted

_OWN_CLASS = type(LIB)


class _Route:
    """In place of one C function. Its other attributes, such as `argtypes`, stay the real one's."""

    def __init__(self, name: str) -> None:
        vars(self).update(name=name, calls=dataset_calls if "Dataset" in name else booster_calls)

    def __call__(self, *args: Any) -> int:
        if library.thread.is_forwarding:
            return LIB[self.name](*args)
        with muted():
            self.calls.answer(self.name, args)
        return 0  # a failure has raised the error that LightGBM's Python would make of it

    def __getattr__(self, attribute: str) -> Any:
        return getattr(library.own_function(self.name), attribute)

    def __setattr__(self, attribute: str, value: Any) -> None:
        setattr(library.own_function(self.name), attribute, value)


class _RoutedLibrary(ctypes.CDLL):
    """A function that is set on it replaces LightGBM's own, underneath the routing."""

    def __getattribute__(self, name: str) -> Any:
        if route := _ROUTES.get(name):
            return route
        if not name.startswith(("LGBM_Dataset", "LGBM_Booster")) or name.endswith("ParamChecking"):
            return super().__getattribute__(name)
        library.own_function(name)  # which fails if this release lacks it
        return _ROUTES.setdefault(name, _Route(name))


_ROUTES: dict[str, _Route] = {}


def start() -> None:
    LIB.__class__ = _RoutedLibrary


def stop() -> None:
    """The routing stays for as long as a hollow handle may be used."""
    booster_calls.forget_predictors()
    if not library.stand_ins:
        LIB.__class__ = _OWN_CLASS
