# The best split of one node, among the features that one worker scans.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint8_t

from fastmargin._kernels.boosting.split.categorical cimport level_sums, scan_categorical
from fastmargin._kernels.boosting.split.gain cimport Limits, Search, begin_search, least_gain
from fastmargin._kernels.boosting.split.numeric cimport place_threshold, scan_numeric
from fastmargin._kernels.boosting.split.supported_levels cimport (
    goes_by_support, scan_supported_levels
)
from fastmargin._kernels.boosting.types cimport MOST_LEVELS, Node, Plan, Split, Sums
from fastmargin._kernels.tree.features cimport NO_FEATURE, Feature


cdef struct Evaluator:
    const Plan* plan
    Limits limits
    void* scratch  # a double for each bin of a feature


cdef struct Candidate:  # a node whose split is being sought
    const int32_t* planes  # of the best feature
    const uint8_t* allowed  # NULL allows every feature
    bint is_open
    Search search
    Split best


cdef inline int trend_of(const Plan* plan, int32_t feature) noexcept nogil:
    return 0 if plan.monotone == NULL else plan.monotone[feature]


cdef inline bint can_split(const Evaluator* evaluator, Sums sums, int32_t depth) noexcept nogil:
    return (
        sums.count // 2 >= evaluator.limits.min_count
        and sums.hessian // 2 >= evaluator.limits.min_hessian
        and depth < evaluator.plan.settings.max_depth
    )


cdef inline void open_candidate(
    const Evaluator* evaluator, const Node* leaf, Sums total, Candidate* candidate
) noexcept nogil:
    candidate.allowed = NULL
    candidate.is_open = can_split(evaluator, total, leaf.depth)
    candidate.search = begin_search(total, leaf.lowest, leaf.highest, &evaluator.limits)
    candidate.best.gain, candidate.best.rule.feature = least_gain(&candidate.search), NO_FEATURE
    candidate.best.rule.n_levels = 0


cdef inline bint scan_feature(
    const Evaluator* evaluator, int32_t f, const int32_t* planes, Candidate* candidate
) noexcept nogil:
    """Whether the feature is now the best. Ties go to the first, in whatever order they come."""
    cdef const Feature* feature = &evaluator.plan.features[f]
    cdef double best_gain = candidate.best.gain
    cdef void* scratch = evaluator.scratch
    cdef int32_t usual, trend
    if not candidate.is_open or (candidate.allowed != NULL and not candidate.allowed[f]):
        return False
    if feature.rows != NULL:  # one side of any split lies outside the default bin
        usual = level_sums(planes, feature.padded_size, feature.default_code).count
        if candidate.search.total.count - usual < evaluator.limits.min_count:
            return False
    if f < candidate.best.rule.feature:
        candidate.best.gain = nextafter(best_gain, -INFINITY)
    if feature.is_categorical and goes_by_support(evaluator.plan, feature):
        scan_supported_levels(planes, feature, f, &candidate.search, &candidate.best, scratch)
    elif feature.is_categorical:
        scan_categorical(planes, feature, f, &candidate.search, &candidate.best, scratch)
    else:
        trend = trend_of(evaluator.plan, f)
        scan_numeric(planes, feature, f, trend, &candidate.search, &candidate.best, scratch)
    if candidate.best.rule.feature != f:
        candidate.best.gain = best_gain
        return False
    candidate.planes = planes
    return True


cdef inline Split finish_candidate(const Evaluator* evaluator, Candidate* candidate) noexcept nogil:
    cdef int32_t f = candidate.best.rule.feature, i
    candidate.best.rule.last_left_bin = 0
    for i in range(candidate.best.rule.n_levels, MOST_LEVELS):  # left by candidates that lost
        candidate.best.rule.levels[i] = 0
    if f == NO_FEATURE:
        candidate.best.gain = 0
    elif not evaluator.plan.features[f].is_categorical:
        place_threshold(
            candidate.planes, &evaluator.plan.features[f], trend_of(evaluator.plan, f),
            &candidate.search, &candidate.best, evaluator.scratch,
        )
    candidate.best.gain *= evaluator.limits.gain_unit
    return candidate.best
