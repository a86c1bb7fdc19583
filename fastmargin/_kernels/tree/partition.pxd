# Send a list of rows to two children: the left ones to the front of another buffer, and the right
# ones to its back. Nothing is copied back, and either child stays monotone, as prefetchers need.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.tree.features cimport Code, Feature


cdef extern from "tree/partition.h" nogil:
    const bint PARTITIONS_EIGHT "FM_PARTITIONS_EIGHT"
    Py_ssize_t partition_eight "fm_partition_eight" (
        const uint32_t* rows, size_t mask, uint32_t* front, uint32_t* back
    ) noexcept


cdef inline void mark_sides(
    int32_t n_bins, int32_t last_left_bin, const uint16_t* levels, int32_t n_levels,
    bint missing_left, int8_t* goes_right,
) noexcept nogil:
    """0 for a bin that goes left, and all ones for one that goes right."""
    cdef int32_t i
    memset(goes_right, -1, n_bins)
    memset(goes_right, 0, last_left_bin + 1)
    for i in range(n_levels):
        goes_right[levels[i]] = 0
    goes_right[0] = 0 if missing_left else -1


cdef inline Py_ssize_t partition_by_code(
    const Code* codes, const int8_t* goes_right, const uint32_t* rows, Py_ssize_t count,
    uint32_t* out,
) noexcept nogil:
    cdef const uint32_t* end = rows + count
    cdef uint32_t* front = out
    cdef uint32_t* back = out + count
    cdef Py_ssize_t k, right
    while PARTITIONS_EIGHT and end - rows >= 16:  # so that the two stores cannot overlap
        right = 0
        for k in range(8):
            right = 2 * right + goes_right[codes[rows[7 - k]]]
        right = partition_eight(rows, -right, front, back)
        front, back, rows = front + 8 - right, back - right, rows + 8
    while rows < end:
        right = goes_right[codes[rows[0]]]
        front[0] = (back - 1)[0] = rows[0]
        front, back, rows = front + 1 + right, back + right, rows + 1
    return front - out


cdef inline Py_ssize_t partition_rows(
    const Feature* feature, const int8_t* goes_right, const uint32_t* rows, Py_ssize_t count,
    uint32_t* out, const uint32_t* entries, int64_t start, int64_t stop, uint8_t* marks,
) noexcept nogil:
    """Returns how many went left. The arguments after `out` are for a sparse feature.

    Its entries from `start` to `stop`, or those that `entries` lists there, must cover the rows.
    `marks` has a zero for each row, and is left so.
    """
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef int64_t i, entry
    cdef int8_t sides[2]
    if feature.rows == NULL and feature.is_wide:
        return partition_by_code(codes, goes_right, rows, count, out)
    if feature.rows == NULL:
        return partition_by_code(<const uint8_t*>codes, goes_right, rows, count, out)
    sides[0], sides[1] = goes_right[feature.default_code], ~goes_right[feature.default_code]
    for i in range(start, stop):  # mark the rows that do not follow the default
        entry = i if entries == NULL else entries[i]
        marks[feature.rows[entry]] = goes_right[codes[entry]] != sides[0]
    count = partition_by_code(<const uint8_t*>marks, sides, rows, count, out)
    for i in range(start, stop):
        marks[feature.rows[i if entries == NULL else entries[i]]] = 0
    return count
