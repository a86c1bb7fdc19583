# Hold splits that a sample chose to the limits for all rows.
#
# Here a node's value is its sum of gradients, and like its weight it is in the root's units.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from fastmargin._kernels.boosting.finishing.renumbering cimport NEW_LEAF, drop_split
from fastmargin._kernels.boosting.smoothing cimport add_up_branches, penalty_of
from fastmargin._kernels.boosting.split.evaluator cimport monotone_factor, trend_of
from fastmargin._kernels.boosting.split.gain cimport shrunk
from fastmargin._kernels.boosting.types cimport Node, Plan, Scales


cdef inline void set_sums(
    Node* nodes, Py_ssize_t n_nodes, const int64_t* totals, const Scales* scales,
    const double* fine_of_leaves,
) noexcept nogil:
    cdef const int64_t* total
    cdef const double* fine = scales.fine
    cdef Py_ssize_t index
    for index in range(n_nodes):
        if not nodes[index].left:
            total = totals + 3 * nodes[index].leaf
            if scales.was_refined:
                fine = fine_of_leaves + 2 * nodes[index].leaf
            nodes[index].value = total[0] / fine[0] * (scales.units[0] / scales.quanta[0])
            nodes[index].weight = total[1] / fine[1] * (scales.units[1] / scales.quanta[1])
            nodes[index].count = total[2]
    add_up_branches(nodes, n_nodes)


cdef inline Node with_sums(Node node, const Node* source) noexcept nogil:
    node.value, node.weight, node.count = source.value, source.weight, source.count
    return node


cdef inline bint remove_small_children(
    Node* nodes, Py_ssize_t n_nodes, const Plan* plan, const Scales* scales
) noexcept nogil:
    """Put a small child's sibling in their parent's place, where it gets the rows of both."""
    # A leaf right at the limit must pass, though its Hessians were rounded to float32.
    cdef double least_weight = plan.settings.min_child_weight / scales.quanta[1] * (1 - 1e-6)
    cdef bint is_changed = False
    cdef Py_ssize_t index, left, child
    for index in range(n_nodes - 1, -1, -1):
        left = nodes[index].left
        for child in range(left, left + 2 if left else 0):
            if nodes[child].count < plan.settings.min_count or nodes[child].weight < least_weight:
                nodes[index] = with_sums(nodes[2 * left + 1 - child], &nodes[index])
                is_changed = True
                break
    return is_changed


cdef inline double score_of(
    const Node* node, double l2, const Node* parent, const Plan* plan, const Scales* scales
) noexcept nogil:
    """Twice the fall in the penalised loss from the node's step, within its parent's bounds."""
    cdef double l1 = min(plan.settings.l1 / scales.quanta[0], 1e100)
    cdef double hessian = node.weight + min(l2 / scales.quanta[1], 1e100)
    cdef double most = plan.settings.max_step / scales.quanta[0] * scales.quanta[1]
    cdef double step = -shrunk(node.value, l1) / hessian if hessian > 0 else 0
    step = min(max(step, parent.lowest, -most), parent.highest, most)
    return -(2 * (node.value * step + l1 * fabs(step)) + hessian * step * step)


cdef inline double factor_of(const Node* node, const Plan* plan) noexcept nogil:
    cdef double factor = 1 if plan.gain_factors == NULL else plan.gain_factors[node.rule.feature]
    if trend_of(plan, node.rule.feature):
        factor *= monotone_factor(plan.settings.monotone_penalty, node.depth)
    return factor


cdef inline bint remove_weak_splits(
    Node* nodes, Py_ssize_t n_nodes, const Plan* plan, const Scales* scales
) noexcept nogil:
    """Give each split its gain on all rows, and make a leaf of one that gains too little."""
    cdef double unit = scales.quanta[0], gain, l2
    cdef double least_gain = plan.settings.min_split_gain / unit * scales.quanta[1] / unit
    cdef bint is_changed = False
    cdef Node* node
    cdef Py_ssize_t index
    for index in range(n_nodes):
        node = &nodes[index]
        if not node.left:
            continue
        l2 = penalty_of(nodes, node.left, plan)
        gain = (
            score_of(&nodes[node.left], l2, node, plan, scales)
            + score_of(&nodes[node.left + 1], l2, node, plan, scales)
            - score_of(node, plan.settings.l2, node, plan, scales)
        )
        node.gain = max(gain, 0.0) * factor_of(node, plan)
        if max(gain, 0.0) < least_gain:
            drop_split(node)
            node.leaf, is_changed = NEW_LEAF, True
    return is_changed
