"""Bring a data set into the workers' memory, and find out which worker holds which rows."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import pandas as pd
from distributed import Client, Future, futures_of

from fastmargin._data.batches.passes import Batches
from fastmargin._data.reader import RawData
from fastmargin._data.reading.source import MAX_ROWS
from fastmargin.dask import _partitions as partitions
from fastmargin.dask import _queries as queries
from fastmargin.dask._watching import Watch

_ARGUMENTS = ("X", "y", "sample_weight", "offset", "groups", "positions")


@dataclass(frozen=True)
class Placed:
    """A data set in blocks that all have rows, with every argument cut as X is."""

    blocks: dict[str, list[Future]]  # by argument
    constants: dict[str, Any]  # the arguments that are None or one number
    empty: dict[str, Future]  # what a worker with no rows of this set is given
    row_ids: list[slice | Future]  # the numbers of each block's rows
    homes: list[str]  # the address of each block's worker
    suffix: str

    def share(self, address: str) -> dict[str, Any]:
        """The keywords of `assemble` for one worker."""
        mine = [k for k, home in enumerate(self.homes) if home == address]
        blocks = {
            name: [futures[k] for k in mine] or [self.empty[name]]
            for name, futures in self.blocks.items()
        }
        ids = [self.row_ids[k] for k in mine] or [slice(0, 0)]
        return {"blocks": blocks, "row_ids": ids, "suffix": self.suffix, **self.constants}


def assemble(blocks: dict[str, list], row_ids: list, **others: Any) -> RawData:
    """On a worker: its rows of a data set. The blocks of X are binned one at a time."""
    ids = np.concatenate([np.r_[each].astype(np.uint32) for each in row_ids])
    joined = {name: partitions.join(each) for name, each in blocks.items() if name != "X"}
    X = Batches(lambda: blocks["X"], verifies=False)
    return RawData(X, **joined, **others, row_ids=ids)


def place(watch: Watch, raw: RawData) -> Placed:
    """The blocks of X stay where they are; those of the other arguments will come to them."""
    client = watch.client
    partitions.check_table(raw.X, f"X{raw.suffix}")
    arguments = {name: getattr(raw, name) for name in _ARGUMENTS}
    if isinstance(raw.y, Mapping):  # of columns
        arguments["y"] = pd.DataFrame({name: np.asarray(each) for name, each in raw.y.items()})
    constants = {name: v for name, v in arguments.items() if not partitions.is_per_row(v)}
    blocks = _persist(client, {name: v for name, v in arguments.items() if name not in constants})
    lengths = {name: _lengths(watch, each) for name, each in blocks.items()}
    _check_lengths({name: sum(each) for name, each in lengths.items()}, raw.suffix)
    starts = np.unique(np.cumsum([0, *lengths["X"]]))
    blocks = {name: _recut(client, each, lengths[name], starts) for name, each in blocks.items()}
    homes = _homes(client, blocks["X"], np.diff(starts).tolist())
    row_ids: list[Any] = list(itertools.starmap(slice, itertools.pairwise(starts.tolist())))
    if "groups" in blocks:
        blocks, row_ids, homes = _with_whole_queries(watch, blocks, row_ids, homes, raw.suffix)
    empty = {
        name: _submit_at(client, homes[0], partitions.without_rows, each[0])
        for name, each in blocks.items()
    }
    return Placed(blocks, constants, empty, row_ids, homes, raw.suffix)


def _with_whole_queries(
    watch: Watch, blocks: dict[str, list[Future]], spans: list[slice], homes: list[str], suffix: str
) -> tuple[dict[str, list[Future]], list[Future], list[str]]:
    """Cut each block into a piece for each worker that gets some of its queries.

    The pieces keep the order of the blocks, so a worker has its rows in the order of the data.
    """
    client, addresses, title = watch.client, np.array(homes), f"groups{suffix}"
    pairs = zip(homes, blocks["groups"], strict=True)
    censuses = [_submit_at(client, home, queries.census, block, title) for home, block in pairs]
    watch.finish(censuses)
    pieces: dict[str, list[Future]] = {name: [] for name in (*blocks, "row_ids")}
    new_homes = []
    for k, routes in enumerate(queries.routes(client.gather(censuses))):
        run, labels = functools.partial(_submit_at, client, homes[k]), blocks["groups"][k]
        whole = {name: each[k] for name, each in blocks.items()}
        whole["groups"] = run(queries.by_row, labels, routes.codes)
        whole["row_ids"] = run(np.arange, spans[k].start, spans[k].stop)
        for home in np.unique(goals := addresses[routes.homes]).tolist():
            new_homes.append(home)
            goes = goals == home
            rows = None if goes.all() else run(queries.by_row, labels, goes)
            for name, block in whole.items():
                pieces[name].append(block if rows is None else run(partitions.take, block, rows))
    watch.finish([piece for each in pieces.values() for piece in each])
    return pieces, pieces.pop("row_ids"), new_homes


def _submit_at(client: Client, address: str, function: Callable, *arguments: Any) -> Future:
    """Without the address, an idle worker might take the task and copy the block to itself."""
    return client.submit(function, *arguments, workers=[address], pure=False)


def _lengths(watch: Watch, blocks: list[Future]) -> list[int]:
    watch.finish(blocks)
    homes = _homes(watch.client, blocks, [1] * len(blocks))
    counts = [
        _submit_at(watch.client, home, partitions.length, block)
        for home, block in zip(homes, blocks, strict=True)
    ]
    watch.finish(counts)
    return watch.client.gather(counts)


def _persist(client: Client, arguments: dict[str, Any]) -> dict[str, list[Future]]:
    """In one graph, so that what they share is computed once."""
    lazy = {
        name: partitions.row_blocks(data)
        if partitions.is_lazy(data)
        else [dask.delayed(data, traverse=False)]
        for name, data in arguments.items()
    }
    persisted = client.persist([b for each in lazy.values() for b in each], optimize_graph=False)
    futures = (futures_of(block)[0] for block in persisted)
    return {name: [next(futures) for _ in each] for name, each in lazy.items()}


def _check_lengths(totals: dict[str, int], suffix: str) -> None:
    n_rows = totals["X"]
    if not 0 < n_rows <= MAX_ROWS:
        raise ValueError(f"X{suffix} has {n_rows:,} rows, but needs from 1 to {MAX_ROWS:,}.")
    for name, total in totals.items():
        if total != n_rows:
            raise ValueError(
                f"Inconsistent numbers of samples: {name}{suffix} has {total} rows, but "
                f"X{suffix} has {n_rows}."
            )


def _recut(
    client: Client, blocks: list[Future], lengths: list[int], starts: np.ndarray
) -> list[Future]:
    """The same rows in blocks that begin at `starts`. A block that fits already is kept."""
    own_starts, result = np.cumsum([0, *lengths]), []
    for start, stop in itertools.pairwise(starts):
        pieces = [
            blocks[k] if b - a == lengths[k] else client.submit(partitions.cut, blocks[k], a, b)
            for k, a, b in partitions.overlaps(own_starts, start, stop)
        ]
        result.append(pieces[0] if len(pieces) == 1 else client.submit(partitions.join, pieces))
    return result


def _homes(client: Client, blocks: list[Future], lengths: list[int]) -> list[str]:
    """Of several workers that hold a block, the one with the fewest rows so far."""
    holders, load, homes = client.who_has(blocks), Counter[str](), []
    for block, n_rows in zip(blocks, lengths, strict=True):
        if not holders.get(block.key):
            raise RuntimeError(
                "A Dask worker died with some of the data before the fit could start."
            )
        homes.append(min(sorted(holders[block.key]), key=load.__getitem__))
        load[homes[-1]] += n_rows
    return homes
