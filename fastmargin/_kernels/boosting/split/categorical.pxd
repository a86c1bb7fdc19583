# The best set of levels of a categorical feature.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.split.gain cimport Search, gain_of
from fastmargin._kernels.boosting.split.guards cimport Guards, guards_for, reaches
from fastmargin._kernels.boosting.types cimport MOST_LEVELS, Split, Sums, minus, plus, sums_at
from fastmargin._kernels.tree.features cimport Feature

cdef enum:
    FEW_BINS = 5  # up to four levels and missing: each is simply tried against the rest
    BOUNDED_BINS = 48  # with more, the bound on the gain seldom spares the search


cdef inline Sums level_sums(const int32_t* planes, Py_ssize_t size, Py_ssize_t b) noexcept nogil:
    if b == 0:
        return sums_at(planes, size, 0)
    return minus(sums_at(planes, size, b), sums_at(planes, size, b - 1))


cdef inline double gain_of_every_level(
    const int32_t* planes, Py_ssize_t size, const Search* search
) noexcept nogil:
    """A bound on any split's gain: that of an undamped leaf for each level."""
    cdef double score = 0
    cdef Sums level
    cdef Py_ssize_t b
    for b in range(size):
        level = level_sums(planes, size, b)
        score += <double>level.gradient * level.gradient / (level.hessian + 1e-30)
    return 1.000001 * score - search.parent_score


cdef inline Py_ssize_t key_common_levels(
    const int32_t* planes, const Feature* feature, Sums rare, float smoothing, uint64_t* keys
) noexcept nogil:
    """Keys that order the levels by smoothed step and then by bin, which is their low half."""
    cdef Py_ssize_t b, count = 0, size = feature.padded_size
    cdef Sums level, before = Sums(0, 0, 0)
    cdef float ratio
    cdef uint32_t bits
    for b in range(feature.size):
        keys[count] = b
        count += reaches(minus(sums_at(planes, size, b), before), rare)
        before = sums_at(planes, size, b)
    for b in range(count):
        level = level_sums(planes, size, keys[b])
        ratio = <float>level.gradient / (<float>level.hessian + smoothing)
        memcpy(&bits, &ratio, sizeof(bits))
        keys[b] |= <uint64_t>(bits ^ (<uint32_t>(<int32_t>bits >> 31) | 0x80000000U)) << 32
    return count


cdef inline void keep_least(
    const uint64_t* keys, Py_ssize_t count, uint64_t flip, Py_ssize_t wanted, uint64_t* least
) noexcept nogil:
    """The `wanted` least of the keys, in order. Flipping their bits gives the greatest."""
    cdef Py_ssize_t i, place
    cdef uint64_t key
    for i in range(count):
        key = keys[i] ^ flip
        if i >= wanted and key > least[wanted - 1]:
            continue
        place = min(i, wanted - 1)
        while place > 0 and least[place - 1] > key:
            least[place] = least[place - 1]
            place -= 1
        least[place] = key
    for i in range(wanted):
        least[i] ^= flip


cdef inline void adopt_levels(
    const uint64_t* keys, Py_ssize_t count, Sums left, double gain, int32_t index,
    int32_t n_missing, const Search* search, Split* best,
) noexcept nogil:
    cdef Py_ssize_t i
    best.gain, best.left, best.right = gain, left, minus(search.total, left)
    best.rule.feature, best.rule.n_levels = index, <uint8_t>count
    best.rule.missing_left = n_missing == 0 and left.count > best.right.count
    for i in range(count):
        best.rule.levels[i] = <uint16_t>keys[i]
        best.rule.missing_left |= best.rule.levels[i] == 0


cdef inline void scan_categorical(
    const int32_t* planes, const Feature* feature, int32_t index, const Search* search,
    Split* best, void* scratch,
) noexcept nogil:
    cdef Py_ssize_t size = feature.padded_size, count, wanted, i, end
    cdef int32_t n_missing = planes[2 * size]
    cdef double gain
    cdef uint64_t order[MOST_LEVELS]
    cdef uint64_t* keys = <uint64_t*>scratch
    cdef Sums left, last_cut
    if size <= BOUNDED_BINS and gain_of_every_level(planes, size, search) < best.gain:
        return
    if feature.size <= FEW_BINS:
        for i in range(feature.size):
            left, order[0] = level_sums(planes, size, i), i
            gain = gain_of(left, search.limits.l2, 0, search)
            if gain > best.gain:
                adopt_levels(order, 1, left, gain, index, n_missing, search, best)
        return
    cdef Guards guards = guards_for(feature, search)
    count = key_common_levels(planes, feature, guards.level, guards.smoothing, keys)
    wanted = min(<Py_ssize_t>MOST_LEVELS, (count + 1) // 2)
    for end in range(2):
        keep_least(keys, count, -<uint64_t>end, wanted, order)
        left = last_cut = Sums(0, 0, 0)
        for i in range(wanted):
            left = plus(left, level_sums(planes, size, <uint16_t>order[i]))
            if not (
                reaches(minus(left, last_cut), guards.group)
                and reaches(minus(search.total, left), guards.group)
            ):
                continue
            last_cut = left
            gain = gain_of(left, guards.l2, 0, search)
            if gain > best.gain:
                adopt_levels(order, i + 1, left, gain, index, n_missing, search, best)
