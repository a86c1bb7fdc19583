# What keeps a set of levels from fitting noise.
#
# Rare levels stay out of the set, the order is smoothed, cuts are some rows apart, and the gain
# and the two leaves are damped. Unless they are given, our own guards relax with
# min_samples_leaf, with the size of the data and for a column with few levels.

from libc.math cimport ceil
from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.split.gain cimport Limits, Search
from fastmargin._kernels.boosting.types cimport NATIVE, SKLEARN, XGBOOST, LevelRule, Settings, Sums
from fastmargin._kernels.tree.features cimport Feature

cdef enum:
    RARE = 10  # rows
    DAMPING = 10  # in rows of curvature
    FREE_BINS = 10  # so few levels have too few orders to fit noise with
    GUARDED_BINS = 54  # more, over which the guards come to full strength
    MOST_SKLEARN_BINS = 256  # scikit-learn refuses more, and so many need our guards


cdef struct Guards:  # for one feature in one node
    Sums level  # the least that a level in the set holds
    Sums group  # that lies between two cuts
    Sums side  # and that lies on either side of one
    double rows_per_hessian  # if positive, those three estimate rows from Hessians
    double smoothing
    double l2


cdef inline LevelRule rule_for(const Settings* settings, const Feature* feature) noexcept nogil:
    if settings.level_rule == SKLEARN and feature.size > MOST_SKLEARN_BINS:
        return NATIVE
    return <LevelRule>settings.level_rule


cdef inline bint is_one_hot(const Settings* settings, const Feature* feature) noexcept nogil:
    """Whether each level is simply tried against the rest."""
    return feature.size - 1 <= settings.one_hot_levels and settings.level_rule != SKLEARN


cdef inline double strength_for(const Feature* feature) noexcept nogil:
    return min(1.0, max(0, feature.size - FREE_BINS) / <double>GUARDED_BINS)


cdef inline double damping_for(
    const Settings* settings, const Feature* feature, double row_hessian, double unit_hessian
) noexcept nogil:
    """What a split on the feature adds to its children's L2, in the units of these two."""
    cdef LevelRule rule = rule_for(settings, feature)
    if not feature.is_categorical or is_one_hot(settings, feature) or rule in (XGBOOST, SKLEARN):
        return 0
    if settings.level_l2 >= 0:
        return min(settings.level_l2 * unit_hessian, 1e290)
    return strength_for(feature) * DAMPING * row_hessian


cdef inline double l2_for(const Feature* feature, const Limits* limits) noexcept nogil:
    return limits.l2 + damping_for(
        limits.settings, feature, limits.row_hessian, limits.unit_hessian
    )


cdef inline Sums least_sums(int32_t n_rows, int32_t n_usual, const Search* search) noexcept nogil:
    """So many rows, with about the Hessian of so many average ones.

    A level without events loses its Hessian as it is fitted, and would be picked again and again.
    """
    cdef double average = <double>search.total.hessian / search.total.count
    average = min(average, search.limits.row_hessian)  # which a few heavy rows do not inflate
    return Sums(0, <int32_t>min(max(n_usual - 0.5, 0.0) * average, 2e9), n_rows)


cdef inline Guards no_guards(const Search* search) noexcept nogil:
    return Guards(Sums(0, 0, 1), Sums(0, 0, 1), Sums(0, 0, 0), 0, 0, search.limits.l2)


cdef inline Guards guards_for(const Feature* feature, const Search* search) noexcept nogil:
    cdef const Limits* limits = search.limits
    cdef double strength = strength_for(feature)
    cdef int32_t rare = min(<int32_t>RARE, limits.min_count, limits.level_group)
    cdef int32_t group = limits.settings.level_group or <int32_t>(strength * limits.level_group)
    cdef Guards guards = no_guards(search)
    guards.level = least_sums(rare, <int32_t>(strength * rare), search)
    guards.group = least_sums(max(group, 1), group, search)
    guards.smoothing = limits.settings.level_smoothing * limits.row_hessian + 1
    guards.l2 = l2_for(feature, limits)
    return guards


cdef inline Guards lightgbm_guards(const Feature* feature, const Search* search) noexcept nogil:
    """One number is both the least rows of a level and the Hessian that smooths the order."""
    cdef const Limits* limits = search.limits
    cdef double smoothing = limits.settings.level_smoothing
    return Guards(
        Sums(0, 0, <int32_t>min(ceil(smoothing), 2e9)), Sums(0, 0, limits.level_group),
        Sums(0, limits.min_hessian, limits.min_count),
        <double>search.total.count / max(search.total.hessian, 1),
        max(smoothing * limits.unit_hessian, 1e-9), l2_for(feature, limits),
    )


cdef inline Sums as_guarded(Sums level, const Guards* guards) noexcept nogil:
    if guards.rows_per_hessian > 0:
        level.count = <int32_t>(level.hessian * guards.rows_per_hessian + 0.5)
    return level


cdef inline bint reaches(Sums sums, Sums least) noexcept nogil:
    return (sums.count >= least.count) & (sums.hessian >= least.hessian)
