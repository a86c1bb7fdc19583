# Path smoothing of the final values: each node's step is drawn towards its parent's.

from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.split.gain cimport shrunk, smoothed
from fastmargin._kernels.boosting.split.guards cimport damping_for
from fastmargin._kernels.boosting.types cimport Node, Plan, Settings


cdef inline double penalty_of(const Node* nodes, Py_ssize_t node, const Plan* plan) noexcept nogil:
    """A node that a set of levels made is damped as the gain of that split was."""
    cdef const Settings* settings = &plan.settings
    if node == 0:
        return settings.l2
    cdef int32_t f = nodes[nodes[node].parent].rule.feature
    return settings.l2 + damping_for(
        settings, &plan.features[f], settings.row_curvature, settings.unit_curvature
    )


cdef inline void add_up_branches(Node* nodes, Py_ssize_t n_nodes) noexcept nogil:
    """Give each branch the sums of its leaves' counts, weights and values."""
    cdef Node* node
    cdef const Node* left
    cdef Py_ssize_t index
    for index in range(n_nodes - 1, -1, -1):
        node = &nodes[index]
        if node.left:
            left = &nodes[node.left]
            node.count, node.weight = left.count + left[1].count, left.weight + left[1].weight
            node.value = left.value + left[1].value


cdef inline void smooth_steps(
    Node* nodes, Py_ssize_t n_nodes, const Plan* plan, double gradient_unit, double* steps
) noexcept nogil:
    """From leaves that have their counts, their weights, and their gradients as values."""
    cdef const Settings* settings = &plan.settings
    cdef Node* node
    cdef const Node* other
    cdef double step, rows
    cdef Py_ssize_t index
    add_up_branches(nodes, n_nodes)
    for index in range(n_nodes):
        node = &nodes[index]
        step = node.weight + penalty_of(nodes, index, plan)
        if step > 0:
            step = -shrunk(node.value, settings.l1 / gradient_unit) * (gradient_unit / step)
        step = min(max(step, -settings.max_step), settings.max_step)
        if index:
            other, rows = &nodes[node.parent], node.count
            if settings.counts_by_hessian and other.weight > 0:
                rows = node.weight / other.weight * other.count
            step = smoothed(step, rows, other.value, settings.path_smoothing)
        node.value = min(max(step, node.lowest), node.highest)
        if not node.left:
            steps[node.leaf] = node.value
