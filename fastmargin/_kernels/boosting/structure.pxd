# Grow a tree's structure: split the most promising leaf until none is left or the tree is full.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from fastmargin._kernels.boosting.candidate cimport can_split, trend_of
from fastmargin._kernels.boosting.crew cimport Worker
from fastmargin._kernels.boosting.gain cimport Search, begin_search, best_step, plus
from fastmargin._kernels.tree.partition cimport partition
from fastmargin._kernels.boosting.search cimport examine_children, examine_root
from fastmargin._kernels.tree.types cimport NO_FEATURE, Node, Split
from fastmargin._kernels.runtime.team cimport interrupted


cdef inline bint comes_first(const Worker* worker, int32_t a, int32_t b) noexcept nogil:
    if worker.plan.settings.depthwise and worker.nodes[a].depth != worker.nodes[b].depth:
        return worker.nodes[a].depth < worker.nodes[b].depth
    if worker.buds[a].split.gain != worker.buds[b].split.gain:
        return worker.buds[a].split.gain > worker.buds[b].split.gain
    return a < b


cdef inline void release_histogram(Worker* worker, int32_t node) noexcept nogil:
    if worker.buds[node].slot >= 0:
        worker.free_slots[worker.n_free] = worker.buds[node].slot
        worker.n_free += 1
    worker.buds[node].slot = -1


cdef inline void enqueue(Worker* worker, int32_t node) noexcept nogil:
    """Put an examined leaf on the heap, if it has a split."""
    cdef int32_t place = worker.n_queued
    if worker.buds[node].split.rule.feature == NO_FEATURE:
        release_histogram(worker, node)
        return
    worker.n_queued += 1
    while place and comes_first(worker, node, worker.queue[(place - 1) // 2]):
        worker.queue[place] = worker.queue[(place - 1) // 2]
        place = (place - 1) // 2
    worker.queue[place] = node


cdef inline int32_t dequeue(Worker* worker) noexcept nogil:
    cdef int32_t* queue = worker.queue
    cdef int32_t first = queue[0], place = 0, child = 1, last
    worker.n_queued -= 1
    last = queue[worker.n_queued]
    while child < worker.n_queued:
        if child + 1 < worker.n_queued and comes_first(worker, queue[child + 1], queue[child]):
            child += 1
        if comes_first(worker, last, queue[child]):
            break
        queue[place] = queue[child]
        place, child = child, 2 * child + 1
    queue[place] = last
    return first


cdef inline void add_node(Worker* worker, int32_t parent, int32_t leaf) noexcept nogil:
    cdef Node* node = &worker.nodes[worker.n_nodes]
    memset(node, 0, sizeof(Node))
    node.parent, node.leaf, node.rule.feature = parent, leaf, NO_FEATURE
    node.lowest, node.highest = -INFINITY, INFINITY
    if parent >= 0:
        node.depth = worker.nodes[parent].depth + 1
        node.lowest, node.highest = worker.nodes[parent].lowest, worker.nodes[parent].highest
    worker.buds[worker.n_nodes].slot = -1
    worker.n_nodes += 1


cdef inline void bound_children(Worker* worker, const Node* parent, Split* split) noexcept nogil:
    """Keep each child's descendants on its own side of the two children's middle."""
    cdef Search search = begin_search(
        plus(split.left, split.right), parent.lowest, parent.highest, &worker.limits
    )
    cdef double l2 = worker.limits.l2
    cdef double left = best_step(split.left.gradient, split.left.hessian, l2, &search)
    cdef double right = best_step(split.right.gradient, split.right.hessian, l2, &search)
    cdef int trend = trend_of(worker.plan, split.rule.feature)
    cdef bint falls = trend < 0 if left == right else left > right
    worker.nodes[parent.left + falls].highest = (left + right) / 2
    worker.nodes[parent.left + 1 - falls].lowest = (left + right) / 2


cdef inline void split_leaf(Worker* worker, int32_t parent) noexcept nogil:
    cdef Node* node = &worker.nodes[parent]
    cdef Split* split = &worker.buds[parent].split
    node.left, node.rule, node.gain = worker.n_nodes, split.rule, split.gain
    add_node(worker, parent, node.leaf)
    add_node(worker, parent, worker.n_nodes // 2)
    if trend_of(worker.plan, split.rule.feature):
        bound_children(worker, node, split)
    partition(worker.plan.features, worker.nodes, parent, &worker.shard)


cdef inline bint grow_structure(Worker* worker) noexcept nogil:
    """Returns False if the job was stopped."""
    cdef int32_t slot, parent, depth, most_nodes = 2 * worker.plan.settings.max_leaves - 1
    cdef const Split* split
    worker.n_nodes, worker.n_queued, worker.n_free = 0, 0, worker.plan.n_slots
    for slot in range(worker.n_free):
        worker.free_slots[slot] = worker.n_free - 1 - slot
    add_node(worker, -1, 0)
    if not examine_root(worker):
        return False
    enqueue(worker, 0)
    while worker.n_queued and worker.n_nodes < most_nodes:
        parent = dequeue(worker)
        split_leaf(worker, parent)
        split, depth = &worker.buds[parent].split, worker.nodes[parent].depth + 1
        if worker.n_nodes < most_nodes and (
            can_split(worker, split.left, depth) or can_split(worker, split.right, depth)
        ):
            if interrupted(&worker.member) or not examine_children(worker, parent):
                return False
            enqueue(worker, worker.n_nodes - 2)
            enqueue(worker, worker.n_nodes - 1)
        release_histogram(worker, parent)
    return True
