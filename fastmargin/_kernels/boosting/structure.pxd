# The splits of one tree, best first. A function that returns False was stopped.

from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.ahead.growth cimport grow_ahead
from fastmargin._kernels.boosting.driver cimport (
    Driver, add_node, best_leaf, enqueue, split_leaf, take_best_leaf
)
from fastmargin._kernels.boosting.finishing.renumbering cimport renumber
from fastmargin._kernels.boosting.histogram.pool cimport free_all, release
from fastmargin._kernels.boosting.neighbours cimport separate_leaves
from fastmargin._kernels.boosting.partitioner cimport partition
from fastmargin._kernels.boosting.precision.large_nodes cimport (
    has_open_child, search_children, search_leaf
)
from fastmargin._kernels.boosting.precision.narrowing cimport may_be_large
from fastmargin._kernels.boosting.precision.refinement cimport is_doubtful, refine
from fastmargin._kernels.boosting.worker cimport Worker, room_for_split, use_rounding_of
from fastmargin._kernels.runtime.team cimport interrupted


cdef inline bint goes_depth_first(const Worker* worker) noexcept nogil:
    """A subtree's rows and histograms then stay in the cache. Refinement depends on the order."""
    return worker.plan.settings.is_order_free and not (
        worker.scales.is_wide or worker.plan.settings.splits_ahead
    )


cdef inline int by_depth(const Worker* worker) noexcept nogil:
    return -1 if goes_depth_first(worker) else <int>worker.plan.settings.depthwise


cdef inline bint queue_leaves(Worker* worker, int32_t first, bint refines) noexcept nogil:
    """Queue the leaves from this node on that have a split."""
    cdef int32_t node
    for node in range(first, worker.driver.n_nodes):
        if worker.driver.nodes[node].left:
            continue
        if refines and not refine(worker, node):
            return False
        if not enqueue(&worker.driver, node, by_depth(worker)):
            release(&worker.pool, node)
    return True


cdef inline bint split_and_search(Worker* worker, bint refines) noexcept nogil:
    """Split the best leaf, and queue its children unless the tree is full."""
    cdef Driver* driver = &worker.driver
    cdef int32_t parent = take_best_leaf(driver)
    cdef int32_t left = split_leaf(driver, parent, &worker.evaluator)
    partition(worker.plan.features, driver.nodes, parent, &worker.shard)
    if driver.n_nodes == 2 * worker.plan.settings.max_leaves - 1:
        return True
    worker.pool.slot_of[left] = worker.pool.slot_of[left + 1] = -1
    driver.neighbours.is_stale[left] = driver.neighbours.is_stale[left + 1] = False
    if has_open_child(worker, parent):
        if interrupted(&worker.comm.member) or not search_children(worker, parent):
            return False
    release(&worker.pool, parent)
    return queue_leaves(worker, left, refines)


cdef inline bint search_stale_leaf(Worker* worker) noexcept nogil:
    """Tighter bounds seldom raise a gain, so a leaf is searched again only when its turn comes."""
    cdef int32_t node = take_best_leaf(&worker.driver)
    worker.driver.neighbours.is_stale[node] = False
    if interrupted(&worker.comm.member) or not search_leaf(worker, node):
        return False
    if not enqueue(&worker.driver, node, by_depth(worker)):
        release(&worker.pool, node)
    return True


cdef inline bint grow_structure(Worker* worker) noexcept nogil:
    """Split the best leaf until none is left or the tree is full.

    A wide tree keeps to one scale for as long as its best split is well above the rounding.
    """
    cdef Driver* driver = &worker.driver
    cdef bint refines = False
    driver.n_nodes = driver.queue.count = driver.n_set_levels = 0
    free_all(&worker.pool)
    add_node(driver, -1, 0)
    if not (search_leaf(worker, 0) and queue_leaves(worker, 0, False)):
        return False
    if worker.plan.settings.splits_ahead and not grow_ahead(worker):  # it leaves the queue empty
        return False
    while driver.n_nodes < 2 * worker.plan.settings.max_leaves - 1:
        if driver.queue.count and (refines or may_be_large(&worker.plan.settings)):
            use_rounding_of(worker, best_leaf(driver))
        if worker.scales.is_wide and not refines and (
            driver.queue.count == 0 or is_doubtful(worker, best_leaf(driver))
        ):
            refines, driver.queue.count = True, 0
            if not queue_leaves(worker, 0, True):
                return False
        elif driver.queue.count == 0:
            break
        elif driver.neighbours.is_stale[best_leaf(driver)]:
            if not search_stale_leaf(worker):
                return False
        elif not (room_for_split(worker) and split_and_search(worker, refines)):
            return False
    if goes_depth_first(worker):
        renumber(
            driver, worker.shard.spans, worker.renumbering, worker.plan.settings.depthwise,
            worker.plan.settings.max_leaves,
        )
    if worker.plan.settings.bounds_by_neighbours:
        separate_leaves(&driver.neighbours, driver.nodes, driver.n_nodes)
    return True
