"""The labels of categories as XGBoost spells them. From 3.1 on, it recodes frames by these."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmargin._model.exchange.common import offsets
from fastmargin._model.exchange.xgboost.parsing import field, numbers
from fastmargin.accel._xgboost.handles import RELEASE
from fastmargin.compat._shared.options import refuse

KEEPS_LABELS = RELEASE >= (3, 1)
_TEXT = 0
_TYPES = {"int8": 9, "int16": 11, "int32": 13, "int64": 15}  # among XGBoost's types of array


class Labels(NamedTuple):
    """Those of one column, by code."""

    type: int
    values: tuple  # of integers, or of bytes


def labels_of(dictionary: Any) -> Labels:
    """From the categories of a pandas column, or from the dictionary of an Arrow column."""
    is_arrow = hasattr(dictionary, "to_pylist")
    values = dictionary.to_pylist() if is_arrow else dictionary.tolist()
    if values and not is_arrow and dictionary.dtype.name in _TYPES:
        return Labels(_TYPES[dictionary.dtype.name], tuple(values))
    if set(map(type, values)) != {str} or "\0" in (text := "".join(values)):
        refuse("categories other than text and signed integers under the accelerator")
    if is_arrow or RELEASE >= (3, 4):
        return Labels(_TEXT, tuple(map(str.encode, values)))
    # XGBoost measures this text in characters, and then cuts it as bytes.
    garbled = _cut(text.encode(), offsets(np.array(list(map(len, values)))))
    if len(set(garbled)) < len(garbled):
        refuse("categories outside ASCII that this release of XGBoost takes for one another")
    return Labels(_TEXT, garbled)


def new_codes(given: Labels, known: Labels) -> np.ndarray:
    codes = {label: code for code, label in enumerate(known.values)}
    if given.type != known.type or not codes.keys() >= set(given.values):
        refuse("a category that the model does not have")
    return np.array([codes[label] for label in given.values], np.float32)


def write_container(labels: dict[int, Labels], n_columns: int) -> dict[str, Any]:
    columns, sizes, orders = [], [], [np.zeros(0, np.int32)]
    for j in range(n_columns if labels else 0):
        kind, values = labels.get(j, (_TEXT, ()))
        if kind == _TEXT:
            cuts = offsets(np.array(list(map(len, values)))) if values else np.zeros(0)
            text = np.frombuffer(b"".join(values), np.int8)
            columns.append({"offsets": cuts.astype(np.int32), "values": text})
            keys: Any = _cut((text.view(np.uint8) ^ 128).tobytes(), cuts)  # its bytes are signed
        else:
            dtype = next(name for name, each in _TYPES.items() if each == kind)
            columns.append({"type": kind, "values": np.array(keys := values, dtype)})
        sizes.append(len(values))
        orders.append(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int32))
    segments = (offsets(np.array(sizes)) if labels else np.zeros(0)).astype(np.int32)
    return {"enc": columns, "feature_segments": segments, "sorted_idx": np.concatenate(orders)}


def read_container(container: dict) -> dict[int, Labels]:
    labels = {}
    for j, column in enumerate(field(container, "enc", list, [])):
        values = numbers(column, "values")
        if "type" in column:
            if column["type"] not in _TYPES.values():
                refuse("categories other than text and signed integers under the accelerator")
            labels[j] = Labels(column["type"], tuple(values.tolist()))
        elif len(cuts := numbers(column, "offsets")):
            labels[j] = Labels(_TEXT, _cut(values.astype(np.uint8).tobytes(), cuts))
    return labels


def _cut(text: bytes, cuts: np.ndarray) -> tuple[bytes, ...]:
    return tuple(text[start:stop] for start, stop in pairwise(cuts.tolist()))
