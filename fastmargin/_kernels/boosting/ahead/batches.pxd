# Split the chosen leaves, and search all their children after one exchange.
#
# The children are counted in the order in which their searches will ask for them.

from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.communicator cimport Communicator, show_histograms
from fastmargin._kernels.boosting.driver cimport Driver, Frontier, split_leaf
from fastmargin._kernels.boosting.histogram.builder cimport sink_into
from fastmargin._kernels.boosting.histogram.pool cimport release
from fastmargin._kernels.boosting.partitioner cimport partition
from fastmargin._kernels.boosting.precision.large_nodes cimport (
    count_halves, has_open_child, is_large_node, search_children
)
from fastmargin._kernels.boosting.precision.narrowing cimport may_be_large
from fastmargin._kernels.boosting.search cimport count_own_rows, smaller_child
from fastmargin._kernels.boosting.split.evaluator cimport can_split
from fastmargin._kernels.boosting.types cimport Split
from fastmargin._kernels.boosting.worker cimport (
    Worker, most_in_batch, room_for_split, shown_size, use_rounding_of
)
from fastmargin._kernels.runtime.team cimport interrupted
from fastmargin._kernels.tree.features cimport NO_FEATURE


cdef inline void count_child(Worker* worker, int32_t child) noexcept nogil:
    cdef Communicator* comm = &worker.comm
    cdef int32_t* histogram = comm.own.histogram + comm.stop
    cdef bint is_large = is_large_node(worker, child)
    if is_large:
        count_halves(worker, child, histogram)
    else:
        count_own_rows(worker, child, sink_into(histogram))
    comm.stop += shown_size(&worker.builder, is_large)
    comm.n_ahead += 1


cdef inline void count_children(Worker* worker, int32_t parent) noexcept nogil:
    cdef const Split* split = &worker.driver.splits[parent]
    cdef int32_t k, left = worker.driver.nodes[parent].left
    if worker.pool.slot_of[parent] >= 0:
        count_child(worker, smaller_child(worker, parent))
        return
    for k in range(2):
        if is_large_node(worker, parent) or can_split(
            &worker.evaluator, split.right if k else split.left, worker.driver.nodes[left].depth
        ):
            count_child(worker, left + k)


cdef inline bint split_and_count(Worker* worker) noexcept nogil:
    """Leaves whose children's histograms would not fit the message wait for the next one."""
    cdef Driver* driver = &worker.driver
    cdef Frontier* frontier = &driver.frontier
    cdef Communicator* comm = &worker.comm
    cdef int32_t i, parent, left
    for i in range(frontier.n_chosen):
        parent = frontier.chosen[i]
        if comm.n_ahead + 2 > most_in_batch(worker.plan):
            frontier.n_chosen = i
            break
        if interrupted(&comm.member) or not room_for_split(worker):
            return False
        if may_be_large(&worker.plan.settings):
            use_rounding_of(worker, parent)
        left = split_leaf(driver, parent, &worker.evaluator)
        worker.pool.slot_of[left] = worker.pool.slot_of[left + 1] = -1
        partition(worker.plan.features, driver.nodes, parent, &worker.shard)
        if not frontier.is_last and has_open_child(worker, parent):
            count_children(worker, parent)
    return not comm.member.state.stopped.value


cdef inline bint split_chosen(Worker* worker) noexcept nogil:
    """False if the job was stopped."""
    cdef const Driver* driver = &worker.driver
    cdef Communicator* comm = &worker.comm
    cdef int32_t i, parent, child
    comm.stop = 0
    if not split_and_count(worker) or (comm.n_ahead and not show_histograms(comm, comm.stop)):
        return False
    comm.stop = 0
    for i in range(0 if driver.frontier.is_last else driver.frontier.n_chosen):
        parent = driver.frontier.chosen[i]
        if may_be_large(&worker.plan.settings):
            use_rounding_of(worker, parent)
        if has_open_child(worker, parent) and (
            interrupted(&comm.member) or not search_children(worker, parent)
        ):
            return False
        release(&worker.pool, parent)
        for child in range(driver.nodes[parent].left, driver.nodes[parent].left + 2):
            if driver.splits[child].rule.feature == NO_FEATURE:
                release(&worker.pool, child)
    return True
