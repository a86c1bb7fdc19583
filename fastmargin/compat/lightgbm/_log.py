"""Everything that the drop-in says: printed and warned of, unless a logger is registered."""

from collections.abc import Callable
from typing import Any

from fastmargin.compat._shared.errors import warn_caller

_registered: dict[str, Callable[[str], Any]] = {}


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Send messages and warnings to these two methods of `logger`."""
    names = {"info": info_method_name, "warning": warning_method_name}
    if lacking := [name for name in names.values() if not callable(getattr(logger, name, None))]:
        raise TypeError(f"The logger has no method named {lacking[0]!r}.")
    _registered.update({level: getattr(logger, name) for level, name in names.items()})


def inform(message: str) -> None:
    _registered.get("info", print)(message)


def warn(message: str) -> None:
    _registered.get("warning", warn_caller)(message)
