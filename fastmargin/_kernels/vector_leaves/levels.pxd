# The best set of levels of a categorical feature.
#
# Vectors have no order, so the levels are sorted along the direction in which their steps differ
# most: the first principal axis, by a few power iterations. One output gives the usual order.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.split.gain cimport Search, begin_search
from fastmargin._kernels.boosting.split.guards cimport Guards, guards_for, is_one_hot, reaches
from fastmargin._kernels.boosting.types cimport Sums, minus
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.tree.ordering cimport keep_least, key_of
from fastmargin._kernels.vector_leaves.gain cimport Cuts, gains_of
from fastmargin._kernels.vector_leaves.thresholds cimport add_size, adopt_cut, large_enough
from fastmargin._kernels.vector_leaves.types cimport (
    COUNT, GRADIENTS, MOST_LEVELS, WEIGHT, Candidate, Lane, Scratch, hessian_lane, sums_of, value_of
)

cdef enum:
    ITERATIONS = 3


cdef inline double deviation_of(
    const Lane* cell, const Candidate* node, double smoothing, double* out
) noexcept nogil:
    """Write how far a level's gradients are from the node's, and return the squared length.

    That is about what the level would gain alone. `smoothing` is a share of the node's Hessians.
    """
    cdef const Lane* total = <const Lane*>node.total
    cdef double hessian, all_hessians, length = 0
    cdef Py_ssize_t k
    for k in range(node.n_outputs):
        hessian = value_of(cell[hessian_lane(node, k)])
        all_hessians = value_of(total[hessian_lane(node, k)]) + 1
        out[k] = value_of(cell[GRADIENTS + k])
        out[k] -= value_of(total[GRADIENTS + k]) * hessian / all_hessians
        hessian = (hessian + smoothing * all_hessians + 1) * node.factors[k].hessian_unit
        out[k] = out[k] * node.factors[k].gradient_unit / sqrt(hessian) if hessian > 0 else 0
        length += out[k] * out[k]
    return length


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(count):
        total += a[k] * b[k]
    return total


cdef inline void key_levels(
    const Lane* table, uint64_t* keys, Py_ssize_t count, double smoothing, const Candidate* node,
    double* directions,
) noexcept nogil:
    """Put each level's place along the axis above its bin, which is the low half of its key."""
    cdef Py_ssize_t i, k, iteration, size = node.n_outputs, stride = node.cells.stride
    cdef double* axis = directions
    cdef double* next_axis = directions + size
    cdef double* level = directions + 2 * size
    cdef double length, along, longest = 0
    memset(next_axis, 0, size * sizeof(double))
    for i in range(count):
        length = deviation_of(table + keys[i] * stride, node, smoothing, level)
        if length > longest:
            longest = length
            memcpy(next_axis, level, size * sizeof(double))
    for iteration in range(ITERATIONS + 1):
        length = sqrt(dot(next_axis, next_axis, size) * longest) + 1e-300
        for k in range(size):
            axis[k], next_axis[k] = next_axis[k] / length, 0
        for i in range(count):
            deviation_of(table + keys[i] * stride, node, smoothing, level)
            along = dot(level, axis, size)
            for k in range(size):
                next_axis[k] += along * level[k]
            if iteration == ITERATIONS:
                length = value_of(table[keys[i] * stride + WEIGHT]) + 1
                length += smoothing * value_of((<Lane*>node.total)[WEIGHT])
                keys[i] = key_of(along / sqrt(length), keys[i])


cdef inline void try_sets(
    const Lane* table, Cuts cuts, Sums group, int32_t index, Candidate* node, const Scratch* scratch
) noexcept nogil:
    """Each start of the order that is a `group` longer than the last one tried."""
    cdef const double* gains = gains_of(table, cuts, node, scratch)
    cdef const Lane* total = <const Lane*>node.total
    cdef Lane size[2]
    cdef Sums left, last_cut = Sums(0, 0, 0)
    cdef Py_ssize_t i, k
    size[COUNT] = size[WEIGHT] = 0
    for i in range(cuts.count):
        add_size(&size[0], table + cuts.order[i] * node.cells.stride)
        left = sums_of(&size[0])
        if not (reaches(minus(left, last_cut), group) and reaches(minus(node.sums, left), group)):
            continue
        last_cut = left
        if (
            gains[i] > node.best.gain and large_enough(size[COUNT], size[WEIGHT], node)
            and large_enough(<Lane>(total[COUNT] - size[COUNT]), total[WEIGHT] - size[WEIGHT], node)
        ):
            adopt_cut(table, cuts.order, i + 1, gains[i], index, node)
            node.best.rule.n_levels, node.best.rule.last_left_bin = i + 1, 0
            node.best.rule.missing_left = table[COUNT] == 0 and 2 * left.count > node.sums.count
            for k in range(i + 1):
                node.levels[k] = cuts.order[k]
                node.best.rule.missing_left |= cuts.order[k] == 0


cdef inline void scan_categorical(
    const Lane* table, const Feature* feature, int32_t index, Py_ssize_t n_filled, Candidate* node,
    const Scratch* scratch,
) noexcept nogil:
    cdef Py_ssize_t i, end, count = 0
    cdef uint64_t least[MOST_LEVELS]
    cdef uint16_t order[MOST_LEVELS]
    if is_one_hot(node.cells.limits.settings, feature):
        for i in range(n_filled):
            try_sets(table, Cuts(scratch.filled + i, 1, 0), Sums(0, 0, 1), index, node, scratch)
        return
    cdef Search search = begin_search(node.sums, 0, 0, &node.cells.limits)
    cdef Guards guards = guards_for(feature, &search)
    for i in range(n_filled):
        scratch.keys[count] = scratch.filled[i]
        count += reaches(sums_of(table + scratch.filled[i] * node.cells.stride), guards.level)
    cdef double smoothing = guards.smoothing / (node.sums.hessian + 1.0)
    cdef double to_stored = 2.0 ** (8 * (sizeof(Lane) - 4)) / node.cells.weight_scale
    cdef Py_ssize_t most = min(<int32_t>MOST_LEVELS, search.limits.settings.most_levels)
    cdef Cuts cuts = Cuts(
        &order[0], min(most, (count + 1) // 2), (guards.l2 - search.limits.l2) * to_stored
    )
    key_levels(table, scratch.keys, count, smoothing, node, scratch.directions)
    for end in range(2 if count else 0):
        keep_least(scratch.keys, count, -<uint64_t>end, cuts.count, least)
        for i in range(cuts.count):
            order[i] = <uint16_t>least[i]
        try_sets(table, cuts, guards.group, index, node, scratch)
