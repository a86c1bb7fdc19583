import asyncio

import numpy as np
import pytest

from fastmargin.dask import _butterfly
from fastmargin.dask._butterfly import Butterfly


class Pipe:
    def __init__(self, inbox, outbox):
        self.inbox, self.outbox, self.written = inbox, outbox, []

    async def read(self):
        return await self.inbox.get()

    async def write(self, msg):
        self.written.append(msg)
        self.outbox.put_nowait(msg if isinstance(msg, bytes) else [(k, v.data) for k, v in msg])


def on_machines(size, exchange):
    """Each machine's result, and the messages that it wrote."""

    async def run():
        links = [{} for _ in range(size)]
        machines = [Butterfly(rank, size, links[rank]) for rank in range(size)]
        boxes = {(a, b): asyncio.Queue() for a in range(size) for b in machines[a].peers}
        for a, b in boxes:
            links[a][b] = Pipe(boxes[a, b], boxes[b, a])
        results = asyncio.gather(*map(exchange, machines, range(size)))
        results = await asyncio.wait_for(results, 120)
        assert all(box.empty() for box in boxes.values())
        return results, [[msg for pipe in own.values() for msg in pipe.written] for own in links]

    return asyncio.run(run())


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 13, 32])
@pytest.mark.parametrize("length", [1, 5, 101])
@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_reduce(monkeypatch, size, length, combine):
    monkeypatch.setattr(_butterfly, "HALVED_BYTES", 16)
    values = np.random.default_rng(0).integers(-(2**31), 2**31, (size, length), np.int32)
    results, _ = on_machines(size, lambda machine, rank: machine.reduce(values[rank], combine))
    for result in results:
        np.testing.assert_array_equal(result, combine.reduce(values, dtype=np.int32), strict=True)


@pytest.mark.parametrize("size", [1, 2, 3, 6, 32])
def test_gather_is_in_the_order_of_rank(size):
    items = [bytes([rank]) * rank for rank in range(size)]
    results, _ = on_machines(size, lambda machine, rank: machine.gather(items[rank]))
    assert results == [items] * size


def test_traffic_of_32_machines():
    small, large = np.ones(20_000, np.int32), np.ones(400_000, np.int32)
    _, written = on_machines(32, lambda machine, _: machine.reduce(small, np.add))
    assert {len(messages) for messages in written} == {5}
    _, written = on_machines(32, lambda machine, _: machine.reduce(large, np.add))
    assert max(sum(map(len, messages)) for messages in written) <= 2.25 * large.nbytes
