"""Combine one value from each of n machines on all of them, in about log₂ n exchanges each.

Machines whose ranks differ in one bit swap what they have, bit after bit. Those beyond the largest
power of two hand their value to a deputy first, and get the result from it.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from distributed.protocol import to_serialize

_Value = TypeVar("_Value")

HALVED_BYTES = 2**19  # above this, sending less is worth twice the exchanges


class Link(Protocol):
    """The part of a Dask comm that is used. A write does not wait for its reader."""

    async def read(self) -> Any: ...

    async def write(self, msg: Any) -> Any: ...


class Butterfly:
    """The place of one machine. `links` must come to hold a link to each of its `peers`."""

    def __init__(self, rank: int, size: int, links: Mapping[int, Link]) -> None:
        self._rank, self._links = rank, links
        n_bits = size.bit_length() - 1
        self._is_extra = rank >= 1 << n_bits
        self._twin = rank ^ (1 << n_bits) if rank ^ (1 << n_bits) < size else None
        self._partners = [] if self._is_extra else [rank ^ (1 << bit) for bit in range(n_bits)]
        self.peers = self._partners + ([] if self._twin is None else [self._twin])

    async def gather(self, item: bytes) -> list[bytes]:
        """Every machine's item, by rank."""

        async def send(peer: int, items: dict[int, bytes]) -> None:
            await self._links[peer].write([(k, to_serialize(each)) for k, each in items.items()])

        async def receive(peer: int) -> dict[int, bytes]:
            return dict(await self._links[peer].read())

        async def spread(items: dict[int, bytes]) -> dict[int, bytes]:
            for partner in self._partners:
                await send(partner, items)
                items = items | await receive(partner)
            return items

        items = await self._with_twin({self._rank: item}, send, receive, dict.__or__, spread)
        return [items[rank] for rank in range(len(items))]

    async def reduce(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Combine vectors of one length and dtype, element by element."""

        async def send(peer: int, part: np.ndarray) -> None:
            # Plain bytes travel in a message's header, which Dask neither pickles nor compresses.
            await self._links[peer].write(part.tobytes())

        async def receive(peer: int) -> np.ndarray:
            return np.frombuffer(await self._links[peer].read(), values.dtype)

        async def swap(peer: int, given: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, ...]:
            """In the order of rank, so that both sides compute the very same thing."""
            await send(peer, given)
            theirs = await receive(peer)
            return (kept, theirs) if self._rank < peer else (theirs, kept)

        async def spread(part: np.ndarray, step: int = 0) -> np.ndarray:
            if step == len(self._partners):
                return part
            partner = self._partners[step]
            if part.nbytes <= HALVED_BYTES or step + 1 == len(self._partners):
                return await spread(combine(*await swap(partner, part, part)), step + 1)
            kept, given = np.array_split(part, 2)[:: 1 if self._rank < partner else -1]
            half = await spread(combine(*await swap(partner, given, kept)), step + 1)
            return np.concatenate(await swap(partner, half, half))

        return await self._with_twin(values, send, receive, combine, spread)

    async def _with_twin(
        self,
        value: _Value,
        send: Callable[[int, _Value], Awaitable[None]],
        receive: Callable[[int], Awaitable[_Value]],
        combine: Callable[[_Value, _Value], _Value],
        spread: Callable[[_Value], Awaitable[_Value]],
    ) -> _Value:
        if self._twin is None:
            return await spread(value)
        if self._is_extra:
            await send(self._twin, value)
            return await receive(self._twin)
        result = await spread(combine(value, await receive(self._twin)))
        await send(self._twin, result)
        return result
