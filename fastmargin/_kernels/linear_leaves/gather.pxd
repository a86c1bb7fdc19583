# The values that one leaf's terms read, for some of its rows, as contiguous float64.

from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
)

from fastmargin._kernels.binning.columns cimport Column, Kind, number
from fastmargin._kernels.binning.compressed cimport Lines, entry_index, entry_value, line_start

cdef enum:
    CHUNK = 256  # rows that are gathered at a time
    PITCH = CHUNK + 8  # between their columns, which so share no cache set


cdef struct Source:
    const Column* dense  # NULL for a sparse table, which has the fields below
    Lines lines
    double absent


cdef struct Chunk:  # one thread's working memory
    double* x  # for each term and row; the constant's place is free for other use
    int32_t* term_of  # for each column of a sparse table: its term in this leaf, or 0


cdef inline void gather(
    const Source* source, const int32_t* columns, Py_ssize_t n_terms, const uint32_t* rows,
    Py_ssize_t count, Chunk chunk,
) noexcept nogil:
    cdef Py_ssize_t k, i, entry
    if source.dense != NULL:
        for k in range(1, n_terms):
            gather_column(&source.dense[columns[k]], rows, count, chunk.x + k * PITCH)
        return
    if n_terms < 2:
        return
    for k in range(1, n_terms):
        chunk.term_of[columns[k]] = k
        for i in range(count):
            chunk.x[k * PITCH + i] = source.absent
    for i in range(count):  # other columns' entries land in the constant's place
        for entry in range(
            line_start(&source.lines, rows[i]), line_start(&source.lines, rows[i] + <int64_t>1)
        ):
            k = chunk.term_of[entry_index(&source.lines, entry)]
            chunk.x[k * PITCH + i] = entry_value(&source.lines, entry)
    for k in range(1, n_terms):
        chunk.term_of[columns[k]] = 0


cdef inline void pick(
    const number* first, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if stride == sizeof(number):
        for i in range(count):
            out[i] = <double>first[rows[i]]
    else:
        for i in range(count):
            out[i] = <double>(<const number*>(<const char*>first + rows[i] * stride))[0]


cdef inline void gather_column(
    const Column* column, const uint32_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    if column.kind == Kind.FLOAT32:
        pick(<const float*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.FLOAT64:
        pick(<const double*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.INT8:
        pick(<const int8_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.INT16:
        pick(<const int16_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.INT32:
        pick(<const int32_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.INT64:
        pick(<const int64_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.UINT8:
        pick(<const uint8_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.UINT16:
        pick(<const uint16_t*>column.data, column.stride, rows, count, out)
    elif column.kind == Kind.UINT32:
        pick(<const uint32_t*>column.data, column.stride, rows, count, out)
    else:
        pick(<const uint64_t*>column.data, column.stride, rows, count, out)
