# The best threshold of a numeric feature. Bin 0 holds the missing values, so the running sums
# are the left side with them, and `aside` is what to take away to send them right.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.split.gain cimport (
    Limits, Search, gain_of, gain_to_beat, gain_with, merit_of
)
from fastmargin._kernels.boosting.types cimport ConstPlane, Plane, Split, Sums, minus, sums_at
from fastmargin._kernels.runtime.hashing cimport random_below
from fastmargin._kernels.tree.features cimport PADDING, Feature


cdef struct Threshold:
    double gain
    Py_ssize_t bin  # the last on the left


cdef inline int32_t best_plain_score(
    ConstPlane planes, Py_ssize_t size, Sums aside, const Search* search, Plane scores
) noexcept nogil:
    """The bits of the best float32 score: as integers their maximum vectorises exactly."""
    cdef float l2 = search.limits.l2, slope = search.slope
    cdef int32_t total_hessian = search.total.hessian
    cdef uint32_t min_count = search.limits.min_count, min_hessian = search.min_hessian
    # Shifted by the sign bit, so that one signed comparison tests both ends of a range.
    cdef uint32_t sign = 0x80000000U
    cdef uint32_t count_start = (min_count + aside.count) ^ sign, hessian_start = min_hessian ^ sign
    cdef int32_t count_end = <int32_t>((search.total.count - 2 * min_count + 1) ^ sign)
    cdef int32_t hessian_end = <int32_t>((total_hessian - 2 * min_hessian + 1) ^ sign)
    cdef int32_t hessian, bits, best = 0
    cdef float left, right, excess, score
    cdef Py_ssize_t b
    for b in range(size & -<Py_ssize_t>PADDING):
        hessian = planes[size + b] - aside.hessian
        left, right = <float>hessian + l2, <float>(total_hessian - hessian) + l2
        excess = <float>(planes[b] - aside.gradient) - slope * left
        score = excess * excess / (left * right)
        memcpy(&bits, &score, sizeof(bits))
        bits &= -<int32_t>(<int32_t>(<uint32_t>planes[2 * size + b] - count_start) < count_end)
        bits &= -<int32_t>(<int32_t>(<uint32_t>hessian - hessian_start) < hessian_end)
        if scores != NULL:
            scores[b] = bits
        best = max(best, bits)
    return best


cdef inline int32_t least_score(double gain, const Search* search) noexcept nogil:
    """The bits of the plain score that such a gain needs, since constraints only lower it."""
    cdef double slack = search.total.gradient * <double>search.slope
    cdef float score = max((gain + search.parent_score) / 1.001 - slack, 0.0) / search.spread
    cdef int32_t bits
    memcpy(&bits, &score, sizeof(bits))
    return bits


cdef inline bint any_reaches(const int32_t* scores, int32_t least) noexcept nogil:
    cdef int32_t signs = -1
    cdef Py_ssize_t k
    for k in range(PADDING):
        signs &= scores[k] - least
    return signs >= 0


cdef inline int64_t write_gains(
    ConstPlane planes, Py_ssize_t size, Py_ssize_t count, Sums aside, int trend, Search search,
    bint smooths, int64_t* gains,
) noexcept nogil:
    """The gains under every constraint, and the best. They are bits, as the plain scores are."""
    cdef int64_t bits, best = 0
    cdef double gain, l2 = search.limits.l2
    cdef Limits limits = search.limits[0]  # a copy, which the gains cannot overwrite
    cdef Py_ssize_t b
    search.limits = &limits
    for b in range(count & -<Py_ssize_t>PADDING):
        gain = gain_with(minus(sums_at(planes, size, b), aside), l2, trend, &search, smooths)
        memcpy(&bits, &gain, sizeof(bits))
        gains[b] = bits
        best = max(best, bits)
    return best


cdef inline Threshold best_constrained_threshold(
    const int32_t* planes, Py_ssize_t size, Sums aside, int trend, const Search* search,
    double to_beat, void* scratch,
) noexcept nogil:
    """Exact if it exceeds `to_beat`. Only the range whose plain scores could is scored in full."""
    cdef Threshold best = Threshold(0, 0)
    cdef int32_t* scores = <int32_t*>scratch
    cdef int64_t* gains = <int64_t*>scratch + size
    cdef int32_t least = least_score(to_beat, search)
    cdef Py_ssize_t first = 0, count = size
    cdef int64_t bits
    if best_plain_score(planes, size, aside, search, scores) < least:
        return best
    while not any_reaches(scores + first, least):
        first, count = first + PADDING, count - PADDING
    while not any_reaches(scores + first + count - PADDING, least):
        count -= PADDING
    if search.limits.path_smoothing > 0:  # a loop for each case, so that both vectorise
        bits = write_gains(planes + first, size, count, aside, trend, search[0], True, gains)
    else:
        bits = write_gains(planes + first, size, count, aside, trend, search[0], False, gains)
    memcpy(&best.gain, &bits, sizeof(bits))
    if best.gain > to_beat:
        while gains[best.bin] != bits:
            best.bin += 1
        best.bin += first
    return best


