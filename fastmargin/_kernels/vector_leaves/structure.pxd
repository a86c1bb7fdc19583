# The splits of one tree, best first. A function that returns False was stopped.

from libc.stdint cimport int32_t
from libc.string cimport memset

from fastmargin._kernels.boosting.histogram.pool cimport free_all, release
from fastmargin._kernels.boosting.partitioner cimport partition
from fastmargin._kernels.boosting.sampling cimport draw_for_tree, draw_rows, mark_items
from fastmargin._kernels.boosting.types cimport Node, Plan
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.heap cimport Priority, pop, push
from fastmargin._kernels.vector_leaves.search cimport (
    evaluate_children, evaluate_finely, evaluate_root
)
from fastmargin._kernels.vector_leaves.types cimport COARSE, DOUBTFUL, Worker


cdef inline void draw_rows_and_features(Worker* worker) noexcept nogil:
    cdef const Plan* plan = worker.plan
    draw_rows(&worker.shard, plan, worker.key, worker.row_ids)
    draw_for_tree(&worker.sampler, worker.key)
    mark_items(worker.sampler.of_tree, worker.sampler.n_of_tree, plan.n_features, worker.is_used)


cdef inline void add_leaf(Worker* worker, int32_t parent, int32_t leaf) noexcept nogil:
    cdef int32_t index = worker.n_nodes
    cdef Node* node = <Node*>memset(worker.nodes + index, 0, sizeof(Node))
    node.parent, node.leaf = parent, leaf
    node.depth = 0 if parent < 0 else worker.nodes[parent].depth + 1
    node.rule.feature = worker.splits[index].rule.feature = NO_FEATURE
    worker.precisions[index], worker.pool.slot_of[index] = COARSE, -1
    worker.n_nodes += 1


cdef inline void enqueue(Worker* worker, int32_t node) noexcept nogil:
    cdef int32_t level = worker.plan.settings.depthwise * worker.nodes[node].depth
    cdef Priority priority = Priority(level, node, worker.splits[node].gain)
    if worker.splits[node].rule.feature != NO_FEATURE or worker.precisions[node] == DOUBTFUL:
        push(&worker.queue, &priority, sizeof(Priority))
    else:
        release(&worker.pool, node)


cdef inline void split_leaf(Worker* worker, int32_t index) noexcept nogil:
    cdef const double* units = worker.derivatives.units
    cdef Node* node = &worker.nodes[index]
    node.left, node.rule = worker.n_nodes, worker.splits[index].rule
    node.gain = min(worker.splits[index].gain * units[0] / units[1] * units[0], 1e290)
    add_leaf(worker, index, node.leaf)
    add_leaf(worker, index, worker.n_nodes // 2)
    partition(worker.plan.features, worker.nodes, index, &worker.shard)


cdef inline bint grow_structure(Worker* worker) noexcept nogil:
    """A doubtful leaf is searched again, finely, only if its turn comes."""
    cdef int32_t most_nodes = 2 * worker.plan.settings.max_leaves - 1
    cdef Priority first
    draw_rows_and_features(worker)
    worker.n_nodes = worker.queue.count = 0
    free_all(&worker.pool)
    add_leaf(worker, -1, 0)
    if not evaluate_root(worker):
        return False
    enqueue(worker, 0)
    while worker.queue.count:
        pop(&worker.queue, &first, sizeof(Priority))
        if worker.precisions[first.node] == DOUBTFUL:
            if not evaluate_finely(worker, first.node):
                return False
            enqueue(worker, first.node)
            continue
        split_leaf(worker, first.node)
        if worker.n_nodes == most_nodes:
            break
        if not evaluate_children(worker, first.node):
            return False
        enqueue(worker, worker.n_nodes - 2)
        enqueue(worker, worker.n_nodes - 1)
    return True
