"""Numbers, bytes and times that JSON has no spelling for, each as a tag and plain parts."""

import datetime as dt
import decimal
import fractions
import operator
import sys
import zoneinfo
from collections.abc import Callable
from typing import Any

_MOST_DIGITS = 4_000

Tagged = tuple[str, list[Any]]


def describe_scalar(value: Any) -> Tagged | None:
    """Only exact types count: a subclass, such as an enum, would not come back as itself."""
    if writer := _WRITERS.get(type(value)):
        return writer(value)
    pandas = sys.modules.get("pandas")
    if pandas and type(value) is pandas.Timestamp:
        return "pandas timestamp", [value.asm8, *_zone(value)]
    if pandas and type(value) is pandas.Timedelta:
        return "pandas timedelta", [value.asm8]
    return None


def _short(digits: str) -> str:
    if len(digits) > _MOST_DIGITS:
        raise ValueError(f"a number has more than {_MOST_DIGITS:,} digits")
    return digits


def _modest(number: decimal.Decimal) -> decimal.Decimal:
    """A few characters of exponent can stand for an integer that takes hours to write out."""
    if max(len(str(number)), abs(number.adjusted())) > _MOST_DIGITS:
        raise ValueError(f"a number has more than {_MOST_DIGITS:,} digits")
    return number


def _zone(moment: dt.datetime) -> list[Any]:
    """The offset from UTC, and the zone's name if it has a standard one."""
    zone = moment.tzinfo
    return [moment.utcoffset(), getattr(zone, "key", None) or getattr(zone, "zone", None)]


def _read_zone(offset: dt.timedelta | None, name: str | None) -> dt.tzinfo | None:
    if name is not None:
        try:
            return zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, OSError):
            pass  # the offset gives the same instant
    return None if offset is None else dt.timezone(offset)


def _write_datetime(value: dt.datetime) -> Tagged:
    return "datetime", [value.replace(tzinfo=None).isoformat(), *_zone(value)]


def _read_datetime(local: str, offset: dt.timedelta | None, name: str | None) -> dt.datetime:
    moment = dt.datetime.fromisoformat(local).replace(tzinfo=_read_zone(offset, None))
    return moment if name is None else moment.astimezone(_read_zone(offset, name))


def _read_timestamp(utc: Any, offset: dt.timedelta | None, name: str | None) -> Any:
    try:
        import pandas
    except ImportError:
        if offset is None:
            return utc
        moment = utc.astype("M8[us]").item().replace(tzinfo=dt.UTC)
        return moment.astimezone(_read_zone(offset, name))
    moment = pandas.Timestamp(utc)
    return (
        moment if offset is None else moment.tz_localize("UTC").tz_convert(_read_zone(offset, name))
    )


def _read_pandas_timedelta(span: Any) -> Any:
    try:
        import pandas
    except ImportError:
        return span
    return pandas.Timedelta(span)


_WRITERS: dict[type, Callable[[Any], Tagged]] = {
    int: lambda value: ("int", [_short(hex(value))]),
    float: lambda value: ("float", [repr(value)]),
    bytes: lambda value: ("bytes", [value.hex()]),
    decimal.Decimal: lambda value: ("decimal", [str(_modest(value))]),
    fractions.Fraction: lambda value: ("fraction", [value.numerator, value.denominator]),
    dt.date: lambda value: ("date", [value.isoformat()]),
    dt.time: lambda value: ("time", [value.isoformat()]),
    dt.datetime: _write_datetime,
    dt.timedelta: lambda value: ("timedelta", [value.days, value.seconds, value.microseconds]),
}

SCALAR_READERS: dict[str, Callable[..., Any]] = {
    "int": lambda digits: int(_short(digits), 16),
    "float": float,
    "bytes": bytes.fromhex,
    "decimal": lambda digits: _modest(decimal.Decimal(digits)),
    "fraction": lambda top, bottom: fractions.Fraction(top, operator.index(bottom)),
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "datetime": _read_datetime,
    "timedelta": dt.timedelta,
    "pandas timestamp": _read_timestamp,
    "pandas timedelta": _read_pandas_timedelta,
}