cdef inline double best_gain(
    const int32_t* planes, Py_ssize_t size, Sums aside, int trend, const Search* search,
    double best_merit, void* scratch,
) noexcept nogil:
    cdef int32_t bits
    cdef float score
    if not search.limits.plain:
        return best_constrained_threshold(
            planes, size, aside, trend, search, gain_to_beat(best_merit, search), scratch
        ).gain
    if aside.count == 0:  # constant zeros make a shorter loop
        bits = best_plain_score(planes, size, Sums(0, 0, 0), search, NULL)
    else:
        bits = best_plain_score(planes, size, aside, search, NULL)
    memcpy(&score, &bits, sizeof(score))
    return score * search.spread + search.shift


cdef inline Py_ssize_t best_plain_bin(
    const int32_t* planes, Py_ssize_t size, Sums aside, const Search* search, int32_t* scores
) noexcept nogil:
    cdef int32_t bits = best_plain_score(planes, size, aside, search, scores)
    cdef Py_ssize_t b = 0
    while scores[b] != bits:
        b += 1
    return b


cdef inline bint is_real(
    double gain, const int32_t* planes, Py_ssize_t size, Sums aside, const Search* search,
    void* scratch,
) noexcept nogil:
    """A plain gain so small that the error of float32 could be all of it is checked in float64."""
    cdef double error = search.total.gradient * 2.0 ** -21  # that an excess stays below
    if not search.limits.plain or gain * (search.min_hessian + search.limits.l2) > error * error:
        return True
    cdef Py_ssize_t b = best_plain_bin(planes, size, aside, search, <int32_t*>scratch)
    cdef Sums left = minus(sums_at(planes, size, b), aside)
    return gain_of(left, search.limits.l2, 0, search) > search.least_gain


cdef inline void scan_numeric(
    const int32_t* planes, Py_ssize_t size, int32_t index, int trend, const Search* search,
    Split* best, void* scratch,
) noexcept nogil:
    """Note the feature and the missing side if they beat `best`; place_threshold finishes it."""
    cdef Sums aside = Sums(0, 0, 0)
    cdef double gain
    cdef int missing_left
    for missing_left in range(1, -1, -1):
        gain = best_gain(planes, size, aside, trend, search, best.gain, scratch)
        if merit_of(gain, search) > best.gain and is_real(
            gain, planes, size, aside, search, scratch
        ):
            best.gain = merit_of(gain, search)
            best.rule.feature, best.rule.missing_left, best.rule.n_levels = index, missing_left, 0
        aside = sums_at(planes, size, 0)
        if aside.count == 0:
            return


cdef inline void try_random_threshold(
    const int32_t* planes, const Feature* feature, int32_t index, int trend, const Search* search,
    Split* best,
) noexcept nogil:
    """One of all the feature's thresholds. The last parts only the missing values from the rest."""
    cdef Sums missing = sums_at(planes, feature.padded_size, 0)
    cdef int32_t n_cuts = feature.size - 2 + (missing.count > 0), missing_left
    if n_cuts < 1:
        return
    cdef int32_t cut = 1 + random_below(search.cut_key, index, n_cuts)
    cdef Sums left = sums_at(planes, feature.padded_size, cut)
    cdef double merit
    for missing_left in range(1, -1, -1):
        merit = merit_of(gain_of(left, search.limits.l2, trend, search), search)
        if merit > best.gain:
            best.gain, best.left, best.right = merit, left, minus(search.total, left)
            best.rule.feature, best.rule.last_left_bin, best.rule.n_levels = index, cut, 0
            best.rule.missing_left = (
                missing_left if missing.count else left.count >= best.right.count
            )
        if missing.count == 0:
            return
        left = minus(left, missing)


cdef inline void place_threshold(
    const int32_t* planes, Py_ssize_t size, const Feature* feature, int trend, const Search* search,
    Split* split, void* scratch,
) noexcept nogil:
    cdef Py_ssize_t first, last
    cdef const int32_t* counts = planes + 2 * size
    cdef Sums aside = Sums(0, 0, 0) if split.rule.missing_left else sums_at(planes, size, 0)
    if search.limits.plain:
        first = best_plain_bin(planes, size, aside, search, <int32_t*>scratch)
    else:
        first = best_constrained_threshold(
            planes, size, aside, trend, search, 0, scratch
        ).bin
    split.left = minus(sums_at(planes, size, first), aside)
    split.right = minus(search.total, split.left)
    if first == 0:
        split.left, split.right = split.right, split.left
    if first == 0 or counts[first] == search.total.count:
        # Missing against the rest, which only "x <= infinity" can say.
        split.rule.last_left_bin, split.rule.missing_left = feature.size - 1, False
        return
    last = first
    while counts[last + 1] == counts[first]:
        last += 1
    if size < feature.padded_size:  # compact planes, which their bins follow
        first, last = planes[3 * size + first], planes[3 * size + last + 1] - 1
    split.rule.last_left_bin = (first + last) // 2  # the middle of the gap between the sides
    if counts[0] == 0:
        split.rule.missing_left = split.left.count >= split.right.count
