"""Call LightGBM's own C functions, and read the arguments of calls that were meant for them."""

import contextlib
import ctypes
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from lightgbm import basic

from fastmargin.compat.lightgbm._names import DEFAULTS, LACKING
from fastmargin.compat.lightgbm._parameters import spellings

LIB = basic._LIB
Handle = ctypes.c_void_p
NO_ROUND = 2**31 - 1  # as the first round of a text, which then has no trees
_OWNER = "_fastmargin"  # the attribute of a handle that holds what stands behind it
_LogFunction = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_OF_HOLLOWNESS = re.compile(
    rb"too small ``bin_construct|Total Bins|used features|-wise multi-threading"
)


class _Thread(threading.local):
    is_forwarding = False
    log: list[bytes]


thread = _Thread()
stand_ins: weakref.WeakSet[Any] = weakref.WeakSet()  # whatever is behind a hollow handle


def forward(name: str, *args: Any) -> int:
    """Another library may have wrapped the function, and with it the router."""
    function, before = own_function(name), thread.is_forwarding
    thread.is_forwarding = True
    try:
        return function(*args)
    finally:
        thread.is_forwarding = before


def own_function(name: str) -> Any:
    return vars(LIB).get(name) or ctypes.CDLL.__getattr__(LIB, name)


def call(name: str, *args: Any) -> None:
    basic._safe_call(forward(name, *args))


def integer(name: str, handle: Handle) -> int:
    result = ctypes.c_int()
    call(name, handle, ctypes.byref(result))
    return result.value


def create(name: str, *args: Any) -> Handle:
    """A data set or a booster, which is freed with the last reference to its handle."""
    handle = Handle()
    call(name, *args, ctypes.byref(handle))
    end = "LGBM_DatasetFree" if name.startswith("LGBM_Dataset") else "LGBM_BoosterFree"
    weakref.finalize(handle, forward, end, Handle(handle.value)).atexit = False
    return handle


def model_text(booster: Handle, first_round: int = 0, size: int = 0) -> bytes:
    """`size` is a guess, which spares a second call if it suffices."""
    size += 1 << 14
    length, buffer = ctypes.c_int64(), ctypes.create_string_buffer(size)
    rest = ctypes.c_int64(size), ctypes.byref(length), buffer
    call("LGBM_BoosterSaveModelToString", booster, first_round, -1, 0, *rest)
    return buffer.value if length.value <= size else model_text(booster, first_round, length.value)


@_LogFunction
def _collect(piece: bytes) -> None:
    thread.log.append(piece)


@contextlib.contextmanager
def filtered_log() -> Iterator[None]:
    """Drop what is true only of a hollow set. LightGBM logs a message in three pieces."""
    pieces = thread.log = []
    call("LGBM_RegisterLogCallback", _collect)
    try:
        yield
    finally:
        call("LGBM_RegisterLogCallback", LIB.callback)
        for start in range(0, len(pieces), 3):
            if not _OF_HOLLOWNESS.search(b"".join(message := pieces[start : start + 3])):
                for piece in message:
                    LIB.callback(piece)


def owner_of(handle: Any) -> Any:
    return getattr(handle, _OWNER, None) if type(handle) is Handle else None


def attach(handle: Handle, owner: Any, real: Handle | None = None) -> None:
    """`real` is the object, kept alive by `owner`, at which the handle is to point."""
    setattr(handle, _OWNER, owner)
    if real is not None:
        handle.value = real.value


def free(name: str, handle: Any, is_lent: bool) -> None:
    """An object that was only lent to the handle goes when its owner does."""
    if owner_of(handle) is not None:
        attach(handle, None)
    if is_lent:
        handle.value = None
    call(name, handle)


def target(reference: Any) -> Any:
    """What an argument made by `ctypes.byref` refers to."""
    return reference._obj


def plain(argument: Any) -> Any:
    return getattr(argument, "value", argument)


def array_at(pointer: Any, size: Any) -> np.ndarray:
    """A view, which keeps alive the array that the pointer was taken from."""
    size, item = plain(size), pointer._type_
    if not size:
        return np.zeros(0, item)
    memory = (item * size).from_address(ctypes.addressof(pointer.contents))
    memory.pointer = pointer
    return np.frombuffer(memory, item)


def pointer_to(array: np.ndarray) -> Any:
    return array.ctypes.data_as(ctypes.c_void_p)


def type_code(array: np.ndarray) -> int:
    return ["float32", "float64", "int32", "int64"].index(array.dtype.name)


def parameters_in(text: Any, is_wanted: Callable[[str], bool] = bool) -> dict[str, str]:
    """Those of a C string that the drop-in knows, by main name. LightGBM warns of the rest."""
    pairs = (word.partition("=") for word in (plain(text) or b"").decode().split())
    given = {name: value.strip("\"'") for name, _, value in reversed(list(pairs)) if value}
    if groups := given.get("interaction_constraints"):
        given["interaction_constraints"] = f"[{groups}]"
    return {
        main: given[name]
        for main, (name, *_) in spellings(given).items()
        if (main in DEFAULTS or main in LACKING or main == "device_type") and is_wanted(main)
    }
