"""Dates and durations as seconds, the same whatever unit or library they came in."""

import datetime as dt
from collections.abc import Hashable
from typing import Any

import numpy as np

from fastmargin._data.reading.column import Kind, Precise

_TICKS_PER_SECOND = {
    "ms": 10**3,
    "us": 10**6,
    "ns": 10**9,
    "ps": 10**12,
    "fs": 10**15,
    "as": 10**18,
}
_EPOCH = dt.datetime(1970, 1, 1)
_ZONED_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)


def read_times(times: np.ndarray, zoned: bool = False) -> Precise:
    """From datetime64 (in UTC, if `zoned`) or timedelta64 of any unit."""
    letter = times.dtype.kind
    unit = np.datetime_data(times.dtype)[0]
    unit = unit if unit in _TICKS_PER_SECOND else "s"
    ticks_per_second = _TICKS_PER_SECOND.get(unit, 1)
    ticks = times.astype(f"{letter}8[{unit}]", copy=False).view(np.int64)
    seconds = ticks // ticks_per_second
    pairs = seconds.astype(np.complex128)
    pairs.imag = (ticks - seconds * ticks_per_second) / ticks_per_second
    pairs[np.isnat(times)] = np.nan
    date_kind = Kind.ZONED_DATE if zoned else Kind.DATE
    return Precise(Kind.DURATION if letter == "m" else date_kind, pairs)


def time_pair(value: Any) -> complex:
    """One date, duration or time of day, as `read_times` gives it."""
    value = getattr(value, "asm8", value)  # pandas' scalars have nanoseconds
    if isinstance(value, np.generic):
        return complex(read_times(np.array([value])).pairs[0])
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value)
    if isinstance(value, dt.datetime):
        value = value - (_EPOCH if value.tzinfo is None else _ZONED_EPOCH)
    elif isinstance(value, dt.date):
        value = value - _EPOCH.date()
    return complex(value.days * 86400 + value.seconds, value.microseconds / 10**6)


def time_label(kind: Kind, pair: complex) -> Hashable:
    """Python's own type for a time, or NumPy's where that cannot hold it."""
    seconds, nanoseconds = int(pair.real), round(pair.imag * 10**9)
    numpy_type = np.timedelta64 if kind == Kind.DURATION else np.datetime64
    if nanoseconds % 1000:
        return numpy_type(seconds * 10**9 + nanoseconds, "ns")
    try:
        span = dt.timedelta(seconds=seconds, microseconds=nanoseconds // 1000)
        if kind == Kind.DURATION:
            return span
        return (_EPOCH if kind == Kind.DATE else _ZONED_EPOCH) + span
    except OverflowError:
        return numpy_type(seconds, "s")
