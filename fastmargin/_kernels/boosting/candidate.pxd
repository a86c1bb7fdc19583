# The best split of one node, among the features that one worker scans.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint8_t

from fastmargin._kernels.boosting.category_split cimport level_sums, scan_categorical
from fastmargin._kernels.boosting.crew cimport Plan, Worker
from fastmargin._kernels.boosting.gain cimport Search, begin_search, least_gain
from fastmargin._kernels.boosting.numeric_split cimport place_threshold, scan_numeric
from fastmargin._kernels.boosting.sampling cimport mark_allowed, restricts_features
from fastmargin._kernels.tree.types cimport MOST_LEVELS, NO_FEATURE, Feature, Node, Split, Sums


cdef struct Candidate:  # a node whose split is being sought
    const int32_t* planes  # of the best feature
    const uint8_t* allowed  # NULL allows every feature
    bint is_open
    Search search
    Split best


cdef inline int trend_of(const Plan* plan, int32_t feature) noexcept nogil:
    return 0 if plan.constraints.monotone == NULL else plan.constraints.monotone[feature]


cdef inline bint can_split(const Worker* worker, Sums sums, int32_t depth) noexcept nogil:
    return (
        sums.count // 2 >= worker.limits.min_count
        and sums.hessian // 2 >= worker.limits.min_hessian
        and depth < worker.plan.settings.max_depth
    )


cdef inline void open_candidate(
    Worker* worker, int32_t node, Sums total, uint8_t* allowed, Candidate* candidate
) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef const Node* leaf = &worker.nodes[node]
    candidate.allowed = NULL
    candidate.is_open = can_split(worker, total, leaf.depth)
    candidate.search = begin_search(total, leaf.lowest, leaf.highest, &worker.limits)
    candidate.best.gain, candidate.best.rule.feature = least_gain(&candidate.search), NO_FEATURE
    candidate.best.rule.n_levels = 0
    if candidate.is_open and restricts_features(&plan.settings, &plan.constraints):
        candidate.allowed = allowed
        mark_allowed(
            &plan.settings, &plan.constraints, worker.nodes, node, worker.tree_key,
            plan.n_features, worker.feature_order, allowed,
        )


cdef inline bint scan_feature(
    Worker* worker, int32_t f, const int32_t* planes, Candidate* candidate
) noexcept nogil:
    """Whether the feature is now the best. Ties go to the first, in whatever order they come."""
    cdef const Feature* feature = &worker.plan.features[f]
    cdef double best_gain = candidate.best.gain
    cdef int32_t usual
    if not candidate.is_open or (candidate.allowed != NULL and not candidate.allowed[f]):
        return False
    if feature.rows != NULL:  # one side of any split lies outside the default bin
        usual = level_sums(planes, feature.padded_size, feature.default_code).count
        if candidate.search.total.count - usual < worker.limits.min_count:
            return False
    if f < candidate.best.rule.feature:
        candidate.best.gain = nextafter(best_gain, -INFINITY)
    if feature.is_categorical:
        scan_categorical(planes, feature, f, &candidate.search, &candidate.best, worker.scratch)
    else:
        scan_numeric(
            planes, feature, f, trend_of(worker.plan, f), &candidate.search, &candidate.best,
            worker.scratch,
        )
    if candidate.best.rule.feature != f:
        candidate.best.gain = best_gain
        return False
    candidate.planes = planes
    return True


cdef inline void make_offer(Worker* worker, Candidate* candidate, Split* offer) noexcept nogil:
    cdef int32_t f = candidate.best.rule.feature, i
    candidate.best.rule.last_left_bin = 0
    for i in range(candidate.best.rule.n_levels, MOST_LEVELS):  # left by candidates that lost
        candidate.best.rule.levels[i] = 0
    if f == NO_FEATURE:
        candidate.best.gain = 0
    elif not worker.plan.features[f].is_categorical:
        place_threshold(
            candidate.planes, &worker.plan.features[f], trend_of(worker.plan, f),
            &candidate.search, &candidate.best, worker.scratch,
        )
    offer[0] = candidate.best
