"""Sums that are exact until they are rounded, so that threads and shards cannot change them."""

import numpy as np

from libc.math cimport INFINITY, NAN, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastmargin._kernels.runtime.accumulator cimport (
    ACCUMULATOR, DIGITS, MINUS_INFINITIES, NANS, PLUS_INFINITIES, accumulate
)
from fastmargin._kernels.runtime.blocks cimport Weights, accumulate_block, sweep, weights_of
from fastmargin._kernels.runtime.team cimport Team


cdef struct Summation:
    const double* values
    const int32_t* group
    Weights weights
    int64_t* totals
    Py_ssize_t n_groups


def accumulators(Py_ssize_t threads, Py_ssize_t n_groups):
    """Zeroed totals for each thread and group."""
    return np.zeros((threads, n_groups, ACCUMULATOR), np.int64)


def group_totals(
    const double[::1] values, const double[::1] weight, double weight_scale,
    const int32_t[::1] group, Py_ssize_t n_groups, Team team not None,
):
    """Each thread's totals of value x weight x weight_scale, by group.

    Absent values are 1, an absent group is 0, and rows outside the groups are left out.
    """
    if values is None and group is None:
        raise ValueError("A sum needs values or groups.")
    cdef Py_ssize_t rows = group.shape[0] if values is None else values.shape[0]
    if group is not None and group.shape[0] != rows:
        raise ValueError(f"There are {group.shape[0]} groups for {rows} rows.")
    totals = accumulators(team.size, n_groups)
    cdef int64_t[:, :, ::1] digits = totals
    cdef Summation work = Summation(
        NULL, NULL, weights_of(weight, weight_scale, rows), &digits[0, 0, 0], n_groups
    )
    if values is not None:
        work.values = &values[0]
    if group is not None:
        work.group = &group[0]
    sweep(team, add_block, &work, rows, 1)
    return totals


cdef void add_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Summation work = (<Summation*>context)[0]
    cdef Py_ssize_t row, group
    cdef double term
    if work.group == NULL and work.n_groups == 1:
        accumulate_block(
            work.totals + rank * ACCUMULATOR, work.values + start, work.weights, start, count
        )
        return
    for row in range(start, start + count):
        group = work.group[row] if work.group else 0
        if 0 <= group < work.n_groups:
            term = work.values[row] if work.values else 1
            if work.weights.values:
                term *= work.weights.values[row] * work.weights.scale
            accumulate(work.totals + (rank * work.n_groups + group) * ACCUMULATOR, term)


def merge(int64_t[:, :, ::1] totals not None):
    """Add the threads' totals into the first one's, with room to add other machines' to that."""
    cdef Py_ssize_t thread, group, i
    if totals.shape[2] != ACCUMULATOR:
        raise ValueError("These are not accumulators.")
    for thread in range(totals.shape[0]):
        for group in range(totals.shape[1]):
            carry(&totals[thread, group, 0])
            for i in range(ACCUMULATOR if thread else 0):
                totals[0, group, i] += totals[thread, group, i]


def rounded(const int64_t[:, ::1] totals not None, int exponent=0):
    """The nearest double to each total times 2**exponent."""
    cdef Py_ssize_t group
    if totals.shape[1] != ACCUMULATOR:
        raise ValueError("These are not accumulators.")
    return [round_total(&totals[group, 0], exponent) for group in range(totals.shape[0])]


cdef void carry(int64_t* digits) noexcept nogil:
    """Bring every digit but the last, which takes the sign, into [0, 2**32)."""
    cdef int i
    for i in range(DIGITS - 1):
        digits[i + 1] += digits[i] >> 32
        digits[i] &= <int64_t>0xFFFFFFFFULL


cdef double round_total(const int64_t* total, int exponent) noexcept nogil:
    cdef int64_t digits[DIGITS]
    cdef int i
    if total[NANS] or (total[PLUS_INFINITIES] and total[MINUS_INFINITIES]):
        return NAN
    if total[PLUS_INFINITIES] or total[MINUS_INFINITIES]:
        return INFINITY if total[PLUS_INFINITIES] else -INFINITY
    for i in range(DIGITS):
        digits[i] = total[i]
    carry(digits)
    if digits[DIGITS - 1] >= 0:
        return round_magnitude(digits, exponent)
    for i in range(DIGITS):
        digits[i] = -digits[i]
    carry(digits)
    return -round_magnitude(digits, exponent)


cdef double round_magnitude(const int64_t* digits, int exponent) noexcept nogil:
    cdef int top = DIGITS - 1, spare = 0, i
    while top > 2 and digits[top] == 0:
        top -= 1
    cdef uint64_t leading = <uint64_t>digits[top] << 32 | <uint64_t>digits[top - 1]
    while spare < 32 and leading >> (63 - spare) == 0:
        spare += 1
    cdef uint64_t third = <uint64_t>digits[top - 2] << spare
    leading = leading << spare | third >> 32
    # Whatever lies below the leading 64 bits only breaks a tie.
    leading |= third << 32 != 0
    for i in range(top - 2):
        leading |= digits[i] != 0
    return ldexp(<double>leading, 32 * (top - 1) - spare - 1074 + exponent)
