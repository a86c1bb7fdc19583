"""When the peer may take over a call that our engine has turned down."""

import dis
from collections.abc import Callable
from typing import TypeVar

from fastmargin.accel import _mode

_Result = TypeVar("_Result")
_RAISE = dis.opmap["RAISE_VARARGS"]


class FallbackError(RuntimeError):
    """In strict mode, training that would otherwise have run on LightGBM or XGBoost."""

    __module__ = "fastmargin.accel"


def allow_fallback(peer: str, reason: str) -> None:
    """Call this before the peer trains in our place."""
    if _mode.current is not None and _mode.current.strict:
        raise FallbackError(f"In strict mode, training does not fall back to {peer}. {reason}")


def on_peer_after(error: Exception, call: Callable[[], _Result]) -> _Result:
    """Let the peer try what raised `error` on our engine.

    A mistake of the user's then raises the peer's own exception. If the peer has no objection
    and we did not refuse on purpose, the fault is ours, and is raised.
    """
    try:
        result = call()
    except Exception as own:
        raise own from None
    if not is_refusal(error):
        raise error
    return result


def is_refusal(error: Exception) -> bool:
    """Whether one of our checks raised it, rather than a bug or a library that we called."""
    last = error.__traceback__
    if last is None or not isinstance(error, ValueError | TypeError | OverflowError):
        return False
    while last.tb_next is not None:
        last = last.tb_next
    code = last.tb_frame.f_code
    if not last.tb_frame.f_globals.get("__name__", "").startswith("fastmargin."):
        return False
    return code.co_filename.endswith(".py") and code.co_code[last.tb_lasti] == _RAISE
