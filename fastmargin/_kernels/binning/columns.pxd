from cpython.buffer cimport Py_buffer
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
)


cdef enum Kind:
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64


ctypedef fused number:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef struct Column:
    const char* data
    Py_ssize_t stride  # in bytes, of either sign
    Kind kind


cdef class Columns:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef Column* at
    cdef Py_buffer* buffers
    cdef Py_ssize_t n_buffers

    cdef Py_buffer* borrow(self, array, int dimensions) except NULL


cdef inline void widen(
    const number* first, Py_ssize_t stride, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if stride == sizeof(number):
        for i in range(count):
            out[i] = <double>first[i]
    else:
        for i in range(count):
            out[i] = <double>(<const number*>(<const char*>first + i * stride))[0]


cdef inline void read_values(
    const Column* column, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil:
    cdef const char* first = column.data + start * column.stride
    if column.kind == FLOAT32:
        widen(<const float*>first, column.stride, count, out)
    elif column.kind == FLOAT64:
        widen(<const double*>first, column.stride, count, out)
    elif column.kind == INT8:
        widen(<const int8_t*>first, column.stride, count, out)
    elif column.kind == INT16:
        widen(<const int16_t*>first, column.stride, count, out)
    elif column.kind == INT32:
        widen(<const int32_t*>first, column.stride, count, out)
    elif column.kind == INT64:
        widen(<const int64_t*>first, column.stride, count, out)
    elif column.kind == UINT8:
        widen(<const uint8_t*>first, column.stride, count, out)
    elif column.kind == UINT16:
        widen(<const uint16_t*>first, column.stride, count, out)
    elif column.kind == UINT32:
        widen(<const uint32_t*>first, column.stride, count, out)
    else:
        widen(<const uint64_t*>first, column.stride, count, out)
