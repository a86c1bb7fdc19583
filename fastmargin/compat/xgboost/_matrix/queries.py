"""The queries of a DMatrix: runs of rows, kept as the position at which each run starts."""

from typing import Any

import numpy as np

from fastmargin._data.targets import as_values, as_weights
from fastmargin._model.exchange.common import offsets


def starts_from_sizes(group: Any) -> np.ndarray | None:
    """That they add up to the rows is checked when the matrix is used, as in XGBoost."""
    if np.ndim(group) == 0:
        raise ValueError(f"group must list the number of rows of each query; got {group!r}.")
    sizes = as_values(group, len(group), "group")
    if (is_wrong := (sizes < 0) | (sizes % 1 != 0) | (sizes >= 2**32)).any():
        k = int(is_wrong.argmax())
        raise ValueError(f"group must hold numbers of rows, but query {k} has {sizes[k]:g}.")
    return offsets(sizes.astype(np.int64)) if len(sizes) else None


def starts_from_ids(qid: Any, n_rows: int) -> np.ndarray | None:
    ids = np.asarray(qid)
    if ids.shape[:1] == (0,):
        return None
    if ids.dtype.kind not in "iu" or ids.shape != (n_rows,):  # float64 would merge large ids
        ids = as_values(ids.ravel() if ids.shape[1:] == (1,) else qid, n_rows, "qid")
    if (falls := ids[1:] < ids[:-1]).any():
        row = int(falls.argmax()) + 1
        raise ValueError(
            f"`qid` must be sorted in non-decreasing order, with the rows, but {ids[row]} in row "
            f"{row} follows {ids[row - 1]}."
        )
    return starts_of_runs(ids)


def starts_of_runs(ids: np.ndarray) -> np.ndarray:
    return np.r_[0, np.flatnonzero(ids[1:] != ids[:-1]) + 1, len(ids)]


def query_of_rows(starts: np.ndarray, n_rows: int) -> np.ndarray:
    if starts[-1] != n_rows:
        raise ValueError(
            f"Invalid query group structure: the sizes in group add up to {starts[-1]}, but the "
            f"data has {n_rows} rows."
        )
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def query_weights(weight: Any, starts: np.ndarray) -> np.ndarray | None:
    n_queries = len(starts) - 1
    if np.ndim(weight) and len(weight) != n_queries:
        raise ValueError(
            "With group or qid a weight is a query's, so the number of weights must be equal to "
            f"the number of query groups: there are {len(weight)} for {n_queries}."
        )
    return as_weights(weight, n_queries)
