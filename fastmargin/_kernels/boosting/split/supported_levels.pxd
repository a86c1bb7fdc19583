# The best set of levels by scikit-learn's rule, whose one guard is against rare levels.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.split.categorical cimport adopt_levels, keep_least, level_sums
from fastmargin._kernels.boosting.split.gain cimport Search, gain_of
from fastmargin._kernels.boosting.types cimport MOST_LEVELS, Plan, Split, Sums, plus
from fastmargin._kernels.tree.features cimport Feature

cdef enum:
    SUPPORT = 10  # a level needs the Hessian of so many average rows; it also smooths the order
    MOST_SUPPORTED_BINS = 256  # scikit-learn refuses more, and so many need the full guards


cdef inline bint goes_by_support(const Plan* plan, const Feature* feature) noexcept nogil:
    return plan.settings.levels_by_support and feature.size <= MOST_SUPPORTED_BINS


cdef inline Py_ssize_t key_supported_levels(
    const int32_t* planes, const Feature* feature, const Search* search, uint64_t* keys
) noexcept nogil:
    """Keys that order the levels by smoothed step and then by bin, which is their low half."""
    cdef Py_ssize_t b, count = 0
    cdef int64_t least = SUPPORT * <int64_t>search.total.hessian
    cdef Sums level
    cdef float ratio
    cdef uint32_t bits
    for b in range(feature.size):
        level = level_sums(planes, feature.padded_size, b)
        # Random rounding may cost each row a unit, which must not decide a level of just ten rows.
        if level.count and (<int64_t>level.hessian + SUPPORT) * search.total.count >= least:
            ratio = <float>(level.gradient / (level.hessian + SUPPORT * search.limits.unit_hessian))
            memcpy(&bits, &ratio, sizeof(bits))
            bits ^= <uint32_t>(<int32_t>bits >> 31) | 0x80000000U
            keys[count] = <uint64_t>bits << 32 | b
            count += 1
    return count


cdef inline void scan_supported_levels(
    const int32_t* planes, const Feature* feature, int32_t index, const Search* search,
    Split* best, void* scratch,
) noexcept nogil:
    cdef uint64_t order[MOST_LEVELS]
    cdef uint64_t* keys = <uint64_t*>scratch
    cdef Py_ssize_t size = feature.padded_size, wanted, i, end
    cdef Py_ssize_t count = key_supported_levels(planes, feature, search, keys)
    cdef double gain
    cdef Sums left
    for end in range(2):
        wanted = min(<Py_ssize_t>MOST_LEVELS, (count + 1) // 2 - end)
        if count < 2 or not wanted:
            return
        keep_least(keys, count, -<uint64_t>end, wanted, order)
        left = Sums(0, 0, 0)
        for i in range(wanted):
            left = plus(left, level_sums(planes, size, <uint16_t>order[i]))
            gain = gain_of(left, search.limits.l2, 0, search)
            if gain > best.gain:
                adopt_levels(order, i + 1, left, gain, index, planes[2 * size], search, best)
