# From the ranks of a block of rows to the lanes of a sweep plan.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from fastmargin._kernels.predict.query cimport Rows
from fastmargin._kernels.predict.ranks cimport rank_column, rank_entries
from fastmargin._kernels.predict.scales cimport MISSING, ROWS, round_up
from fastmargin._kernels.predict.sweep_plan cimport WINDOW, Lanes, Layout


cdef struct Block:  # one thread's working memory
    uint8_t* bytes  # room for every lane
    uint8_t** lanes  # where each lane is; without missing values, a pair shares its bytes
    uint16_t* ranks  # of one slot, or of every slot of a sparse table
    double* room  # for ranking


cdef inline void numeric_lanes(
    const Lanes* own, const uint16_t* ranks, bint missing, Block* block
) noexcept nogil:
    cdef Py_ssize_t window, lane, i
    cdef uint16_t first, above
    cdef uint8_t byte
    cdef uint8_t* low
    cdef uint8_t* high
    for window in range(own.count // 2):
        first, lane = window * WINDOW, own.first + 2 * window
        low = high = block.bytes + (own.first + window) * ROWS
        for i in range(ROWS):
            above = ranks[i] - first if ranks[i] > first else 0
            high[i] = (above if above < WINDOW else WINDOW) ^ 0x80
        if missing:
            low += own.count // 2 * ROWS
            for i in range(ROWS):
                byte = high[i]  # before AVX-512, a conditional load of bytes is not vectorised
                low[i] = 0x80 if ranks[i] == MISSING else byte
        block.lanes[lane], block.lanes[lane + 1] = low, high


cdef inline void level_lanes(
    const Lanes* own, const uint16_t* ranks, Block* block
) noexcept nogil:
    """Look up eight lanes at a time. The last eight may run over into those of the next slot."""
    cdef uint8_t words[8 * ROWS]
    cdef Py_ssize_t pitch = round_up(own.count, 8), group, i, j
    cdef uint8_t* lanes = block.bytes + own.first * ROWS
    cdef const uint8_t* bits = own.bits
    for j in range(own.count):
        block.lanes[own.first + j] = lanes + j * ROWS
    for group in range(pitch // 8):
        for i in range(ROWS):
            memcpy(&words[8 * i], bits + ranks[i] * pitch + 8 * group, 8)
        for i in range(ROWS):
            for j in range(8):
                lanes[j * ROWS + i] = words[8 * i + j]
        lanes += 8 * ROWS


cdef inline void fill_lanes(
    const Layout* layout, const Rows* rows, Py_ssize_t start, Py_ssize_t count, Block* block
) noexcept nogil:
    cdef uint16_t* ranks = block.ranks
    cdef Py_ssize_t k, slot
    cdef bint missing = False
    if rows.dense == NULL:
        missing = rank_entries(layout.scales, rows, start, count, ranks)
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        if rows.dense == NULL:
            ranks = block.ranks + slot * ROWS
        else:
            missing = rank_column(layout.scales, rows, k, start, count, block.room, ranks)
        if layout.lanes[slot].bits != NULL:
            level_lanes(&layout.lanes[slot], ranks, block)
        else:
            numeric_lanes(&layout.lanes[slot], ranks, missing, block)
