"""Python values to and from a JSON description and array data.

JSON's own values stand for themselves. Any other is an object with one entry, `{tag: [parts]}`.
A tag only ever selects a function from the tables here, so reading runs none of a file's code.
"""

import json
import math
import reprlib
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np

from fastmargin._model.storage.arrays import ArrayReader, as_stored, checked_shape
from fastmargin._model.storage.checks import count_distinct, require
from fastmargin._model.storage.parameters import PARAMETER_READERS, describe_parameter
from fastmargin._model.storage.records import RECORD_NAMES, RECORDS
from fastmargin._model.storage.scalars import SCALAR_READERS, Tagged, describe_scalar

MOST_NESTING = 64
_LABEL_ATTRIBUTES = ("classes_",)

# The stable name and the attributes of an estimator, or None for anything else; and the reverse.
Dismantle = Callable[[Any], tuple[str, dict[str, Any]] | None]
Assemble = Callable[[str, dict[str, Any]], Any]


def dump(value: Any, dismantle: Dismantle) -> tuple[bytes, list[Any]]:
    writer = _Writer(dismantle)
    description = writer.write(value, "the model", 0, False)
    return json.dumps(description, separators=(",", ":"), allow_nan=False).encode(), writer.data


def parse(description: bytes, data: bytes, assemble: Assemble) -> Any:
    try:
        document = json.loads(description.decode("ascii"))
    except RecursionError:
        raise _too_deep() from None
    reader = _Reader(data, assemble)
    value = reader.read(document, 0)
    reader.arrays.finish()
    return value


def _too_deep() -> ValueError:
    return ValueError(f"values are nested more than {MOST_NESTING} deep")


def _is_json(value: Any) -> bool:
    kind = type(value)
    if kind is int:
        return abs(value) < 2**63
    return math.isfinite(value) if kind is float else kind in (str, bool, type(None))


class _Writer:
    def __init__(self, dismantle: Dismantle) -> None:
        self.data: list[Any] = []
        self._dismantle = dismantle

    def write(self, value: Any, where: str, depth: int, is_label: bool) -> Any:
        """`where` is the attribute that holds the value. A label is never kept by name."""
        if _is_json(value):
            return value
        if depth >= MOST_NESTING:
            raise _too_deep()
        if (estimator := self._dismantle(value)) is not None:
            name, attributes = estimator
            written = {
                key: self.write(item, key, depth + 1, key in _LABEL_ATTRIBUTES)
                for key, item in attributes.items()
            }
            return {"estimator": [name, written]}
        tag, parts = self._describe(value, where, is_label)
        if tag in RECORDS:
            labels, fields = RECORDS[tag].labels.split(), parts[0].items()
            return {tag: [{k: self.write(v, where, depth + 1, k in labels) for k, v in fields}]}
        written_parts = [self.write(part, where, depth + 1, is_label) for part in parts]
        return written_parts if tag == "list" else {tag: written_parts}

    def _describe(self, value: Any, where: str, is_label: bool) -> Tagged:
        if name := RECORD_NAMES.get(type(value)):
            return name, [RECORDS[name].fields_of(value)]
        tagged = self._describe_numpy(value) or describe_scalar(value) or _describe_group(value)
        if tagged is None and not is_label:
            tagged = describe_parameter(value, where)
        if tagged is not None:
            return tagged
        found = f"{reprlib.repr(value)}, of type {type(value).__qualname__}"
        if is_label:
            raise TypeError(
                f"it has the label or column name {found}. These must be strings, bytes, numbers, "
                "booleans, dates or tuples of them; pickle takes others"
            )
        raise TypeError(f"{where} holds {found}, which only pickle can store")

    def _describe_numpy(self, value: Any) -> Tagged | None:
        if isinstance(value, np.ma.MaskedArray):
            return "masked array", [np.asarray(value.data), np.ma.getmaskarray(value)]
        if not isinstance(value, np.ndarray | np.generic):
            return None
        array = np.asarray(value)
        if array.dtype.kind in "OT":
            return "object array", [list(array.shape), array.ravel().tolist()]
        if (stored := as_stored(array)) is None:
            return None
        self.data.append(stored.reshape(-1).view(np.uint8))
        if isinstance(value, np.generic):
            return "numpy scalar", [stored.dtype.str]
        return "array", [stored.dtype.str, list(stored.shape)]


def _describe_group(value: Any) -> Tagged | None:
    if isinstance(value, list):
        return "list", value
    if isinstance(value, tuple):
        return "tuple", list(value)
    if isinstance(value, Mapping):
        return "dict", [list(value), list(value.values())]
    if isinstance(value, Set):
        return ("frozenset" if isinstance(value, frozenset) else "set"), sorted(value, key=repr)
    return None


class _Reader:
    def __init__(self, data: bytes, assemble: Assemble) -> None:
        self.arrays = ArrayReader(data)
        self._assemble = assemble
        self._readers: dict[str, Callable[..., Any]] = {
            **SCALAR_READERS,
            **PARAMETER_READERS,
            "tuple": lambda *items: items,
            "set": lambda *items: set(_distinct(items)),
            "frozenset": lambda *items: frozenset(_distinct(items)),
            "dict": lambda keys, values: dict(zip(_distinct(keys), values, strict=True)),
            "array": self.arrays.take,
            "numpy scalar": lambda dtype: self.arrays.take(dtype, [])[()],
            "object array": _object_array,
            "masked array": lambda values, mask: np.ma.MaskedArray(values, mask),
        }

    def read(self, node: Any, depth: int) -> Any:
        if type(node) not in (list, dict):
            return node
        if depth >= MOST_NESTING:
            raise _too_deep()
        if type(node) is list:
            return [self.read(item, depth + 1) for item in node]
        require(len(node) == 1, "a value does not have exactly one tag")
        ((tag, parts),) = node.items()
        require(type(parts) is list, "a value's parts are not a list")
        if tag == "estimator":
            name, attributes = parts
            return self._assemble(name, self._read_fields(attributes, depth))
        if tag in RECORDS:
            (fields,) = parts
            return RECORDS[tag].checked(self._read_fields(fields, depth))
        require(tag in self._readers, f"a value has the unknown tag {tag[:40]!r}")
        return self._readers[tag](*self.read(parts, depth))

    def _read_fields(self, fields: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.read(item, depth + 1) for name, item in fields.items()}


def _distinct(keys: Any) -> Any:
    require(count_distinct(keys) == len(keys), "keys repeat")
    return keys


def _object_array(shape: Any, items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(checked_shape(shape))
