"""A sample's distinct values, from which the edges of bins are chosen."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t


cdef struct Counts:  # distinct values, increasing, and the running total of their rows
    double* values
    int64_t* rows_before  # one more than the values
    Py_ssize_t size


cdef inline double edge_after(const Counts* seen, Py_ssize_t i) noexcept nogil:
    if i == seen.size - 1:
        return INFINITY
    cdef double below = seen.values[i], above = seen.values[i + 1]
    if above == INFINITY:
        return DBL_MAX
    cdef double middle = below / 2 + above / 2
    return middle if below <= middle < above else below
