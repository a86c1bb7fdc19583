"""Passes over rows whose leaves are known, for losses that choose their own leaf values."""

from libc.stdint cimport int64_t, uint16_t

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR, accumulate
from fastmargin._kernels.runtime.blocks cimport Weights, sweep, weights_of
from fastmargin._kernels.runtime.elementary cimport clip
from fastmargin._kernels.runtime.team cimport Team

from fastmargin._kernels.runtime.exact_sums import accumulators


cdef struct Steps:
    const uint16_t* leaf_of_row
    const double* values
    Py_ssize_t n_leaves  # a row with a later leaf is left out
    double* scores


cdef struct Pulls:
    Steps steps
    const double* y
    Weights weights
    double limit
    int64_t* totals


cdef Steps describe(
    const double[::1] values, const uint16_t[::1] leaf_of_row, const double[::1] scores
) except *:
    if leaf_of_row.shape[0] != scores.shape[0]:
        raise ValueError(f"There are {leaf_of_row.shape[0]} leaves for {scores.shape[0]} scores.")
    return Steps(&leaf_of_row[0], &values[0], values.shape[0], <double*>&scores[0])


def add_steps(
    const double[::1] values not None, const uint16_t[::1] leaf_of_row not None,
    double[::1] scores not None, Team team,
):
    """Add to each row's score the value of its leaf."""
    cdef Steps steps = describe(values, leaf_of_row, scores)
    sweep(team, add_block, &steps, scores.shape[0], 1)


cdef void add_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Steps steps = (<Steps*>context)[0]
    cdef Py_ssize_t row
    for row in range(start, start + count):
        if steps.leaf_of_row[row] < steps.n_leaves:
            steps.scores[row] += steps.values[steps.leaf_of_row[row]]


def clipped_totals(
    const double[::1] values not None, const uint16_t[::1] leaf_of_row not None,
    const double[::1] scores not None, const double[::1] y not None, const double[::1] weight,
    double weight_scale, double limit, Team team not None,
):
    """Each thread's exact totals, two for each leaf.

    They are of the weighted residuals that the leaf's value would leave, clipped at the limit, and
    of the weights.
    """
    if y.shape[0] != scores.shape[0]:
        raise ValueError(f"There are {y.shape[0]} targets for {scores.shape[0]} scores.")
    cdef int64_t[:, :, ::1] totals = accumulators(team.size, 2 * values.shape[0])
    cdef Pulls pulls = Pulls(
        describe(values, leaf_of_row, scores), &y[0], weights_of(weight, weight_scale, y.shape[0]),
        limit, &totals[0, 0, 0],
    )
    sweep(team, pull_block, &pulls, y.shape[0], 1)
    return totals.base


cdef void pull_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Pulls work = (<Pulls*>context)[0]
    cdef Py_ssize_t row, leaf
    cdef int64_t* totals
    cdef double weight = 1, residual
    for row in range(start, start + count):
        leaf = work.steps.leaf_of_row[row]
        if leaf < work.steps.n_leaves:
            totals = work.totals + 2 * (rank * work.steps.n_leaves + leaf) * ACCUMULATOR
            residual = work.y[row] - work.steps.scores[row] - work.steps.values[leaf]
            if work.weights.values:
                weight = work.weights.values[row] * work.weights.scale
            accumulate(totals, clip(residual, work.limit) * weight)
            accumulate(totals + ACCUMULATOR, weight)
