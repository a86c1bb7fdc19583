# The tree that is being grown, and the order in which its leaves are split.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.boosting.neighbours cimport Neighbours, bound_neighbours
from fastmargin._kernels.boosting.split.evaluator cimport Evaluator, trend_of
from fastmargin._kernels.boosting.split.gain cimport Limits, Search, search_of, step_of
from fastmargin._kernels.boosting.split.guards cimport l2_for
from fastmargin._kernels.boosting.types cimport Node, Rounding, Settings, Split, plus
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.heap cimport Heap, Priority, pop, push


cdef struct Frontier:  # of a tree whose leaves are split ahead of their turn
    int32_t* in_order  # the nodes, by the numbers that best-first growth gives them
    int32_t n_splits  # in that order, as far as it is known
    double least_gain  # of those
    int32_t* chosen  # the leaves to split next
    int32_t n_chosen
    bint is_last  # the one chosen leaf fills the tree, so its children need no search
    double last_gain  # the least of the tree before, in the user's units; 0 unless it was full
    double likely_gain  # a leaf with less waits while any has more
    char* spare  # room for a Split for each node


cdef struct Driver:
    Node* nodes
    Split* splits  # the best of each node that was evaluated
    Rounding* roundings  # of each node
    int32_t n_nodes
    Heap queue
    Frontier frontier
    Neighbours neighbours
    uint16_t* sets  # of the evaluated nodes
    Py_ssize_t n_set_levels, most_set_levels


cdef inline bint enqueue(Driver* driver, int32_t node, int by_depth) noexcept nogil:
    """Queue an evaluated leaf. False means that it has no split.

    Shallow leaves come first if `by_depth` is 1, deep ones if it is -1, and at 0 only gains count.
    """
    cdef const Split* split = &driver.splits[node]
    cdef Priority priority = Priority(by_depth * driver.nodes[node].depth, node, split.gain)
    if split.rule.feature != NO_FEATURE:
        push(&driver.queue, &priority, sizeof(Priority))
    return split.rule.feature != NO_FEATURE


cdef inline int32_t best_leaf(const Driver* driver) noexcept nogil:
    return (<const Priority*>driver.queue.items).node


cdef inline int32_t take_best_leaf(Driver* driver) noexcept nogil:
    cdef Priority first
    pop(&driver.queue, &first, sizeof(Priority))
    return first.node


cdef inline void add_node(Driver* driver, int32_t parent, int32_t leaf) noexcept nogil:
    cdef Node* node = &driver.nodes[driver.n_nodes]
    memset(node, 0, sizeof(Node))
    node.parent, node.leaf, node.rule.feature = parent, leaf, NO_FEATURE
    node.lowest, node.highest = -INFINITY, INFINITY
    driver.splits[driver.n_nodes].rule.feature = NO_FEATURE
    driver.neighbours.is_stale[driver.n_nodes] = False
    if parent >= 0:
        driver.roundings[driver.n_nodes] = driver.roundings[parent]
        node.depth = driver.nodes[parent].depth + 1
        node.lowest, node.highest = driver.nodes[parent].lowest, driver.nodes[parent].highest
    driver.n_nodes += 1


cdef inline void set_steps(
    const Node* parent, const Split* split, const Evaluator* evaluator, Node* children
) noexcept nogil:
    """Until the tree is grown, a node's value is the step that its parent's search gave it."""
    cdef const Limits* limits = &evaluator.limits
    cdef Search search = search_of(parent, plus(split.left, split.right), limits)
    cdef double step, l2 = l2_for(&evaluator.plan.features[split.rule.feature], limits)
    cdef int k
    for k in range(2):
        step = step_of(split.right if k else split.left, l2, &search, limits.path_smoothing > 0)
        children[k].value = min(max(step * limits.step_unit, parent.lowest), parent.highest)


cdef inline void bound_children(Node* children, int trend) noexcept nogil:
    """Keep each child's descendants on its own side of the two children's middle."""
    cdef double left = children[0].value, right = children[1].value
    cdef bint falls = trend < 0 if left == right else left > right
    children[falls].highest = children[1 - falls].lowest = (left + right) / 2


cdef inline int32_t split_leaf(
    Driver* driver, int32_t parent, const Evaluator* evaluator
) noexcept nogil:
    """Give the leaf two children, and return the left one."""
    cdef const Settings* settings = &evaluator.plan.settings
    cdef int32_t child
    cdef Node* node = &driver.nodes[parent]
    cdef const Split* split = &driver.splits[parent]
    cdef int trend = trend_of(evaluator.plan, split.rule.feature)
    node.left, node.rule, node.gain = driver.n_nodes, split.rule, split.gain
    add_node(driver, parent, node.leaf)
    add_node(driver, parent, driver.n_nodes // 2)
    if trend or settings.bounds_by_neighbours or settings.path_smoothing > 0:
        set_steps(node, split, evaluator, driver.nodes + node.left)
    if settings.bounds_by_neighbours:
        for child in range(node.left, node.left + 2):
            bound_neighbours(&driver.neighbours, driver.nodes, child, False)
    elif trend:
        bound_children(driver.nodes + node.left, trend)
    return node.left
