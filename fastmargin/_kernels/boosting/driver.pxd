# The tree that is being grown, and the order in which its leaves are split.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from fastmargin._kernels.boosting.split.evaluator cimport Evaluator, trend_of
from fastmargin._kernels.boosting.split.gain cimport Limits, Search, begin_search, best_step
from fastmargin._kernels.boosting.types cimport Node, Rounding, Split, plus
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.heap cimport Heap, Priority, pop, push


cdef struct Driver:
    Node* nodes
    Split* splits  # the best of each node that was evaluated
    Rounding* roundings  # of each node
    int32_t n_nodes
    Heap queue


cdef inline bint enqueue(Driver* driver, int32_t node, bint depthwise) noexcept nogil:
    """Queue an evaluated leaf. False means that it has no split."""
    cdef const Split* split = &driver.splits[node]
    cdef Priority priority = Priority(depthwise * driver.nodes[node].depth, node, split.gain)
    if split.rule.feature != NO_FEATURE:
        push(&driver.queue, &priority, sizeof(Priority))
    return split.rule.feature != NO_FEATURE


cdef inline int32_t best_leaf(const Driver* driver) noexcept nogil:
    return (<const Priority*>driver.queue.items).node


cdef inline void add_node(Driver* driver, int32_t parent, int32_t leaf) noexcept nogil:
    cdef Node* node = &driver.nodes[driver.n_nodes]
    memset(node, 0, sizeof(Node))
    node.parent, node.leaf, node.rule.feature = parent, leaf, NO_FEATURE
    node.lowest, node.highest = -INFINITY, INFINITY
    driver.splits[driver.n_nodes].rule.feature = NO_FEATURE
    if parent >= 0:
        driver.roundings[driver.n_nodes] = driver.roundings[parent]
        node.depth = driver.nodes[parent].depth + 1
        node.lowest, node.highest = driver.nodes[parent].lowest, driver.nodes[parent].highest
    driver.n_nodes += 1


cdef inline void bound_children(
    Node* children, const Split* split, int trend, const Limits* limits
) noexcept nogil:
    """Keep each child's descendants on its own side of the two children's middle."""
    cdef Search search = begin_search(
        plus(split.left, split.right), children.lowest, children.highest, limits
    )
    cdef double left = best_step(split.left.gradient, split.left.hessian, limits.l2, &search)
    cdef double right = best_step(split.right.gradient, split.right.hessian, limits.l2, &search)
    cdef bint falls = trend < 0 if left == right else left > right
    children[falls].highest = children[1 - falls].lowest = (left + right) / 2 * limits.step_unit


cdef inline int32_t split_best_leaf(Driver* driver, const Evaluator* evaluator) noexcept nogil:
    """Give the first leaf in the queue two children, and return its number."""
    cdef Priority first
    pop(&driver.queue, &first, sizeof(Priority))
    cdef Node* node = &driver.nodes[first.node]
    cdef const Split* split = &driver.splits[first.node]
    cdef int trend = trend_of(evaluator.plan, split.rule.feature)
    node.left, node.rule, node.gain = driver.n_nodes, split.rule, split.gain
    add_node(driver, first.node, node.leaf)
    add_node(driver, first.node, driver.n_nodes // 2)
    if trend:
        bound_children(driver.nodes + node.left, split, trend, &evaluator.limits)
    return first.node
