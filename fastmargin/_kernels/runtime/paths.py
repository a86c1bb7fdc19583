"""Choose, at run time, which build of a vectorised kernel to call."""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import TypeVar

from fastmargin._kernels.runtime.team import cpu_vector_level

_Module = TypeVar("_Module", bound=ModuleType)

AVAILABLE = ("baseline", "avx2", "avx512")[: cpu_vector_level() + 1]
_current = AVAILABLE[-1]


def current() -> str:
    return _current


@contextlib.contextmanager
def use(path: str) -> Iterator[None]:
    """Switch the whole process to one vector path, for tests and benchmarks."""
    global _current
    if path not in AVAILABLE:
        raise ValueError(f"This CPU runs the paths {AVAILABLE}, not {path!r}.")
    before, _current = _current, path
    try:
        yield
    finally:
        _current = before


def fastest(kernel: _Module) -> _Module:
    """The build of a vectorised module for the current path."""
    return kernel if _current == "baseline" else _build(kernel.__name__, _current)  # type: ignore[return-value]


@functools.cache
def _build(name: str, path: str) -> ModuleType:
    return importlib.import_module(f"{name}_{path}")
