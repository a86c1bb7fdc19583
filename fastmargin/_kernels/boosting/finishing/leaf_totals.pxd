# Label the rows of a grown tree and add up its leaves, into the communicator's totals.
#
# A function that returns False was stopped.

from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.communicator cimport Communicator, all_reduce, next_sums
from fastmargin._kernels.boosting.driver cimport Driver
from fastmargin._kernels.boosting.finishing.byte_labels cimport fits_bytes, label_by_bytes
from fastmargin._kernels.boosting.finishing.pruning cimport (
    remove_small_children, remove_weak_splits, set_sums
)
from fastmargin._kernels.boosting.finishing.renumbering cimport NEW_LEAF, renumber
from fastmargin._kernels.boosting.finishing.unseen_rows cimport Descent, descend
from fastmargin._kernels.boosting.leaves cimport Leaves, label_leaves, label_masked, sum_leaves
from fastmargin._kernels.boosting.precision.leaf_sums cimport scale_each_leaf, sum_each_leaf
from fastmargin._kernels.boosting.worker cimport Worker
from fastmargin._kernels.runtime.exchange cimport SUM_INT64


cdef inline Py_ssize_t leaves_in(const Worker* worker) noexcept nogil:
    return (worker.driver.n_nodes + 1) // 2


cdef inline Descent descent_of(const Worker* worker, uint16_t label, double* scores) noexcept nogil:
    return Descent(
        worker.plan.features, worker.driver.nodes, worker.driver.n_nodes,
        worker.leaves.leaf_of_row, label, scores, worker.leaves.counts,
    )


cdef inline void send_down(Worker* worker, uint16_t label, double* scores) noexcept nogil:
    """Add the tree to the scores of the rows with this label, or without scores relabel them."""
    descend(descent_of(worker, label, scores), &worker.shard, worker.leaves.own)


cdef inline bint add_up_labelled(Worker* worker) noexcept nogil:
    """The worker's next sums hold its counts already."""
    cdef Communicator* comm = &worker.comm
    cdef Leaves leaves = worker.leaves
    cdef Py_ssize_t n_leaves = leaves_in(worker)
    if not worker.scales.was_refined:
        sum_leaves(leaves, n_leaves, worker.pairs, worker.scales.fine, next_sums(comm))
    elif scale_each_leaf(leaves, n_leaves, worker.pairs, worker.plan.settings.total_rows, comm):
        sum_each_leaf(leaves, n_leaves, worker.pairs, next_sums(comm))
    else:
        return False
    return all_reduce(comm, 3 * n_leaves, SUM_INT64)


cdef inline bint total_grown_rows(Worker* worker) noexcept nogil:
    cdef const Driver* tree = &worker.driver
    label_leaves(worker.leaves, tree.nodes, tree.n_nodes, &worker.shard, next_sums(&worker.comm))
    return add_up_labelled(worker)


cdef inline uint16_t relabel_after_pruning(Worker* worker, Py_ssize_t most_leaves) noexcept nogil:
    """Renumber the tree and its rows. Returns the label of the rows that have lost their leaf."""
    cdef Leaves leaves = worker.leaves
    cdef Py_ssize_t leaf, old_leaf, row, n_old = leaves_in(worker)
    cdef int64_t* old_counts = leaves.sums
    cdef uint16_t* labels = <uint16_t*>(old_counts + n_old)
    renumber(
        &worker.driver, worker.shard.spans, worker.renumbering, worker.plan.settings.depthwise,
        most_leaves,
    )
    cdef Py_ssize_t n_leaves = leaves_in(worker), lost = n_leaves + 1
    memcpy(old_counts, leaves.counts, n_old * sizeof(int64_t))
    for leaf in range(n_old):
        labels[leaf], leaves.counts[leaf] = lost, 0
    labels[n_old] = n_leaves
    for leaf in range(n_leaves):
        old_leaf = worker.renumbering.old_leaves[leaf]
        if old_leaf != NEW_LEAF:
            labels[old_leaf], leaves.counts[leaf] = leaf, old_counts[old_leaf]
    for row in range(leaves.own.first_row, leaves.own.first_row + leaves.own.n_rows):
        leaves.leaf_of_row[row] = labels[leaves.leaf_of_row[row]]
    return lost


cdef inline void label_whole_bag(Worker* worker) noexcept nogil:
    cdef Leaves leaves = worker.leaves
    cdef const uint64_t* bag = worker.shard.bag + leaves.own.first_word
    cdef uint16_t root = 0
    cdef Descent descent = descent_of(worker, root, NULL)
    label_masked(&bag, &root, 1, leaves_in(worker), leaves.own, leaves.leaf_of_row)
    memset(leaves.counts, 0, leaves_in(worker) * sizeof(int64_t))
    if fits_bytes(descent):
        label_by_bytes(descent, leaves.own)
    else:
        descend(descent, &worker.shard, leaves.own)


cdef inline bint total_whole_bag(Worker* worker) noexcept nogil:
    """For a tree that was grown on part of its bag. It is pruned until the limits hold."""
    cdef Driver* tree = &worker.driver
    cdef Py_ssize_t leaf, most_leaves
    label_whole_bag(worker)
    while True:
        for leaf in range(leaves_in(worker)):
            next_sums(&worker.comm)[3 * leaf + 2] = worker.leaves.counts[leaf]
        if not add_up_labelled(worker):
            return False
        set_sums(tree.nodes, tree.n_nodes, worker.comm.totals, &worker.scales, worker.leaves.fine)
        if (
            remove_small_children(tree.nodes, tree.n_nodes, worker.plan, &worker.scales)
            or remove_weak_splits(tree.nodes, tree.n_nodes, worker.plan, &worker.scales)
        ):
            most_leaves = leaves_in(worker)
        else:
            most_leaves = worker.plan.settings.kept_leaves
            if leaves_in(worker) <= most_leaves:
                return True
        send_down(worker, relabel_after_pruning(worker, most_leaves), NULL)
