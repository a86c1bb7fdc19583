# Passes over one worker's share of a node's rows, to round them again.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.histogram.cells cimport Cell, Packing, make_cells
from fastmargin._kernels.boosting.types cimport EXPONENTS, Rounding


cdef inline int exponent_bits(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits >> 23 & EXPONENTS - 1


cdef inline double damping_of(float value, const Rounding* rounding, int k) noexcept nogil:
    return rounding.damping[k] if exponent_bits(value) >= rounding.heavy_from[k] else 1


cdef inline float weighed_gradient(const float* pair, const Rounding* rounding) noexcept nogil:
    """Damping a Hessian is lowering a weight, so the gradient goes down with it."""
    return <float>(pair[0] * damping_of(pair[1], rounding, 1))


cdef inline void take_census(
    const float* pairs, const uint32_t* rows, Py_ssize_t count, const Rounding* rounding,
    int64_t* census,
) noexcept nogil:
    """Count the rows by the exponent of their gradient, and then by that of their Hessian."""
    cdef const float* pair
    cdef Py_ssize_t i
    memset(census, 0, 2 * EXPONENTS * sizeof(int64_t))
    for i in range(count):
        pair = pairs + 2 * <Py_ssize_t>rows[i]
        census[exponent_bits(weighed_gradient(pair, rounding))] += 1
        census[EXPONENTS + exponent_bits(pair[1])] += 1


cdef inline void round_again(
    const float* pairs, const uint32_t* rows, Py_ssize_t count, const Rounding* rounding,
    const Packing* packing, Cell* cell_of_row,
) noexcept nogil:
    cdef const float* pair
    cdef float damped[2]
    cdef float gradient
    cdef Py_ssize_t i
    for i in range(count):
        pair = pairs + 2 * <Py_ssize_t>rows[i]
        gradient = weighed_gradient(pair, rounding)
        damped[0] = <float>(gradient * damping_of(gradient, rounding, 0))
        damped[1] = <float>(pair[1] * damping_of(pair[1], rounding, 1))
        make_cells(damped, rows[i], 1, packing, cell_of_row + rows[i])
