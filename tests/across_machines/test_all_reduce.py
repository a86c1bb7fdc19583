import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastmargin.dask import _all_reduce
from fastmargin.dask._all_reduce import AllReduce
from fastmargin.dask._sockets import SocketLink


class CountingLink(SocketLink):
    def __init__(self, connection, sizes):
        connection.setblocking(False)
        super().__init__(connection, lambda: None)
        self.sizes = sizes

    def _sending(self, message):
        self.sizes.append(len(message))
        return super()._sending(message)


def on_machines(size, exchange):
    """Each machine's result, and the sizes of the messages that it sent."""
    machines, sizes = [AllReduce(rank, size) for rank in range(size)], [[] for _ in range(size)]
    with ThreadPoolExecutor(size) as pool, contextlib.ExitStack() as opened:
        for pair in [(a, b) for a in range(size) for b in machines[a].peers if a < b]:
            for rank, peer, end in zip(pair, pair[::-1], socket.socketpair(), strict=True):
                link = CountingLink(opened.enter_context(end), sizes[rank])
                machines[rank].links[peer] = opened.enter_context(contextlib.closing(link))
        return list(pool.map(exchange, machines, range(size), timeout=120)), sizes


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 13])
@pytest.mark.parametrize("length", [0, 1, 5, 101])
@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_reduce(monkeypatch, size, length, combine):
    monkeypatch.setattr(_all_reduce, "HALVED_BYTES", 16)
    values = np.random.default_rng(0).integers(-(2**31), 2**31, (size, length), np.int32)
    expected = combine.reduce(values, dtype=np.int32)
    on_machines(size, lambda machine, rank: machine.reduce(values[rank], combine))
    assert (values == expected).all()


@pytest.mark.parametrize("size", [1, 2, 3, 6, 16])
def test_gather_gives_one_order_everywhere(size):
    items = [bytes([rank]) * rank for rank in range(size)]
    results, _ = on_machines(size, lambda machine, rank: machine.gather(items[rank]))
    assert sorted(results[0]) == items
    assert results == results[:1] * size


def test_traffic_of_16_machines():
    small, large = np.ones((16, 20_000), np.int32), np.ones((16, 400_000), np.int32)
    _, written = on_machines(16, lambda machine, rank: machine.reduce(small[rank], np.add))
    assert {len(messages) for messages in written} == {4}
    _, written = on_machines(16, lambda machine, rank: machine.reduce(large[rank], np.add))
    assert max(map(sum, written)) <= 2.25 * large[0].nbytes
    assert (large == 16).all()


def test_a_wait_ends_when_the_peer_leaves_or_the_check_fails():
    def give_up():
        raise TimeoutError

    near, far = socket.socketpair()
    near.setblocking(False)
    with near, far, contextlib.closing(SocketLink(near, give_up)) as link:
        with pytest.raises(TimeoutError):
            link.receive()
        far.close()
        with pytest.raises(ConnectionError):
            link.receive()
