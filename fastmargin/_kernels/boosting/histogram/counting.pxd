# Add a batch of rows into a table of cells.
#
# Loads and stores bound these loops, so each pass serves as many lanes as the cache allows.
# Scattered rows miss the cache twice, for their cell and their codes, and a loop hides only one
# miss a row. So a tile's first pass fetches the codes, and its second the next batch's cells.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.histogram.cells cimport Cell
from fastmargin._kernels.boosting.histogram.row_layout cimport SLAB, SLAB_STRIDE, Block, Slab
from fastmargin._kernels.runtime.system cimport Inlined, prefetch


cdef extern from "boosting/histogram/shuffles.h" nogil:
    const bint PICKS "FM_PICKS"
    void pick "fm_pick" (const uint8_t* bytes, const uint8_t* order, uint64_t* words) noexcept
    void prefetch_far "fm_prefetch_far" (const void* address) noexcept
    uint64_t next_two_bytes "fm_next_two_bytes" (uint64_t word) noexcept

cdef enum:
    AHEAD = 24  # rows between a prefetch and its use


cdef struct Batch:
    const uint32_t* rows  # NULL if they are adjacent
    Cell* cells
    const Cell* cell_of_row  # NULL unless at least as many rows again follow in `rows`
    uint8_t* staged  # SLAB bytes for each row, which one pass leaves for the next
    Py_ssize_t first_row  # of adjacent rows
    Py_ssize_t count


cdef struct Pass:  # one slab's part in a batch
    const uint8_t* codes
    size_t stride
    bint is_adjacent  # `codes` starts at the batch's first row, and the others follow it
    size_t to_staged  # from a row's codes to those that it stages, or 0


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
    Pass source, const uint8_t* places, Batch batch, Cell* table, const int width
) noexcept nogil:
    cdef const uint8_t* codes
    cdef Py_ssize_t i
    if source.is_adjacent:
        for i in range(batch.count):
            if batch.cell_of_row != NULL:
                prefetch_far(batch.cell_of_row + batch.rows[batch.count + i])
            count_row(source.codes + i * source.stride, places, batch.cells[i], table, width)
    else:
        for i in range(batch.count):
            prefetch(source.codes + batch.rows[i + AHEAD] * source.stride)
            codes = source.codes + batch.rows[i] * source.stride
            count_row(codes, places, batch.cells[i], table, width)
            if source.to_staged:
                memcpy(batch.staged + SLAB * i, codes + source.to_staged, SLAB)


cdef inline Inlined count_width(
    const Slab* slab, Pass source, Batch batch, Cell* table, const int width
) noexcept nogil:
    cdef uint8_t places[SLAB]
    if PICKS and slab.places[width - 1] >= width:  # some lanes are skipped
        memcpy(places, slab.places, SLAB)  # a copy can stay in a register
        count_lanes(source, places, batch, table, width)
    else:
        count_lanes(source, NULL, batch, table, width)


cdef inline Inlined count_one_of_four(
    const Slab* slab, Pass source, Batch batch, Cell* table, const int most
) noexcept nogil:
    if slab.width == most:
        count_width(slab, source, batch, table, most)
    elif slab.width == most - 1:
        count_width(slab, source, batch, table, most - 1)
    elif slab.width == most - 2:
        count_width(slab, source, batch, table, most - 2)
    else:
        count_width(slab, source, batch, table, most - 3)


cdef inline size_t step_within_tile(const Slab* slab) noexcept nogil:
    """The bytes from a slab's codes to the next one's, or 0 if that lies in another tile."""
    cdef size_t step = <size_t>slab[1].codes - <size_t>slab.codes
    return step if step < <size_t>slab.stride else 0


cdef inline void count_slab(
    const Slab* slabs, Py_ssize_t index, Py_ssize_t n_slabs, Batch batch, Cell* table
) noexcept nogil:
    """Count one of the slabs. A batch has to go through them in their order."""
    cdef const Slab* slab = &slabs[index]
    cdef Pass source = Pass(slab.codes, slab.stride, batch.rows == NULL, 0)
    cdef Py_ssize_t i
    if batch.rows == NULL:
        source.codes += batch.first_row * slab.stride
    elif index and step_within_tile(slab - 1):
        source = Pass(batch.staged, SLAB, True, 0)
        if index + 2 < n_slabs:  # the last tile fetches the cells
            batch.cell_of_row = NULL
    else:
        source.to_staged = step_within_tile(slab) if index + 1 < n_slabs else 0
        for i in range(min(batch.count, <Py_ssize_t>AHEAD)):  # the loop prefetches the later rows
            prefetch(slab.codes + batch.rows[i] * slab.stride)
    # A constant width lets the compiler unroll the loop over the lanes.
    if slab.width > 12:
        count_one_of_four(slab, source, batch, table, 16)
    elif slab.width > 8:
        count_one_of_four(slab, source, batch, table, 12)
    elif slab.width > 4:
        count_one_of_four(slab, source, batch, table, 8)
    else:
        count_one_of_four(slab, source, batch, table, 4)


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
