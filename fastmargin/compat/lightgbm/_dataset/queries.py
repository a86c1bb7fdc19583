"""The queries of a ranking Dataset, and the positions at which their rows were shown."""

from typing import Any

import numpy as np

from fastmargin._data.targets import as_values


def query_sizes(group: Any, n_rows: int | None = None) -> np.ndarray | None:
    """Checked against the rows, if their number is given. An empty list is no queries."""
    if (sizes := _whole_numbers(group, "group")) is None:
        return None
    if sizes.min() < 0:
        raise ValueError(f"group holds the size of each query, and cannot hold {sizes.min()}.")
    if n_rows is not None and (total := sizes.sum(dtype=np.int64)) != n_rows:
        hint = " It takes the size of each query, not a label for each row." * (
            len(sizes) == n_rows
        )
        raise ValueError(
            f"Sum of query counts is not the number of rows: the sizes in group add up to {total}, "
            f"but the data has {n_rows} rows.{hint}"
        )
    return sizes


def query_codes(group: Any, n_rows: int) -> np.ndarray | None:
    """Each row's query, counted from 0."""
    if (sizes := query_sizes(group, n_rows)) is None:
        return None
    sizes = sizes[sizes > 0]
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def run_lengths(labels: np.ndarray) -> np.ndarray:
    """The sizes of the queries, from a label for each row. A new label starts a new query."""
    starts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return np.diff(starts, prepend=0, append=len(labels)).astype(np.int32)


def position_codes(position: Any, n_rows: int | None = None) -> np.ndarray | None:
    if (labels := _whole_numbers(position, "position")) is None:
        return None
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(f"Positions size ({len(labels)}) doesn't match data size ({n_rows}).")
    return in_order_of_appearance(labels)


def in_order_of_appearance(labels: Any) -> np.ndarray:
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int32)[codes]


def _whole_numbers(values: Any, name: str) -> np.ndarray | None:
    if values is None:
        return None
    if not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"{name} must be a list or an array, not a {type(values).__name__}.")
    if not len(values):
        return None
    numbers = as_values(values, len(values), name)
    if (is_odd := (numbers != np.trunc(numbers)) | (abs(numbers) >= 2**31)).any():
        raise ValueError(f"{name} must hold 32-bit whole numbers; got {numbers[is_odd][0]:g}.")
    return numbers.astype(np.int32)
