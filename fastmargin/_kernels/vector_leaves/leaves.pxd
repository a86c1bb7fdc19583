# Each row's leaf, and Newton's step for every output, from the derivatives before any rounding.

from libc.math cimport frexp, ldexp
from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

from fastmargin._kernels.boosting.communicator cimport Communicator, all_reduce, next_sums
from fastmargin._kernels.boosting.histogram.cells cimport exponent_above, largest_magnitudes
from fastmargin._kernels.boosting.leaves cimport Leaves, label_leaves, sum_leaves
from fastmargin._kernels.boosting.precision.leaf_sums cimport scale_each_leaf, sum_each_leaf
from fastmargin._kernels.boosting.smoothing cimport penalty_of
from fastmargin._kernels.boosting.split.gain cimport shrunk
from fastmargin._kernels.boosting.types cimport Node, Settings
from fastmargin._kernels.runtime.exchange cimport MAX_INT64, SUM_INT64
from fastmargin._kernels.vector_leaves.cells cimport NOT_FINITE
from fastmargin._kernels.vector_leaves.types cimport Worker

cdef enum:
    FAINT_BITS = 16  # a leaf whose average row has fewer is summed again, in scales of its own


cdef inline bint count_leaves(Worker* worker, Py_ssize_t n_leaves) noexcept nogil:
    cdef int64_t* sums = next_sums(&worker.comm)
    cdef Py_ssize_t i
    for i in range(3 * n_leaves):
        sums[i] = 0
    label_leaves(worker.leaves, worker.nodes, worker.n_nodes, &worker.shard, sums)
    if not all_reduce(&worker.comm, 3 * n_leaves, SUM_INT64):
        return False
    for i in range(worker.n_nodes):
        if not worker.nodes[i].left:
            worker.nodes[i].count = worker.comm.totals[3 * worker.nodes[i].leaf + 2]
    return True


cdef inline bint sum_output(Worker* worker, Py_ssize_t n_leaves, const float* pairs) noexcept nogil:
    """Leave the leaves' sums in `totals`, and their scales in `leaves.fine`."""
    cdef Communicator* comm = &worker.comm
    cdef Leaves leaves = worker.leaves
    cdef int64_t total_rows = worker.plan.settings.total_rows
    cdef const int64_t* sums
    cdef bint is_faint = False
    cdef Py_ssize_t i
    cdef int row_bits
    largest_magnitudes(pairs + 2 * leaves.own.first_row, leaves.own.n_rows, next_sums(comm))
    if not all_reduce(comm, 2, MAX_INT64):
        return False
    worker.diverged = max(comm.totals[0], comm.totals[1]) >= NOT_FINITE
    if worker.diverged:
        return False
    frexp(total_rows, &row_bits)
    for i in range(2):
        leaves.fine[i] = ldexp(1, 62 - row_bits - exponent_above(comm.totals[i]))
    for i in range(2, 2 * n_leaves):
        leaves.fine[i] = leaves.fine[i - 2]
    sum_leaves(leaves, n_leaves, pairs, leaves.fine, next_sums(comm))
    for i in range(n_leaves):
        next_sums(comm)[3 * i + 2] = 0
    if not all_reduce(comm, 3 * n_leaves, SUM_INT64):
        return False
    for i in range(worker.n_nodes):
        sums = comm.totals + 3 * worker.nodes[i].leaf
        if not worker.nodes[i].left:
            is_faint |= min(llabs(sums[0]), sums[1]) >> FAINT_BITS < worker.nodes[i].count
    if not is_faint:
        return True
    if not scale_each_leaf(leaves, n_leaves, pairs, total_rows, comm):
        return False
    sum_each_leaf(leaves, n_leaves, pairs, next_sums(comm))
    return all_reduce(comm, 3 * n_leaves, SUM_INT64)


cdef inline void set_steps(Worker* worker, double* steps) noexcept nogil:
    """One output's, from its sums. A node's weight is the mean of the outputs' Hessians."""
    cdef const Settings* settings = &worker.plan.settings
    cdef const double* units = worker.derivatives.units
    cdef const double* fine = worker.leaves.fine
    cdef const int64_t* totals = worker.comm.totals
    cdef double gradient, hessian, step
    cdef Node* node
    cdef Py_ssize_t i, leaf
    for i in range(worker.n_nodes):
        node, leaf = &worker.nodes[i], worker.nodes[i].leaf
        if node.left:
            continue
        gradient = shrunk(totals[3 * leaf] / fine[2 * leaf], settings.l1 / units[0])
        hessian = totals[3 * leaf + 1] / fine[2 * leaf + 1]
        node.weight += hessian
        hessian += penalty_of(worker.nodes, i, worker.plan) / units[1]
        step = -gradient / hessian * (units[0] / units[1]) if hessian > 0 else 0
        steps[leaf] = min(max(step, -settings.max_step), settings.max_step)


cdef inline bint find_steps(Worker* worker, double* steps) noexcept nogil:
    """The first worker fills (outputs, leaves) and finishes its nodes. False if it was stopped."""
    cdef Py_ssize_t i, n_leaves = (worker.n_nodes + 1) // 2
    cdef Py_ssize_t n_outputs = worker.derivatives.n_outputs
    cdef Node* node
    cdef const Node* left
    if not count_leaves(worker, n_leaves):
        return False
    for i in range(n_outputs):
        if not sum_output(worker, n_leaves, worker.derivatives.pairs + 2 * i * worker.plan.n_rows):
            return False
        if worker.comm.member.rank == 0:
            set_steps(worker, steps + i * n_leaves)
    for i in range(worker.n_nodes - 1, -1, -1):
        node, left = &worker.nodes[i], worker.nodes + worker.nodes[i].left
        if node.left:
            node.count, node.weight = left.count + left[1].count, left.weight + left[1].weight
        else:
            node.weight = min(node.weight / n_outputs * worker.derivatives.units[1], 1e290)
    return True
