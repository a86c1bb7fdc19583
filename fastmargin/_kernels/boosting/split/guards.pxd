# What keeps a set of levels from fitting noise.
#
# Rare levels stay out of the set, the order is smoothed, cuts are some rows apart, and the gain
# and the two leaves are damped. The guards that count rows relax with min_samples_leaf and with
# the size of the data.

from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.split.gain cimport Limits, Search
from fastmargin._kernels.boosting.types cimport Sums
from fastmargin._kernels.tree.features cimport Feature

cdef enum:
    RARE = 10  # rows
    SMOOTHING = 10  # in rows of curvature
    DAMPING = 10
    FREE_BINS = 10  # so few levels have too few orders to fit noise with
    GUARDED_BINS = 54  # more, over which the guards come to full strength


cdef struct Guards:  # for one feature in one node
    Sums level  # the least that a level in the set holds
    Sums group  # and that lies between two cuts
    double smoothing
    double l2


cdef inline double strength_for(const Feature* feature) noexcept nogil:
    return min(1.0, max(0, feature.size - FREE_BINS) / <double>GUARDED_BINS)


cdef inline double damping_rows(const Feature* feature) noexcept nogil:
    return strength_for(feature) * DAMPING


cdef inline Sums least_sums(int32_t n_rows, int32_t n_usual, const Search* search) noexcept nogil:
    """So many rows, with about the Hessian of so many average ones.

    A level without events loses its Hessian as it is fitted, and would be picked again and again.
    """
    cdef double average = <double>search.total.hessian / search.total.count
    average = min(average, search.limits.row_hessian)  # which a few heavy rows do not inflate
    return Sums(0, <int32_t>min(max(n_usual - 0.5, 0.0) * average, 2e9), n_rows)


cdef inline Guards guards_for(const Feature* feature, const Search* search) noexcept nogil:
    cdef const Limits* limits = search.limits
    cdef double strength = strength_for(feature)
    cdef int32_t rare = min(<int32_t>RARE, limits.min_count, limits.level_group)
    cdef int32_t group = <int32_t>(strength * limits.level_group)
    cdef Guards guards
    guards.level = least_sums(rare, <int32_t>(strength * rare), search)
    guards.group = least_sums(max(group, 1), group, search)
    guards.smoothing = SMOOTHING * limits.row_hessian + 1
    guards.l2 = limits.l2 + damping_rows(feature) * limits.row_hessian
    return guards


cdef inline bint reaches(Sums sums, Sums least) noexcept nogil:
    return (sums.count >= least.count) & (sums.hessian >= least.hessian)
