# What every search for a set of levels does: list the levels, and try the starts of an order.

from libc.stdint cimport int32_t, uint16_t, uint64_t

from fastmargin._kernels.boosting.split.gain cimport (
    Search, gain_of, gain_to_beat, may_exceed, merit_of
)
from fastmargin._kernels.boosting.split.guards cimport Guards, as_guarded, reaches
from fastmargin._kernels.boosting.types cimport WORD, Split, Sums, minus, plus, sums_at
from fastmargin._kernels.runtime.bits cimport lowest_set_bit
from fastmargin._kernels.runtime.hashing cimport random_below
from fastmargin._kernels.runtime.system cimport Inlined
from fastmargin._kernels.tree.ends cimport sort_ends
from fastmargin._kernels.tree.features cimport Feature


cdef extern from "boosting/split/level_sets.h" nogil:
    uint64_t rises "fm_rises" (const int32_t* sums, Py_ssize_t count, int32_t least) noexcept


cdef struct Levels:  # of one feature in one node
    const int32_t* planes
    const Feature* feature
    int32_t index  # of the feature
    Py_ssize_t count
    uint64_t* keys  # of the levels that have rows; each ends in its bin
    uint64_t* order  # room for one key more than the feature has bins
    bint places_missing  # where a node has none, missing values join its larger side


cdef inline Inlined read_bin(
    const int32_t* planes, Py_ssize_t size, Py_ssize_t b, Sums* sums
) noexcept nogil:
    """Returned from a call, the sums would pass through memory and stall these short loops."""
    sums[0] = sums_at(planes, size, b)
    if b:
        sums[0] = minus(sums[0], sums_at(planes, size, b - 1))


cdef inline Inlined read_level(const Levels* levels, uint64_t key, Sums* sums) noexcept nogil:
    read_bin(levels.planes, levels.feature.padded_size, <uint16_t>key, sums)


cdef inline void list_levels(Levels* levels, bint with_missing, Sums least) noexcept nogil:
    """The bins that hold at least so much, which is a row or more."""
    cdef Py_ssize_t word, first, n_bins, size = levels.feature.padded_size
    cdef const int32_t* hessians = levels.planes + size
    cdef Py_ssize_t count = with_missing and reaches(sums_at(levels.planes, size, 0), least)
    cdef uint64_t* keys = levels.keys
    cdef uint64_t bits
    keys[0] = 0
    for word in range((size + WORD - 1) // WORD):
        first = WORD * word
        bits, n_bins = ~<uint64_t>(word == 0), min(<Py_ssize_t>WORD, size - first)
        if least.hessian > 0:
            bits &= rises(hessians + first, n_bins, least.hessian)
        if least.hessian <= 0 or least.count > 1:
            bits &= rises(hessians + size + first, n_bins, least.count)
        while bits:
            keys[count] = first + lowest_set_bit(bits)
            count, bits = count + 1, bits & bits - 1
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
    cdef bint has_missing = sums_at(levels.planes, levels.feature.padded_size, 0).count > 0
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
    const Levels* levels, const uint64_t* order, Py_ssize_t count, const Guards* guards,
    const Search* search, Split* best,
) noexcept nogil:
    """Try each start of the first `count` levels of the order as the set."""
    cdef Py_ssize_t i, n_best = 0, first = first_cut(levels, count, search)
    cdef double merit, best_merit = best.gain, to_beat = gain_to_beat(best_merit, search)
    cdef Sums level, rest, left = Sums(0, 0, 0), guarded = left, last_cut = left, best_left = left
    for i in range(count):
        read_level(levels, order[i], &level)
        left, guarded = plus(left, level), plus(guarded, as_guarded(level, guards))
        rest = minus(search.total, guarded)
        if not (
            i >= first and reaches(minus(guarded, last_cut), guards.group)
            and reaches(rest, guards.group) & reaches(guarded, guards.side)
            and reaches(rest, guards.side)
        ):
            continue
        last_cut = guarded
        if may_exceed(left, guards.l2, to_beat, search):
            merit = merit_of(gain_of(left, guards.l2, 0, search), search)
            if merit > best_merit:
                best_merit, best_left, n_best = merit, left, i + 1
        if search.limits.settings.random_cuts:
            break
    if n_best:
        adopt_levels(levels, order, n_best, best_left, best_merit, search, best)


cdef inline void try_both_ends(
    const Levels* levels, Py_ssize_t count, const Guards* guards, const Search* search, Split* best
) noexcept nogil:
    """Order the first `count` keys, and try up to half of them from either end."""
    cdef Py_ssize_t end, wanted = (count + 1) // 2
    wanted = min(wanted, <Py_ssize_t>search.limits.settings.most_levels)
    sort_ends(levels.keys, count, wanted, levels.order)
    for end in range(2):
        try_starts(levels, levels.order + end * wanted, wanted, guards, search, best)
