"""Learn when the user's code has imported a package."""

import importlib.util
import threading
from collections.abc import Callable, Collection
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ImportHook:
    """A finder for `sys.meta_path`, which leaves the finding to the others."""

    def __init__(self, names: Collection[str], imported: Callable[[ModuleType], None]) -> None:
        self._names, self._imported, self._thread = names, imported, threading.local()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names or getattr(self._thread, "is_asking", False):
            return None
        self._thread.is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._thread.is_asking = False
        if spec is not None and spec.has_location:  # a bare folder of that name is not the package
            spec.loader = _Loader(spec.loader, self._imported)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, imported: Callable[[ModuleType], None]) -> None:
        self._loader, self._imported = loader, imported

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._imported(module)
