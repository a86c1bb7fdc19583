"""The engine's `Cluster`, for a task that runs on a Dask worker."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Self, TypeVar

import numpy as np
from distributed import Worker
from distributed.core import Status
from distributed.protocol import pickle

from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin.dask._all_reduce import AllReduce
from fastmargin.dask._links import Links

_Item = TypeVar("_Item")

_POLL_SECONDS = 0.25


class Abandoned(Exception):
    """The fit cannot go on, for a reason that lies with another worker or with the client."""


class WorkerCluster(Cluster):
    """A context that closes its comms when left, so that one worker's failure soon stops all.

    The exchanges run on an event loop in the task's own thread. On the worker's loop, each would
    wake two threads and queue for the GIL, which takes longer than the exchange itself.
    """

    distributed = True

    def __init__(self, worker: Worker, fit: str, rank: int, size: int) -> None:
        self._worker, self._task = worker, worker.get_current_task()
        self._links = Links(worker, fit, rank)
        self._all_reduce = AllReduce(rank, size, self._links)
        self._runner = asyncio.Runner()

    def __enter__(self) -> Self:
        self._loop = self._runner.get_loop()
        self._watchdog = self._loop.create_task(self._watch())
        try:
            if self._all_reduce.peers:
                self._run(self._links.open(self._all_reduce.peers))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._watchdog.cancel()
            self._runner.run(self._links.close())

    def gather(self, item: _Item) -> list[_Item]:
        return list(map(pickle.loads, self._run(self._all_reduce.gather(pickle.dumps(item)))))

    def sum(self, integers: np.ndarray) -> np.ndarray:
        return self._reduce(integers, np.add)

    def max(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(values, np.maximum)

    def _reduce(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        # Both copies are for workers in one process, whose comms pass buffers on as they are.
        result = self._run(self._all_reduce.reduce(values.flatten(), combine))
        return result.reshape(values.shape).copy()

    def _run(self, exchange: Coroutine[Any, Any, _Item]) -> _Item:
        self._exchange = self._loop.create_task(exchange)
        try:
            result = self._loop.run_until_complete(self._exchange)
            if self._links.has_unsent():
                self._run(self._links.flush())
            return result
        except asyncio.CancelledError:
            raise Abandoned(f"The fit was cancelled on {self._worker.address}.") from None
        except OSError as error:
            raise Abandoned(f"{self._worker.address} lost touch with a peer: {error}") from None

    async def _watch(self) -> None:
        while self._is_wanted():
            await asyncio.sleep(_POLL_SECONDS)
        while not self._exchange.cancel():
            await asyncio.sleep(0)

    def _is_wanted(self) -> bool:
        """The client releases the tasks when it gives up, is interrupted or dies."""
        task = self._worker.state.tasks.get(self._task)
        closing = self._worker.status in (Status.closing, Status.closed, Status.failed)
        return not (closing or task is None or task.state == "cancelled")
