# The best set of levels by the rules of LightGBM, XGBoost and scikit-learn.

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastmargin._kernels.boosting.split.gain cimport Limits, Search, shrunk
from fastmargin._kernels.boosting.split.guards cimport (
    Guards, as_guarded, lightgbm_guards, no_guards, reaches
)
from fastmargin._kernels.boosting.split.level_sets cimport (
    Levels, list_levels, read_level, try_both_ends, try_starts
)
from fastmargin._kernels.boosting.types cimport Split, Sums
from fastmargin._kernels.tree.ends cimport sort_ends
from fastmargin._kernels.tree.ordering cimport keep_least, key_of

cdef enum:
    SUPPORT = 10  # scikit-learn's one guard, in average rows; it also smooths the order


cdef inline void scan_as_lightgbm(Levels* levels, const Search* search, Split* best) noexcept nogil:
    cdef Guards guards = lightgbm_guards(levels.feature, search)
    cdef uint64_t* keys = levels.keys
    cdef Py_ssize_t i, count = 0
    cdef double hessian = (guards.level.count - 0.5) / guards.rows_per_hessian - 1  # a lower bound
    cdef Sums level
    list_levels(levels, False, Sums(0, <int32_t>min(max(hessian, 0.0), 2e9), 1))
    for i in range(levels.count):
        read_level(levels, keys[i], &level)
        keys[count] = key_of(level.gradient / (level.hessian + guards.smoothing), keys[i])
        count += reaches(as_guarded(level, &guards), guards.level)
    try_both_ends(levels, count, &guards, search, best)


cdef inline void scan_as_sklearn(Levels* levels, const Search* search, Split* best) noexcept nogil:
    cdef Guards guards = no_guards(search)
    cdef uint64_t* keys = levels.keys
    cdef Py_ssize_t i, end, count = 0
    cdef int64_t least = SUPPORT * <int64_t>search.total.hessian
    cdef double smoothing = SUPPORT * search.limits.unit_hessian
    cdef Sums level
    list_levels(levels, True, guards.level)
    for i in range(levels.count):
        read_level(levels, keys[i], &level)
        keys[count] = key_of(level.gradient / (level.hessian + smoothing), keys[i])
        # Random rounding may cost each row a unit, which must not decide a level of just ten rows.
        count += (<int64_t>level.hessian + SUPPORT) * search.total.count >= least
    cdef Py_ssize_t half = (count + 1) // 2
    sort_ends(keys, count, half, levels.order)
    for end in range(2 if count > 1 else 0):
        try_starts(levels, levels.order + end * half, half - end, &guards, search, best)


cdef inline float lone_step(Sums level, const Limits* limits) noexcept nogil:
    """What a level would get as a leaf of its own; 0 if it is too light to be one."""
    if level.hessian < max(limits.min_hessian, 1):
        return 0
    cdef double step = -shrunk(level.gradient, limits.l1) / (level.hessian + limits.l2)
    return min(max(step, -limits.max_step), limits.max_step)


cdef inline void list_idle_levels(
    const Levels* levels, bint backwards, Py_ssize_t wanted, const Limits* limits, uint64_t* out
) noexcept nogil:
    """Up to so many levels without a step, by bin."""
    cdef Py_ssize_t b, count = 0, size = levels.feature.size
    cdef Sums level
    for b in range(1, size):
        if count == wanted:
            break
        out[count] = size - b if backwards else b
        read_level(levels, out[count], &level)
        count += lone_step(level, limits) == 0


cdef inline void scan_as_xgboost(Levels* levels, const Search* search, Split* best) noexcept nogil:
    """All levels are ordered by step, so those that the node lacks lie between the two signs."""
    cdef const Limits* limits = search.limits
    cdef Guards guards = no_guards(search)
    cdef uint64_t* keys = levels.keys
    cdef uint64_t* order = levels.order
    cdef Py_ssize_t wanted = min(limits.settings.most_levels, levels.feature.size - 2)
    cdef Py_ssize_t i, end, n_sorted, n_before, n_idle, count = 0, n_negative = 0
    cdef float step
    cdef Sums level
    list_levels(levels, False, Sums(0, max(limits.min_hessian, 1), 1))
    for i in range(levels.count):
        read_level(levels, keys[i], &level)
        step = lone_step(level, limits)
        keys[count] = key_of(step, keys[i])
        count += step != 0
        n_negative += step < 0
    n_idle = levels.feature.size - 1 - count
    for end in range(2):
        n_before = min(wanted, count - n_negative if end else n_negative)
        n_sorted = max(n_before, wanted - n_idle)
        keep_least(keys, count, -<uint64_t>end, n_sorted, order)
        for i in range(n_sorted - 1, n_before - 1, -1):
            order[i + n_idle] = order[i]
        list_idle_levels(levels, end, wanted - n_sorted, limits, order + n_before)
        try_starts(levels, order, wanted, &guards, search, best)
