# Find the best split of a root, or of two new siblings.

from libc.stdint cimport int32_t
from libc.string cimport memset

from fastmargin._kernels.growth.category_split cimport scan_categorical
from fastmargin._kernels.growth.crew cimport (
    Plan, Worker, merge_partials, shares_rows, wait_for_crew
)
from fastmargin._kernels.growth.gain cimport Search, begin_search, least_gain, sums_at
from fastmargin._kernels.growth.histogram cimport build_histogram, subtract_planes
from fastmargin._kernels.growth.numeric_split cimport place_threshold, scan_numeric
from fastmargin._kernels.growth.sampling cimport mark_allowed, restricts_features
from fastmargin._kernels.growth.types cimport NO_FEATURE, Feature, Span, Split, Sums


cdef inline int32_t* histogram_of(Worker* worker, int32_t node) noexcept nogil:
    return worker.histograms + worker.buds[node].slot * worker.n_scanned


cdef inline bint sum_rows(Worker* worker, int32_t node, int32_t scratch_slot) noexcept nogil:
    """Give the node a histogram of its rows, in a scratch slot if none is free."""
    cdef Span span = worker.shard.spans[node]
    cdef bint shared = shares_rows(worker.plan)
    if worker.n_free:
        worker.n_free -= 1
        worker.buds[node].slot = worker.free_slots[worker.n_free]
    else:
        worker.buds[node].slot = worker.plan.n_slots + scratch_slot
    build_histogram(
        &worker.builder, worker.pairs, worker.shard.buffers[span.side] + span.start,
        span.stop - span.start, &worker.packing,
        worker.partial if shared else histogram_of(worker, node), &worker.member,
    )
    if shared:
        return merge_partials(worker, histogram_of(worker, node))
    return not worker.member.board.stopped.value


cdef inline int trend_of(const Plan* plan, int32_t feature) noexcept nogil:
    return 0 if plan.constraints.monotone == NULL else plan.constraints.monotone[feature]


cdef inline void offer_split(Worker* worker, int32_t node, Split* offer) noexcept nogil:
    """The node's best split among this worker's features. Ties go to the first."""
    cdef const Plan* plan = worker.plan
    cdef const Feature* first = &plan.features[worker.first_feature]
    cdef const Feature* feature
    cdef const int32_t* histogram = histogram_of(worker, node)
    cdef const int32_t* planes
    cdef bint restricted = restricts_features(&plan.settings, &plan.constraints)
    cdef Search search
    cdef Split best
    cdef Sums total
    cdef int32_t f
    if worker.n_scanned == 0:
        return
    total = sums_at(histogram, first.padded_size, first.padded_size - 1)
    if not can_split(worker, total, worker.nodes[node].depth):
        return
    if restricted:
        mark_allowed(
            &plan.settings, &plan.constraints, worker.nodes, node, worker.tree_key,
            plan.n_features, worker.feature_order, worker.allowed,
        )
    search = begin_search(
        total, worker.nodes[node].lowest, worker.nodes[node].highest, &worker.limits
    )
    best = offer[0]
    best.gain = least_gain(&search)
    for f in range(worker.first_feature, worker.stop_feature):
        if restricted and not worker.allowed[f]:
            continue
        feature = &plan.features[f]
        planes = histogram + 3 * (feature.first_bin - first.first_bin)
        if feature.is_categorical:
            scan_categorical(planes, feature, f, &search, &best, worker.scratch)
        else:
            scan_numeric(planes, feature, f, trend_of(plan, f), &search, &best, worker.scratch)
    if best.rule.feature == NO_FEATURE:
        return
    feature = &plan.features[best.rule.feature]
    if not feature.is_categorical:
        planes = histogram + 3 * (feature.first_bin - first.first_bin)
        place_threshold(
            planes, feature, trend_of(plan, best.rule.feature), &search, &best, worker.scratch
        )
    offer[0] = best


cdef inline bint can_split(const Worker* worker, Sums sums, int32_t depth) noexcept nogil:
    return (
        sums.count // 2 >= worker.limits.min_count
        and sums.hessian // 2 >= worker.limits.min_hessian
        and depth < worker.plan.settings.max_depth
    )


cdef inline bint agree_on_splits(Worker* worker, int32_t first, int32_t count) noexcept nogil:
    """Set the buds of `count` nodes from the crew's offers."""
    # Offers alternate between two places, so that none is overwritten while it is read.
    cdef Py_ssize_t place = 2 * (worker.steps & 1), i, rank
    cdef const Split* best
    cdef const Split* offer
    cdef Split none
    worker.steps += 1
    memset(&none, 0, sizeof(none))
    none.rule.feature = NO_FEATURE
    for i in range(count):
        worker.offers[place + i] = none
        offer_split(worker, first + i, &worker.offers[place + i])
    if not wait_for_crew(worker):
        return False
    for i in range(count):
        best = &none
        for rank in range(worker.member.size):
            offer = &worker.crew[rank].offers[place + i]
            if offer.gain > best.gain:
                best = offer
        worker.buds[first + i].split = best[0]
    return True


cdef inline bint examine_root(Worker* worker) noexcept nogil:
    return sum_rows(worker, 0, 0) and agree_on_splits(worker, 0, 1)


cdef inline bint examine_children(Worker* worker, int32_t parent) noexcept nogil:
    """Count the smaller child's rows; the parent's histogram becomes the larger one's."""
    cdef const Split* split = &worker.buds[parent].split
    cdef int32_t left = worker.nodes[parent].left
    cdef bint right_is_smaller = split.right.count < split.left.count
    cdef int32_t smaller = left + right_is_smaller, larger = left + 1 - right_is_smaller
    if not sum_rows(worker, smaller, 0):
        return False
    if worker.buds[parent].slot >= 0:
        worker.buds[larger].slot, worker.buds[parent].slot = worker.buds[parent].slot, -1
        subtract_planes(
            histogram_of(worker, larger), histogram_of(worker, smaller), worker.n_scanned
        )
    elif not (wait_for_crew(worker) and sum_rows(worker, larger, 1)):
        return False
    return agree_on_splits(worker, left, 2)
