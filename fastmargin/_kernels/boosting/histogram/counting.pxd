# Add a batch of rows into a table of cells.
#
# Loads and stores bound these loops, so each pass serves as many lanes as the cache allows.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.histogram.cells cimport Cell
from fastmargin._kernels.boosting.histogram.row_layout cimport SLAB, SLAB_STRIDE, Block, Slab
from fastmargin._kernels.runtime.system cimport Inlined, prefetch


cdef extern from "boosting/histogram/shuffles.h" nogil:
    const bint PICKS "FM_PICKS"
    void pick "fm_pick" (const uint8_t* bytes, const uint8_t* order, uint64_t* words) noexcept
    uint64_t next_two_bytes "fm_next_two_bytes" (uint64_t word) noexcept

cdef enum:
    AHEAD = 24  # rows between a prefetch and its use


cdef struct Batch:
    const uint32_t* rows  # NULL if they are adjacent
    Cell* cells
    const Cell* cell_of_row  # NULL, or where a slab's pass is to gather `cells` from
    Py_ssize_t first_row  # of adjacent rows
    Py_ssize_t count


cdef inline void keep_lanes(const Slab* slab, const uint8_t* is_used, Slab* kept) noexcept nogil:
    """The slab without the lanes that hold no used feature, where a shuffle can skip them."""
    cdef Py_ssize_t k, member
    cdef bint holds_one
    kept.codes, kept.stride, kept.width = slab.codes, slab.stride, 0
    for k in range(slab.width):
        holds_one = not PICKS
        for member in range(slab.lanes[k].n_members):
            holds_one |= is_used[slab.lanes[k].members[2 * member]]
        kept.lanes[kept.width], kept.places[kept.width] = slab.lanes[k], k
        kept.width += holds_one


cdef inline Inlined count_row(
    const uint8_t* codes, const uint8_t* places, Cell cell, Cell* table, const int width
) noexcept nogil:
    cdef uint64_t picked[2]
    cdef uint64_t bins = 0
    cdef Py_ssize_t k
    if places != NULL:
        pick(codes, places, picked)
    for k in range(width):
        if k % 8 == 0:
            memcpy(&bins, codes + k if places == NULL else <uint8_t*>picked + k, sizeof(bins))
        elif k % 2 == 0:
            bins = next_two_bytes(bins)
        (table + k * SLAB_STRIDE)[<uint8_t>(bins >> 8 * (k % 2))] += cell


cdef inline Inlined count_lanes(
    const Slab* slab, const uint8_t* places, Batch batch, Cell* table, const int width
) noexcept nogil:
    cdef const uint8_t* codes = slab.codes
    cdef size_t row, stride = slab.stride
    cdef Cell cell
    cdef Py_ssize_t i
    if batch.rows == NULL:
        for i in range(batch.count):
            row = batch.first_row + i
            count_row(codes + row * stride, places, batch.cells[i], table, width)
    elif batch.cell_of_row != NULL:  # the adds hide the wait for these scattered cells
        for i in range(batch.count):
            prefetch(codes + batch.rows[i + AHEAD] * stride)
            prefetch(batch.cell_of_row + batch.rows[i + AHEAD])
            row = batch.rows[i]
            cell = batch.cells[i] = batch.cell_of_row[row]
            count_row(codes + row * stride, places, cell, table, width)
    else:
        for i in range(batch.count):
            prefetch(codes + batch.rows[i + AHEAD] * stride)
            count_row(codes + batch.rows[i] * stride, places, batch.cells[i], table, width)


cdef inline Inlined count_width(
    const Slab* slab, Batch batch, Cell* table, const int width
) noexcept nogil:
    cdef uint8_t places[SLAB]
    if PICKS and slab.places[width - 1] >= width:  # some lanes are skipped
        memcpy(places, slab.places, SLAB)  # a copy can stay in a register
        count_lanes(slab, places, batch, table, width)
    else:
        count_lanes(slab, NULL, batch, table, width)


cdef inline Inlined count_one_of_four(
    const Slab* slab, Batch batch, Cell* table, const int most
) noexcept nogil:
    if slab.width == most:
        count_width(slab, batch, table, most)
    elif slab.width == most - 1:
        count_width(slab, batch, table, most - 1)
    elif slab.width == most - 2:
        count_width(slab, batch, table, most - 2)
    else:
        count_width(slab, batch, table, most - 3)


cdef inline void count_slab(const Slab* slab, Batch batch, Cell* table) noexcept nogil:
    cdef Py_ssize_t i
    if batch.rows != NULL:  # the loops prefetch the later rows, and many nodes have few more
        for i in range(min(batch.count, <Py_ssize_t>AHEAD)):
            prefetch(slab.codes + batch.rows[i] * slab.stride)
            if batch.cell_of_row != NULL:
                prefetch(batch.cell_of_row + batch.rows[i])
    # A constant width lets the compiler unroll the loop over the lanes.
    if slab.width > 12:
        count_one_of_four(slab, batch, table, 16)
    elif slab.width > 8:
        count_one_of_four(slab, batch, table, 12)
    elif slab.width > 4:
        count_one_of_four(slab, batch, table, 8)
    else:
        count_one_of_four(slab, batch, table, 4)


cdef inline void count_wide(const uint16_t* codes, Batch batch, Cell* table) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(batch.count):
        table[codes[batch.first_row + i if batch.rows == NULL else batch.rows[i]]] += batch.cells[i]


cdef inline Cell count_sparse(const Block* block, Batch batch, Cell* table) noexcept nogil:
    """Count the listed entries, and return the sum of the rows."""
    cdef const int64_t* starts = block.row_starts
    cdef const uint32_t* bins = block.row_bins
    cdef Cell cell, total = 0
    cdef Py_ssize_t i, row
    cdef int64_t entry
    for i in range(batch.count):
        row, cell = batch.first_row + i, batch.cells[i]
        if batch.rows != NULL:
            prefetch(starts + batch.rows[i + AHEAD])
            prefetch(bins + starts[batch.rows[i + AHEAD // 3]])
            row = batch.rows[i]
        total += cell
        for entry in range(starts[row], starts[row + 1]):
            table[bins[entry]] += cell
    return total
