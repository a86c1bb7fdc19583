"""Make everything that a drop-in offers raise the peer's class of error."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType, TracebackType
from typing import Any

from fastmargin.compat._shared.errors import needs_twin, twin_of

_PUBLIC_SPECIALS = "__init__", "__getitem__", "__getattr__"


def raise_as(peer_class: type[Exception], *modules: ModuleType) -> None:
    """Guard the functions in each module's `__all__`, and the public members of the classes."""
    guarded: dict[Callable, Callable] = {}
    classes = set()
    for module in modules:
        for name in module.__all__:
            offered = getattr(module, name)
            if inspect.isclass(offered):
                classes.add(offered)
            elif inspect.isfunction(offered):
                if offered not in guarded:
                    guarded[offered] = _guard(offered, peer_class)
                    guarded[offered].__module__ = module.__name__  # where a pickle will find it
                setattr(module, name, guarded[offered])
    for cls in sorted(classes, key=lambda cls: len(cls.__mro__)):  # heirs inherit the guards
        for name in dir(cls):
            if not name.startswith("_") or name in _PUBLIC_SPECIALS:
                _guard_member(cls, name, peer_class)


def _guard_member(cls: type, name: str, peer_class: type[Exception]) -> None:
    member = inspect.getattr_static(cls, name)
    if isinstance(member, property) and _is_unguarded(member.fget):
        parts = member.fget, member.fset, member.fdel
        getter, setter, deleter = (part and _guard(part, peer_class) for part in parts)
        setattr(cls, name, property(getter, setter, deleter, member.__doc__))
    elif isinstance(member, classmethod | staticmethod):
        if _is_unguarded(member.__func__):
            setattr(cls, name, type(member)(_guard(member.__func__, peer_class)))
    elif _is_unguarded(member):
        setattr(cls, name, _guard(member, peer_class))


def _is_unguarded(member: Any) -> bool:
    """What scikit-learn's base classes define fails as it does under the peer."""
    is_ours = inspect.isfunction(member) and member.__module__.startswith("fastmargin.")
    return is_ours and member.__globals__ is not globals()


def _guard(function: Callable, peer_class: type[Exception]) -> Callable:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            # No name may be left on the traceback: its frames lead back here, and hold the data.
            if _inner(error) is None or not needs_twin(error, peer_class):
                raise
            twin = twin_of(error, peer_class).with_traceback(_inner(error))
        try:
            raise twin  # out here, so that the traceback does not tell of it twice
        finally:
            del twin

    # `inspect.getfullargspec` does not follow `__wrapped__`.
    guarded.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return guarded


def _inner(error: Exception) -> TracebackType | None:
    """The traceback below the guard. It is None if the arguments did not fit the function."""
    return error.__traceback__ and error.__traceback__.tb_next
