"""Combine one value from each of n machines on all of them, in about log₂ n exchanges each.

Machines whose ranks differ in one bit swap what they have, bit after bit. One beyond the largest
power of two hands its value to a twin below it, and gets the result from there.
"""

import pickle
from typing import Protocol

import numpy as np

HALVED_BYTES = 2**19  # above this, sending less is worth twice the exchanges


class Link(Protocol):
    """Carries messages of bytes to and from one peer. One that came is valid until the next."""

    def send(self, message: memoryview) -> None: ...

    def receive(self) -> memoryview: ...

    def swap(self, message: memoryview) -> memoryview:
        """Both at once, while the peer does the same."""


class AllReduce:
    """The place of one machine, which needs a link to each of its `peers`."""

    def __init__(self, rank: int, size: int) -> None:
        n_bits = size.bit_length() - 1
        twin = rank ^ (1 << n_bits)
        self._rank, self._twin = rank, twin if twin < size else None
        self._partners = [] if twin < rank else [rank ^ (1 << bit) for bit in range(n_bits)]
        self.peers = self._partners + ([] if self._twin is None else [twin])
        self.links: dict[int, Link] = {}

    def gather(self, item: bytes) -> list[bytes]:
        """Every machine's item, in the same order on all."""
        twin, items = self._twin, [item]
        if twin is not None:
            if twin < self._rank:
                self.links[twin].send(_packed(items))
                return pickle.loads(self.links[twin].receive())
            items += pickle.loads(self.links[twin].receive())
        for partner in self._partners:
            theirs = pickle.loads(self.links[partner].swap(_packed(items)))
            items = items + theirs if self._rank < partner else theirs + items
        if twin is not None:
            self.links[twin].send(_packed(items))
        return items

    def reduce(self, values: np.ndarray, combine: np.ufunc) -> None:
        """Combine contiguous vectors of one length and dtype, element by element and in place."""
        twin = self._twin
        if twin is not None:
            if twin < self._rank:
                self.links[twin].send(_bytes(values))
                _bytes(values)[:] = self.links[twin].receive()
                return
            self._combine(values, twin, self.links[twin].receive(), combine)
        self._reduce_with(self._partners, values, combine)
        if twin is not None:
            self.links[twin].send(_bytes(values))

    def _reduce_with(self, partners: list[int], values: np.ndarray, combine: np.ufunc) -> None:
        if not partners:
            return
        partner, *later = partners
        link = self.links[partner]
        if values.nbytes <= HALVED_BYTES or not later:
            self._combine(values, partner, link.swap(_bytes(values)), combine)
            self._reduce_with(later, values, combine)
            return
        kept, given = np.array_split(values, 2)[:: 1 if self._rank < partner else -1]
        self._combine(kept, partner, link.swap(_bytes(given)), combine)
        self._reduce_with(later, kept, combine)
        _bytes(given)[:] = link.swap(_bytes(kept))

    def _combine(self, own: np.ndarray, peer: int, message: memoryview, combine: np.ufunc) -> None:
        """In the order of the ranks, so that both sides compute the very same thing."""
        theirs = np.frombuffer(message, own.dtype)
        combine(*((own, theirs) if self._rank < peer else (theirs, own)), out=own)


def _bytes(values: np.ndarray) -> memoryview:
    return values.view(np.uint8).data


def _packed(items: list[bytes]) -> memoryview:
    return memoryview(pickle.dumps(items))
