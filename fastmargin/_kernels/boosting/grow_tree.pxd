# One worker's part in one tree, from the derivatives to the updated scores.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from fastmargin._kernels.boosting.communicator cimport (
    SUM_INT64, Communicator, all_reduce, barrier, next_sums
)
from fastmargin._kernels.boosting.driver cimport Driver, add_node, enqueue, split_best_leaf
from fastmargin._kernels.boosting.histogram.builder cimport Builder, keep_used_lanes
from fastmargin._kernels.boosting.histogram.cells cimport Packing, make_cells
from fastmargin._kernels.boosting.histogram.pool cimport free_all, release
from fastmargin._kernels.boosting.leaves cimport (
    Leaves, add_by_label, label_leaves, set_values, sum_leaves
)
from fastmargin._kernels.boosting.partitioner cimport add_along_tree, partition, start_with_all_rows
from fastmargin._kernels.boosting.sampling cimport (
    ROUNDING, draw_for_tree, mark_items, start_with_label, start_with_sample
)
from fastmargin._kernels.boosting.scales cimport GROWN, STOPPED, Outcome, limits_for, measure
from fastmargin._kernels.boosting.search cimport evaluate_children, evaluate_root
from fastmargin._kernels.boosting.split.evaluator cimport Evaluator, can_split
from fastmargin._kernels.boosting.types cimport Node, Plan, Scales, Settings, Split
from fastmargin._kernels.boosting.worker cimport Worker
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.team cimport interrupted


cdef inline void draw_rows_and_features(Worker* worker, uint64_t key) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef Builder* builder = &worker.builder
    if plan.settings.subsample < 1:
        start_with_sample(&worker.shard, plan.settings.subsample, key, builder.packing.row_ids)
    else:
        start_with_all_rows(&worker.shard)
    draw_for_tree(&worker.sampler, key)
    if plan.settings.tree_share < 1:
        mark_items(
            worker.sampler.of_tree, worker.sampler.n_of_tree, plan.n_features, builder.is_used
        )
        keep_used_lanes(builder)


cdef inline bint grow_structure(Worker* worker) noexcept nogil:
    """Split the best leaf until none is left or the tree is full. False if the job was stopped."""
    cdef const Settings* settings = &worker.plan.settings
    cdef const Evaluator* evaluator = &worker.evaluator
    cdef Driver* driver = &worker.driver
    cdef int32_t parent, child, depth, most_nodes = 2 * settings.max_leaves - 1
    cdef const Split* split
    driver.n_nodes = driver.queue.count = 0
    free_all(&worker.pool)
    add_node(driver, -1, 0)
    if not evaluate_root(worker):
        return False
    enqueue(driver, 0, settings.depthwise)
    while driver.queue.count and driver.n_nodes < most_nodes:
        parent = split_best_leaf(driver, evaluator)
        partition(worker.plan.features, driver.nodes, parent, &worker.shard)
        split, depth = &driver.splits[parent], driver.nodes[parent].depth + 1
        if driver.n_nodes < most_nodes and (
            can_split(evaluator, split.left, depth) or can_split(evaluator, split.right, depth)
        ):
            if interrupted(&worker.comm.member) or not evaluate_children(worker, parent):
                return False
            for child in range(driver.n_nodes - 2, driver.n_nodes):
                if not enqueue(driver, child, settings.depthwise):
                    release(&worker.pool, child)
        release(&worker.pool, parent)
    return True


cdef inline Outcome grow_tree(
    Worker* worker, const float* pairs, uint64_t key, Scales scales, double* scores
) noexcept nogil:
    """Each worker ends with the finished tree, and adds it to its rows of `scores` if given."""
    cdef const Settings* settings = &worker.plan.settings
    cdef Communicator* comm = &worker.comm
    cdef Packing* packing = &worker.builder.packing
    cdef Leaves leaves = worker.leaves
    cdef Node* nodes = worker.driver.nodes
    cdef Py_ssize_t first = leaves.own.first_row, n_rows = leaves.own.n_rows
    cdef Outcome outcome = measure(settings, pairs + 2 * first, n_rows, comm, &scales, packing)
    if outcome != GROWN:
        return outcome
    worker.evaluator.limits = limits_for(worker.plan, &scales)
    packing.key = <uint32_t>derive_key(key, ROUNDING)
    make_cells(pairs + 2 * first, first, n_rows, packing, worker.builder.cell_of_row + first)
    draw_rows_and_features(worker, key)
    if not (barrier(comm) and grow_structure(worker)):
        return STOPPED
    cdef Py_ssize_t n_nodes = worker.driver.n_nodes, n_leaves = (n_nodes + 1) // 2
    label_leaves(leaves, nodes, n_nodes, &worker.shard, next_sums(comm))
    sum_leaves(leaves, n_leaves, pairs, scales.fine, next_sums(comm))
    if not all_reduce(comm, 3 * n_leaves, SUM_INT64):
        return STOPPED
    set_values(nodes, n_nodes, comm.totals, settings, &scales, leaves.values)
    if scores != NULL:
        leaves.values[n_leaves] = 0
        add_by_label(leaves, scores)
        if settings.subsample < 1:
            start_with_label(&worker.shard, leaves.own, leaves.leaf_of_row, n_leaves)
            add_along_tree(worker.plan.features, nodes, n_nodes, &worker.shard, scores)
    return GROWN
