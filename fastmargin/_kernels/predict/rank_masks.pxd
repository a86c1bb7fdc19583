# From a block of a table's rows to a mask for each rank of each slot, for the bitwise kernel.
#
# Row i is bit i // BYTES of byte i % BYTES. Neighbours then write to different bytes, and eight
# masks become a byte for each row without a shuffle.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.predict.bitwise_plan cimport FIRST_SET, WORDS, Program
from fastmargin._kernels.predict.query cimport Rows
from fastmargin._kernels.predict.ranks cimport rank_column, rank_entries
from fastmargin._kernels.predict.scales cimport ROWS


cdef extern from *:
    # Pointers that overlap nothing else in their loop, which spares it run-time checks.
    ctypedef uint64_t* Mask "uint64_t *__restrict"
    ctypedef const uint64_t* ConstMask "const uint64_t *__restrict"

cdef enum:
    BYTES = 8 * WORDS


cdef struct Block:  # one thread's working memory
    uint64_t* table
    uint16_t* ranks  # of one slot, or of every slot of a sparse table
    double* room  # for ranking
    bint missing  # whether any value is


cdef inline void fill_table(
    const Program* program, const Rows* rows, Py_ssize_t start, Py_ssize_t count, Block* block
) noexcept nogil:
    """A level's mask has its rows, and a cut's mask has the rows up to it."""
    cdef Py_ssize_t k, slot, part, first, size, word
    cdef uint16_t* ranks = block.ranks
    cdef uint64_t* masks
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        size = program.first_mask[slot + 1] - program.first_mask[slot]
        memset(block.table + program.first_mask[slot], 0, size * sizeof(uint64_t))
    for part in range((count + ROWS - 1) // ROWS):
        first, size = start + part * ROWS, min(ROWS, count - part * ROWS)
        if rows.dense == NULL:
            rank_entries(program.scales, rows, first, size, block.ranks)
        for k in range(rows.n_wanted):
            slot = rows.wanted[k]
            if rows.dense == NULL:
                ranks = block.ranks + slot * ROWS
            else:
                rank_column(program.scales, rows, k, first, size, block.room, ranks)
            masks = block.table + program.first_mask[slot]
            mark_rows(ranks, program.scales[slot].cuts != NULL, part, <uint8_t*>masks)
    block.missing = False
    for k in range(rows.n_wanted):
        slot = rows.wanted[k]
        masks = block.table + program.first_mask[slot]
        for word in range(WORDS):
            block.missing |= masks[word] != 0
        if program.scales[slot].cuts != NULL:
            accumulate(masks + WORDS, program.scales[slot].size)


cdef inline void mark_rows(
    const uint16_t* ranks, bint numeric, Py_ssize_t part, uint8_t* masks
) noexcept nogil:
    cdef uint32_t places[ROWS]
    cdef Py_ssize_t group, i
    cdef uint8_t bit
    for i in range(ROWS):  # the rank of a missing number wraps round to 0
        places[i] = <uint16_t>(ranks[i] + numeric) * BYTES
    for group in range(ROWS // BYTES):
        bit = 1 << (part * (ROWS // BYTES) + group)
        for i in range(BYTES):
            masks[places[group * BYTES + i] + i] |= bit


cdef inline void accumulate(uint64_t* masks, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(WORDS, count * WORDS):
        masks[word] |= masks[word - WORDS]


cdef inline void fill_sets(const Program* program, Py_ssize_t tree, uint64_t* table) noexcept nogil:
    """Give each of a tree's sets the mask of its levels' rows."""
    cdef Py_ssize_t first = program.first_set[tree], i
    for i in range(program.first_set[tree + 1] - first):
        unite(
            table + program.sets[first + i].first_level, program.sets[first + i].levels,
            program.sets[first + i].count, table + FIRST_SET + i * WORDS,
        )


cdef inline void unite(
    ConstMask masks, const int32_t* chosen, Py_ssize_t count, Mask total
) noexcept nogil:
    cdef Py_ssize_t i, word
    for word in range(WORDS):
        total[word] = 0
    for i in range(count):
        for word in range(WORDS):
            total[word] |= masks[<Py_ssize_t>chosen[i] * WORDS + word]
