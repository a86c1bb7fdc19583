# The leaves that wait to be split. An item is any struct whose first field is its Priority.

from libc.stdint cimport int32_t
from libc.string cimport memcpy


cdef struct Priority:  # the lowest level comes first, then the greatest gain, then the first node
    int32_t level
    int32_t node
    double gain


cdef struct Heap:
    char* items
    Py_ssize_t count


cdef inline bint precedes(const void* item, const void* other) noexcept nogil:
    cdef Priority a = (<const Priority*>item)[0], b = (<const Priority*>other)[0]
    if a.level != b.level:
        return a.level < b.level
    return a.node < b.node if a.gain == b.gain else a.gain > b.gain


cdef inline void push(Heap* heap, const void* item, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t place = heap.count
    heap.count += 1
    while place and precedes(item, heap.items + (place - 1) // 2 * size):
        memcpy(heap.items + place * size, heap.items + (place - 1) // 2 * size, size)
        place = (place - 1) // 2
    memcpy(heap.items + place * size, item, size)


cdef inline void pop(Heap* heap, void* item, Py_ssize_t size) noexcept nogil:
    cdef char* items = heap.items
    cdef Py_ssize_t place = 0, child = 1, last = heap.count - 1
    heap.count = last
    memcpy(item, items, size)
    while child < last:
        child += child + 1 < last and precedes(items + (child + 1) * size, items + child * size)
        if precedes(items + last * size, items + child * size):
            break
        memcpy(items + place * size, items + child * size, size)
        place, child = child, 2 * child + 1
    if last:
        memcpy(items + place * size, items + last * size, size)
