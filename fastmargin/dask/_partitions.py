"""Dask arrays and frames as lists of blocks of rows, and the joining and cutting of blocks."""

import itertools
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import scipy.sparse
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed, delayed


def is_lazy(data: Any) -> bool:
    return isinstance(data, da.Array | dd.DataFrame | dd.Series)


def is_per_row(data: Any) -> bool:
    """Whether this has rows, unlike None or one number for them all."""
    return is_lazy(data) or isinstance(data, list | tuple) or bool(getattr(data, "shape", ()))


def check_table(X: Any, name: str) -> None:
    if not is_lazy(X):
        raise TypeError(
            f"{name} must be a Dask array or frame, not {type(X).__name__}. For data in memory, "
            "use the estimator of the same name without Dask."
        )
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array or a frame for {name}, got {X.ndim}D.")


def row_blocks(data: Any) -> list[Delayed]:
    """Optimising X and y apart could read their source twice, and shuffle each its own way."""
    if not isinstance(data, da.Array):
        return data.to_delayed(optimize_graph=False)
    if data.npartitions > len(data.chunks[0]):
        data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    return list(data.to_delayed(optimize_graph=False).ravel())


def length(block: Any) -> int:
    return block.shape[0] if hasattr(block, "shape") else len(block)


def cut(block: Any, start: int, stop: int) -> Any:
    if scipy.sparse.issparse(block):
        block = block.tocsr()
    return getattr(block, "iloc", block)[start:stop]


def take(block: Any, is_wanted: np.ndarray) -> Any:
    """One run of rows, which is what sorted queries leave, is not copied."""
    rows = np.flatnonzero(is_wanted)
    if rows[-1] - rows[0] + 1 == len(rows):
        return cut(block, rows[0], rows[-1] + 1)
    if isinstance(block, list | tuple):
        return list(itertools.compress(block, is_wanted))
    return (
        block.tocsr()[rows] if scipy.sparse.issparse(block) else getattr(block, "iloc", block)[rows]
    )


def without_rows(block: Any) -> Any:
    return cut(block, 0, 0).copy()


def join(blocks: Sequence[Any]) -> Any:
    """One block from several. Categorical columns may differ in their categories."""
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], pd.DataFrame | pd.Series):
        return concat(list(blocks), ignore_order=True)
    if isinstance(blocks[0], list | tuple):
        return list(itertools.chain(*blocks))
    if any(map(scipy.sparse.issparse, blocks)):
        return scipy.sparse.vstack(blocks, format="csr")
    masked = any(map(np.ma.isMaskedArray, blocks))
    return np.ma.concatenate(blocks) if masked else np.concatenate(blocks)


def on_client(*vectors: Any) -> tuple[Any, ...]:
    """Each in one block."""
    lazy = (delayed(join)(row_blocks(data)) if is_lazy(data) else data for data in vectors)
    return dask.compute(*lazy, traverse=False)


def overlaps(starts: np.ndarray, start: int, stop: int) -> list[tuple[int, int, int]]:
    """Where those rows lie among blocks with these `starts`: each block, and its rows' bounds."""
    first, last = np.searchsorted(starts, [start, stop - 1], side="right") - 1
    return [
        (k, int(max(start, starts[k]) - starts[k]), int(min(stop, starts[k + 1]) - starts[k]))
        for k in range(first, last + 1)
        if starts[k] < starts[k + 1]
    ]
