# From a block of a table's rows to their ranks. Every loop covers a whole block, so that it
# vectorises; what it computes beyond the last row is in range, and is never reported.

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint16_t, uintptr_t
from libc.string cimport memcpy

from fastmargin._kernels.binning.columns cimport FLOAT32, Column, read_values
from fastmargin._kernels.binning.compressed cimport entry_value
from fastmargin._kernels.predict.query cimport Rows, entry_slot, first_entry
from fastmargin._kernels.predict.scales cimport BUCKET, MISSING, ROWS, Scale, level_rank
from fastmargin._kernels.runtime.system cimport prefetch


cdef extern from "predict/byte_vectors.h" nogil:
    int floats_below "fm_floats_below" (const float* sixteen, float x) noexcept
    int doubles_below "fm_doubles_below" (const double* sixteen, double x) noexcept


cdef enum:
    FEW_CUTS = 32  # comparing with all of these beats a search
    FEW_PIVOTS = 64
    LINE = 64  # bytes of cache
    ROOM = ROWS + ROWS // 2  # doubles that ranking a column needs


cdef inline void count_cuts(
    const floating* cuts, Py_ssize_t n_cuts, const floating* x, uint16_t* ranks
) noexcept nogil:
    cdef int32_t narrow[ROWS]
    cdef int64_t wide[ROWS]
    cdef floating a, b, c, d
    cdef Py_ssize_t i, j
    if floating is float:
        below = &narrow[0]
    else:
        below = &wide[0]
    a, b, c, d = cuts[0], cuts[1], cuts[2], cuts[3]
    for i in range(ROWS):
        below[i] = 1 if x[i] > a else 0
        below[i] += 1 if x[i] > b else 0
        below[i] += 1 if x[i] > c else 0
        below[i] += 1 if x[i] > d else 0
    for j in range(1, (n_cuts + 3) // 4):
        a, b, c, d = cuts[4 * j], cuts[4 * j + 1], cuts[4 * j + 2], cuts[4 * j + 3]
        for i in range(ROWS):
            below[i] += 1 if x[i] > a else 0
            below[i] += 1 if x[i] > b else 0
            below[i] += 1 if x[i] > c else 0
            below[i] += 1 if x[i] > d else 0
    for i in range(ROWS):
        ranks[i] = below[i]


cdef inline Py_ssize_t search_cuts(
    const floating* cuts, Py_ssize_t n_cuts, floating x
) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    if n_cuts == 0:
        return 0
    while n_cuts > 1:
        half = n_cuts >> 1
        low += half * (x > cuts[low + half])
        n_cuts -= half
    return low + (x > cuts[low])


cdef inline uint16_t rank_in(const floating* cuts, Py_ssize_t bucket, floating x) noexcept nogil:
    if floating is float:
        return bucket * BUCKET + floats_below(cuts + bucket * BUCKET, x)
    else:
        return bucket * BUCKET + doubles_below(cuts + bucket * BUCKET, x)


cdef inline bint rank_numbers(
    const floating* cuts, const floating* pivots, Py_ssize_t n_cuts, const floating* x,
    uint16_t* ranks,
) noexcept nogil:
    """Rank a block's values, and tell whether any is missing."""
    cdef Py_ssize_t i, n_pivots = n_cuts // BUCKET
    cdef int missing = 0
    if n_cuts <= FEW_CUTS:
        count_cuts(cuts, n_cuts, x, ranks)
    elif n_pivots <= FEW_PIVOTS:
        count_cuts(pivots, n_pivots, x, ranks)
        for i in range(ROWS):
            ranks[i] = rank_in(cuts, ranks[i], x[i])
    else:
        for i in range(ROWS):
            ranks[i] = rank_in(cuts, search_cuts(pivots, n_pivots, x[i]), x[i])
    for i in range(ROWS):
        missing |= x[i] != x[i]
    if missing:
        for i in range(ROWS):
            ranks[i] = MISSING if x[i] != x[i] else ranks[i]
    return missing


cdef inline uint16_t rank_of(const Scale* scale, double x) noexcept nogil:
    if scale.cuts == NULL:
        return level_rank(scale, x)
    if x != x:
        return MISSING
    return rank_in(scale.cuts, search_cuts(scale.pivots, scale.size // BUCKET, x), x)


cdef inline void read_floats(
    const Column* column, Py_ssize_t start, Py_ssize_t count, float* out
) noexcept nogil:
    cdef Py_ssize_t i, j, stride = column.stride
    cdef const char* first = column.data + start * stride
    if stride == sizeof(float):
        memcpy(out, first, count * sizeof(float))
        return
    for i in range(count // 8):
        for j in range(8):
            out[8 * i + j] = (<const float*>(first + (8 * i + j) * stride))[0]
    for i in range(count // 8 * 8, count):
        out[i] = (<const float*>(first + i * stride))[0]


cdef inline void prefetch_ahead(
    const Column* column, Py_ssize_t gap, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Fetch a share of the lines that a row-major matrix needs next. The CPU cannot guess them.

    The next column is `gap` bytes on, so the columns of one cache line cover the rows between them.
    """
    cdef Py_ssize_t first = <uintptr_t>column.data % LINE * (ROWS // LINE), i, row
    cdef uintptr_t ahead = <uintptr_t>column.data + start * column.stride + max(gap, 2 * LINE)
    for i in range(min(gap, LINE) * (ROWS // LINE)):
        row = (first + i) % ROWS
        prefetch(<void*>(ahead + min(row, count - 1) * column.stride))


cdef inline bint rank_column(
    const Scale* scales, const Rows* rows, Py_ssize_t k, Py_ssize_t start, Py_ssize_t count,
    double* room, uint16_t* ranks,
) noexcept nogil:
    """Rank the kth wanted slot of a dense table, and tell whether a number is missing.

    `room` holds a block of doubles and then one of floats.
    """
    cdef const Scale* scale = &scales[rows.wanted[k]]
    cdef const Column* column = &rows.dense[rows.map.column[rows.wanted[k]]]
    cdef float* floats = <float*>(room + ROWS)
    cdef Py_ssize_t i, gap
    if column.stride > 2 * LINE and k + 1 < rows.n_wanted:
        gap = <uintptr_t>rows.dense[rows.map.column[rows.wanted[k + 1]]].data
        gap -= <uintptr_t>column.data
        if 0 < gap < column.stride:
            prefetch_ahead(column, gap, start, count)
    if column.kind == FLOAT32 and scale.cuts != NULL:
        read_floats(column, start, count, floats)
        return rank_numbers(scale.cuts32, scale.pivots32, scale.size, floats, ranks)
    read_values(column, start, count, room)
    if scale.cuts != NULL:
        return rank_numbers(scale.cuts, scale.pivots, scale.size, room, ranks)
    for i in range(ROWS):
        ranks[i] = level_rank(scale, room[i])
    return False


cdef inline bint rank_entries(
    const Scale* scales, const Rows* rows, Py_ssize_t start, Py_ssize_t count, uint16_t* ranks
) noexcept nogil:
    """Rank every wanted slot of a sparse table, and tell whether any is missing."""
    cdef Py_ssize_t k, i, slot, entry
    cdef uint16_t absent
    cdef bint missing = rows.absent != rows.absent
    cdef double x
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        absent = rank_of(&scales[slot], rows.absent)
        for i in range(ROWS):
            ranks[slot * ROWS + i] = absent
    for i in range(count):
        for entry in range(first_entry(rows, start + i), first_entry(rows, start + i + 1)):
            slot = entry_slot(rows, entry)
            if slot >= 0:
                x = entry_value(&rows.lines, entry)
                ranks[slot * ROWS + i] = rank_of(&scales[slot], x)
                missing |= x != x
    return missing
