# A shard's rows by level, for columns of many levels.
#
# Trees peel a few levels at a time off a large node. Visiting those levels' rows is far less work
# than sweeping the column.

from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.boosting.types cimport WORD
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.tree.features cimport Feature, Features


cdef struct Postings:  # of one feature; they are filled when it is first split
    uint32_t* rows  # counted from the shard's first
    uint32_t* starts  # of each bin's rows, and their end
    bint is_filled


cdef inline bint has_many_levels(const Feature* feature) noexcept nogil:
    return feature.is_categorical and feature.is_wide and feature.rows == NULL


cdef inline Postings* new_postings(
    Features features, Py_ssize_t n_rows, Py_ssize_t most_bytes, Arena arena
) except? NULL:
    """For each feature. NULL if none has many levels, or if they would need too much memory."""
    cdef Postings* postings
    cdef Py_ssize_t f, size = 0
    for f in range(features.count):
        size += has_many_levels(&features.at[f]) * (n_rows + features.at[f].size)
    if not 0 < size * <Py_ssize_t>sizeof(uint32_t) <= most_bytes:
        return NULL
    postings = <Postings*>arena.zeros(features.count, sizeof(Postings))
    for f in range(features.count):
        if has_many_levels(&features.at[f]):
            postings[f].rows = <uint32_t*>arena.take(n_rows, sizeof(uint32_t))
            postings[f].starts = <uint32_t*>arena.zeros(features.at[f].size + 2, sizeof(uint32_t))
    return postings


cdef inline void fill(
    Postings* postings, const uint16_t* codes, Py_ssize_t n_rows, Py_ssize_t n_bins
) noexcept nogil:
    cdef uint32_t* starts = postings.starts
    cdef Py_ssize_t row, b
    for row in range(n_rows):
        starts[codes[row] + 2] += 1
    for b in range(n_bins):
        starts[b + 2] += starts[b + 1]
    for row in range(n_rows):
        postings.rows[starts[codes[row] + 1]] = row
        starts[codes[row] + 1] += 1
    postings.is_filled = True


cdef inline Py_ssize_t rows_at(
    const Postings* postings, const uint16_t* levels, Py_ssize_t n_levels
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(n_levels):
        count += postings.starts[levels[i] + 1] - postings.starts[levels[i]]
    return count


cdef inline int32_t move_levels(
    const Postings* postings, const uint16_t* levels, Py_ssize_t n_levels, uint64_t* source,
    uint64_t* target,
) noexcept nogil:
    """Move these levels' rows from one mask to another, and return their number."""
    cdef const uint32_t* rows = postings.rows
    cdef Py_ssize_t i, entry
    cdef int32_t count = 0
    cdef uint32_t row
    cdef uint64_t bit
    for i in range(n_levels):
        for entry in range(postings.starts[levels[i]], postings.starts[levels[i] + 1]):
            row = rows[entry]
            bit = source[row // WORD] & <uint64_t>1 << row % WORD
            source[row // WORD] ^= bit
            target[row // WORD] |= bit
            count += bit != 0
    return count
