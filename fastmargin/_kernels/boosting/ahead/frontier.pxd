# Which leaves to split ahead of their turn.
#
# The best-first order is replayed over the splits that are known. New splits can only push a leaf
# back in it, so one that the replay does not reach is never needed, and its first leaf always is.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.driver cimport Driver, Frontier, take_best_leaf
from fastmargin._kernels.boosting.histogram.pool cimport release
from fastmargin._kernels.boosting.precision.narrowing cimport may_be_large
from fastmargin._kernels.boosting.precision.refinement cimport is_doubtful
from fastmargin._kernels.boosting.types cimport Settings
from fastmargin._kernels.boosting.worker cimport MOST_GROWN, Worker, use_rounding_of
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.heap cimport Priority, push


cdef inline void replay_node(Worker* worker, int32_t number, int32_t node) noexcept nogil:
    """Ties go by the number that the node would have had."""
    cdef Driver* driver = &worker.driver
    cdef int32_t level = worker.plan.settings.depthwise * driver.nodes[node].depth
    cdef Priority priority = Priority(level, number, driver.splits[node].gain)
    driver.frontier.in_order[number] = node
    if driver.splits[node].rule.feature != NO_FEATURE:
        push(&driver.queue, &priority, sizeof(Priority))


cdef inline bint starts_refinement(Worker* worker, int32_t node) noexcept nogil:
    if worker.scales.is_wide and may_be_large(&worker.plan.settings):
        use_rounding_of(worker, node)
    return worker.scales.is_wide and is_doubtful(worker, node)


cdef inline int32_t replay(Worker* worker) noexcept nogil:
    """List the leaves that may be split, in order. Returns how many of them are likely to be."""
    cdef Driver* driver = &worker.driver
    cdef Frontier* frontier = &driver.frontier
    cdef int32_t node, k, n_nodes = 1, n_likely = 0
    cdef int32_t most_splits = worker.plan.settings.max_leaves - 1
    driver.queue.count = frontier.n_splits = frontier.n_chosen = 0
    frontier.least_gain = INFINITY
    replay_node(worker, 0, 0)
    while driver.queue.count and frontier.n_splits < most_splits:
        node = frontier.in_order[take_best_leaf(driver)]
        if starts_refinement(worker, node):
            return n_likely
        frontier.n_splits += 1
        frontier.least_gain = min(frontier.least_gain, driver.splits[node].gain)
        if driver.nodes[node].left:
            for k in range(2):
                replay_node(worker, n_nodes + k, driver.nodes[node].left + k)
            n_nodes += 2
        elif frontier.n_splits < most_splits or frontier.n_chosen == 0:
            frontier.chosen[frontier.n_chosen] = node
            frontier.n_chosen += 1
            frontier.is_last = frontier.n_splits == most_splits
            n_likely += frontier.least_gain >= frontier.likely_gain
    while driver.queue.count:
        release(&worker.pool, frontier.in_order[take_best_leaf(driver)])
    return n_likely


cdef inline int32_t choose_leaves(Worker* worker) noexcept nogil:
    """The likely leaves, or failing those all. Past a bound on the waste, only the certain one."""
    cdef const Settings* settings = &worker.plan.settings
    cdef Frontier* frontier = &worker.driver.frontier
    cdef int32_t n_likely = replay(worker)
    cdef int32_t room = (MOST_GROWN - 1) * settings.max_leaves - (worker.driver.n_nodes + 1) // 2
    frontier.n_chosen = min(n_likely or frontier.n_chosen, max(room, 1))
    return frontier.n_chosen
