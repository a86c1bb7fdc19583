# Leaf values, from the derivatives before they were rounded to cells.

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.growth.types cimport Node, Shard, Span


cdef inline void label_rows(
    const Shard* shard, Span span, uint16_t leaf, uint16_t* leaf_of_row
) noexcept nogil:
    cdef const uint32_t* rows = shard.buffers[span.side]
    cdef Py_ssize_t i
    for i in range(span.start, span.stop):
        leaf_of_row[rows[i]] = leaf


cdef inline void tally_leaves(
    const Node* nodes, Py_ssize_t n_nodes, const Shard* shard, const float* pairs,
    const double* scales, uint16_t* leaf_of_row, int64_t* tallies,
) noexcept nogil:
    """Label the shard's rows, and sum each leaf's gradient, Hessian and count in fixed point.

    Rows that the tree did not see go to one more leaf. Labels make the later passes sequential.
    """
    cdef Py_ssize_t node, row, n_leaves = (n_nodes + 1) // 2
    cdef double gradient_scale = scales[0], hessian_scale = scales[1]
    cdef int64_t* tally
    cdef Span span
    memset(tallies, 0, 3 * (n_leaves + 1) * sizeof(int64_t))
    label_rows(shard, Span(shard.spans[0].stop, shard.n_rows, 0), n_leaves, leaf_of_row)
    for node in range(n_nodes):
        if not nodes[node].left:
            span = shard.spans[node]
            label_rows(shard, span, nodes[node].leaf, leaf_of_row)
            tallies[3 * nodes[node].leaf + 2] = span.stop - span.start
    for row in range(shard.first_row, shard.first_row + shard.n_rows):
        tally = tallies + 3 * <Py_ssize_t>leaf_of_row[row]
        tally[0] += <int64_t>(pairs[2 * row] * gradient_scale)
        tally[1] += <int64_t>(pairs[2 * row + 1] * hessian_scale)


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


cdef inline void add_by_label(
    const Shard* shard, const uint16_t* leaf_of_row, const double* values, double* scores
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(shard.first_row, shard.first_row + shard.n_rows):
        scores[row] += values[leaf_of_row[row]]
