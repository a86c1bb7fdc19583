"""Changes to other libraries' classes and modules that can be taken back."""

import functools
from collections.abc import Callable
from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []
        self._is_active = True

    def set(self, owner: Any, name: str, value: Any) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
        setattr(owner, name, value)

    def wrap(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        """Call `around(original, *arguments)` in place of a function or a method."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if self._is_active:
                return around(original, *args, **kwargs)
            return original(*args, **kwargs)

        self.set(owner, name, wrapper)

    def undo(self) -> None:
        """A wrapper that another library has wrapped since stays, and only passes calls on."""
        self._is_active = False
        for owner, name, before, value in reversed(self._made):
            if vars(owner).get(name) is not value:
                continue
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)
        self._made.clear()
