"""The likelihood of accelerated failure time: log(time) = score + scale * a standard variable."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR
from fastmargin._kernels.runtime.blocks cimport (
    Weights, accumulate_block, store_derivatives, sweep, weights_of
)
from fastmargin._kernels.runtime.elementary cimport at_least, at_most, clip, log
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team
from fastmargin._kernels.survival.distributions cimport Intervals, extreme, logistic, normal

from fastmargin._kernels.runtime.exact_sums import accumulators


cdef enum Distribution:
    NORMAL
    LOGISTIC
    EXTREME

cdef dict DISTRIBUTIONS = {"normal": NORMAL, "logistic": LOGISTIC, "extreme": EXTREME}


cdef struct Problem:
    Distribution distribution
    double scale
    const double* scores
    const double* lower
    const double* upper
    Weights weights
    double limit  # on the size of each derivative, or of a row's loss
    double least_curvature  # as a share of the slope's size, both in units of the scale
    float* out
    int64_t* totals


def compiled_path():
    return COMPILED_PATH.decode()


cdef Problem describe(
    str distribution, double scale, const double[::1] scores, const double[:, ::1] log_bounds,
    const double[::1] weight, double weight_scale, double limit,
) except *:
    cdef Py_ssize_t rows = scores.shape[0]
    if log_bounds.shape[0] != 2 or log_bounds.shape[1] != rows:
        raise ValueError(f"The bounds need the shape {(2, rows)}.")
    return Problem(
        <Distribution><int>DISTRIBUTIONS[distribution], scale, &scores[0], &log_bounds[0, 0],
        &log_bounds[1, 0], weights_of(weight, weight_scale, rows), limit, 0, NULL, NULL,
    )


def derivatives(
    str distribution, double scale, const double[::1] scores not None,
    const double[:, ::1] log_bounds not None, const double[::1] weight, double weight_scale,
    double limit, double least_curvature, float[:, ::1] out not None, Team team,
):
    cdef Problem work = describe(
        distribution, scale, scores, log_bounds, weight, weight_scale, limit
    )
    if out.shape[0] != scores.shape[0] or out.shape[1] != 2:
        raise ValueError("The derivatives must have the shape (rows, 2).")
    work.out, work.least_curvature = &out[0, 0], least_curvature
    sweep(team, derive_block, &work, scores.shape[0], 2)


def total(
    str distribution, double scale, const double[::1] scores not None,
    const double[:, ::1] log_bounds not None, const double[::1] weight, double weight_scale,
    double limit, Team team not None,
):
    """Each thread's exact weighted total of the negative log-likelihood."""
    cdef Problem work = describe(
        distribution, scale, scores, log_bounds, weight, weight_scale, limit
    )
    totals = accumulators(team.size, 1)
    cdef int64_t[:, :, ::1] digits = totals
    work.totals = &digits[0, 0, 0]
    sweep(team, add_block, &work, scores.shape[0], 2)
    return totals


cdef void evaluate(
    const Problem* work, Py_ssize_t start, int count, Intervals* z, bint with_loss
) noexcept nogil:
    cdef const double* scores = work.scores + start
    cdef const double* lower = work.lower + start
    cdef const double* upper = work.upper + start
    cdef double rate = 1 / work.scale
    cdef Py_ssize_t i
    for i in range(count):
        z.low[i] = clip((lower[i] - scores[i]) * rate, 1e150)
        z.high[i] = clip((upper[i] - scores[i]) * rate, 1e150)
        z.width[i] = at_most((upper[i] - lower[i]) * rate, 1e150)
    if work.distribution == NORMAL:
        normal(z, count, with_loss)
    elif work.distribution == LOGISTIC:
        logistic(z, count, with_loss)
    else:
        extreme(z, count, with_loss)


cdef void derive_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double rate = 1 / work.scale, limit = work.limit, least = work.least_curvature
    cdef Intervals z
    cdef Py_ssize_t i
    evaluate(work, start, count, &z, False)
    for i in range(count):
        z.curvature[i] = at_least(z.curvature[i], least * fabs(z.slope[i]))
        z.curvature[i] = at_most(z.curvature[i] * rate * rate, limit)
        z.slope[i] = clip(z.slope[i] * rate, limit)
    store_derivatives(work.out, &z.slope[0], &z.curvature[0], 1, work.weights, start, count)


cdef void add_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef const double* lower = work.lower + start
    cdef double log_scale = log(work.scale), limit = work.limit
    cdef Intervals z
    cdef Py_ssize_t i
    evaluate(work, start, count, &z, True)
    for i in range(count):  # an exact time has the density of the time itself
        z.loss[i] = at_most(z.loss[i] + (log_scale + lower[i] if z.width[i] == 0 else 0.0), limit)
    accumulate_block(work.totals + rank * ACCUMULATOR, z.loss, work.weights, start, count)
