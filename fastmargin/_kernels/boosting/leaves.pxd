# Each row's leaf, and leaf values from the derivatives before they were rounded to cells.

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.partitioner cimport N_MASKS, NO_MASK, mask_at, rows_of
from fastmargin._kernels.boosting.smoothing cimport penalty_of, smooth_steps
from fastmargin._kernels.boosting.split.gain cimport shrunk
from fastmargin._kernels.boosting.types cimport WORD, Node, Plan, RowRange, Scales, Settings
from fastmargin._kernels.runtime.bits cimport set_bits

cdef enum:
    COPIES = 4  # of the leaves' sums, so that neighbouring rows do not wait for each other
    HALF = 32  # of a word
    CHUNK = 256  # rows converted at a time


cdef struct Leaves:
    RowRange own  # this worker's part in the passes over rows, which the whole grid shares
    uint16_t* leaf_of_row  # shared by the workers of one tree
    int64_t* sums
    int64_t* counts  # of this worker's rows, where they are sent down a finished tree
    double* values
    double* fine  # in a refined tree: each leaf's own scales for its sums


cdef inline Py_ssize_t rows_within(
    const Shard* shard, Py_ssize_t node, RowRange own, const uint32_t** out
) noexcept nogil:
    """Point `out` at the node's rows within the range, and return their number."""
    cdef const uint32_t* rows = rows_of(shard, shard.spans[node])
    cdef uint32_t first = own.first_row, n_rows = own.n_rows
    cdef Py_ssize_t count = shard.spans[node].count
    while count and rows[0] - first >= n_rows:  # the rows are monotone
        rows, count = rows + 1, count - 1
    while count and rows[count - 1] - first >= n_rows:
        count -= 1
    out[0] = rows
    return count


cdef inline void label_masked(
    const uint64_t** masks, const uint16_t* leaves, Py_ssize_t n_masks, uint16_t other,
    RowRange own, uint16_t* leaf_of_row,
) noexcept nogil:
    """Give every row of the range its mask's leaf, or `other`."""
    cdef uint32_t labels[WORD]
    cdef uint32_t bit[HALF]
    cdef uint32_t low, high, change
    cdef uint16_t* out
    cdef Py_ssize_t word, m, k
    for k in range(HALF):
        bit[k] = 1U << k
    for word in range(own.n_words):
        for k in range(WORD):
            labels[k] = other
        for m in range(n_masks):
            low, high, change = <uint32_t>masks[m][word], masks[m][word] >> 32, leaves[m] ^ other
            for k in range(HALF):
                labels[k] ^= change & -<uint32_t>(low & bit[k] != 0)
                labels[HALF + k] ^= change & -<uint32_t>(high & bit[k] != 0)
        out = leaf_of_row + own.first_row + WORD * word
        for k in range(min(<Py_ssize_t>WORD, own.n_rows - WORD * word)):
            out[k] = <uint16_t>labels[k]


