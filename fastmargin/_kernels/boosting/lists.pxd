# Divide a list of rows by a feature's byte codes, which mostly miss the cache.
#
# A loop that only fetches codes keeps the most misses in flight, so they are tested afterwards.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmargin._kernels.boosting.masks cimport Shard, Strided, beyond
from fastmargin._kernels.boosting.sieve cimport Sieve, make_sieve, may_go_left
from fastmargin._kernels.boosting.types cimport WORD, Rule
from fastmargin._kernels.tree.partition cimport PARTITIONS_EIGHT, partition_eight

cdef enum:
    FETCHED = 512  # codes at a time
    WORDS = 8  # that hold a bit for each


cdef inline Py_ssize_t divide_list(
    Strided source, const Rule* rule, const Shard* shard, const uint32_t* rows, Py_ssize_t count,
    uint32_t* out,
) noexcept nogil:
    """Returns how many rows went left, to the front of `out`. The others are at its back."""
    cdef const uint32_t* end = rows + count
    cdef uint32_t* front = out
    cdef uint32_t* back = out + count
    cdef uint8_t codes[FETCHED]
    cdef Sieve sieve
    cdef uint64_t sides[WORDS]
    cdef Py_ssize_t i, size, right
    cdef int first = not rule.missing_left, last = rule.last_left_bin
    if rule.n_levels:
        make_sieve(rule, shard.sets, &sieve)
    while PARTITIONS_EIGHT and end - rows >= 16:  # so that the two stores cannot overlap
        size = min(<Py_ssize_t>FETCHED, (end - rows - 8) & -8)
        for i in range(size):
            codes[i] = source.codes[rows[i] * source.stride]
        for i in range((size + WORD - 1) // WORD):
            if rule.n_levels:
                sides[i] = ~may_go_left[uint8_t](codes + WORD * i, &sieve)
            else:
                sides[i] = beyond[uint8_t](codes + WORD * i, first, last)
        for i in range(size // 8):
            right = partition_eight(rows, (<uint8_t*>sides)[i], front, back)
            front, back, rows = front + 8 - right, back - right, rows + 8
    while rows < end:
        right = shard.goes_right[source.codes[rows[0] * source.stride]]
        front[0] = (back - 1)[0] = rows[0]
        front, back, rows = front + 1 + right, back + right, rows + 1
    return front - out
