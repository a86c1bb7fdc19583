# Search a leaf again at finer scales, when its best split may be an artefact of rounding.
#
# Every choice here rests on integer sums over all shards, so all workers make the same one.

from libc.stdint cimport int32_t, int64_t, uint32_t

from fastmargin._kernels.boosting.communicator cimport SUM_INT64, all_reduce, barrier, next_sums
from fastmargin._kernels.boosting.leaves cimport rows_within
from fastmargin._kernels.boosting.precision.census cimport (
    damp_next_tier, fit_to_census, use_own_scales
)
from fastmargin._kernels.boosting.precision.rounding cimport round_again, take_census
from fastmargin._kernels.boosting.precision.scales cimport limits_for, set_packing
from fastmargin._kernels.boosting.search cimport evaluate_afresh
from fastmargin._kernels.boosting.split.gain cimport Limits
from fastmargin._kernels.boosting.types cimport EXPONENTS, Node, Rounding, Split, Sums
from fastmargin._kernels.boosting.worker cimport Worker
from fastmargin._kernels.tree.features cimport NO_FEATURE

cdef enum:
    TRUSTED = 256  # times what rounding could add to a gain


cdef inline void use_rounding_of(Worker* worker, int32_t node) noexcept nogil:
    cdef const Rounding* rounding = &worker.driver.roundings[node]
    worker.evaluator.limits = limits_for(worker.plan, &worker.scales, rounding)
    set_packing(&worker.builder.packing, rounding, worker.plan.settings.count_bits)


cdef inline double noise_in_score(Sums side, double l2) noexcept nogil:
    cdef double hessian = max(side.hessian + l2, 1.0), step = side.gradient / hessian
    return (1 + step * step) * side.count / hessian


cdef inline bint is_doubtful(const Split* split, const Limits* limits) noexcept nogil:
    if split.rule.feature == NO_FEATURE:
        return True
    return split.gain < TRUSTED * limits.gain_unit * split.factor * (
        noise_in_score(split.left, limits.l2) + noise_in_score(split.right, limits.l2)
    )


cdef inline bint might_split(const Worker* worker, int32_t node) noexcept nogil:
    """Whether a leaf that has its parent's units could be large enough, were it not rounded."""
    cdef const Node* leaf = &worker.driver.nodes[node]
    cdef const Limits* limits = &worker.evaluator.limits
    if node == 0:
        return True
    cdef const Split* split = &worker.driver.splits[leaf.parent]
    cdef Sums sums = split.left if node == worker.driver.nodes[leaf.parent].left else split.right
    return (
        sums.count // 2 >= limits.min_count
        and (<int64_t>sums.hessian + sums.count) // 2 >= limits.min_hessian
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
    return barrier(&worker.comm) and evaluate_afresh(worker, node)


cdef inline bint refine(Worker* worker, int32_t node) noexcept nogil:
    """Go finer, step by step, until the split is trusted or no rows are faint. False if stopped."""
    cdef Rounding* rounding = &worker.driver.roundings[node]
    cdef int count_bits = worker.plan.settings.count_bits
    cdef int32_t min_count = worker.plan.settings.min_count
    cdef const int64_t* census = worker.comm.totals
    use_rounding_of(worker, node)
    if not might_split(worker, node):
        return True
    while is_doubtful(&worker.driver.splits[node], &worker.evaluator.limits):
        if not count_exponents(worker, node):
            return False
        if not use_own_scales(rounding, census, count_bits):
            if damp_next_tier(rounding, census, 1, min_count):
                if not count_exponents(worker, node):  # which has changed the gradients
                    return False
            elif not damp_next_tier(rounding, census, 0, min_count):
                break
            fit_to_census(rounding, census, count_bits)
        if not search_again(worker, node):
            return False
    return True
