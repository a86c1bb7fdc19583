"""Rows from LibSVM, CSV and TSV files, with their columns in the roles that LightGBM gives them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._parameters import Integer, check_value
from fastmargin.compat._shared.files import read_table
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat.lightgbm._dataset.queries import in_order_of_appearance, run_lengths
from fastmargin.compat.lightgbm._parameters import given_values

_BINARY_FILE = b"______LightGBM_Binary_File_Token______"


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def read_file(
    path: Any,
    n_columns: int | None,
    header: bool,
    label_column: Any,
    weight_column: Any,
    group_column: Any,
    ignore_column: Any,
) -> tuple[Any, list[str] | None, dict[str, Any]]:
    """The rows, their columns' names, and the fields.

    The other columns with a role are counted without the label. They stay, as zeros.
    """
    with open(path, "rb") as file:
        if file.read(len(_BINARY_FILE)) == _BINARY_FILE:
            refuse("LightGBM's binary data files")
    label = (_listed(label_column, "label_column") or [0])[0]
    rows, labels, names, qids = read_table(path, header=bool(header), label_column=label)
    if scipy.sparse.issparse(rows) and n_columns is not None:
        rows.resize(rows.shape[0], n_columns)
    fields = {
        "label": labels,
        "weight": _beside(path, "weight"),
        "init_score": _beside(path, "init"),
        "group": _beside(path, "query") if qids is None else run_lengths(qids),
        "position": _beside(path, "position", str),
    }
    weights = _positions(weight_column, "weight_column", names, rows.shape[1])[:1]
    queries = _positions(group_column, "group_column", names, rows.shape[1])[:1]
    if weights:
        fields["weight"] = _column(rows, weights)
    if queries:
        if not np.isfinite(ids := _column(rows, queries)).all():
            raise ValueError(f"The group_column of {path} lacks the query of some rows.")
        fields["group"] = run_lengths(ids)
    if fields["position"] is not None:
        fields["position"] = in_order_of_appearance(fields["position"])
    ignored = _positions(ignore_column, "ignore_column", names, rows.shape[1])
    if unused := weights + queries + ignored:
        if scipy.sparse.issparse(rows):
            rows = rows.tocsr()
            rows.data[np.isin(rows.indices, unused)] = 0
        else:
            rows[:, unused] = 0
    return rows, names and list(names), fields


def rows_to_predict(
    path: Any, has_header: bool, names: list[str], is_used: np.ndarray, params: Mapping[str, Any]
) -> Any:
    """A header is matched by name. Without one, a column more than the model's is the label."""
    rows, _, header, _ = read_table(path, header=has_header, label_column=None)
    if scipy.sparse.issparse(rows):
        rows.resize(rows.shape[0], max(rows.shape[1], len(names)))
        return rows
    places = {name.replace(" ", "_"): j for j, name in enumerate(header or ())}
    if places.keys() & set(names):
        pairs = zip(names, is_used, strict=True)
        if lacking := [name for name, used in pairs if used and name not in places]:
            raise ValueError(f"The header of {path} lacks the columns {lacking[:5]}.")
        return rows[:, [places.get(name, 0) for name in names]]
    if rows.shape[1] != len(names) + 1:
        return rows
    label = _positions(
        given_values(params).get("label_column"), "label_column", header, len(names) + 1
    )
    return np.delete(rows, label[:1] or [0], axis=1)


def _column(rows: Any, place: list[int]) -> np.ndarray:
    return (rows[:, place].toarray() if scipy.sparse.issparse(rows) else rows[:, place]).ravel()


def _beside(path: Any, suffix: str, kind: type = float) -> Any:
    """The numbers of a side file, or its lines. An empty one is as good as none."""
    side = Path(f"{os.fspath(path)}.{suffix}")
    try:
        text = side.read_text("utf-8-sig") if side.exists() else ""
        if not (lines := [line for line in map(str.strip, text.splitlines()) if line]):
            return None
        return np.array(lines, object) if kind is str else np.loadtxt(lines, ndmin=1, comments=None)
    except ValueError as error:
        raise ValueError(f"Cannot read {str(side)!r}: {str(error).rstrip('.')}.") from None


def _listed(value: Any, option: str) -> list:
    """Positions, or names after "name:"."""
    if not isinstance(value, str):
        return as_list(value)
    if value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    try:
        return [int(word) for word in value.split(",") if word]
    except ValueError:
        raise ValueError(f'{option} takes numbers, or "name:" and names; got {value!r}.') from None


def _positions(value: Any, option: str, names: Any, n_columns: int) -> list[int]:
    positions = []
    for each in _listed(value, option):
        if isinstance(each, str) and each not in (names or ()):
            raise ValueError(f"{option} names {each!r}, which is not in the file's header.")
        positions.append(list(names).index(each) if isinstance(each, str) else each)
        check_value(option, positions[-1], [Integer(0, n_columns - 1)])
    return positions
