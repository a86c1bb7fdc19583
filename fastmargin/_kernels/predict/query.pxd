from cpython.buffer cimport Py_buffer
from libc.stdint cimport int32_t

from fastmargin._kernels.binning.columns cimport Column, Columns, read_values
from fastmargin._kernels.binning.compressed cimport (
    Compressed, Lines, entry_index, entry_value, line_start
)
from fastmargin._kernels.predict.routes cimport Map, Routes, slot_of
from fastmargin._kernels.runtime.arena cimport Arena


cdef struct Rows:  # a Query as threads see it
    const Map* map
    Py_ssize_t count
    Py_ssize_t first_tree
    Py_ssize_t stop_tree
    int32_t* wanted  # the slots that these trees read, increasing
    Py_ssize_t n_wanted
    const Column* dense  # NULL for a sparse table, which has the fields below
    Lines lines
    Py_ssize_t n_entries
    double absent
    bint single  # whether each sum is rounded to float32


cdef class Query:
    cdef Rows rows
    cdef Routes routes
    cdef Arena arena
    cdef Columns columns
    cdef Compressed compressed
    cdef Py_buffer result
    cdef Py_buffer base
    cdef readonly Py_ssize_t n_rows

    cdef int find_wanted(self) except -1
    cdef void* writable(self, array, bint floats, tuple row_shape) except? NULL
    cdef const double* base_scores(self, base) except? NULL


cdef inline double plus(double total, double value, bint single) noexcept nogil:
    """Of two float32 values, rounding this sum again gives their sum in float32."""
    return <float>(total + value) if single else total + value


cdef inline Py_ssize_t first_entry(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return max(0, min(line_start(&rows.lines, row), rows.n_entries))


cdef inline Py_ssize_t entry_slot(const Rows* rows, Py_ssize_t entry) noexcept nogil:
    return slot_of(rows.map, entry_index(&rows.lines, entry))


# A block holds some rows' values as float64, slot after slot, `pitch` values apart. Sparse rows
# are written over a background of absent values and wiped again, so they cost only their entries.

cdef inline void prepare_block(const Rows* rows, double* block, Py_ssize_t pitch) noexcept nogil:
    cdef Py_ssize_t i
    if rows.dense == NULL:
        for i in range(rows.map.n_slots * pitch):
            block[i] = rows.absent


cdef inline void scatter_entries(
    const Rows* rows, Py_ssize_t start, Py_ssize_t count, double* block, Py_ssize_t pitch, bint wipe
) noexcept nogil:
    cdef Py_ssize_t i, entry, slot
    for i in range(count):
        for entry in range(first_entry(rows, start + i), first_entry(rows, start + i + 1)):
            slot = entry_slot(rows, entry)
            if slot >= 0:
                block[slot * pitch + i] = rows.absent if wipe else entry_value(&rows.lines, entry)


cdef inline void read_block(
    const Rows* rows, Py_ssize_t start, Py_ssize_t count, double* block, Py_ssize_t pitch
) noexcept nogil:
    cdef Py_ssize_t i, slot
    if rows.dense == NULL:
        scatter_entries(rows, start, count, block, pitch, False)
        return
    for i in range(rows.n_wanted):
        slot = rows.wanted[i]
        read_values(&rows.dense[rows.map.column[slot]], start, count, block + slot * pitch)


cdef inline void release_block(
    const Rows* rows, Py_ssize_t start, Py_ssize_t count, double* block, Py_ssize_t pitch
) noexcept nogil:
    if rows.dense == NULL:
        scatter_entries(rows, start, count, block, pitch, True)
