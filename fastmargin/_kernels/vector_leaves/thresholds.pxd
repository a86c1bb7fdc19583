# The best threshold of a numeric feature. Bin 0 holds the missing values.

from libc.stdint cimport int32_t, uint16_t

from fastmargin._kernels.boosting.types cimport Sums, minus
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.vector_leaves.gain cimport Cuts, gains_of
from fastmargin._kernels.vector_leaves.types cimport (
    COUNT, WEIGHT, Candidate, Lane, Scratch, sums_of, value_of
)


cdef inline void add_size(Lane* size, const Lane* cell) noexcept nogil:
    """A size is the start of a cell: its count and its weight."""
    size[COUNT] += cell[COUNT]
    size[WEIGHT] += cell[WEIGHT]


cdef inline bint large_enough(Lane count, Lane weight, const Candidate* node) noexcept nogil:
    return (
        <int32_t>count >= node.cells.limits.min_count and value_of(weight) >= node.cells.min_weight
    )


cdef inline Py_ssize_t fewest_bins(
    const Lane* table, const uint16_t* order, Py_ssize_t count, Py_ssize_t step,
    const Candidate* node, Lane* size,
) noexcept nogil:
    """How many bins from one end of the order, with `size`, make a side that is large enough."""
    cdef Py_ssize_t taken = 0
    while taken < count and not large_enough(size[COUNT], size[WEIGHT], node):
        add_size(size, table + order[taken * step] * node.cells.stride)
        taken += 1
    return taken


cdef inline void adopt_cut(
    const Lane* table, const uint16_t* order, Py_ssize_t n_left, double gain, int32_t index,
    Candidate* node,
) noexcept nogil:
    cdef Lane size[2]
    cdef Py_ssize_t i
    size[COUNT] = size[WEIGHT] = 0
    for i in range(n_left):
        add_size(&size[0], table + order[i] * node.cells.stride)
    cdef Sums left = sums_of(&size[0])
    node.best.gain, node.best.left, node.best.right = gain, left, minus(node.sums, left)
    node.best.rule.feature, node.best.rule.n_levels = index, 0


cdef inline void scan_numeric(
    const Lane* table, const Feature* feature, int32_t index, Py_ssize_t n_filled, Candidate* node,
    const Scratch* scratch,
) noexcept nogil:
    cdef bint has_missing = table[COUNT] != 0
    cdef const uint16_t* order
    cdef const double* gains
    cdef double best
    cdef Lane[2] left, right
    cdef Py_ssize_t aside, count, first, stop, i, cut
    for aside in range(1 + has_missing):  # missing values go left, and then right
        order, count = scratch.filled + aside, n_filled - aside
        left[COUNT] = left[WEIGHT] = 0
        right[COUNT], right[WEIGHT] = aside * table[COUNT], aside * table[WEIGHT]
        first = fewest_bins(table, order, count, 1, node, &left[0]) - 1
        first = max(first, has_missing - aside)  # the second pass parts them from the rest
        stop = count - fewest_bins(table, order + count - 1, count, -1, node, &right[0])
        if first >= stop or not large_enough(left[COUNT], left[WEIGHT], node):
            continue
        gains, best, cut = gains_of(table, Cuts(order, stop, 0), node, scratch), node.best.gain, -1
        for i in range(first, stop):
            if gains[i] > best:
                best, cut = gains[i], i
        if cut < 0:
            continue
        adopt_cut(table, order, cut + 1, best, index, node)
        node.best.rule.last_left_bin = (  # the middle of the gap between the sides
            feature.size - 1 if cut + 1 == count else (order[cut] + order[cut + 1] - 1) // 2
        )
        node.best.rule.missing_left = (
            not aside if has_missing else node.best.left.count >= node.best.right.count
        )
