# Number a tree's nodes and leaves as if they had been split in the order of its policy.

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.driver cimport Driver, take_best_leaf
from fastmargin._kernels.boosting.masks cimport Span
from fastmargin._kernels.boosting.types cimport Node, Rule
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.heap cimport Priority, push

cdef enum:
    NEW_LEAF = -1  # the old number of a leaf that was a branch


cdef struct Renumbering:
    Node* old_nodes
    Span* old_spans
    int32_t* old_leaves  # by a leaf's new number


cdef inline void drop_split(Node* node) noexcept nogil:
    memset(&node.rule, 0, sizeof(Rule))
    node.left, node.gain, node.rule.feature = 0, 0, NO_FEATURE


cdef inline void carry_over(
    Driver* driver, Span* spans, Renumbering old, int32_t source, int32_t parent, bint depthwise
) noexcept nogil:
    """Append an old node. Until its turn comes, `left` refers to the old numbers."""
    cdef int32_t index = driver.n_nodes
    cdef Node* node = &driver.nodes[index]
    cdef Priority priority
    node[0], spans[index] = old.old_nodes[source], old.old_spans[source]
    node.parent, node.depth = parent, driver.nodes[parent].depth + 1 if index else 0
    node.leaf = driver.nodes[parent].leaf if index % 2 else index // 2
    old.old_leaves[node.leaf] = old.old_nodes[source].leaf
    driver.n_nodes += 1
    if node.left:
        priority = Priority(depthwise * node.depth, index, node.gain)
        push(&driver.queue, &priority, sizeof(Priority))


cdef inline void renumber(
    Driver* driver, Span* spans, Renumbering old, bint depthwise, Py_ssize_t most_leaves
) noexcept nogil:
    """Nodes that the root no longer leads to are dropped, and so are splits past the limit."""
    cdef int32_t parent, left, child
    memcpy(old.old_nodes, driver.nodes, driver.n_nodes * sizeof(Node))
    memcpy(old.old_spans, spans, driver.n_nodes * sizeof(Span))
    driver.n_nodes = driver.queue.count = 0
    carry_over(driver, spans, old, 0, -1, depthwise)
    while driver.queue.count:
        parent = take_best_leaf(driver)
        if driver.n_nodes == 2 * most_leaves - 1:
            drop_split(&driver.nodes[parent])
            old.old_leaves[driver.nodes[parent].leaf] = NEW_LEAF
            continue
        left = driver.nodes[parent].left
        driver.nodes[parent].left = driver.n_nodes
        for child in range(left, left + 2):
            carry_over(driver, spans, old, child, parent, depthwise)
