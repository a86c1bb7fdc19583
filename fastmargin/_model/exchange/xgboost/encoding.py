"""From a document to JSON or UBJSON. Keys are sorted, as XGBoost has them."""

import json
import struct
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost.parsing import DTYPES

_MARKERS = {np.dtype(dtype).newbyteorder("="): name.encode() for name, dtype in DTYPES.items()}
_LENGTH = struct.Struct(">cq").pack
_POWERS = np.array([float(10**power) for power in range(23)])  # those that float64 holds exactly


@dataclass(frozen=True)
class Runs:
    """One array for each record, end to end."""

    values: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True)
class Records:
    """A list of objects with the same keys, held by key so that they are encoded in bulk."""

    size: int
    fields: dict[str, Runs | list]


def to_json(document: dict) -> bytes:
    options: dict[str, Any] = {"sort_keys": True, "ensure_ascii": False, "check_circular": False}
    return json.dumps(document, separators=(",", ":"), default=_plain, **options).encode()


def _plain(value: np.float32 | np.ndarray | Records) -> Any:
    if isinstance(value, np.float32):
        return float(str(value))
    if isinstance(value, np.ndarray):
        return (_short(value) if value.dtype == np.float32 else value).tolist()
    columns = [
        _cut(_plain(each.values), each.starts) if isinstance(each, Runs) else each
        for each in value.fields.values()
    ]
    return [dict(zip(value.fields, row, strict=True)) for row in zip(*columns, strict=True)]


def _short(singles: np.ndarray) -> np.ndarray:
    """Doubles that round to the same float32 values, and print in nine digits if they can."""
    exact = singles.astype(np.float64)
    scale = _POWERS[(8 - np.floor(np.frexp(exact)[1] * np.log10(2) - 0.31)).clip(0, 22).astype(int)]
    for factor in (scale, np.maximum(scale / 10, 1), np.maximum(scale / 100, 1)):
        rounded = np.rint(singles * factor) / factor
        exact = np.where(rounded.astype(np.float32) == singles, rounded, exact)
    return exact


def _cut(whole: Any, starts: np.ndarray) -> list:
    return [whole[start:stop] for start, stop in pairwise(starts.tolist())]


def to_ubjson(document: dict) -> bytes:
    return b"".join(_chunks(document))


def _chunks(value: Any) -> list[bytes]:
    """XGBoost reads only lengths of 64 bits, and needs the arrays of numbers typed."""
    if isinstance(value, str):
        return [b"S", _text(value)]
    if isinstance(value, int):
        return [_LENGTH(b"L", value)]
    if isinstance(value, np.float32):
        return [struct.pack(">cf", b"d", value)]
    if isinstance(value, dict):
        pairs = ([_text(key), *_chunks(value[key])] for key in sorted(value))
        return [b"{", *chain.from_iterable(pairs), b"}"]
    if isinstance(value, list):
        return [b"[#", _LENGTH(b"L", len(value)), *chain.from_iterable(map(_chunks, value))]
    if isinstance(value, np.ndarray):
        return [_opening(value), _LENGTH(b"L", len(value)), _big_endian(value)]
    columns: list[Any] = [[b"{"] * value.size]
    for key, each in sorted(value.fields.items()):
        if isinstance(each, Runs):
            columns += [
                repeat(_text(key) + _opening(each.values)),
                map(_LENGTH, repeat(b"L"), np.diff(each.starts).tolist()),
                _cut(_big_endian(each.values), each.starts * each.values.itemsize),
            ]
        else:  # records may share a value
            encoded = {key: to_ubjson(item) for key, item in {id(v): v for v in each}.items()}
            columns += [repeat(_text(key)), [encoded[id(item)] for item in each]]
    rows = zip(*columns, repeat(b"}"), strict=False)
    return [b"[#", _LENGTH(b"L", value.size), b"".join(chain.from_iterable(rows))]


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _LENGTH(b"L", len(encoded)) + encoded


def _opening(values: np.ndarray) -> bytes:
    return b"[$%b#" % _MARKERS[values.dtype]


def _big_endian(values: np.ndarray) -> bytes:
    return values.astype(values.dtype.newbyteorder(">")).tobytes()
