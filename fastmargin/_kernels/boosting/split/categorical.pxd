# The best set of levels of a categorical feature.

from libc.stdint cimport int32_t, uint64_t

from fastmargin._kernels.boosting.split.gain cimport Search, gain_of, gain_to_beat, merit_of
from fastmargin._kernels.boosting.split.guards cimport Guards, guards_for, is_one_hot, rule_for
from fastmargin._kernels.boosting.split.level_sets cimport (
    Levels, adopt_levels, first_cut, list_levels, read_bin, read_level, try_both_ends
)
from fastmargin._kernels.boosting.split.peer_levels cimport (
    scan_as_lightgbm, scan_as_sklearn, scan_as_xgboost
)
from fastmargin._kernels.boosting.types cimport (
    LIGHTGBM, NATIVE, SKLEARN, XGBOOST, LevelRule, Split, Sums, plus
)
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.tree.ordering cimport key_of

cdef enum:
    BOUNDED_BINS = 48  # with more, the bound on the gain seldom spares the search


cdef inline double gain_of_every_level(
    const int32_t* planes, Py_ssize_t size, const Search* search
) noexcept nogil:
    """A bound on any split's gain: that of an undamped leaf for each level."""
    cdef double score = 0
    cdef Sums level
    cdef Py_ssize_t b
    for b in range(size):
        read_bin(planes, size, b, &level)
        score += <double>level.gradient * level.gradient / (level.hessian + 1e-30)
    return 1.000001 * score - search.parent_score


cdef inline void scan_one_hot(
    Levels* levels, LevelRule rule, const Search* search, Split* best
) noexcept nogil:
    """Missing values are a level, but not for LightGBM. XGBoost also lets them join any other."""
    cdef Sums left, missing
    cdef uint64_t pair[2]
    cdef Py_ssize_t i, size
    cdef double merit
    read_level(levels, 0, &missing)
    list_levels(levels, rule != LIGHTGBM, Sums(0, 0, 1))
    for i in range(first_cut(levels, levels.count, search), levels.count):
        pair[0], pair[1] = levels.keys[i], 0
        read_level(levels, pair[0], &left)
        for size in range(1, 2 + (rule == XGBOOST and missing.count > 0 and pair[0] > 0)):
            if size == 2:
                left = plus(left, missing)
            merit = merit_of(gain_of(left, search.limits.l2, 0, search), search)
            if merit > best.gain:
                adopt_levels(levels, &pair[0], size, left, merit, search, best)
        if search.limits.settings.random_cuts:
            return


cdef inline void scan_guarded(Levels* levels, const Search* search, Split* best) noexcept nogil:
    """Our own rule: the common levels by smoothed step, from either end of that order."""
    cdef Guards guards = guards_for(levels.feature, search)
    cdef float smoothing = guards.smoothing
    cdef uint64_t* keys = levels.keys
    cdef Py_ssize_t i
    cdef Sums level
    list_levels(levels, True, guards.level)
    for i in range(levels.count):
        read_level(levels, keys[i], &level)
        keys[i] = key_of(<float>level.gradient / (<float>level.hessian + smoothing), keys[i])
    try_both_ends(levels, levels.count, &guards, search, best)


cdef inline void scan_categorical(
    const int32_t* planes, const Feature* feature, int32_t index, const Search* search,
    Split* best, void* scratch,
) noexcept nogil:
    cdef Py_ssize_t size = feature.padded_size
    cdef LevelRule rule = rule_for(search.limits.settings, feature)
    cdef uint64_t* keys = <uint64_t*>scratch
    cdef Levels levels = Levels(
        planes, feature, index, 0, keys, keys + size, rule in (NATIVE, SKLEARN)
    )
    if size <= BOUNDED_BINS:
        if gain_of_every_level(planes, size, search) < gain_to_beat(best.gain, search):
            return
    if is_one_hot(search.limits.settings, feature):
        scan_one_hot(&levels, rule, search, best)
    elif rule == LIGHTGBM:
        scan_as_lightgbm(&levels, search, best)
    elif rule == XGBOOST:
        scan_as_xgboost(&levels, search, best)
    elif rule == SKLEARN:
        scan_as_sklearn(&levels, search, best)
    else:
        scan_guarded(&levels, search, best)
