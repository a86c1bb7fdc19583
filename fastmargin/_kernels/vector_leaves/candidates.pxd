# One node's search among the features that one worker scans, and the verdict on its best split.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.communicator cimport agree_on_splits, next_set
from fastmargin._kernels.boosting.precision.narrowing cimport may_be_large
from fastmargin._kernels.boosting.sampling cimport draw_for_node
from fastmargin._kernels.boosting.types cimport Split, Sums
from fastmargin._kernels.tree.features cimport NO_FEATURE, Feature
from fastmargin._kernels.vector_leaves.gain cimport set_factors
from fastmargin._kernels.vector_leaves.levels cimport scan_categorical
from fastmargin._kernels.vector_leaves.thresholds cimport scan_numeric
from fastmargin._kernels.vector_leaves.types cimport (
    DOUBTFUL, FINE, MOST_LEVELS, WEIGHT, Candidate, Cells, Lane, Worker, sums_of, value_of
)

cdef enum:
    TRUST = 256  # times what rounding could add to a gain, or take from a weight


cdef inline bint may_split(const Worker* worker, int32_t node, int32_t count) noexcept nogil:
    return (
        count // 2 >= worker.plan.settings.min_count
        and worker.nodes[node].depth < worker.plan.settings.max_depth
    )


cdef inline void open_candidate(
    Worker* worker, int32_t node, const Cells* cells, const Lane* total, Candidate* out
) noexcept nogil:
    out.cells, out.n_outputs, out.sums = cells, worker.derivatives.n_outputs, sums_of(total)
    out.is_open = may_split(worker, node, out.sums.count)
    out.is_open &= value_of(total[WEIGHT]) >= 2 * cells.min_weight
    memset(&out.best, 0, sizeof(Split))
    out.best.gain, out.best.factor, out.best.rule.feature = -INFINITY, 1, NO_FEATURE
    if not out.is_open:
        return
    out.allowed = draw_for_node(&worker.sampler, worker.nodes, node)
    set_factors(out, total, &worker.plan.settings, worker.derivatives.units)


cdef inline bint allows(const Candidate* node, int32_t f) noexcept nogil:
    return node.is_open and (node.allowed == NULL or node.allowed[f])


cdef inline double least_gain(const Worker* worker) noexcept nogil:
    cdef const double* units = worker.derivatives.units
    return worker.plan.settings.min_split_gain / units[0] * units[1] / units[0]


cdef inline void scan_feature(
    const Worker* worker, int32_t f, const Lane* table, Py_ssize_t n_filled, Candidate* node
) noexcept nogil:
    """The scratch lists the filled bins. Features come in order, so ties go to the first."""
    cdef const Feature* feature = &worker.plan.features[f]
    cdef const double* factors = worker.plan.gain_factors
    cdef Candidate before
    if n_filled < 2 or (factors != NULL and factors[f] == 0):
        return
    if factors != NULL:  # the least gain applies before the feature's factor
        before, node.best.gain = node[0], least_gain(worker)
    if feature.is_categorical:
        scan_categorical(table, feature, f, n_filled, node, &worker.scratch)
    else:
        scan_numeric(table, feature, f, n_filled, node, &worker.scratch)
    if factors != NULL:
        node.best.gain, node.best.factor = node.best.gain * factors[f], factors[f]
        if node.best.rule.feature != f or node.best.gain <= before.best.gain:
            node[0] = before


cdef inline void propose(Worker* worker, int32_t node, const Candidate* candidate) noexcept nogil:
    cdef Split* split = &worker.splits[node]
    split[0] = candidate.best
    split.levels = next_set(&worker.comm, node % 2)
    memcpy(split.levels, candidate.levels, split.rule.n_levels * sizeof(uint16_t))


cdef inline bint settle_splits(Worker* worker, int32_t first, int count) noexcept nogil:
    """Take the best of the workers' proposals for one or two nodes. False if stopped."""
    cdef Split* split
    cdef int32_t node
    if not agree_on_splits(&worker.comm, worker.splits + first, count):
        return False
    for node in range(first, first + count):
        split = &worker.splits[node]
        split.rule.first_level = MOST_LEVELS * node if split.rule.n_levels else 0
        memcpy(worker.sets + MOST_LEVELS * node, split.levels, 2 * split.rule.n_levels)
    return True


cdef inline double rows_per_weight(Sums sums, double l2) noexcept nogil:
    return sums.count / (sums.hessian + l2 + 1)


cdef inline bint may_be_too_light(Sums side, const Cells* cells) noexcept nogil:
    """Whether rounding may have lifted a child over the limit, where rows have few units."""
    return (
        may_be_large(cells.limits.settings) and cells.limits.settings.min_child_weight > 0
        and side.hessian < cells.min_weight + 3 * sqrt(side.count)
    )


cdef inline void judge(Worker* worker, int32_t node, const Candidate* candidate) noexcept nogil:
    """Drop a split that gains too little. A doubtful one gets the most that it might gain."""
    cdef Split* split = &worker.splits[node]
    cdef double gain = split.gain / split.factor, least = least_gain(worker)
    cdef double l2 = candidate.cells.limits.l2, noise = candidate.noise
    if worker.precisions[node] == FINE:
        least = max(least, noise)
    elif split.rule.feature == NO_FEATURE:  # perhaps because light rows were rounded to nothing
        if candidate.cells.min_weight < TRUST and may_split(worker, node, candidate.sums.count):
            worker.precisions[node], split.gain = DOUBTFUL, TRUST * noise * candidate.is_open
    else:  # the side of the lighter rows suffers most
        noise *= max(rows_per_weight(split.left, l2), rows_per_weight(split.right, l2))
        noise = TRUST * max(candidate.noise, noise / rows_per_weight(candidate.sums, 2 * l2))
        if least - noise < gain and (
            gain <= noise or may_be_too_light(split.left, candidate.cells)
            or may_be_too_light(split.right, candidate.cells)
        ):
            worker.precisions[node], split.gain = DOUBTFUL, (gain + noise) * split.factor
    if worker.precisions[node] != DOUBTFUL and not gain > least:
        split.rule.feature = NO_FEATURE
