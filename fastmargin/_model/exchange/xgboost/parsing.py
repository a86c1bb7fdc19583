"""From the bytes of a file to a document, and from a document's fields to values of known types."""

import array
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmargin._kernels.text import ubjson
from fastmargin._model.storage.checks import require

DTYPES = {"i": "i1", "U": "u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}

_UBJSON = re.compile(rb"\{[iUIlL]")
_OLD_BINARY = re.compile(rb"binf|bs64|.{100,300}\0{7}(?:gbtree|gblinear|dart)", re.DOTALL)


def parse(content: bytes) -> Any:
    if _UBJSON.match(content):
        return ubjson.parse(content)
    require(
        not _OLD_BINARY.match(content),
        "it is in the old binary format. Load it with XGBoost 3.0 or earlier, and save it as .ubj",
    )
    try:
        return json.loads(content)
    except RecursionError:
        raise ValueError("its values are nested too deep") from None
    except ValueError as error:
        raise ValueError(f"it is truncated, or is neither JSON nor UBJSON: {error}") from None


def field(parent: Any, key: str, kind: type, default: Any = None) -> Any:
    """A field without a default must be there."""
    value = parent.get(key, default) if type(parent) is dict else None
    require(type(value) is kind, f"{key} is missing or of the wrong type")
    return value


def count(parent: Any, key: str, default: str | None = None) -> int:
    """XGBoost writes its parameters as text."""
    text = field(parent, key, str, default)
    require(re.fullmatch("[0-9]{1,10}", text), f"{key} is not a whole number")
    return int(text)


def texts(parent: Any, key: str) -> list[str]:
    items = field(parent, key, list, [])
    require(set(map(type, items)) <= {str}, f"{key} holds something that is not text")
    return items


def numbers(parent: Any, key: str, floats: bool = False) -> np.ndarray:
    require(type(parent) is dict, f"{key} is missing")
    return gather([parent], key, floats)[0]


def gather(
    parents: Sequence[dict], key: str, floats: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """One array of each parent, end to end as float32 or int64, and their lengths.

    An array that is absent is empty.
    """
    parts = [parent.get(key, []) for parent in parents]
    if set(map(type, parts)) == {tuple} and len({marker for marker, _ in parts}) == 1:
        chunks = [chunk for _, chunk in parts]
        values = np.frombuffer(b"".join(chunks), DTYPES[parts[0][0]])
        sizes = np.fromiter(map(len, chunks), np.int64, len(chunks)) // values.itemsize
        require(floats or values.dtype.kind != "f", f"{key} does not hold whole numbers")
    else:
        parts = [_as_list(*part) if type(part) is tuple else part for part in parts]
        joined: Any = array.array("d" if floats else "q")
        try:
            for part in parts:
                joined.fromlist(part)
        except (TypeError, OverflowError):
            raise ValueError(f"{key} is not a list of numbers of its kind") from None
        values, sizes = np.asarray(joined), np.fromiter(map(len, parts), np.int64, len(parts))
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(np.float32 if floats else np.int64, copy=False), sizes


def _as_list(marker: str, chunk: bytes) -> list:
    return np.frombuffer(chunk, DTYPES[marker]).tolist()
