"""Combine one value from each of n machines on all of them, in about log₂ n exchanges each.

Machines whose ranks differ in one bit swap what they have, bit after bit. One beyond the largest
power of two hands its value to a twin below it, and gets the result from there.
"""

from typing import Any, Protocol

import numpy as np

HALVED_BYTES = 2**19  # above this, sending less is worth twice the exchanges


class Transport(Protocol):
    """Carries lists of byte buffers to and from ranks. A send does not wait for its receiver."""

    async def send(self, peer: int, frames: list[Any]) -> None: ...

    async def receive(self, peer: int) -> list[Any]: ...


class AllReduce:
    """The place of one machine, whose `transport` must reach each of its `peers`."""

    def __init__(self, rank: int, size: int, transport: Transport) -> None:
        self._rank, self._transport = rank, transport
        n_bits = size.bit_length() - 1
        twin = rank ^ (1 << n_bits)
        self._twin = twin if twin < size else None
        self._is_extra = twin < rank
        self._partners = [] if self._is_extra else [rank ^ (1 << bit) for bit in range(n_bits)]
        self.peers = self._partners + ([] if self._twin is None else [twin])

    async def gather(self, item: bytes) -> list[Any]:
        """Every machine's item, in the same order on all."""
        transport, twin, items = self._transport, self._twin, [item]
        if twin is not None:
            if self._is_extra:
                await transport.send(twin, items)
                return await transport.receive(twin)
            items = items + await transport.receive(twin)
        for partner in self._partners:
            await transport.send(partner, items)
            theirs = await transport.receive(partner)
            items = items + theirs if self._rank < partner else theirs + items
        if twin is not None:
            await transport.send(twin, items)
        return items

    async def reduce(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Combine contiguous vectors of one length and dtype, element by element."""
        twin = self._twin
        if twin is not None:
            if self._is_extra:
                await self._send(twin, values)
                return await self._receive(twin, values.dtype)
            values = combine(values, await self._receive(twin, values.dtype))
        values = await self._reduce_with(self._partners, values, combine)
        if twin is not None:
            await self._send(twin, values)
        return values

    async def _reduce_with(
        self, partners: list[int], values: np.ndarray, combine: np.ufunc
    ) -> np.ndarray:
        if not partners:
            return values
        partner, *later = partners
        if values.nbytes <= HALVED_BYTES or not later:
            values = combine(*await self._swap(partner, values, values))
            return await self._reduce_with(later, values, combine)
        kept, given = np.array_split(values, 2)[:: 1 if self._rank < partner else -1]
        half = combine(*await self._swap(partner, given, kept))
        half = await self._reduce_with(later, half, combine)
        return np.concatenate(await self._swap(partner, half, half))

    async def _swap(self, peer: int, given: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
        """What was kept and what came, by rank, so that both sides compute the very same thing."""
        await self._send(peer, given)
        theirs = await self._receive(peer, kept.dtype)
        return [kept, theirs] if self._rank < peer else [theirs, kept]

    async def _send(self, peer: int, values: np.ndarray) -> None:
        await self._transport.send(peer, [values.view(np.uint8).data])

    async def _receive(self, peer: int, dtype: np.dtype) -> np.ndarray:
        (frame,) = await self._transport.receive(peer)
        return np.frombuffer(frame, dtype)
