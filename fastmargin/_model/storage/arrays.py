"""Arrays of plain dtypes as consecutive little-endian bytes."""

import math
import re
import sys
from typing import Any

import numpy as np

_DTYPE = re.compile(
    r"\|[biu]1|<[iuf][248]|<c(8|16)|(\|S|<U)[1-9]\d{0,7}|<[mM]8(\[([1-9]\d{0,5})?[A-Za-z]{1,2}\])?"
)


def as_stored(array: np.ndarray) -> np.ndarray | None:
    """The array in the form that the file holds, or None if its dtype has no such form."""
    if array.dtype.char == "g" and np.array_equal(array.astype(float), array, equal_nan=True):
        array = array.astype(float)  # a long double's bytes differ from one CPU to the next
    dtype = array.dtype.newbyteorder("<")
    return np.asarray(array, dtype, order="C") if _DTYPE.fullmatch(dtype.str) else None


def checked_shape(shape: Any) -> tuple[int, ...]:
    if type(shape) is not list or len(shape) > 8 or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError("an array's shape is not a short list of sizes")
    if 0 in shape and math.prod(filter(None, shape)) > 1 << 20:
        raise ValueError("an empty array has a huge shape")
    return tuple(shape)


class ArrayReader:
    """Each array takes the next bytes, so that a small file cannot stand for a large model."""

    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def take(self, dtype_name: str, shape: Any) -> np.ndarray:
        if not _DTYPE.fullmatch(dtype_name):
            raise ValueError(f"an array has the dtype {dtype_name[:20]!r}")
        dtype, shape = np.dtype(dtype_name), checked_shape(shape)
        size = dtype.itemsize * math.prod(shape)
        if size > len(self._rest):
            raise ValueError("an array runs past the end of the data")
        content, self._rest = self._rest[:size], self._rest[size:]
        if dtype.kind in "bU":
            unit, most = ("u1", 1) if dtype.kind == "b" else ("<u4", sys.maxunicode)
            if np.frombuffer(content, unit).max(initial=0) > most:
                raise ValueError(f"an array holds bytes that are not of its dtype, {dtype}")
        return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="))

    def finish(self) -> None:
        if len(self._rest):
            raise ValueError("some of the data belongs to no array")
