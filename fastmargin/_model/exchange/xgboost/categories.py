"""The labels of categories, by which XGBoost recodes a frame from version 3.1 on."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastmargin._model.exchange.common import offsets
from fastmargin._model.exchange.xgboost.parsing import field, numbers
from fastmargin._model.storage.checks import require

_INT64 = 15  # among XGBoost's types of array
_UNSIGNED = {10: np.uint8, 12: np.uint16, 14: np.uint32, 16: np.uint64}  # stored as signed


def read_labels(container: dict, n_columns: int, version: list[int]) -> dict[int, tuple | None]:
    """Each listed column's labels by code, or None where they cannot be trusted.

    Before 3.4, XGBoost measures the text of a pandas frame in characters, and then cuts it as
    bytes. So it garbles the labels of any column that has some outside ASCII.
    """
    encoding = "utf-8" if version >= [3, 4] else "ascii"
    columns = field(container, "enc", list, [])
    require(len(columns) in (0, n_columns), "cats does not have an entry for each column")
    labels: dict[int, tuple | None] = {}
    for j, column in enumerate(columns):
        if type(column) is dict and not (column.get("offsets") or "type" in column):
            continue
        values = numbers(column, "values")
        if "offsets" not in column:
            labels[j] = tuple(
                values.astype(_UNSIGNED.get(field(column, "type", int), "i8")).tolist()
            )
        elif len(cuts := numbers(column, "offsets")):
            require(
                cuts[0] == 0 and cuts[-1] == len(values) and (cuts[1:] >= cuts[:-1]).all(),
                "the offsets of a column's categories do not divide their text",
            )
            text, spans = values.astype(np.uint8).tobytes(), pairwise(cuts.tolist())
            try:
                labels[j] = tuple(text[start:stop].decode(encoding) for start, stop in spans)
            except UnicodeDecodeError:
                labels[j] = None
    return labels


def write_labels(labels: dict[int, tuple], n_columns: int) -> tuple[dict, dict[int, tuple]]:
    """The container, and the labels that cannot be read back from it."""
    nothing = {"offsets": np.zeros(0, np.int32), "values": np.zeros(0, np.int8)}
    columns: list[dict[str, Any]] = [nothing] * (n_columns if labels else 0)
    sizes, orders, unspelled = np.zeros(len(columns), np.int32), [np.zeros(0, np.int32)], {}
    for j, each in sorted(labels.items()):
        kinds, keys = set(map(type, each)), list(each)
        if kinds == {str}:  # garbled as XGBoost 3.2 will garble a frame's, so that they match
            cuts = offsets(np.array(list(map(len, each)))).astype(np.int32)
            text = np.frombuffer("".join(each).encode()[: cuts[-1]], np.int8)
            columns[j], signed = {"offsets": cuts, "values": text}, text.tolist()
            keys = [signed[start:stop] for start, stop in pairwise(cuts.tolist())]
        elif are_integers(each):
            columns[j] = {"type": _INT64, "values": np.array(each, np.int64)}
        if not (kinds == {int} and are_integers(each)) and not _are_ascii(each):
            unspelled[j] = each
        if columns[j] is not nothing:
            sizes[j] = len(each)
            orders.append(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int32))
    if not sizes.any():
        columns, segments = [], np.zeros(0, np.int32)
    else:
        segments = offsets(sizes).astype(np.int32)
    container = {"enc": columns, "feature_segments": segments, "sorted_idx": np.concatenate(orders)}
    return container, unspelled


def are_integers(labels: tuple) -> bool:
    is_whole = bool(labels) and set(map(type, labels)) <= {int, bool}
    return is_whole and -(2**63) <= min(labels) <= max(labels) < 2**63


def _are_ascii(labels: tuple) -> bool:
    return set(map(type, labels)) == {str} and "".join(labels).isascii()
