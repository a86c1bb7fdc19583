# A pass over the rows in blocks that fit the first cache. Each stage of a block is a plain loop
# over arrays on the stack, which the compiler vectorises.

from cython cimport floating
from libc.math cimport copysignf, fabsf
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.accumulator cimport accumulate_all
from fastmargin._kernels.runtime.team cimport Member, Team, share_start


cdef enum:
    BLOCK = 256
    VALUES_PER_THREAD = 2048

ctypedef void (*BlockStep)(void* context, Py_ssize_t start, int count, int rank) noexcept nogil


cdef struct Sweep:
    BlockStep step
    void* context
    Py_ssize_t rows


cdef struct Weights:
    const double* values  # NULL if every weight is 1
    double scale  # the power of two that brings the largest near 1


cdef inline void sweep_share(void* context, Member* member) noexcept nogil:
    cdef Sweep* work = <Sweep*>context
    cdef Py_ssize_t start = share_start(work.rows, member.rank, member.size)
    cdef Py_ssize_t end = share_start(work.rows, member.rank + 1, member.size)
    while start < end:
        work.step(work.context, start, <int>min(end - start, <Py_ssize_t>BLOCK), member.rank)
        start += BLOCK


cdef inline int sweep(
    Team team, BlockStep step, void* context, Py_ssize_t rows, Py_ssize_t values_per_row
) except -1:
    cdef Sweep work = Sweep(step, context, rows)
    if team is None:
        raise TypeError("A kernel needs a Team.")
    return team.run(sweep_share, &work, rows * values_per_row // VALUES_PER_THREAD)


cdef inline Weights weights_of(const double[::1] weight, double scale, Py_ssize_t rows) except *:
    if weight is None:
        return Weights(NULL, 1)
    if weight.shape[0] != rows:
        raise ValueError(f"There are {weight.shape[0]} weights for {rows} rows.")
    return Weights(&weight[0], scale)


cdef inline float narrowed(double x) noexcept nogil:
    """Clamping after the conversion handles twice as many values in a vector."""
    cdef float limit = 1e30, narrow = <float>x
    return copysignf(limit if fabsf(narrow) > limit else fabsf(narrow), narrow)


cdef inline void store_derivatives(
    float* out, const floating* gradient, const floating* hessian, double hessian_scale,
    Weights weights, Py_ssize_t start, int count,
) noexcept nogil:
    """Write a block's weighted pairs to `out`, the pairs of one output. Floats lie within 1."""
    cdef Py_ssize_t i
    cdef double weight
    cdef float narrow_scale = narrowed(hessian_scale)
    out += 2 * start
    if weights.values == NULL:
        for i in range(count):
            if floating is float:
                out[2 * i], out[2 * i + 1] = gradient[i], hessian[i] * narrow_scale
            else:
                out[2 * i] = narrowed(gradient[i])
                out[2 * i + 1] = narrowed(hessian[i] * hessian_scale)
    else:
        for i in range(count):
            weight = weights.values[start + i] * weights.scale
            out[2 * i] = narrowed(gradient[i] * weight)
            out[2 * i + 1] = narrowed(hessian[i] * hessian_scale * weight)


cdef inline void accumulate_block(
    int64_t* total, const double* terms, Weights weights, Py_ssize_t start, int count
) noexcept nogil:
    cdef double weighted[BLOCK]
    cdef Py_ssize_t i
    if weights.values != NULL:
        for i in range(count):
            weighted[i] = terms[i] * (weights.values[start + i] * weights.scale)
        terms = weighted
    accumulate_all(total, terms, count)
