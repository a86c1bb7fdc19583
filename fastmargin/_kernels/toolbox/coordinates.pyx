"""Coordinate methods for the linear and kernel machines. Each runs on the calling thread."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastmargin._kernels.runtime.hashing cimport random_below

import numpy as np

cdef enum:
    STEPS_PER_SHRINK = 100


cdef inline int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef inline double dot(
    const double* values, const int32_t* columns, Py_ssize_t count, const double* coef
) noexcept nogil:
    """No `columns` means a dense row."""
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t k, block
    if columns:
        for k in range(count):
            a += values[k] * coef[columns[k]]
        return a
    for block in range(count // 4):
        k = 4 * block
        a += values[k] * coef[k]
        b += values[k + 1] * coef[k + 1]
        c += values[k + 2] * coef[k + 2]
        d += values[k + 3] * coef[k + 3]
    for k in range(count - count % 4, count):
        a += values[k] * coef[k]
    return (a + b) + (c + d)


cdef inline void add_row(
    const double* values, const int32_t* columns, Py_ssize_t count, double factor, double* coef
) noexcept nogil:
    cdef Py_ssize_t k
    if columns:
        for k in range(count):
            coef[columns[k]] += factor * values[k]
    else:
        for k in range(count):
            coef[k] += factor * values[k]


def ascend_linear_dual(
    const double[::1] values,
    const int32_t[::1] columns,
    const int64_t[::1] starts,
    const double[::1] norms,
    const double[::1] signs,
    const double[::1] bounds,
    double[::1] duals,
    double[::1] coef,
    double stiffness,
    double precision,
    int64_t most_visits,
    uint64_t key,
):
    """Dual coordinate ascent on ½‖w‖² + Σ bounds · hinge, in place; the number of rows visited.

    The rows are valid CSR, or dense with `columns` None, and `norms` their squared lengths. `coef`
    is Σ duals · signs · rows, then the intercept. That is the multiplier of Σ duals · signs = 0 in
    an augmented Lagrangian of the given `stiffness`, and stays as it is if that is 0.
    Rows that rest at a bound are dropped, and the rest swept until none is off by `precision`.
    """
    cdef Py_ssize_t n = signs.shape[0], width = coef.shape[0] - 1, n_active = n, place, i, count
    if not norms.shape[0] == bounds.shape[0] == duals.shape[0] == starts.shape[0] - 1 == n:
        raise ValueError("Each row needs one start, norm, sign, bound and dual.")
    if width < 0 or starts[n] > values.shape[0] or (
        starts[n] != n * width if columns is None else starts[n] > columns.shape[0]
    ):
        raise ValueError("The rows do not match the coefficients.")
    cdef Py_ssize_t[::1] active = np.arange(n, dtype=np.intp)
    cdef const int32_t* row_columns = NULL
    cdef bint sparse = columns is not None
    cdef double slope, worst, moved, change, resting = INFINITY, imbalance = 0
    cdef int64_t visits = 0
    with nogil:
        for i in range(n):
            imbalance += duals[i] * signs[i]
        while visits < most_visits:
            worst = 0
            place = 0
            while place < n_active:
                i = place + random_below(key, visits, n_active - place)
                active[place], active[i] = active[i], active[place]
                i = active[place]
                visits += 1
                if visits % 16384 == 0:
                    check_signals()
                count = starts[i + 1] - starts[i]
                if sparse:
                    row_columns = &columns[starts[i]]
                slope = 1 - signs[i] * (
                    dot(&values[starts[i]], row_columns, count, &coef[0]) + coef[width]
                )
                if (duals[i] == 0 and slope <= 0) or (duals[i] == bounds[i] and slope >= 0):
                    if fabs(slope) > resting:
                        n_active -= 1
                        active[place] = active[n_active]
                        continue
                else:
                    worst = max(worst, fabs(slope))
                    moved = min(max(duals[i] + slope / (norms[i] + stiffness), 0.0), bounds[i])
                    change = (moved - duals[i]) * signs[i]
                    duals[i] = moved
                    add_row(&values[starts[i]], row_columns, count, change, &coef[0])
                    coef[width] += stiffness * change
                    imbalance += change
                place += 1
            coef[width] += stiffness * imbalance
            if worst <= precision:
                break
            resting = worst
    return visits


def ascend_kernel_dual(
    const double[:, ::1] gram,
    const uint8_t[::1] known,
    fill_row,
    const double[::1] diagonal,
    const double[::1] lower,
    const double[::1] upper,
    double[::1] coef,
    double[::1] residuals,
    double precision,
    int64_t most_steps,
):
    """Sequential minimal optimisation of the SVM's dual, in place; the number of steps taken.

    `coef` stays within its bounds and keeps its sum, and `residuals` stays signs − gram · coef.
    `fill_row(i)` is called before the use of a row of `gram` that is not `known`.
    """
    cdef Py_ssize_t n = coef.shape[0], n_active = n, place, i, j, k
    if not (
        gram.shape[0] == gram.shape[1] == known.shape[0] == diagonal.shape[0] == n
        and lower.shape[0] == upper.shape[0] == residuals.shape[0] == n
    ):
        raise ValueError("Each row of the Gram matrix needs one entry in every vector.")
    cdef Py_ssize_t[::1] active = np.arange(n, dtype=np.intp)
    cdef const double* rising
    cdef const double* falling
    cdef double highest, lowest, best, rise, curvature, step
    cdef int64_t steps = 0
    with nogil:
        while steps < most_steps:
            i = j = -1
            highest, lowest, best = -INFINITY, INFINITY, 0
            for place in range(n_active):
                k = active[place]
                if (residuals[k] > highest) & (coef[k] < upper[k]):
                    i, highest = k, residuals[k]
            if i >= 0:
                if not known[i]:
                    with gil:
                        fill_row(i)
                rising = &gram[i, 0]
                for place in range(n_active):  # the partner with which the dual gains most
                    k = active[place]
                    rise = (highest - residuals[k]) * (coef[k] > lower[k])
                    lowest = min(lowest, highest - rise)
                    curvature = max(diagonal[i] + diagonal[k] - 2 * rising[k], 1e-300)
                    if rise * fabs(rise) > best * curvature:
                        j, best = k, rise * rise / curvature
            if j < 0 or highest - lowest <= precision:
                if n_active == n:
                    break
                n_active = n
                for k in range(n):
                    active[k] = k
                continue
            if not known[j]:
                with gil:
                    fill_row(j)
            falling = &gram[j, 0]
            curvature = max(diagonal[i] + diagonal[j] - 2 * rising[j], 1e-300)
            step = (highest - residuals[j]) / curvature
            step = min(step, upper[i] - coef[i], coef[j] - lower[j])
            coef[i] = upper[i] if step == upper[i] - coef[i] else coef[i] + step
            coef[j] = lower[j] if step == coef[j] - lower[j] else coef[j] - step
            for k in range(n):
                residuals[k] -= step * (rising[k] - falling[k])
            steps += 1
            if steps % STEPS_PER_SHRINK == 0:
                check_signals()
                j = 0
                for place in range(n_active):
                    k = active[place]
                    active[j] = k
                    j += not (
                        (coef[k] == lower[k] and residuals[k] < lowest)
                        or (coef[k] == upper[k] and residuals[k] > highest)
                    )
                n_active = j
    return steps


def descend_lasso(
    const double[:, ::1] hessian,
    const double[::1] penalties,
    double[::1] gradient,
    double[::1] coef,
    double precision,
    int most_sweeps,
):
    """Coordinate descent on a quadratic plus Σ penalties · |coef|, in place.

    `gradient` is the quadratic's at `coef`. Stops at a sweep that gains under `precision` of the
    gain so far.
    """
    cdef Py_ssize_t n = coef.shape[0], j
    if not hessian.shape[0] == hessian.shape[1] == penalties.shape[0] == gradient.shape[0] == n:
        raise ValueError("Each row of the Hessian needs one entry in every vector.")
    cdef double curvature, pull, moved, change, gain, total = 0
    with nogil:
        for _ in range(most_sweeps):
            gain = 0
            for j in range(n):
                curvature = hessian[j, j]
                pull = curvature * coef[j] - gradient[j]
                moved = (pull - min(max(pull, -penalties[j]), penalties[j])) / curvature
                change = moved - coef[j]
                if change != 0:
                    coef[j] = moved
                    add_row(&hessian[j, 0], NULL, n, change, &gradient[0])
                    gain += curvature * change * change
            total += gain
            if gain <= precision * total:
                break
            check_signals()
