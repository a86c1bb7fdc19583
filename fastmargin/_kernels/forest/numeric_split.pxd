# The best cut of a histogram, and so of a numeric feature.
#
# With sums S and weights W on the two sides, a cut scores (S_l W_r - S_r W_l)^2 / (W_l W_r), added
# over the classes. That is the fall in impurity times the node's weight, has no large terms that
# cancel, and keeps its bits when the sides are swapped. The last scan of a table also empties it.

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.forest.cells cimport EMPTY, KEEP, amount_of, contrasts, pour
from fastmargin._kernels.forest.types cimport PAIR, Cut, Histogram, NodeStats, Split, Workspace
from fastmargin._kernels.runtime.elementary cimport bits_of, real_of


cdef inline Cut best_cut(Workspace* space, const Histogram* hist, Py_ssize_t first) noexcept nogil:
    """The entries before `first` stay on the right. With `first` at 0, the table is emptied."""
    if space.node.width == PAIR:
        return cut_pairs(&space.node, hist, first)
    return cut_classes(&space.node, hist, first, space.running)


cdef inline double score_of(const Cut* cut) noexcept nogil:
    """Negative if no cut was legal."""
    return real_of(cut.score_bits) if cut.score_bits >= 0 else -1


cdef inline bint is_legal(const NodeStats* node, int64_t left) noexcept nogil:
    cdef int64_t right = node.mass - left, mask = (<int64_t>1 << node.count_bits) - 1
    return (
        min(left & mask, right & mask) >= node.min_leaf
        and min(left, right) >> node.count_bits >= node.least_side
    )


cdef inline void keep_better(Cut* best, double score, Py_ssize_t last, int64_t mass) noexcept nogil:
    """Scores order as their bits do, and integers can be chosen without a branch."""
    cdef int64_t score_bits = bits_of(score), better = -<int64_t>(score_bits > best.score_bits)
    best.score_bits = max(score_bits, best.score_bits)
    best.last += (last - best.last) & better
    best.left_mass += (mass - best.left_mass) & better


cdef inline Cut cut_pairs(
    const NodeStats* stats, const Histogram* hist, Py_ssize_t first
) noexcept nogil:
    cdef NodeStats node = stats[0]  # which no store to the table can change
    cdef int64_t total = node.totals[1]
    cdef const uint16_t* bins = hist.bins
    cdef int64_t* table = hist.table
    cdef int64_t* cell
    cdef bint is_free = node.min_leaf == 1 and node.least_side == 0
    cdef int64_t mass = 0, word = 0
    cdef double left, right, contrast
    cdef Cut best = Cut(-1, 0, 0)
    cdef Py_ssize_t i, stop = hist.count - 1 + first
    for i in range(first, stop):
        cell = table + PAIR * <size_t>bins[i]
        mass += cell[0] + (cell[1] if node.has_classes else 0)
        word += cell[1]
        if first == 0:
            cell[0] = cell[1] = 0
        left, right = mass >> node.count_bits, (node.mass - mass) >> node.count_bits
        contrast = amount_of(&node, word) * right - amount_of(&node, total - word) * left
        if is_free or is_legal(&node, mass):
            keep_better(&best, contrast * contrast / (left * right), i, mass)
    if first == 0:
        cell = table + PAIR * <size_t>bins[stop]
        cell[0] = cell[1] = 0
    return best


cdef inline Cut cut_classes(
    const NodeStats* stats, const Histogram* hist, Py_ssize_t first, int64_t* sums
) noexcept nogil:
    cdef NodeStats node = stats[0]
    cdef const uint16_t* bins = hist.bins
    cdef int64_t* table = hist.table
    cdef bint is_free = node.min_leaf == 1 and node.least_side == 0
    cdef int64_t mass = 0
    cdef double left, right, squares, total = node.mass >> node.count_bits
    cdef Cut best = Cut(-1, 0, 0)
    cdef Py_ssize_t i, width = node.width, stop = hist.count - 1 + first
    memset(sums, 0, width * sizeof(int64_t))
    for i in range(first, stop):
        mass += pour(table + width * bins[i], sums, width, KEEP if first else EMPTY)
        left = mass >> node.count_bits
        right = total - left
        if is_free or is_legal(&node, mass):
            squares = contrasts(sums, node.weights, width, node.count_bits, left, right)
            keep_better(&best, squares / (left * right), i, mass)
    if first == 0:
        pour(table + width * bins[stop], sums, width, EMPTY)
    return best


cdef inline bint left_is_heavier(const NodeStats* node, const Cut* cut) noexcept nogil:
    return cut.left_mass >> node.count_bits > (node.mass - cut.left_mass) >> node.count_bits


cdef inline void try_numeric(Workspace* space, int32_t feature, Split* best) noexcept nogil:
    """Missing values try both sides. If the node has none, they will join the heavier one."""
    cdef const Histogram* hist = &space.hist
    cdef bint any_missing = hist.bins[0] == 0, missing_left = False
    cdef Cut other, cut = best_cut(space, hist, any_missing)
    cdef int32_t last_left_bin
    if any_missing:
        other = best_cut(space, hist, 0)
        if other.score_bits > cut.score_bits:
            cut, missing_left = other, True
    cdef double score = score_of(&cut)
    if score < 0 or score <= best.merit:
        return
    if not any_missing:
        missing_left = left_is_heavier(&space.node, &cut)
    if cut.last == hist.count - 1:  # values against missing values
        last_left_bin = space.problem.features[feature].size - 1
    else:  # the middle of the empty bins
        last_left_bin = (hist.bins[cut.last] + hist.bins[cut.last + 1] - 1) // 2
    best[0] = Split(score, score, feature, last_left_bin, 0, missing_left)
