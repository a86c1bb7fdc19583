# Search a leaf again at finer scales, when its best split may be an artefact of rounding.
#
# Every choice here rests on integer sums over all shards, so all workers make the same one.

from libc.math cimport ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t

from fastmargin._kernels.boosting.communicator cimport all_reduce, barrier, next_sums
from fastmargin._kernels.boosting.histogram.pool cimport release
from fastmargin._kernels.boosting.leaves cimport rows_within
from fastmargin._kernels.boosting.precision.census cimport (
    damp_next_tier, fit_to_census, use_own_scales
)
from fastmargin._kernels.boosting.precision.large_nodes cimport search_leaf
from fastmargin._kernels.boosting.precision.rounding cimport round_again, take_census
from fastmargin._kernels.boosting.split.gain cimport Limits
from fastmargin._kernels.boosting.types cimport EXPONENTS, Node, Rounding, Settings, Split, Sums
from fastmargin._kernels.boosting.worker cimport Worker, use_rounding_of
from fastmargin._kernels.runtime.exchange cimport SUM_INT64
from fastmargin._kernels.tree.features cimport NO_FEATURE

cdef enum:
    TRUSTED = 256  # times what rounding could add to a gain


cdef inline double noise_in_sum(int32_t count, int shift) noexcept nogil:
    """The square of a unit for each row, and of a larger one if the sum was narrowed."""
    return ldexp(count, -2 * shift) + 1 if shift else count


cdef inline double noise_in_score(Sums side, double l2, const int32_t* shifts) noexcept nogil:
    cdef double hessian = max(side.hessian + l2, 1.0), step = side.gradient / hessian
    cdef double of_hessian = step * step * noise_in_sum(side.count, shifts[1])
    return (noise_in_sum(side.count, shifts[0]) + of_hessian) / hessian


cdef inline bint is_doubtful(const Worker* worker, int32_t node) noexcept nogil:
    """The node's rounding must be in use."""
    cdef const Split* split = &worker.driver.splits[node]
    cdef const Limits* limits = &worker.evaluator.limits
    cdef const int32_t* shifts = worker.driver.roundings[node].shifts
    if split.rule.feature == NO_FEATURE:
        return True
    return split.gain < TRUSTED * limits.gain_unit * split.factor * (
        noise_in_score(split.left, limits.l2, shifts)
        + noise_in_score(split.right, limits.l2, shifts)
    )


cdef inline bint might_split(const Worker* worker, int32_t node) noexcept nogil:
    """Whether a leaf that has its parent's units could be large enough, were it not rounded."""
    cdef const Node* leaf = &worker.driver.nodes[node]
    cdef const Limits* limits = &worker.evaluator.limits
    if node == 0:
        return True
    cdef const Split* split = &worker.driver.splits[leaf.parent]
    cdef Sums sums = split.left if node == worker.driver.nodes[leaf.parent].left else split.right
    cdef int shift = worker.driver.roundings[leaf.parent].shifts[1]
    cdef int64_t hessian = (<int64_t>sums.hessian + (shift > 0) << shift) + sums.count
    return (
        sums.count // 2 >= limits.min_count
        and hessian // 2 >> worker.driver.roundings[node].shifts[1] >= limits.min_hessian
        and leaf.depth < worker.plan.settings.max_depth
    )


cdef inline bint count_exponents(Worker* worker, int32_t node) noexcept nogil:
    cdef const uint32_t* rows
    cdef Py_ssize_t count = rows_within(&worker.shard, node, worker.leaves.own, &rows)
    take_census(worker.pairs, rows, count, &worker.driver.roundings[node], next_sums(&worker.comm))
    return all_reduce(&worker.comm, 2 * EXPONENTS, SUM_INT64)


cdef inline bint search_again(Worker* worker, int32_t node) noexcept nogil:
    cdef const uint32_t* rows
    cdef Py_ssize_t count = rows_within(&worker.shard, node, worker.leaves.own, &rows)
    worker.scales.was_refined = True
    use_rounding_of(worker, node)
    round_again(
        worker.pairs, rows, count, &worker.driver.roundings[node], &worker.builder.packing,
        worker.builder.cell_of_row,
    )
    release(&worker.pool, node)
    return barrier(&worker.comm) and search_leaf(worker, node)


cdef inline bint refine(Worker* worker, int32_t node) noexcept nogil:
    """Go finer, step by step, until the split is trusted or no rows are faint. False if stopped."""
    cdef Rounding* rounding = &worker.driver.roundings[node]
    cdef const Settings* settings = &worker.plan.settings
    cdef const int64_t* census = worker.comm.totals
    use_rounding_of(worker, node)
    if not might_split(worker, node):
        return True
    while is_doubtful(worker, node):
        if not count_exponents(worker, node):
            return False
        if not use_own_scales(rounding, census, settings):
            if damp_next_tier(rounding, census, 1, settings.min_count):
                if not count_exponents(worker, node):  # which has changed the gradients
                    return False
            elif not damp_next_tier(rounding, census, 0, settings.min_count):
                break
            fit_to_census(rounding, census, settings)
        if not search_again(worker, node):
            return False
    return True
