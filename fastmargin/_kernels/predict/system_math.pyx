"""The C library's own exp and logarithms, for predictions that must have a peer's very bits."""

from cython cimport floating
from libc.math cimport exp, expf, log1p, logf


def exponentiate(floating[::1] values):
    """In place, at the array's own precision."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            values[i] = expf(values[i]) if floating is float else exp(values[i])


def take_log(float[::1] values):
    """In place."""
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        values[i] = logf(values[i])


def take_log1p(double[::1] values):
    """In place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            values[i] = log1p(values[i])
