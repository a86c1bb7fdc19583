# The best cut of a histogram, and so of a numeric feature.
#
# With sums S and weights W on the two sides, a cut scores (S_l W_r - S_r W_l)^2 / (W_l W_r), added
# over the classes. That is the fall in impurity times the node's weight, has no large terms that
# cancel, and keeps its bits when the sides are swapped.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastmargin._kernels.forest.types cimport PAIR, Cut, Histogram, NodeStats, Split, Workspace


cdef inline Cut best_cut(Workspace* space, const Histogram* hist, Py_ssize_t first) noexcept nogil:
    """The entries before `first` stay on the right. A negative score means that no cut is legal."""
    if space.node.width == PAIR:
        return cut_numbers(&space.node, hist, first, space.problem.limits.min_leaf)
    return cut_classes(&space.node, hist, first, space.problem.limits.min_leaf, space.running)


cdef inline bint is_legal(const NodeStats* node, int64_t left, int64_t min_leaf) noexcept nogil:
    cdef int64_t right = node.totals[0] - left, mask = (<int64_t>1 << node.count_bits) - 1
    return (
        min(left & mask, right & mask) >= min_leaf
        and min(left, right) >> node.count_bits >= node.least_side
    )


cdef inline Cut cut_numbers(
    const NodeStats* node, const Histogram* hist, Py_ssize_t first, int64_t min_leaf
) noexcept nogil:
    cdef int bits = node.count_bits
    cdef int64_t mass = 0, amount = 0
    cdef double left, right, contrast, score
    cdef Cut best = Cut(-1, 0, 0)
    cdef Py_ssize_t i
    for i in range(first, hist.count - 1 + first):
        mass += hist.cells[PAIR * i]
        amount += hist.cells[PAIR * i + 1]
        left, right = mass >> bits, (node.totals[0] - mass) >> bits
        contrast = amount * right - (node.totals[1] - amount) * left
        score = contrast * contrast / (left * right)
        if score > best.score and is_legal(node, mass, min_leaf):
            best = Cut(score, i, mass)
    return best


cdef inline Cut cut_classes(
    const NodeStats* node, const Histogram* hist, Py_ssize_t first, int64_t min_leaf, int64_t* sums
) noexcept nogil:
    cdef int bits = node.count_bits
    cdef int64_t mass = 0, amount
    cdef double left, right, contrast, score
    cdef Cut best = Cut(-1, 0, 0)
    cdef Py_ssize_t i, k, width = node.width
    memset(sums, 0, width * sizeof(int64_t))
    for i in range(first, hist.count - 1 + first):
        mass += hist.cells[width * i]
        left, right, score = mass >> bits, (node.totals[0] - mass) >> bits, 0
        for k in range(1, width):
            amount = sums[k] + hist.cells[width * i + k]
            sums[k] = amount
            contrast = amount * right - (node.totals[k] - amount) * left
            score += contrast * contrast
        score /= left * right
        if score > best.score and is_legal(node, mass, min_leaf):
            best = Cut(score, i, mass)
    return best


cdef inline bint left_is_heavier(const NodeStats* node, const Cut* cut) noexcept nogil:
    return cut.left_mass >> node.count_bits > (node.totals[0] - cut.left_mass) >> node.count_bits


cdef inline void try_numeric(Workspace* space, int32_t feature, Split* best) noexcept nogil:
    """Missing values try both sides. If the node has none, they will join the heavier one."""
    cdef const Histogram* hist = &space.hist
    cdef bint any_missing = hist.bins[0] == 0, missing_left = False
    cdef Cut other, cut = best_cut(space, hist, any_missing)
    cdef int32_t last_left_bin
    if any_missing:
        other = best_cut(space, hist, 0)
        if other.score > cut.score:
            cut, missing_left = other, True
    if cut.score < 0 or cut.score <= best.merit:
        return
    if not any_missing:
        missing_left = left_is_heavier(&space.node, &cut)
    if cut.last == hist.count - 1:  # values against missing values
        last_left_bin = space.problem.features[feature].size - 1
    else:  # the middle of the empty bins
        last_left_bin = (hist.bins[cut.last] + hist.bins[cut.last + 1] - 1) // 2
    best[0] = Split(cut.score, cut.score, feature, last_left_bin, 0, missing_left)
