# The best set of levels of a categorical feature.
#
# Levels are ranked into groups by their smoothed mean, which needs no sort, and the groups are cut
# like bins. So free a choice fits noise well, and would win every split for a column of names. It
# therefore competes with a handicap: the share of the impurity that its levels explain by chance.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastmargin._kernels.forest.cuts cimport best_cut, left_is_heavier
from fastmargin._kernels.forest.tally cimport collect, occupy
from fastmargin._kernels.forest.types cimport GROUPS, PAIR, Bench, Choice, Cut, Subject, Tally

cdef enum:
    SMOOTHING = 10  # in rows of the node's mean weight


cdef inline Py_ssize_t telling_word(Bench* bench) noexcept nogil:
    """The class whose share differs most among the levels."""
    cdef const Subject* node = &bench.node
    cdef const int64_t* cell
    cdef double* spreads = bench.leanings
    cdef double share, inverse, excess, total = node.totals[0] >> node.count_bits
    cdef Py_ssize_t i, k, best = 1
    if node.width == PAIR:
        return 1
    memset(spreads, 0, node.width * sizeof(double))
    for i in range(bench.tally.count):
        cell = bench.tally.cells + i * node.width
        share = (cell[0] >> node.count_bits) / total
        inverse = 1 / share
        for k in range(1, node.width):
            excess = cell[k] - share * node.totals[k]
            spreads[k] += excess * excess * inverse
    for k in range(2, node.width):
        if spreads[k] > spreads[best]:
            best = k
    return best


cdef inline void rank_levels(Bench* bench) noexcept nogil:
    """Put each level's group in `leanings`, as the whole part of a number."""
    cdef const Subject* node = &bench.node
    cdef const int64_t* cell
    cdef double* leanings = bench.leanings
    cdef Py_ssize_t i, word = telling_word(bench), count = bench.tally.count
    cdef double weight, total = node.totals[0] >> node.count_bits, low = INFINITY, high = -INFINITY
    cdef double mean = node.totals[word] / total, smoothing = SMOOTHING * total / node.count
    for i in range(count):
        cell = bench.tally.cells + i * node.width
        weight = cell[0] >> node.count_bits
        leanings[i] = (cell[word] - mean * weight) / (weight + smoothing)
        low, high = min(low, leanings[i]), max(high, leanings[i])
    if low == high:  # no level tells anything yet, but one may further down
        for i in range(count):
            leanings[i] = i * GROUPS // count
        return
    for i in range(count):
        leanings[i] = (leanings[i] - low) * ((GROUPS - 0.5) / (high - low))


cdef inline void pool_levels(Bench* bench) noexcept nogil:
    cdef Py_ssize_t i, k, group, width = bench.node.width
    cdef const int64_t* cells = bench.tally.cells
    cdef int64_t* table = bench.table
    for i in range(bench.tally.count):
        group = <Py_ssize_t>bench.leanings[i]
        occupy(bench.occupied, group)
        for k in range(width):
            table[group * width + k] += cells[i * width + k]
    collect(bench, GROUPS, &bench.groups)


cdef inline void try_categorical(Bench* bench, int32_t feature, Choice* best) noexcept nogil:
    """The lighter side becomes the set, so levels that the node lacks join the heavier one."""
    cdef const Subject* node = &bench.node
    cdef const Tally* tally = &bench.tally
    cdef double handicap = node.impurity * (tally.count - 2) / (node.count - 1)
    cdef Py_ssize_t i
    rank_levels(bench)
    pool_levels(bench)
    cdef Cut cut = best_cut(bench, &bench.groups, 0)
    if cut.score < 0 or cut.score - handicap <= best.merit:
        return
    cdef bint in_set, swapped = left_is_heavier(node, &cut)
    cdef double border = bench.groups.bins[cut.last] + 1
    best[0] = Choice(cut.score - handicap, cut.score, feature, 0, 0, False)
    for i in range(tally.count):
        in_set = (bench.leanings[i] < border) != swapped
        if tally.bins[i] == 0:
            best.missing_left = in_set
        else:
            bench.levels[best.n_levels] = tally.bins[i]
            best.n_levels += in_set
