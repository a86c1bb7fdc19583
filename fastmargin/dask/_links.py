"""Links between the workers of one fit, which Dask sets up with its own protocol and security."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from distributed import Worker, rpc
from distributed.comm import Comm, connect, get_local_address_for, listen
from distributed.comm.tcp import TCP
from distributed.protocol import Serialized

from fastmargin.dask._all_reduce import Link
from fastmargin.dask._sockets import POLL_SECONDS, SocketLink

_Result = TypeVar("_Result")


def directory(fit: str) -> list[str]:
    """Where in the scheduler's metadata the workers leave the addresses that they listen at."""
    return ["fastmargin", fit]


class Links:
    """One worker's, on an event loop in the calling thread.

    `check` is called now and then during any wait, and raises an error to give up.
    """

    def __init__(self, worker: Worker, fit: str, rank: int, check: Callable[[], None]) -> None:
        self._worker, self._fit, self._rank, self._check = worker, fit, rank, check
        self._opened = ExitStack()
        self._runner = self._opened.enter_context(asyncio.Runner())

    def open(self, peers: Sequence[int]) -> dict[int, Link]:
        """The higher rank of a pair calls, and sends nothing more until it has had an answer."""
        links = self.run(self._connect(peers)) if peers else {}
        for peer in sorted(peers):
            if peer < self._rank:
                links[peer].receive()
            else:
                links[peer].send(memoryview(b""))
        return links

    def close(self) -> None:
        self._opened.close()

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        loop = self._runner.get_loop()
        task = loop.create_task(work)
        while loop.run_until_complete(asyncio.wait([task], timeout=POLL_SECONDS))[1]:
            self._check()
        return task.result()

    async def _connect(self, peers: Sequence[int]) -> dict[int, Link]:
        """The listener lasts only until all have called."""
        worker = self._worker
        calls: dict[tuple[str, int], asyncio.Future[Link]] = defaultdict(asyncio.Future)

        async def answer(comm: Comm) -> None:
            calls[tuple(await comm.read())].set_result(self._link_over(comm))

        host = get_local_address_for(worker.address)
        security = worker.security.get_listen_args("worker")
        async with (
            listen(host, answer, deserialize=False, **security) as listener,
            rpc(worker.scheduler.address, connection_args=worker.connection_args) as scheduler,
        ):
            await scheduler.set_metadata(
                keys=self._keys(self._rank), value=listener.contact_address
            )
            links = {}
            for peer in sorted(peers):
                call = self._call(peer, scheduler) if peer < self._rank else calls[self._fit, peer]
                links[peer] = await call
        return links

    async def _call(self, peer: int, scheduler: Any) -> Link:
        pause = 0.002
        while not (address := await scheduler.get_metadata(keys=self._keys(peer), default="")):
            await asyncio.sleep(pause := min(2 * pause, POLL_SECONDS))
        comm = await connect(address, deserialize=False, **self._worker.connection_args)
        await comm.write([self._fit, self._rank])
        return self._link_over(comm)

    def _link_over(self, comm: Comm) -> Link:
        self._opened.callback(lambda: self._runner.run(_abort(comm)))
        if not isinstance(comm, TCP):  # which covers TLS
            return _CommLink(comm, self.run)
        assert comm.stream is not None
        comm.stream.io_loop.remove_handler(comm.stream.socket)  # or the loop would read from it
        link = SocketLink(comm.stream.socket, self._check)
        self._opened.callback(link.close)
        return link

    def _keys(self, rank: int) -> list[str]:
        return [*directory(self._fit), str(rank)]


class _CommLink:
    """For the protocols that have no socket of their own, as between workers in one process."""

    def __init__(self, comm: Comm, run: Callable[[Coroutine], Any]) -> None:
        self._comm, self._run = comm, run
        comm.allow_offload = False  # there is nothing to serialise

    def send(self, message: memoryview) -> None:
        self._run(self._sending(message))

    def receive(self) -> memoryview:
        return self._run(self._receiving())

    def swap(self, message: memoryview) -> memoryview:
        return self._run(self._sending_and_receiving(message))

    async def _sending(self, message: memoryview) -> None:
        await self._comm.write(Serialized({}, [bytes(message)]))  # it may be passed on as it is

    async def _receiving(self) -> memoryview:
        (frame,) = (await self._comm.read()).frames
        return memoryview(frame)

    async def _sending_and_receiving(self, message: memoryview) -> memoryview:
        return (await asyncio.gather(self._sending(message), self._receiving()))[1]


async def _abort(comm: Comm) -> None:
    comm.abort()
