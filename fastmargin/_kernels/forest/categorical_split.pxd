# The best set of levels of a categorical feature.
#
# Levels are ranked into groups by their smoothed mean, which needs no sort, and the groups are cut
# like bins. So free a choice fits noise well, and would win every split for a column of names. It
# therefore competes with a handicap: the share of the impurity that its levels explain by chance.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastmargin._kernels.forest.cells cimport amount_of, mass_of, move_cell
from fastmargin._kernels.forest.numeric_split cimport best_cut, left_is_heavier, score_of
from fastmargin._kernels.forest.occupancy cimport (
    Flags, list_occupied, no_flags, store_flags, with_flag
)
from fastmargin._kernels.forest.types cimport (
    GROUPS, PAIR, Cut, Histogram, NodeStats, Split, Workspace
)

cdef enum:
    SMOOTHING = 10  # in rows of the node's mean weight


cdef inline Py_ssize_t most_varied_class(Workspace* space) noexcept nogil:
    """The word of the class whose share differs most among the levels."""
    cdef const NodeStats* node = &space.node
    cdef const int64_t* cell
    cdef double* spreads = space.ranks
    cdef double share, inverse, excess, total = node.mass >> node.count_bits
    cdef Py_ssize_t i, k, best = 0, width = node.width
    if width == PAIR:
        return 1
    memset(spreads, 0, width * sizeof(double))
    for i in range(space.hist.count):
        cell = space.hist.table + width * space.hist.bins[i]
        share = (mass_of(node, cell) >> node.count_bits) / total
        inverse = 1 / share
        for k in range(node.n_present):
            excess = (cell[k] >> node.count_bits) - share * node.weights[k]
            spreads[k] += excess * excess * inverse
    for k in range(1, node.n_present):
        if spreads[k] > spreads[best]:
            best = k
    return best


cdef inline void rank_levels(Workspace* space) noexcept nogil:
    """Put each level's group in `ranks`, as the whole part of a number."""
    cdef const NodeStats* node = &space.node
    cdef const int64_t* cell
    cdef double* ranks = space.ranks
    cdef Py_ssize_t i, word = most_varied_class(space), count = space.hist.count
    cdef double weight, rank, total = node.mass >> node.count_bits, low = INFINITY, high = -INFINITY
    cdef double mean = amount_of(node, node.totals[word]) / total
    cdef double smoothing = SMOOTHING * total / node.count
    for i in range(count):
        cell = space.hist.table + <Py_ssize_t>node.width * space.hist.bins[i]
        weight = mass_of(node, cell) >> node.count_bits
        rank = (amount_of(node, cell[word]) - mean * weight) / (weight + smoothing)
        ranks[i], low, high = rank, min(low, rank), max(high, rank)
    if low == high:  # no level tells anything yet, but one may further down
        for i in range(count):
            ranks[i] = i * GROUPS // count
        return
    for i in range(count):
        ranks[i] = (ranks[i] - low) * ((GROUPS - 0.5) / (high - low))


cdef inline void pool_levels(Workspace* space) noexcept nogil:
    """Move the cells of the levels to their groups."""
    cdef const Histogram* hist = &space.hist
    cdef Histogram* groups = &space.groups
    cdef Py_ssize_t i, group, width = space.node.width
    cdef Flags flags = no_flags()
    for i in range(hist.count):
        group = <Py_ssize_t>space.ranks[i]
        flags = with_flag(flags, group)
        move_cell(hist.table + width * hist.bins[i], groups.table + width * group, width)
    store_flags(flags, space.occupied)
    groups.count = list_occupied(space.occupied, GROUPS, groups.bins)


cdef inline void try_categorical(Workspace* space, int32_t feature, Split* best) noexcept nogil:
    """The lighter side becomes the set, so levels that the node lacks join the heavier one."""
    cdef const NodeStats* node = &space.node
    cdef const Histogram* hist = &space.hist
    cdef const Histogram* groups = hist
    cdef double handicap = node.impurity * (hist.count - 2) / (node.count - 1)
    cdef Py_ssize_t i
    if hist.count == 2:  # each is a group, and their order does not matter
        space.ranks[0], space.ranks[1] = hist.bins[0], hist.bins[1]
    else:
        rank_levels(space)
        pool_levels(space)
        groups = &space.groups
    cdef Cut cut = best_cut(space, groups, 0)
    cdef double score = score_of(&cut)
    if score < 0 or score - handicap <= best.merit:
        return
    cdef bint in_set, swapped = left_is_heavier(node, &cut)
    cdef double border = groups.bins[cut.last] + 1
    best[0] = Split(score - handicap, score, feature, 0, 0, False)
    for i in range(hist.count):
        in_set = (space.ranks[i] < border) != swapped
        if hist.bins[i] == 0:
            best.missing_left = in_set
        else:
            space.levels[best.n_levels] = hist.bins[i]
            best.n_levels += in_set
