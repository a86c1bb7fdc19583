"""Parts of docstrings that several estimators share."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def with_parts(**parts: str) -> Callable[[_Class], _Class]:
    """A decorator that puts each part where a class's docstring has its name in braces."""

    def fill(cls: _Class) -> _Class:
        for name, text in parts.items():
            cls.__doc__ = (cls.__doc__ or "").replace(f"{{{name}}}", text)
        return cls

    return fill
