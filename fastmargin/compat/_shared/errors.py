"""Errors that are both what Python would call them and what the peer's scripts catch."""

import functools
import sys
import threading
import traceback
import warnings
from pathlib import PurePath
from types import FrameType
from typing import Any

_FAULTS = ValueError, TypeError, ArithmeticError, OSError, RuntimeError, KeyError, MemoryError
# These steer `hasattr`, iteration and the warning filters, even if they are a ValueError too.
_SIGNALS = AttributeError, IndexError, Warning
_CALLED_BY_US = sys.stdlib_module_names | {
    "fastmargin",
    "matplotlib",
    "narwhals",
    "numpy",
    "pandas",
    "polars",
    "pyarrow",
    "scipy",
    "sklearn",
}


class _Thread(threading.local):
    # Not a ContextVar: the peers' finalizers come through `muted`, and CPython 3.11 corrupts
    # its memory if the collector sets one while another is being set.
    is_muted = False


_thread = _Thread()


def needs_twin(error: Exception, peer_class: type[Exception]) -> bool:
    """An error that came through the user's callback, objective or metric is theirs to name."""
    if not isinstance(error, _FAULTS) or isinstance(error, (peer_class, *_SIGNALS)):
        return False
    modules = [_module_of(frame) for frame, _ in traceback.walk_tb(error.__traceback__)]
    return all(
        name.partition(".")[0] in _CALLED_BY_US and not name.startswith("sklearn.metrics")
        for name in modules
    )


def twin_of(error: Exception, peer_class: type[Exception]) -> Exception:
    """The same error, as an instance of the peer's class too."""
    twin = _make(type(error), peer_class, *error.__reduce__()[1])
    vars(twin).update(vars(error))
    twin.__cause__, twin.__context__ = error.__cause__, error.__context__
    twin.__suppress_context__ = error.__suppress_context__
    return twin


def warn_caller(message: str) -> None:
    """Blame the line that called fastmargin, however many of our frames lie between."""
    if _thread.is_muted:
        return
    frames = enumerate(traceback.walk_stack(sys._getframe()), 1)
    outside = (n for n, (frame, _) in frames if not _module_of(frame).startswith("fastmargin."))
    warnings.warn(message, UserWarning, stacklevel=next(outside, 1))


class muted:
    """A block in which this thread gives no warning: under the peer itself, the peer warns.

    It runs in every round, where a generator's overhead would show.
    """

    def __enter__(self) -> None:
        self._before, _thread.is_muted = _thread.is_muted, True

    def __exit__(self, *error: object) -> None:
        _thread.is_muted = self._before


def _module_of(frame: FrameType) -> str:
    """Under the stable ABI a kernel's frame has no globals, but names its file from the root."""
    return frame.f_globals.get("__name__") or ".".join(PurePath(frame.f_code.co_filename).parts)


def _make(kind: type, peer_class: type, *arguments: Any) -> Exception:
    return _both(kind, peer_class)(*arguments)


@functools.cache
def _both(kind: type[Exception], peer_class: type[Exception]) -> type[Exception]:
    if issubclass(peer_class, kind):
        return peer_class

    def reduce(error: Exception) -> tuple:
        """No module holds this class, so a pickle names its two parents."""
        return _make, (kind, peer_class, *kind.__reduce__(error)[1]), vars(error)

    name = peer_class.__name__.removesuffix("Error") + kind.__name__
    members = {"__module__": peer_class.__module__, "__reduce__": reduce}
    return type(name, (kind, peer_class), members)
