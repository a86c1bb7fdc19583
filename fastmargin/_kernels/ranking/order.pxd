# A query's rows from the highest value to the lowest. Equal values keep the order of their rows.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.ranking.queries cimport Batch, Query, padded, take
from fastmargin._kernels.runtime.elementary cimport ShortWord, bits_of


cdef enum:
    PLACE_BITS = 9
    MOST_COUNTED = 512  # rows that are ranked by counting; a place fits PLACE_BITS
    SORTER_BYTES = 28  # of scratch memory for each row


cdef struct Sorter:
    double* values  # of the latest query, by place
    uint64_t* keys
    uint64_t* spare_keys
    int32_t* spare_order


cdef inline Sorter sorter_for(Batch* batch) noexcept nogil:
    cdef Py_ssize_t size = batch.queries[0].size
    cdef Sorter sorter
    sorter.values = <double*>take(batch, size, 8)
    sorter.keys = <uint64_t*>take(batch, size, 8)
    sorter.spare_keys = <uint64_t*>take(batch, size, 8)
    sorter.spare_order = <int32_t*>take(batch, size, 4)
    return sorter


cdef inline void rank_rows(
    Sorter* sorter, const Query* query, const double* by_row, int32_t* order
) noexcept nogil:
    """Write the place in the query of the row at each rank."""
    cdef Py_ssize_t place
    for place in range(query.size):
        sorter.values[place] = by_row[query.rows[place]]
    rank_values(sorter, query.size, order)


cdef inline void rank_values(Sorter* sorter, Py_ssize_t size, int32_t* order) noexcept nogil:
    if size <= MOST_COUNTED:
        rank_by_counting(sorter.values, <int>size, order)
        settle_near_ties(sorter.values, <int>size, order)
    else:
        rank_by_digits(sorter, size, order)


cdef inline void rank_by_counting(const double* values, int size, int32_t* order) noexcept nogil:
    """A row's rank is the number of keys below its own, which vectors count without a branch.

    A key is the leading bits of the value, and then the place, so no two are equal.
    """
    cdef int32_t keys[MOST_COUNTED]
    cdef int32_t ranks[MOST_COUNTED]
    cdef int32_t key
    cdef const int32_t* others
    cdef ShortWord word
    cdef int i, group, whole = <int>padded(size)
    for i in range(whole):
        word.real = <float>(values[0] - values[i]) + <float>0  # which makes the two zeros one
        key = <int32_t>(word.bits ^ (<uint32_t>(<int32_t>word.bits >> 31) >> 1))
        keys[i] = (key & -(1 << PLACE_BITS) | i) if i < size else 0x7FFFFFFF
        ranks[i] = 0
    for group in range((size + 7) // 8):
        others = keys + 8 * group
        for i in range(whole):
            key = keys[i]
            ranks[i] += (
                (others[0] < key) + (others[1] < key) + (others[2] < key) + (others[3] < key)
                + (others[4] < key) + (others[5] < key) + (others[6] < key) + (others[7] < key)
            )
    for i in range(size):
        order[ranks[i]] = i


cdef inline void settle_near_ties(const double* values, int size, int32_t* order) noexcept nogil:
    """An insertion sort, for the few values that differ only past their keys' bits."""
    cdef int rank, to
    cdef int32_t place
    cdef double lowest = values[order[0]]
    for rank in range(1, size):
        place, to = order[rank], rank
        if not values[place] > lowest:
            lowest = values[place]
            continue
        while to and values[order[to - 1]] < values[place]:
            order[to] = order[to - 1]
            to -= 1
        order[to] = place


cdef inline void rank_by_digits(Sorter* sorter, Py_ssize_t size, int32_t* order) noexcept nogil:
    """A radix sort, whose time is in proportion to the rows."""
    cdef uint32_t counts[8][256]
    cdef uint64_t* keys = sorter.keys
    cdef uint64_t* next_keys = sorter.spare_keys
    cdef int32_t* places = order
    cdef int32_t* next_places = sorter.spare_order
    cdef uint64_t key
    cdef uint32_t to
    cdef Py_ssize_t i, digit
    memset(counts, 0, sizeof(counts))
    for i in range(size):
        key = bits_of(sorter.values[i] + 0.0)  # which makes the two zeros one
        keys[i], places[i] = key if key >> 63 else key ^ 0x7FFFFFFFFFFFFFFFULL, <int32_t>i
        for digit in range(8):
            counts[digit][keys[i] >> 8 * digit & 255] += 1
    for digit in range(8):
        if counts[digit][keys[0] >> 8 * digit & 255] == size:
            continue
        to = 0
        for i in range(256):
            counts[digit][i], to = to, to + counts[digit][i]
        for i in range(size):
            key = keys[i]
            to = counts[digit][key >> 8 * digit & 255]
            counts[digit][key >> 8 * digit & 255] = to + 1
            next_keys[to], next_places[to] = key, places[i]
        keys, next_keys, places, next_places = next_keys, keys, next_places, places
    if places != order:
        memcpy(order, places, size * sizeof(int32_t))
