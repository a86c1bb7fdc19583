import asyncio

import numpy as np
import pytest

from fastmargin.dask import _all_reduce
from fastmargin.dask._all_reduce import AllReduce


class Transport:
    def __init__(self, rank, boxes):
        self.rank, self.boxes, self.sizes = rank, boxes, []

    async def send(self, peer, frames):
        self.sizes.append(sum(map(len, frames)))
        self.boxes[self.rank, peer].put_nowait(list(map(bytes, frames)))

    async def receive(self, peer):
        return await self.boxes[peer, self.rank].get()


def on_machines(size, exchange):
    """Each machine's result, and the sizes of the messages that it sent."""
    boxes = {}
    transports = [Transport(rank, boxes) for rank in range(size)]
    machines = [AllReduce(rank, size, transports[rank]) for rank in range(size)]
    boxes |= {(a, b): asyncio.Queue() for a in range(size) for b in machines[a].peers}

    async def run():
        return await asyncio.wait_for(asyncio.gather(*map(exchange, machines, range(size))), 120)

    results = asyncio.run(run())
    assert all(box.empty() for box in boxes.values())
    return results, [transport.sizes for transport in transports]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 13, 32])
@pytest.mark.parametrize("length", [1, 5, 101])
@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_reduce(monkeypatch, size, length, combine):
    monkeypatch.setattr(_all_reduce, "HALVED_BYTES", 16)
    values = np.random.default_rng(0).integers(-(2**31), 2**31, (size, length), np.int32)
    results, _ = on_machines(size, lambda machine, rank: machine.reduce(values[rank], combine))
    for result in results:
        np.testing.assert_array_equal(result, combine.reduce(values, dtype=np.int32), strict=True)


@pytest.mark.parametrize("size", [1, 2, 3, 6, 32])
def test_gather_gives_one_order_everywhere(size):
    items = [bytes([rank]) * rank for rank in range(size)]
    results, _ = on_machines(size, lambda machine, rank: machine.gather(items[rank]))
    assert sorted(results[0]) == items
    assert results == results[:1] * size


def test_traffic_of_32_machines():
    small, large = np.ones(20_000, np.int32), np.ones(400_000, np.int32)
    _, written = on_machines(32, lambda machine, _: machine.reduce(small, np.add))
    assert {len(messages) for messages in written} == {5}
    _, written = on_machines(32, lambda machine, _: machine.reduce(large, np.add))
    assert max(map(sum, written)) <= 2.25 * large.nbytes
