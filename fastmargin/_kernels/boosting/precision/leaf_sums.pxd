# Leaves' sums in a fixed point of their own, for a tree whose rows are too far apart to share one.

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.communicator cimport Communicator, all_reduce, next_sums
from fastmargin._kernels.boosting.histogram.cells cimport exponent_above
from fastmargin._kernels.boosting.leaves cimport Leaves
from fastmargin._kernels.runtime.exchange cimport MAX_INT64


cdef inline bint scale_each_leaf(
    Leaves leaves, Py_ssize_t n_leaves, const float* pairs, int64_t total_rows, Communicator* comm
) noexcept nogil:
    """Set `leaves.fine` from each leaf's largest magnitudes. False if the job was stopped."""
    cdef const int32_t* bits = <const int32_t*>pairs
    cdef int64_t* largest = next_sums(comm)
    cdef Py_ssize_t row, k, place
    cdef int row_bits
    memset(largest, 0, 2 * (n_leaves + 1) * sizeof(int64_t))
    for row in range(leaves.own.first_row, leaves.own.first_row + leaves.own.n_rows):
        for k in range(2):
            place = 2 * leaves.leaf_of_row[row] + k
            largest[place] = max(largest[place], bits[2 * row + k] & 0x7FFFFFFF)
    if not all_reduce(comm, 2 * n_leaves, MAX_INT64):
        return False
    frexp(total_rows, &row_bits)
    for place in range(2 * n_leaves):
        leaves.fine[place] = ldexp(1, 62 - row_bits - exponent_above(comm.totals[place]))
    return True


cdef inline void sum_each_leaf(
    Leaves leaves, Py_ssize_t n_leaves, const float* pairs, int64_t* sums
) noexcept nogil:
    """Each leaf's gradient, Hessian and count."""
    cdef Py_ssize_t row, k, leaf
    memset(sums, 0, 3 * n_leaves * sizeof(int64_t))
    for row in range(leaves.own.first_row, leaves.own.first_row + leaves.own.n_rows):
        leaf = leaves.leaf_of_row[row]
        if leaf < n_leaves:
            for k in range(2):
                sums[3 * leaf + k] += <int64_t>(pairs[2 * row + k] * leaves.fine[2 * leaf + k])
            sums[3 * leaf + 2] += 1
