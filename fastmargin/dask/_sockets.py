"""Messages over a connected socket, in the calling thread and straight from the caller's memory.

Through a Dask comm, each message would pass an event loop, a serialiser and several copies, which
together take far longer than a short message needs to travel.
"""

import selectors
import socket
import ssl
import struct
from collections.abc import Callable, Iterator

import numpy as np

POLL_SECONDS = 0.25
_LENGTH = struct.Struct("<Q")
_SHORT = 2**16  # bytes up to which a message is copied, to go in one packet with its length
_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class SocketLink:
    """A `Link` over a non-blocking socket, with or without TLS.

    `check` is called whenever it has to wait, and raises an error to give up.
    """

    def __init__(self, connection: socket.socket, check: Callable[[], None]) -> None:
        self._socket, self._check = connection, check
        self._buffer = np.empty(0, np.uint8)
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)

    def send(self, message: memoryview) -> None:
        self._finish(self._sending(message))

    def receive(self) -> memoryview:
        self._finish(self._receiving())
        return self._received

    def swap(self, message: memoryview) -> memoryview:
        self._finish(self._sending(message), self._receiving())
        return self._received

    def close(self) -> None:
        """The socket stays with its owner."""
        self._selector.close()

    def _finish(self, *transfers: Iterator[int]) -> None:
        """Each transfer goes as far as it can, and then yields the event that it waits for."""
        while events := sum(next(transfer, 0) for transfer in transfers):
            self._check()
            self._selector.modify(self._socket, events)
            self._selector.select(POLL_SECONDS)

    def _sending(self, message: memoryview) -> Iterator[int]:
        length = _LENGTH.pack(len(message))
        parts: list[bytes | memoryview] = [length, message]
        for part in [length + message] if len(message) <= _SHORT else parts:
            rest = memoryview(part)
            while rest:
                try:
                    rest = rest[self._socket.send(rest) :]
                except _NOT_READY:
                    yield selectors.EVENT_WRITE

    def _receiving(self) -> Iterator[int]:
        header = bytearray(_LENGTH.size)
        yield from self._filling(memoryview(header))
        (length,) = _LENGTH.unpack(header)
        if length > len(self._buffer):
            self._buffer = np.empty(length, np.uint8)
        self._received = self._buffer.data[:length]
        yield from self._filling(self._received)

    def _filling(self, rest: memoryview) -> Iterator[int]:
        while rest:
            try:
                count = self._socket.recv_into(rest)
            except _NOT_READY:
                yield selectors.EVENT_READ
                continue
            if not count:
                raise ConnectionResetError("The connection was closed.")
            rest = rest[count:]
