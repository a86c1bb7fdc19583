# What every search for a set of levels does: list the levels, and try the starts of an order.

from libc.stdint cimport int32_t, uint16_t, uint64_t

from fastmargin._kernels.boosting.split.gain cimport Search, gain_of, merit_of
from fastmargin._kernels.boosting.split.guards cimport Guards, as_guarded, reaches
from fastmargin._kernels.boosting.types cimport Split, Sums, minus, plus, sums_at
from fastmargin._kernels.runtime.hashing cimport random_below
from fastmargin._kernels.tree.features cimport PADDING, Feature


cdef struct Levels:  # of one feature in one node
    const int32_t* planes
    const Feature* feature
    int32_t index  # of the feature
    Py_ssize_t count
    uint64_t* keys  # of the levels that have rows; each ends in its bin
    uint64_t* order  # room for as many keys as the feature has bins
    bint places_missing  # where a node has none, missing values join its larger side


cdef inline Sums level_sums(const int32_t* planes, Py_ssize_t size, Py_ssize_t b) noexcept nogil:
    if b == 0:
        return sums_at(planes, size, 0)
    return minus(sums_at(planes, size, b), sums_at(planes, size, b - 1))


cdef inline Sums sums_of_level(const Levels* levels, uint64_t key) noexcept nogil:
    return level_sums(levels.planes, levels.feature.padded_size, <uint16_t>key)


cdef inline void list_levels(Levels* levels, bint with_missing, Sums least) noexcept nogil:
    """The bins that hold at least so much, which is a row or more. Empty runs are skipped."""
    cdef const int32_t* planes = levels.planes
    cdef uint64_t* keys = levels.keys
    cdef Py_ssize_t run, b, count = 0, size = levels.feature.padded_size
    cdef Sums before = Sums(0, 0, 0) if with_missing else sums_at(planes, size, 0)
    for run in range(size // PADDING):
        if planes[2 * size + PADDING * run + PADDING - 1] - before.count < least.count:
            before = sums_at(planes, size, PADDING * run + PADDING - 1)
            continue
        for b in range(PADDING * run, PADDING * run + PADDING):
            keys[count] = b
            count += reaches(minus(sums_at(planes, size, b), before), least)
            before = sums_at(planes, size, b)
    levels.count = count


cdef inline Py_ssize_t first_cut(
    const Levels* levels, Py_ssize_t n_cuts, const Search* search
) noexcept nogil:
    """Random cuts try only the first from here on that the guards allow."""
    if search.limits.settings.random_cuts:
        return random_below(search.cut_key, levels.index, n_cuts)
    return 0


cdef inline void adopt_levels(
    const Levels* levels, const uint64_t* keys, Py_ssize_t count, Sums left, double merit,
    const Search* search, Split* best,
) noexcept nogil:
    cdef bint has_missing = sums_of_level(levels, 0).count > 0
    cdef Py_ssize_t i
    best.gain, best.left, best.right = merit, left, minus(search.total, left)
    best.rule.feature, best.rule.n_levels, best.rule.last_left_bin = levels.index, count, 0
    cdef bint missing_left = (
        levels.places_missing and not has_missing and left.count > best.right.count
    )
    for i in range(count):
        best.levels[i] = <uint16_t>keys[i]
        missing_left |= <uint16_t>keys[i] == 0
    best.rule.missing_left = missing_left


cdef inline void try_starts(
    const Levels* levels, Py_ssize_t count, const Guards* guards, const Search* search, Split* best
) noexcept nogil:
    """Try each start of the first `count` levels of the order as the set."""
    cdef Py_ssize_t i, n_best = 0, first = first_cut(levels, count, search)
    cdef double merit, best_merit = best.gain
    cdef Sums level, rest, left = Sums(0, 0, 0), guarded = left, last_cut = left, best_left = left
    for i in range(count):
        level = sums_of_level(levels, levels.order[i])
        left, guarded = plus(left, level), plus(guarded, as_guarded(level, guards))
        rest = minus(search.total, guarded)
        if not (
            i >= first and reaches(minus(guarded, last_cut), guards.group)
            and reaches(rest, guards.group) & reaches(guarded, guards.side)
            and reaches(rest, guards.side)
        ):
            continue
        last_cut = guarded
        merit = merit_of(gain_of(left, guards.l2, 0, search), search)
        if merit > best_merit:
            best_merit, best_left, n_best = merit, left, i + 1
        if search.limits.settings.random_cuts:
            break
    if n_best:
        adopt_levels(levels, levels.order, n_best, best_left, best_merit, search, best)
