# The best set of levels of a categorical feature.
#
# Levels are ranked into groups by their smoothed mean, which needs no sort, and the groups are cut
# like bins. So free a choice fits noise well, and would win every split for a column of names. It
# therefore competes with a handicap: the share of the impurity that its levels explain by chance.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastmargin._kernels.forest.histogram cimport collect, occupy
from fastmargin._kernels.forest.numeric_split cimport best_cut, left_is_heavier
from fastmargin._kernels.forest.types cimport (
    GROUPS, PAIR, Cut, Histogram, NodeStats, Split, Workspace
)

cdef enum:
    SMOOTHING = 10  # in rows of the node's mean weight


cdef inline Py_ssize_t most_varied_class(Workspace* space) noexcept nogil:
    """The class whose share differs most among the levels."""
    cdef const NodeStats* node = &space.node
    cdef const int64_t* cell
    cdef double* spreads = space.ranks
    cdef double share, inverse, excess, total = node.totals[0] >> node.count_bits
    cdef Py_ssize_t i, k, best = 1
    if node.width == PAIR:
        return 1
    memset(spreads, 0, node.width * sizeof(double))
    for i in range(space.hist.count):
        cell = space.hist.cells + i * node.width
        share = (cell[0] >> node.count_bits) / total
        inverse = 1 / share
        for k in range(1, node.width):
            excess = cell[k] - share * node.totals[k]
            spreads[k] += excess * excess * inverse
    for k in range(2, node.width):
        if spreads[k] > spreads[best]:
            best = k
    return best


cdef inline void rank_levels(Workspace* space) noexcept nogil:
    """Put each level's group in `ranks`, as the whole part of a number."""
    cdef const NodeStats* node = &space.node
    cdef const int64_t* cell
    cdef double* ranks = space.ranks
    cdef Py_ssize_t i, word = most_varied_class(space), count = space.hist.count
    cdef double weight, total = node.totals[0] >> node.count_bits, low = INFINITY, high = -INFINITY
    cdef double mean = node.totals[word] / total, smoothing = SMOOTHING * total / node.count
    for i in range(count):
        cell = space.hist.cells + i * node.width
        weight = cell[0] >> node.count_bits
        ranks[i] = (cell[word] - mean * weight) / (weight + smoothing)
        low, high = min(low, ranks[i]), max(high, ranks[i])
    if low == high:  # no level tells anything yet, but one may further down
        for i in range(count):
            ranks[i] = i * GROUPS // count
        return
    for i in range(count):
        ranks[i] = (ranks[i] - low) * ((GROUPS - 0.5) / (high - low))


cdef inline void pool_levels(Workspace* space) noexcept nogil:
    cdef Py_ssize_t i, k, group, width = space.node.width
    cdef const int64_t* cells = space.hist.cells
    cdef int64_t* table = space.table
    for i in range(space.hist.count):
        group = <Py_ssize_t>space.ranks[i]
        occupy(space.occupied, group)
        for k in range(width):
            table[group * width + k] += cells[i * width + k]
    collect(space, GROUPS, &space.groups)


cdef inline void try_categorical(Workspace* space, int32_t feature, Split* best) noexcept nogil:
    """The lighter side becomes the set, so levels that the node lacks join the heavier one."""
    cdef const NodeStats* node = &space.node
    cdef const Histogram* hist = &space.hist
    cdef double handicap = node.impurity * (hist.count - 2) / (node.count - 1)
    cdef Py_ssize_t i
    rank_levels(space)
    pool_levels(space)
    cdef Cut cut = best_cut(space, &space.groups, 0)
    if cut.score < 0 or cut.score - handicap <= best.merit:
        return
    cdef bint in_set, swapped = left_is_heavier(node, &cut)
    cdef double border = space.groups.bins[cut.last] + 1
    best[0] = Split(cut.score - handicap, cut.score, feature, 0, 0, False)
    for i in range(hist.count):
        in_set = (space.ranks[i] < border) != swapped
        if hist.bins[i] == 0:
            best.missing_left = in_set
        else:
            space.levels[best.n_levels] = hist.bins[i]
            best.n_levels += in_set
