# The first few of many items, in order. A key is a float's rank above the item's number.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MOST_INSERTED = 64  # more keys are kept in a heap


cdef inline uint64_t key_of(float value, uint32_t item) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return <uint64_t>(bits ^ (<uint32_t>(<int32_t>bits >> 31) | 0x80000000U)) << 32 | item


cdef inline void sink(
    uint64_t key, uint64_t* heap, Py_ssize_t place, Py_ssize_t size
) noexcept nogil:
    """Put the key at this place or below, in a heap with its greatest on top."""
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] < key:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = key


cdef inline void least_by_heap(
    const uint64_t* keys, Py_ssize_t count, uint64_t flip, Py_ssize_t wanted, uint64_t* least
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t key
    for i in range(wanted - 1, -1, -1):
        sink(keys[i] ^ flip, least, i, wanted)
    for i in range(wanted, count):
        if keys[i] ^ flip < least[0]:
            sink(keys[i] ^ flip, least, 0, wanted)
    for i in range(wanted - 1, 0, -1):
        key, least[i] = least[i], least[0]
        sink(key, least, 0, i)


cdef inline void least_by_insertion(
    const uint64_t* keys, Py_ssize_t count, uint64_t flip, Py_ssize_t wanted, uint64_t* least
) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef uint64_t key
    for i in range(count):
        key = keys[i] ^ flip
        if i >= wanted and key > least[wanted - 1]:
            continue
        place = min(i, wanted - 1)
        while place > 0 and least[place - 1] > key:
            least[place] = least[place - 1]
            place -= 1
        least[place] = key


cdef inline void keep_least(
    const uint64_t* keys, Py_ssize_t count, uint64_t flip, Py_ssize_t wanted, uint64_t* least
) noexcept nogil:
    """The `wanted` least of the keys, in order. Flipping their bits gives the greatest."""
    cdef Py_ssize_t i
    if wanted > MOST_INSERTED:
        least_by_heap(keys, count, flip, wanted, least)
    elif wanted > 0:
        least_by_insertion(keys, count, flip, wanted, least)
    for i in range(wanted):
        least[i] ^= flip
