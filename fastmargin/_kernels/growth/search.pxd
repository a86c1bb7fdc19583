# Find the best split of a root, or of two new siblings.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from fastmargin._kernels.growth.category_split cimport scan_categorical
from fastmargin._kernels.growth.crew cimport (
    Plan, Worker, merge_partials, shares_rows, wait_for_crew
)
from fastmargin._kernels.growth.gain cimport Search, begin_search, least_gain, sums_at
from fastmargin._kernels.growth.histogram cimport build_histogram, subtract_planes
from fastmargin._kernels.growth.numeric_split cimport place_threshold, scan_numeric
from fastmargin._kernels.growth.sampling cimport mark_allowed, restricts_features
from fastmargin._kernels.growth.types cimport (
    MOST_LEVELS, NO_FEATURE, Feature, Node, Span, Split, Sums
)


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


cdef struct Candidate:  # a node whose split is being sought
    int32_t* histogram
    const uint8_t* allowed  # NULL allows every feature
    bint is_open
    Search search
    Split best


cdef inline Candidate open_candidate(
    Worker* worker, int32_t node, Sums total, uint8_t* allowed
) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef const Node* leaf = &worker.nodes[node]
    cdef Candidate candidate
    memset(&candidate, 0, sizeof(candidate))
    candidate.histogram = histogram_of(worker, node)
    candidate.is_open = can_split(worker, total, leaf.depth)
    candidate.search = begin_search(total, leaf.lowest, leaf.highest, &worker.limits)
    candidate.best.gain, candidate.best.rule.feature = least_gain(&candidate.search), NO_FEATURE
    if candidate.is_open and restricts_features(&plan.settings, &plan.constraints):
        candidate.allowed = allowed
        mark_allowed(
            &plan.settings, &plan.constraints, worker.nodes, node, worker.tree_key,
            plan.n_features, worker.feature_order, allowed,
        )
    return candidate


cdef inline Py_ssize_t place_of(const Worker* worker, int32_t f) noexcept nogil:
    """Where a feature's planes start in this worker's histograms."""
    cdef const Feature* features = worker.plan.features
    return 3 * (features[f].first_bin - features[worker.first_feature].first_bin)


cdef inline void scan_feature(Worker* worker, int32_t f, Candidate* candidate) noexcept nogil:
    """Features must come in order, since ties go to the first."""
    cdef const Feature* feature = &worker.plan.features[f]
    cdef const int32_t* planes = candidate.histogram + place_of(worker, f)
    if not candidate.is_open or (candidate.allowed != NULL and not candidate.allowed[f]):
        return
    if feature.is_categorical:
        scan_categorical(planes, feature, f, &candidate.search, &candidate.best, worker.scratch)
    else:
        scan_numeric(
            planes, feature, f, trend_of(worker.plan, f), &candidate.search, &candidate.best,
            worker.scratch,
        )


cdef inline void make_offer(Worker* worker, Candidate* candidate, Split* offer) noexcept nogil:
    cdef int32_t f = candidate.best.rule.feature, i
    candidate.best.rule.last_left_bin = 0
    for i in range(candidate.best.rule.n_levels, MOST_LEVELS):  # left by candidates that lost
        candidate.best.rule.levels[i] = 0
    if f == NO_FEATURE:
        candidate.best.gain = 0
    elif not worker.plan.features[f].is_categorical:
        place_threshold(
            candidate.histogram + place_of(worker, f), &worker.plan.features[f],
            trend_of(worker.plan, f), &candidate.search, &candidate.best, worker.scratch,
        )
    offer[0] = candidate.best


cdef inline bint can_split(const Worker* worker, Sums sums, int32_t depth) noexcept nogil:
    return (
        sums.count // 2 >= worker.limits.min_count
        and sums.hessian // 2 >= worker.limits.min_hessian
        and depth < worker.plan.settings.max_depth
    )


cdef inline bint agree_on_splits(
    Worker* worker, int32_t first, Candidate* candidates, int32_t count
) noexcept nogil:
    """Set the buds of `count` nodes from the best of the crew's offers."""
    # Offers alternate between two places, so that none is overwritten while it is read.
    cdef Py_ssize_t place = 2 * (worker.steps & 1), i, rank
    cdef const Split* best
    worker.steps += 1
    for i in range(count):
        make_offer(worker, &candidates[i], &worker.offers[place + i])
    if not wait_for_crew(worker):
        return False
    for i in range(count):
        best = &worker.crew[0].offers[place + i]
        for rank in range(1, worker.member.size):
            if worker.crew[rank].offers[place + i].gain > best.gain:
                best = &worker.crew[rank].offers[place + i]
        worker.buds[first + i].split = best[0]
    return True


cdef inline bint examine_root(Worker* worker) noexcept nogil:
    cdef Py_ssize_t size = worker.plan.features[worker.first_feature].padded_size
    cdef Sums total = Sums(0, 0, 0)
    cdef Candidate root
    cdef int32_t f
    if not sum_rows(worker, 0, 0):
        return False
    if worker.n_scanned:
        total = sums_at(histogram_of(worker, 0), size, size - 1)
    root = open_candidate(worker, 0, total, worker.allowed)
    for f in range(worker.first_feature, worker.stop_feature):
        scan_feature(worker, f, &root)
    return agree_on_splits(worker, 0, &root, 1)


cdef inline bint examine_children(Worker* worker, int32_t parent) noexcept nogil:
    """Count the smaller child's rows; the parent's histogram becomes the larger one's."""
    cdef const Split* split = &worker.buds[parent].split
    cdef int32_t left = worker.nodes[parent].left, f
    cdef int smaller = split.right.count < split.left.count, larger = 1 - smaller
    cdef bint subtracts = worker.buds[parent].slot >= 0
    cdef Candidate children[2]
    cdef Py_ssize_t place
    if not sum_rows(worker, left + smaller, 0):
        return False
    if subtracts:
        worker.buds[left + larger].slot, worker.buds[parent].slot = worker.buds[parent].slot, -1
    elif not (wait_for_crew(worker) and sum_rows(worker, left + larger, 1)):
        return False
    children[0] = open_candidate(worker, left, split.left, worker.allowed)
    children[1] = open_candidate(
        worker, left + 1, split.right, worker.allowed + worker.plan.n_features
    )
    for f in range(worker.first_feature, worker.stop_feature):  # each while it is in the cache
        if subtracts:
            place = place_of(worker, f)
            subtract_planes(
                children[larger].histogram + place, children[smaller].histogram + place,
                3 * worker.plan.features[f].padded_size,
            )
        scan_feature(worker, f, &children[0])
        scan_feature(worker, f, &children[1])
    return agree_on_splits(worker, left, children, 2)
