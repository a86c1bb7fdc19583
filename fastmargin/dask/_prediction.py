"""Call a local model's method on each block of rows, lazily."""

import uuid
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from fastmargin.dask import _partitions as partitions


def by_partition(model: Any, method: str, X: Any, offset: Any = None, **options: Any) -> da.Array:
    """A call on no rows checks the columns and options now, and shows the result's layout."""
    partitions.check_table(X, "X")
    is_array = isinstance(X, da.Array)
    no_rows = np.empty((0, X.shape[1])) if is_array else X._meta
    layout = getattr(model, method)(no_rows, **options)
    blocks = partitions.row_blocks(X)
    lengths = X.chunks[0] if is_array else [np.nan] * len(blocks)
    shared = dask.delayed((model, method, options), traverse=False)  # one copy for all the blocks
    offsets = _offsets(offset, lengths)
    name, rest = f"{method}-{uuid.uuid4().hex}", layout.shape[1:]
    tasks: dict[Any, tuple] = {
        (name, k, *[0] * len(rest)): (_call, shared.key, block.key, getattr(shift, "key", shift))
        for k, (block, shift) in enumerate(zip(blocks, offsets, strict=True))
    }
    sources: list[Any] = [each for each in (shared, *blocks, *offsets) if isinstance(each, Delayed)]
    graph = HighLevelGraph.from_collections(name, tasks, sources)
    return da.Array(graph, name, (tuple(lengths), *((size,) for size in rest)), meta=layout)


def _call(shared: tuple[Any, str, dict[str, Any]], block: Any, offset: Any) -> np.ndarray:
    model, method, options = shared
    return getattr(model, method)(
        block, **options, **({} if offset is None else {"offset": offset})
    )


def _offsets(offset: Any, lengths: Any) -> list[Delayed | float | None]:
    if not partitions.is_per_row(offset):
        return [offset] * len(lengths)
    if not partitions.is_lazy(offset):
        offset = da.from_array(np.asarray(offset), chunks=-1)
    if isinstance(offset, da.Array) and offset.shape[0] == sum(lengths):
        offset = offset.rechunk({0: lengths})
    blocks = partitions.row_blocks(offset)
    if len(blocks) != len(lengths):
        raise ValueError(
            f"offset must have the rows of X, in the same {len(lengths)} partitions, but it is "
            f"in {len(blocks)}."
        )
    return list(blocks)