cdef inline void label_leaves(
    Leaves leaves, const Node* nodes, Py_ssize_t n_nodes, const Shard* shard, int64_t* sums
) noexcept nogil:
    """Label and count the worker's rows. Those that the tree did not see go to one more leaf."""
    cdef const uint64_t* masks[N_MASKS]
    cdef uint16_t labels[N_MASKS]
    cdef uint16_t leaf
    cdef const uint32_t* rows
    cdef Py_ssize_t node, word, i, count, n_masks = 0
    for node in range(n_nodes):
        if not nodes[node].left and shard.spans[node].mask != NO_MASK:
            masks[n_masks] = mask_at(shard, shard.spans[node].mask) + leaves.own.first_word
            labels[n_masks], count = nodes[node].leaf, 0
            for word in range(leaves.own.n_words):
                count += set_bits(masks[n_masks][word])
            sums[3 * nodes[node].leaf + 2] = count
            n_masks += 1
    label_masked(masks, labels, n_masks, (n_nodes + 1) // 2, leaves.own, leaves.leaf_of_row)
    for node in range(n_nodes):
        if not nodes[node].left and shard.spans[node].mask == NO_MASK:
            sums[3 * nodes[node].leaf + 2] = count = rows_within(shard, node, leaves.own, &rows)
            leaf = nodes[node].leaf
            for i in range(count):
                leaves.leaf_of_row[rows[i]] = leaf


cdef inline void to_fixed_point(
    const float* pairs, Py_ssize_t count, const float* first, const float* second, int64_t* out
) noexcept nogil:
    """Truncate pairs times two factors each, in two halves: only 32-bit conversions vectorise."""
    cdef float value
    cdef int32_t high
    cdef Py_ssize_t i, k
    for i in range(count):
        for k in range(2):
            value = pairs[2 * i + k] * first[k] * second[k]
            high = <int32_t>value
            value = (value - <float>high) * <float>2147483648.0
            out[2 * i + k] = <int64_t>high * 2147483648LL + <int32_t>value


cdef inline void add_pair(int64_t* sums, const int64_t* pair) noexcept nogil:
    cdef int64_t gradient = sums[0] + pair[0], hessian = sums[1] + pair[1]
    sums[0], sums[1] = gradient, hessian


cdef inline void sum_leaves(
    Leaves leaves, Py_ssize_t n_leaves, const float* pairs, const double* scales, int64_t* sums
) noexcept nogil:
    """Sum each leaf's gradient and Hessian in fixed point, in one sequential pass."""
    cdef Py_ssize_t row = leaves.own.first_row, stop = row + leaves.own.n_rows, count, i, k, leaf
    cdef int64_t* copies = leaves.sums
    cdef int64_t fixed[2 * CHUNK]
    cdef uint64_t labels = 0
    cdef float[2] first, second  # a scale may lie beyond float32, so it is split in two
    cdef int exponent
    for k in range(2):
        frexp(scales[k], &exponent)
        exponent -= 1 + 31
        first[k], second[k] = ldexp(1, exponent // 2), ldexp(1, exponent - exponent // 2)
    memset(copies, 0, 2 * COPIES * (n_leaves + 1) * sizeof(int64_t))
    while row < stop:
        count = min(stop - row, <Py_ssize_t>CHUNK)
        to_fixed_point(pairs + 2 * row, count, first, second, fixed)
        for i in range(count // COPIES):
            memcpy(&labels, leaves.leaf_of_row + row + COPIES * i, sizeof(labels))
            for k in range(COPIES):
                leaf = <uint16_t>(labels >> 16 * k)
                add_pair(copies + 2 * k + 2 * COPIES * leaf, fixed + 2 * (COPIES * i + k))
        for i in range(count - count % COPIES, count):
            add_pair(copies + 2 * COPIES * leaves.leaf_of_row[row + i], fixed + 2 * i)
        row += count
    for leaf in range(n_leaves):
        sums[3 * leaf] = sums[3 * leaf + 1] = 0
        for k in range(COPIES):
            add_pair(sums + 3 * leaf, copies + 2 * (COPIES * leaf + k))


cdef inline void settle_values(
    Node* nodes, Py_ssize_t n_nodes, double* steps, double max_step, double learning_rate
) noexcept nogil:
    """Bound and shrink each leaf's step, in place too. A branch gets the mean of its rows."""
    cdef Node* node
    cdef const Node* left
    cdef double step, share
    cdef Py_ssize_t index
    for index in range(n_nodes - 1, -1, -1):
        node = &nodes[index]
        if node.left:
            left = &nodes[node.left]
            node.count, node.weight = left.count + left[1].count, left.weight + left[1].weight
            share = <double>left.count / node.count
            node.value = share * left.value + (1 - share) * left[1].value
        else:
            step = min(max(steps[node.leaf], node.lowest, -max_step), node.highest, max_step)
            node.value = steps[node.leaf] = learning_rate * step


cdef inline void set_values(
    Node* nodes, Py_ssize_t n_nodes, const int64_t* totals, const Plan* plan, const Scales* scales,
    Leaves leaves,
) noexcept nogil:
    """Turn the leaves' totals into Newton steps, and the tree into the user's units."""
    cdef const Settings* settings = &plan.settings
    cdef double step_unit = scales.quanta[0] / scales.quanta[1], gradient, hessian
    cdef const int64_t* total
    cdef const double* fine
    cdef Node* node
    cdef Py_ssize_t index
    for index in range(n_nodes):
        node = &nodes[index]
        node.lowest *= step_unit
        node.highest *= step_unit
        node.gain = min(node.gain * step_unit * scales.quanta[0], 1e290)
        if node.left:
            continue
        total = totals + 3 * node.leaf
        fine = <const double*>scales.fine
        if scales.was_refined:
            fine = leaves.fine + 2 * node.leaf
        node.value = total[0] / fine[0]
        gradient = shrunk(node.value, settings.l1 / scales.units[0])
        hessian = total[1] / fine[1]
        node.weight, node.count = min(hessian * scales.units[1], 1e290), total[2]
        hessian += penalty_of(nodes, index, plan) / scales.units[1]
        leaves.values[node.leaf] = (
            -gradient / hessian * (scales.units[0] / scales.units[1]) if hessian > 0 else 0
        )
    if settings.path_smoothing > 0:
        smooth_steps(nodes, n_nodes, plan, scales.units[0], leaves.values)
    settle_values(nodes, n_nodes, leaves.values, settings.max_step, settings.learning_rate)


cdef inline void add_by_label(Leaves leaves, double* scores) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(leaves.own.first_row, leaves.own.first_row + leaves.own.n_rows):
        scores[row] += leaves.values[leaves.leaf_of_row[row]]
