# Both ends of an order of keys. Comparing all pairs of a few keys in vectors beats a sort, whose
# branches cannot be predicted.

from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, uint8_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.tree.ordering cimport keep_least

cdef enum:
    LANES = 32  # values that are ranked in one pass
    GROUPS = 64
    FEW_KEYS = 128  # more are thinned out first
    MOST_RANKED = 256


cdef inline int32_t value_in(uint64_t key) noexcept nogil:
    return <int32_t>(key >> 32 ^ 0x80000000U)


cdef inline void count_below(
    const int32_t* values, Py_ssize_t count, int32_t* ranks
) noexcept nogil:
    """For each value, how many are less. Both arrays are padded to whole passes."""
    cdef int32_t below[LANES]
    cdef Py_ssize_t start, i, k
    for start in range((count + LANES - 1) // LANES):
        for k in range(LANES):
            below[k] = 0
        for i in range(count):
            for k in range(LANES):
                below[k] += values[i] < values[LANES * start + k]
        for k in range(LANES):
            ranks[LANES * start + k] = below[k]


cdef inline int32_t nth_least(const int32_t* of_groups, int32_t n) noexcept nogil:
    cdef int32_t ranks[GROUPS]
    cdef int32_t value, found = INT32_MIN
    cdef Py_ssize_t k
    count_below(of_groups, GROUPS, ranks)
    for k in range(GROUPS):
        value = of_groups[k]
        found = max(found, value if ranks[k] < n else <int32_t>INT32_MIN)
    return found


cdef inline Py_ssize_t drop_middle(
    uint64_t* keys, Py_ssize_t count, Py_ssize_t wanted
) noexcept nogil:
    """An end reaches no further than the extremes of as many groups do. Returns what is left."""
    cdef int32_t lows[GROUPS]
    cdef int32_t highs[GROUPS]  # with their bits flipped
    cdef Py_ssize_t i, k, n_kept = 0
    cdef int32_t value, low, high
    for k in range(GROUPS):
        lows[k] = highs[k] = INT32_MAX
    for i in range(count // GROUPS):
        for k in range(GROUPS):
            value = value_in(keys[GROUPS * i + k])
            lows[k], highs[k] = min(lows[k], value), min(highs[k], ~value)
    low, high = nth_least(lows, wanted), ~nth_least(highs, wanted)
    for i in range(count):
        value = value_in(keys[i])
        keys[n_kept] = keys[i]
        n_kept += (value <= low) | (value >= high)
    return n_kept


cdef inline void sort_few(const uint64_t* keys, Py_ssize_t count, uint64_t* out) noexcept nogil:
    cdef int32_t values[MOST_RANKED + LANES]
    cdef int32_t ranks[MOST_RANKED]
    cdef uint8_t n_tied[MOST_RANKED]
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = value_in(keys[i])
    memset(values + count, 0, LANES * sizeof(int32_t))
    memset(n_tied, 0, sizeof(n_tied))
    count_below(values, count, ranks)
    for i in range(count):
        out[ranks[i] + n_tied[ranks[i]]] = keys[i]
        n_tied[ranks[i]] += 1


cdef inline void sort_ends(
    uint64_t* keys, Py_ssize_t count, Py_ssize_t wanted, uint64_t* ends
) noexcept nogil:
    """The `wanted` least keys in order, then as many from the greatest down.

    The keys must come in the order of their items, and are used up.
    """
    cdef uint64_t ordered[MOST_RANKED]
    cdef Py_ssize_t i
    if count > FEW_KEYS and wanted <= GROUPS:
        count = drop_middle(keys, count, wanted)
    if count > MOST_RANKED:
        for i in range(2):
            keep_least(keys, count, -<uint64_t>i, wanted, ends + i * wanted)
        return
    sort_few(keys, count, ordered)
    for i in range(wanted):
        ends[i], ends[wanted + i] = ordered[i], ordered[count - 1 - i]
