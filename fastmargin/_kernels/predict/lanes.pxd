# From a block of a table's rows to the lanes of a sweep plan. Every loop covers a whole block, so
# that it vectorises; what it computes beyond the last row is in range, and is never reported.

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uintptr_t
from libc.string cimport memcpy

from fastmargin._kernels.binning.columns cimport FLOAT32, Column, read_values
from fastmargin._kernels.binning.compressed cimport entry_value
from fastmargin._kernels.predict.query cimport Rows, entry_slot, first_entry
from fastmargin._kernels.predict.sweep_plan cimport (
    BUCKET, MISSING, ROWS, WINDOW, Layout, Scale, level_rank, round_up
)
from fastmargin._kernels.runtime.system cimport prefetch


cdef extern from "predict/byte_vectors.h" nogil:
    int floats_below "fm_floats_below" (const float* sixteen, float x) noexcept
    int doubles_below "fm_doubles_below" (const double* sixteen, double x) noexcept


cdef enum:
    FEW_CUTS = 32  # comparing with all of these beats a search
    FEW_PIVOTS = 64
    LINE = 64  # bytes of cache


cdef struct Block:  # one thread's working memory
    uint8_t* bytes  # room for every lane
    uint8_t** lanes  # where each lane is; without missing values, a pair shares its bytes
    uint16_t* ranks  # of one slot, or of every slot of a sparse table
    float* floats
    double* doubles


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
    if scale.bits != NULL:
        return level_rank(scale, x)
    if x != x:
        return MISSING
    return rank_in(scale.cuts, search_cuts(scale.pivots, scale.size // BUCKET, x), x)


cdef inline void numeric_lanes(
    const Scale* scale, const uint16_t* ranks, bint missing, Block* block
) noexcept nogil:
    cdef Py_ssize_t window, lane, i
    cdef uint16_t first, above
    cdef uint8_t* low
    cdef uint8_t* high
    for window in range(scale.n_lanes // 2):
        first, lane = window * WINDOW, scale.first_lane + 2 * window
        low = high = block.bytes + (scale.first_lane + window) * ROWS
        for i in range(ROWS):
            above = ranks[i] - first if ranks[i] > first else 0
            high[i] = (above if above < WINDOW else WINDOW) ^ 0x80
        if missing:
            low += scale.n_lanes // 2 * ROWS
            for i in range(ROWS):
                low[i] = 0x80 if ranks[i] == MISSING else high[i]
        block.lanes[lane], block.lanes[lane + 1] = low, high


cdef inline void level_lanes(
    const Scale* scale, const uint16_t* ranks, Block* block
) noexcept nogil:
    """Look up eight lanes at a time. The last eight may run over into those of the next slot."""
    cdef uint8_t words[8 * ROWS]
    cdef Py_ssize_t pitch = round_up(scale.n_lanes, 8), group, i, j
    cdef uint8_t* lanes = block.bytes + scale.first_lane * ROWS
    cdef const uint8_t* bits = scale.bits
    for j in range(scale.n_lanes):
        block.lanes[scale.first_lane + j] = lanes + j * ROWS
    for group in range(pitch // 8):
        for i in range(ROWS):
            memcpy(&words[8 * i], bits + ranks[i] * pitch + 8 * group, 8)
        for i in range(ROWS):
            for j in range(8):
                lanes[j * ROWS + i] = words[8 * i + j]
        lanes += 8 * ROWS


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


cdef inline void fill_from_column(
    const Scale* scale, const Column* column, Py_ssize_t start, Py_ssize_t count, Block* block
) noexcept nogil:
    cdef uint16_t* ranks = block.ranks
    cdef Py_ssize_t i
    cdef bint missing
    if scale.bits != NULL:
        read_values(column, start, count, block.doubles)
        for i in range(ROWS):
            ranks[i] = level_rank(scale, block.doubles[i])
        level_lanes(scale, ranks, block)
        return
    if column.kind == FLOAT32:
        read_floats(column, start, count, block.floats)
        missing = rank_numbers(scale.cuts32, scale.pivots32, scale.size, block.floats, ranks)
    else:
        read_values(column, start, count, block.doubles)
        missing = rank_numbers(scale.cuts, scale.pivots, scale.size, block.doubles, ranks)
    numeric_lanes(scale, ranks, missing, block)


cdef inline void fill_from_entries(
    const Layout* layout, const Rows* rows, Py_ssize_t start, Py_ssize_t count, Block* block
) noexcept nogil:
    cdef Py_ssize_t k, i, slot, entry
    cdef uint16_t* ranks = block.ranks
    cdef uint16_t absent
    cdef bint missing = rows.absent != rows.absent
    cdef double x
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        absent = rank_of(&layout.scales[slot], rows.absent)
        for i in range(ROWS):
            ranks[slot * ROWS + i] = absent
    for i in range(count):
        for entry in range(first_entry(rows, start + i), first_entry(rows, start + i + 1)):
            slot = entry_slot(rows, entry)
            if slot >= 0:
                x = entry_value(&rows.lines, entry)
                ranks[slot * ROWS + i] = rank_of(&layout.scales[slot], x)
                missing |= x != x
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        if layout.scales[slot].bits != NULL:
            level_lanes(&layout.scales[slot], ranks + slot * ROWS, block)
        else:
            numeric_lanes(&layout.scales[slot], ranks + slot * ROWS, missing, block)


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


cdef inline void fill_lanes(
    const Layout* layout, const Rows* rows, Py_ssize_t start, Py_ssize_t count, Block* block
) noexcept nogil:
    cdef const Column* column
    cdef Py_ssize_t k, gap
    if rows.dense == NULL:
        fill_from_entries(layout, rows, start, count, block)
        return
    for k in range(rows.n_wanted):
        column = &rows.dense[rows.map.column[rows.wanted[k]]]
        if column.stride > 2 * LINE and k + 1 < rows.n_wanted:
            gap = <uintptr_t>rows.dense[rows.map.column[rows.wanted[k + 1]]].data
            gap -= <uintptr_t>column.data
            if 0 < gap < column.stride:
                prefetch_ahead(column, gap, start, count)
        fill_from_column(&layout.scales[rows.wanted[k]], column, start, count, block)
