"""Memory that lives as long as its arena. Each piece has cache lines of its own."""

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.string cimport memcpy, memset

cdef enum:
    CACHE_LINE = 64
    LARGE = 1 << 17  # bytes from which NumPy's huge pages and lazy zeros repay its overhead


@cython.no_gc
cdef class Arena:
    def __cinit__(self):
        self.blocks = []

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return allocate(self.blocks, count, size, False)

    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return allocate(self.blocks, count, size, True)

    cdef int extend(self, void* pointer, Py_ssize_t kept, Py_ssize_t count, size_t size) except -1:
        """Move the array that `pointer` is the address of to a longer piece, with `kept` items."""
        cdef void* longer = self.take(count, size)
        if kept:
            memcpy(longer, (<void**>pointer)[0], kept * size)
        (<void**>pointer)[0] = longer
        return 0


cdef void* allocate(list blocks, Py_ssize_t count, Py_ssize_t size, bint zeroed) except NULL:
    if count < 0 or <double>count * size > 1e18:
        raise MemoryError
    cdef size_t address, n_bytes = count * size + 3 * CACHE_LINE
    if n_bytes < LARGE:
        block = PyBytes_FromStringAndSize(NULL, n_bytes)
        address = <size_t>memset(PyBytes_AsString(block), 0, zeroed * n_bytes)
    else:
        block = (np.zeros if zeroed else np.empty)(n_bytes, np.uint8)
        address = block.ctypes.data
    blocks.append(block)
    return <void*>(address + CACHE_LINE - address % CACHE_LINE)
