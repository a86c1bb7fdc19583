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
    ignore_column: Any,
) -> tuple[Any, list[str] | None, dict[str, Any]]:
    """The rows, their columns' names, and the fields.

    The weight and the ignored columns are counted without the label. They stay, as zeros.
    """
    with open(path, "rb") as file:
        if file.read(len(_BINARY_FILE)) == _BINARY_FILE:
            refuse("LightGBM's binary data files")
    label = (_listed(label_column, "label_column") or [0])[0]
    rows, labels, names, _ = read_table(path, header=bool(header), label_column=label)
    if scipy.sparse.issparse(rows) and n_columns is not None:
        rows.resize(rows.shape[0], n_columns)
    fields = {
        "label": labels,
        "weight": _beside(path, "weight"),
        "init_score": _beside(path, "init"),
    }
    weights = _positions(weight_column, "weight_column", names, rows.shape[1])[:1]
    if weights:
        column = rows[:, weights]
        fields["weight"] = (column.toarray() if scipy.sparse.issparse(rows) else column).ravel()
    if unused := weights + _positions(ignore_column, "ignore_column", names, rows.shape[1]):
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


def _beside(path: Any, suffix: str) -> np.ndarray | None:
    side = Path(f"{os.fspath(path)}.{suffix}")
    return np.loadtxt(side, ndmin=1) if side.exists() else None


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
