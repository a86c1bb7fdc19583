# The best split of one node, among the features that one worker scans.

from libc.math cimport INFINITY, ldexp, nextafter
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.boosting.split.categorical cimport scan_categorical
from fastmargin._kernels.boosting.split.gain cimport Limits, Search, search_of
from fastmargin._kernels.boosting.split.level_sets cimport read_bin
from fastmargin._kernels.boosting.split.numeric cimport (
    place_threshold, scan_numeric, try_random_threshold
)
from fastmargin._kernels.boosting.types cimport Node, Plan, Rule, Split, Sums
from fastmargin._kernels.runtime.elementary cimport exp
from fastmargin._kernels.tree.features cimport NO_FEATURE, Feature


cdef struct Evaluator:
    const Plan* plan
    Limits limits
    void* scratch  # two doubles for each bin of a feature


cdef struct Candidate:  # a node whose split is being sought
    const int32_t* planes  # of the best feature
    Py_ssize_t size  # of each; less than the feature's if they are compact
    const uint8_t* allowed  # NULL allows every feature
    bint is_open
    double monotone_factor  # on the gains of monotone features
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


cdef inline double monotone_factor(double penalty, int32_t depth) noexcept nogil:
    """LightGBM's: a penalty of k leaves the first k levels to other features, if any can split."""
    if penalty <= 1:
        return max(1 - ldexp(penalty, -depth), 1e-15)
    return max(1 - exp(min(penalty - 1 - depth, 0.0) * 0.6931471805599453), 1e-15)


cdef inline void open_candidate(
    const Evaluator* evaluator, const Node* leaf, Sums total, uint16_t* levels,
    Candidate* candidate,
) noexcept nogil:
    """`levels` is room for the best set."""
    cdef double penalty = evaluator.plan.settings.monotone_penalty
    candidate.allowed = NULL
    candidate.is_open = can_split(evaluator, total, leaf.depth)
    candidate.monotone_factor = monotone_factor(penalty, leaf.depth) if penalty else 1
    candidate.search = search_of(leaf, total, &evaluator.limits)
    memset(&candidate.best, 0, sizeof(Split))
    candidate.best.rule.feature, candidate.best.levels = NO_FEATURE, levels


cdef inline bint scan_feature(
    const Evaluator* evaluator, int32_t f, const int32_t* planes, Py_ssize_t size,
    Candidate* candidate,
) noexcept nogil:
    """Whether the feature is now the best. Ties go to the first, in whatever order they come."""
    cdef const Feature* feature = &evaluator.plan.features[f]
    cdef double best_gain = candidate.best.gain
    cdef void* scratch = evaluator.scratch
    cdef Search* search = &candidate.search
    cdef int32_t trend
    cdef Sums usual
    if not candidate.is_open or (candidate.allowed != NULL and not candidate.allowed[f]):
        return False
    if feature.rows != NULL:  # one side of any split lies outside the default bin
        read_bin(planes, feature.padded_size, feature.default_code, &usual)
        if search.total.count - usual.count < evaluator.limits.min_count:
            return False
    trend = trend_of(evaluator.plan, f)
    search.factor = candidate.monotone_factor if trend else 1
    if evaluator.plan.gain_factors != NULL:
        search.factor *= evaluator.plan.gain_factors[f]
        if search.factor == 0:
            return False
    if f < candidate.best.rule.feature:
        candidate.best.gain = nextafter(best_gain, -INFINITY)
    if feature.is_categorical:
        scan_categorical(planes, feature, f, search, &candidate.best, scratch)
    elif evaluator.plan.settings.random_cuts:
        try_random_threshold(planes, feature, f, trend, search, &candidate.best)
    else:
        scan_numeric(planes, size, f, trend, search, &candidate.best, scratch)
    if candidate.best.rule.feature != f:
        candidate.best.gain = best_gain
        return False
    candidate.planes, candidate.size, candidate.best.factor = planes, size, search.factor
    return True


cdef inline Split finish_candidate(const Evaluator* evaluator, Candidate* candidate) noexcept nogil:
    cdef Rule* rule = &candidate.best.rule
    cdef int32_t f = rule.feature
    if not (f == NO_FEATURE or rule.n_levels or evaluator.plan.settings.random_cuts):
        place_threshold(
            candidate.planes, candidate.size, &evaluator.plan.features[f],
            trend_of(evaluator.plan, f), &candidate.search, &candidate.best, evaluator.scratch,
        )
    candidate.best.gain *= evaluator.limits.gain_unit
    return candidate.best
