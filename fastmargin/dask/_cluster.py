"""The engine's `Cluster`, for a task that runs on a Dask worker."""

import asyncio
import queue
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import numpy as np
from distributed import Worker
from distributed.core import Status
from distributed.protocol import pickle

from fastmargin._kernels.cluster import Cluster
from fastmargin.dask._butterfly import Butterfly
from fastmargin.dask._links import POLL_SECONDS, Links

_Item = TypeVar("_Item")


class Abandoned(Exception):
    """The fit cannot go on, for a reason that lies with another worker or with the client."""


class WorkerCluster(Cluster):
    """A context whose exchanges run on the worker's event loop while the task's thread waits.

    Leaving it closes the comms, so a failure on one worker soon raises `Abandoned` on all.
    """

    distributed = True

    def __init__(self, worker: Worker, fit: str, addresses: list[str], rank: int) -> None:
        self._worker, self._task = worker, worker.get_current_task()
        self._loop = worker.loop.asyncio_loop  # type: ignore[attr-defined]
        self._links = Links(worker, fit, addresses, rank)
        self._butterfly = Butterfly(rank, len(addresses), self._links.comms)
        self._requests: asyncio.Queue[Callable[[], Awaitable[Any]]] = asyncio.Queue()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        self._server = asyncio.run_coroutine_threadsafe(self._serve(), self._loop)
        self._request(lambda: self._links.open(self._butterfly.peers))
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._request(self._links.flush)
        self._server.cancel()

    def gather(self, item: _Item) -> list[_Item]:
        pickled = pickle.dumps(item)
        return list(map(pickle.loads, self._request(lambda: self._butterfly.gather(pickled))))

    def sum(self, integers: np.ndarray) -> np.ndarray:
        return self._reduce(integers, np.add)

    def max(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(values, np.maximum)

    def _reduce(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        result = values.ravel()
        if self._butterfly.peers and values.size:
            result = self._request(lambda: self._butterfly.reduce(values.ravel(), combine))
        else:
            self._check_wanted()
        return result.reshape(values.shape).copy()

    def _request(self, exchange: Callable[[], Awaitable[Any]]) -> Any:
        self._check_wanted()
        self._loop.call_soon_threadsafe(self._requests.put_nowait, exchange)
        while True:
            try:
                reply = self._replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                self._check_wanted()
                continue
            if isinstance(reply, OSError):
                raise Abandoned(f"{self._worker.address} lost touch with a peer: {reply}")
            if isinstance(reply, Exception):
                raise reply
            return reply

    async def _serve(self) -> None:
        """One lasting coroutine, because a task and a future for each exchange cost far more."""
        try:
            while True:
                exchange = await self._requests.get()
                self._replies.put(await exchange())
        except Exception as error:
            self._replies.put(error)
        finally:
            self._links.close()

    def _check_wanted(self) -> None:
        """The client releases the tasks when it gives up, is interrupted or dies."""
        task = self._worker.state.tasks.get(self._task)
        closing = self._worker.status in (Status.closing, Status.closed, Status.failed)
        if closing or task is None or task.state == "cancelled":
            self._server.cancel()
            raise Abandoned(f"The fit was cancelled on {self._worker.address}.")
