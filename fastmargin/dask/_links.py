"""Dask comms between the workers of one fit, with the cluster's own protocol and security."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from distributed import Worker, rpc
from distributed.comm import Comm, connect, get_local_address_for, listen
from distributed.protocol import Serialized

_LONGEST_PAUSE = 0.25  # seconds between two looks for a peer that has not started yet


def directory(fit: str) -> list[str]:
    """Where in the scheduler's metadata the workers leave the addresses that they listen at."""
    return ["fastmargin", fit]


class Links:
    """One worker's comms, by the rank at their other end."""

    def __init__(self, worker: Worker, fit: str, rank: int) -> None:
        self._worker, self._fit, self._rank = worker, fit, rank
        self._comms: dict[int, Comm] = {}

    async def open(self, peers: Sequence[int]) -> None:
        """The higher rank of a pair calls. The listener lasts only until all have done so."""
        worker = self._worker
        calls: dict[tuple[str, int], asyncio.Future[Comm]] = defaultdict(asyncio.Future)

        async def answer(comm: Comm) -> None:
            calls[tuple(await comm.read())].set_result(comm)

        host = get_local_address_for(worker.address)
        security = worker.security.get_listen_args("worker")
        async with (
            listen(host, answer, deserialize=False, **security) as listener,
            rpc(worker.scheduler.address, connection_args=worker.connection_args) as scheduler,
        ):
            await scheduler.set_metadata(
                keys=self._keys(self._rank), value=listener.contact_address
            )
            for peer in sorted(peers):
                call = self._call(peer, scheduler) if peer < self._rank else calls[self._fit, peer]
                self._comms[peer] = await call
                self._comms[peer].allow_offload = False  # there is nothing to serialise

    async def send(self, peer: int, frames: list[Any]) -> None:
        """Returns without waiting for the peer. The bytes are neither pickled nor compressed."""
        await self._comms[peer].write(Serialized({}, frames))

    async def receive(self, peer: int) -> list[Any]:
        return (await self._comms[peer].read()).frames

    def has_unsent(self) -> bool:
        """What a socket could not take at once goes out only while the event loop runs."""
        return bool(self._busy_streams())

    async def flush(self) -> None:
        for stream in self._busy_streams():
            await stream.write(b"")

    async def close(self) -> None:
        for comm in self._comms.values():
            comm.abort()

    def _busy_streams(self) -> list[Any]:
        streams = (getattr(comm, "stream", None) for comm in self._comms.values())
        return [stream for stream in streams if stream is not None and stream.writing()]

    async def _call(self, peer: int, scheduler: Any) -> Comm:
        pause = 0.002
        while not (address := await scheduler.get_metadata(keys=self._keys(peer), default="")):
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        comm = await connect(address, deserialize=False, **self._worker.connection_args)
        await comm.write([self._fit, self._rank])
        return comm

    def _keys(self, rank: int) -> list[str]:
        return [*directory(self._fit), str(rank)]
