"""XGBoost's global configuration, which each thread has for itself."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from fastmargin import _parameters as rules
from fastmargin.compat._shared.options import parsed

__all__ = ["config_context", "get_config", "set_config"]

_OPTIONS: dict[str, tuple[Any, list[rules.Rule]]] = {
    "nthread": (0, [rules.Integer(0)]),
    "use_cuda_async_pool": (False, [rules.BOOLEAN]),
    "use_rmm": (False, [rules.BOOLEAN]),
    "verbosity": (1, [rules.Integer(0, 3)]),
}
_changes: ContextVar[dict[str, Any]] = ContextVar("configuration")


def get_config() -> dict[str, Any]:
    return {name: default for name, (default, _) in _OPTIONS.items()} | _changes.get({})


def set_config(**new_config: Any) -> None:
    """`nthread` serves any booster that sets none. The others leave everything as it is."""
    given = {name: parsed(value) for name, value in new_config.items() if value is not None}
    for name, value in given.items():
        rules.check_value("The name of a global option", name, [rules.Choice(*_OPTIONS)])
        rules.check_value(name, value, _OPTIONS[name][1])
    _changes.set(_changes.get({}) | given)


@contextlib.contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """Set options until the block ends."""
    before = get_config()
    set_config(**new_config)
    try:
        yield
    finally:
        _changes.set(before)
