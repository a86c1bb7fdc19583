from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.runtime.team cimport share_start

cdef enum:
    ENTRIES_PER_PART = 20000


cdef struct Lines:  # the rows of a CSR matrix or the columns of a CSC one
    Py_ssize_t count
    const void* starts
    const void* indices
    const void* values
    bint are_rows
    bint wide_starts
    bint wide_indices
    bint wide_values


cdef class Compressed:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef readonly Py_ssize_t n_entries
    cdef Lines lines
    cdef list borrowed


cdef inline int64_t line_start(const Lines* lines, Py_ssize_t line) noexcept nogil:
    if lines.wide_starts:
        return (<const int64_t*>lines.starts)[line]
    return (<const int32_t*>lines.starts)[line]


cdef inline int64_t entry_index(const Lines* lines, int64_t entry) noexcept nogil:
    if lines.wide_indices:
        return (<const int64_t*>lines.indices)[entry]
    return (<const int32_t*>lines.indices)[entry]


cdef inline int64_t entry_column(const Lines* lines, Py_ssize_t line, int64_t entry) noexcept nogil:
    return entry_index(lines, entry) if lines.are_rows else line


cdef inline int64_t entry_row(const Lines* lines, Py_ssize_t line, int64_t entry) noexcept nogil:
    return line if lines.are_rows else entry_index(lines, entry)


cdef inline double entry_value(const Lines* lines, int64_t entry) noexcept nogil:
    if lines.wide_values:
        return (<const double*>lines.values)[entry]
    return (<const float*>lines.values)[entry]


cdef inline int count_parts(Compressed table, int threads) noexcept:
    """Of the lines. Each part has a table of its own by column, which its entries must outweigh."""
    cdef Py_ssize_t least = max(<Py_ssize_t>ENTRIES_PER_PART, 16 * table.n_columns)
    return <int>max(1, min(<Py_ssize_t>threads, table.n_entries // least))


cdef inline Py_ssize_t first_line(const Lines* lines, Py_ssize_t part, int parts) noexcept nogil:
    return share_start(lines.count, <int>part, parts)
