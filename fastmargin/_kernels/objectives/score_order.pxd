# Scores as integers in the same order, and a sort of rows by them.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.runtime.elementary cimport bits_of, real_of

cdef enum:
    CELL_BITS = 13  # at most; the counts then fit the first cache
    MOST_INSERTED = 24  # items of one cell; more are spread over cells again


cdef struct Item:
    uint64_t key
    int64_t amount


cdef inline uint64_t key_of(double value) noexcept nogil:
    cdef uint64_t bits = bits_of(value + 0.0)  # the sum turns -0 into 0
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | 1ULL << 63)


cdef inline double value_of(uint64_t key) noexcept nogil:
    return real_of(key ^ 1ULL << 63 if key >> 63 else ~key)


cdef inline int shift_to_fit(uint64_t span, int bits) noexcept nogil:
    """The least shift that leaves `span` with no more than so many bits."""
    cdef int shift = 0, step = 32
    while step:
        shift += step if span >> shift >> step >> bits else 0
        step >>= 1
    return shift + (span >> shift >> bits != 0)


cdef inline void insert_all(const Item* items, Py_ssize_t count, Item* out) noexcept nogil:
    """An insertion sort, which may be in place."""
    cdef Py_ssize_t i, place
    cdef Item item
    for i in range(count):
        item, place = items[i], i
        while place and out[place - 1].key > item.key:
            out[place] = out[place - 1]
            place -= 1
        out[place] = item


cdef inline void sort_items(
    Item* items, Py_ssize_t count, Item* spare, uint32_t* cells
) noexcept nogil:
    """Spread the items over a few times as many cells, which leaves them nearly in order.

    Each level of the recursion takes at least six bits off the range of the keys.
    """
    cdef uint64_t least = ~0ULL, greatest = 0, cell
    cdef uint32_t place = 0, fullest = 0, size
    cdef Py_ssize_t i, start = 0
    cdef int bits = 6, shift
    if count <= MOST_INSERTED:
        insert_all(items, count, items)
        return
    for i in range(count):
        least, greatest = min(least, items[i].key), max(greatest, items[i].key)
    if least == greatest:
        return
    while bits < CELL_BITS and 1 << bits < 2 * count:
        bits += 1
    shift = shift_to_fit(greatest - least, bits)
    cdef Py_ssize_t n_cells = ((greatest - least) >> shift) + 1
    memset(cells, 0, n_cells * sizeof(uint32_t))
    for i in range(count):
        cells[(items[i].key - least) >> shift] += 1
    for i in range(n_cells):
        size = cells[i]
        cells[i], place, fullest = place, place + size, max(fullest, size)
    for i in range(count):
        cell = (items[i].key - least) >> shift
        place = cells[cell]
        cells[cell] = place + 1
        memcpy(spare + place, items + i, sizeof(Item))
    while fullest > MOST_INSERTED and start + MOST_INSERTED < count:
        cell, i = (spare[start].key - least) >> shift, start + MOST_INSERTED
        if (spare[i].key - least) >> shift == cell:
            while i < count and (spare[i].key - least) >> shift == cell:
                i += 1
            sort_items(spare + start, i - start, items, cells)
            start = i
        else:
            start += 1
    insert_all(spare, count, items)
