"""Dask comms between the workers of one fit, through the ports that they already listen on."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterable

from distributed import Worker
from distributed.comm import Comm, connect
from distributed.core import Status

_OPERATION = "fastmargin_link"
POLL_SECONDS = 0.25


class _Switchboard:
    """Holds each incoming comm until the fit that it is meant for has started here."""

    def __init__(self) -> None:
        self.calls: dict[tuple[str, int], asyncio.Future[Comm]] = defaultdict(asyncio.Future)

    async def hold(self, comm: Comm, fit: str, rank: int) -> Status:
        self.calls[fit, rank].set_result(comm)
        while not comm.closed():  # on our return, the worker would go back to reading the comm
            await asyncio.sleep(POLL_SECONDS)
        self.calls.pop((fit, rank), None)
        return Status.dont_reply


def install(dask_worker: Worker) -> None:
    """Let the worker take calls from its peers. Every worker needs this before any fit starts."""
    if _OPERATION not in dask_worker.handlers:
        dask_worker.handlers[_OPERATION] = _Switchboard().hold


class Links:
    """One worker's comms, by the rank at their other end. For use on its event loop only."""

    def __init__(self, worker: Worker, fit: str, addresses: list[str], rank: int) -> None:
        self._worker, self._fit, self._addresses, self._rank = worker, fit, addresses, rank
        self.comms: dict[int, Comm] = {}

    async def open(self, peers: Iterable[int]) -> None:
        """The higher rank of a pair calls. Taking peers in order keeps the waits free of cycles."""
        for peer in sorted(peers):
            await (self._call(peer) if peer < self._rank else self._answer(peer))
            self.comms[
                peer
            ].allow_offload = False  # sizing up each message costs more than it saves

    def close(self) -> None:
        for comm in self.comms.values():
            comm.abort()

    async def flush(self) -> None:
        """Close after what was written has gone out."""
        for comm in self.comms.values():
            with contextlib.suppress(OSError):
                await comm.close()

    async def _call(self, peer: int) -> None:
        comm = await connect(self._addresses[peer], **self._worker.connection_args)
        self.comms[peer] = comm
        await comm.write({"op": _OPERATION, "fit": self._fit, "rank": self._rank, "reply": False})
        await comm.read()

    async def _answer(self, peer: int) -> None:
        install(self._worker)
        calls = self._worker.handlers[_OPERATION].__self__.calls
        try:
            self.comms[peer] = await calls[self._fit, peer]
        finally:
            calls.pop((self._fit, peer), None)
        await self.comms[peer].write("ready")
