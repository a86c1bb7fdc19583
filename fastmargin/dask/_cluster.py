"""The engine's `Cluster`, for a task that runs on a Dask worker."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from distributed import Worker
from distributed.core import Status
from distributed.protocol import pickle

from fastmargin._kernels.runtime.cluster import UFUNCS, Cluster, Combination
from fastmargin.dask._all_reduce import AllReduce
from fastmargin.dask._links import Links

_Item = TypeVar("_Item")


class Abandoned(Exception):
    """The fit cannot go on, for a reason that lies with another worker or with the client."""


class WorkerCluster(Cluster):
    """A context that closes its links when left, so that one worker's failure soon stops all.

    The exchanges run in the task's own thread. On the worker's event loop, each would wake two
    threads and queue for the GIL, which takes longer than the exchange itself.
    """

    distributed = True

    def __init__(self, worker: Worker, fit: str, rank: int, size: int) -> None:
        self._worker, self._task = worker, worker.get_current_task()
        self._fit, self._rank, self._all_reduce = fit, rank, AllReduce(rank, size)

    def __enter__(self) -> Self:
        self._links = Links(self._worker, self._fit, self._rank, self._check_is_wanted)
        try:
            self._all_reduce.links = self._exchange(self._links.open, self._all_reduce.peers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._links.close()

    def gather(self, item: _Item) -> list[_Item]:
        return list(map(pickle.loads, self._exchange(self._all_reduce.gather, pickle.dumps(item))))

    def combine(self, values: np.ndarray | memoryview, how: Combination) -> None:
        self._exchange(self._all_reduce.reduce, np.asarray(values), UFUNCS[how])

    def _exchange(self, exchange: Callable[..., _Item], *arguments: Any) -> _Item:
        self._check_is_wanted()
        try:
            return exchange(*arguments)
        except OSError as error:
            raise Abandoned(f"{self._worker.address} lost touch with a peer: {error}") from None

    def _check_is_wanted(self) -> None:
        """The client releases the tasks when it gives up, is interrupted or dies."""
        task = self._worker.state.tasks.get(self._task)
        closing = self._worker.status in (Status.closing, Status.closed, Status.failed)
        if closing or task is None or task.state == "cancelled":
            raise Abandoned(f"The fit was cancelled on {self._worker.address}.")
