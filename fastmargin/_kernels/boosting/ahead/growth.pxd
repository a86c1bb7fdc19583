# Grow a tree about a level at a time, and keep of it what the best-first order would have grown.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.ahead.batches cimport split_chosen
from fastmargin._kernels.boosting.ahead.frontier cimport choose_leaves
from fastmargin._kernels.boosting.driver cimport Driver, Frontier
from fastmargin._kernels.boosting.finishing.renumbering cimport renumber
from fastmargin._kernels.boosting.histogram.pool cimport Pool, release
from fastmargin._kernels.boosting.partitioner cimport partition
from fastmargin._kernels.boosting.sampling cimport draw_rows
from fastmargin._kernels.boosting.types cimport Rounding, Settings, Split
from fastmargin._kernels.boosting.worker cimport Worker


cdef inline void put_in_order(const Frontier* frontier, void* items, size_t size) noexcept nogil:
    """Renumber an array that has an item for each node."""
    cdef Py_ssize_t i, n_nodes = 2 * frontier.n_splits + 1
    for i in range(n_nodes):
        memcpy(frontier.spare + i * size, <char*>items + frontier.in_order[i] * size, size)
    memcpy(items, frontier.spare, n_nodes * size)


cdef inline void keep_searches(Worker* worker, int32_t n_grown) noexcept nogil:
    """For refinement to go on from. The histograms of the nodes that were dropped are freed."""
    cdef Driver* driver = &worker.driver
    cdef const Frontier* frontier = &driver.frontier
    cdef Pool* pool = &worker.pool
    cdef int32_t* slots = <int32_t*>frontier.spare
    cdef int32_t number, node
    put_in_order(frontier, driver.splits, sizeof(Split))
    put_in_order(frontier, driver.roundings, sizeof(Rounding))
    for number in range(driver.n_nodes):
        node = frontier.in_order[number]
        slots[number], pool.slot_of[node] = pool.slot_of[node], -1
    for node in range(n_grown):
        release(pool, node)
    memcpy(pool.slot_of, slots, driver.n_nodes * sizeof(int32_t))


cdef inline void partition_again(Worker* worker) noexcept nogil:
    """A split cannot be taken back, since its children's rows have overwritten its own."""
    cdef int32_t node
    draw_rows(&worker.shard, worker.plan, worker.sampler.tree_key, worker.builder.packing.row_ids)
    for node in range(worker.driver.n_nodes):
        if worker.driver.nodes[node].left:
            partition(worker.plan.features, worker.driver.nodes, node, &worker.shard)


cdef inline bint grow_ahead(Worker* worker) noexcept nogil:
    """From a searched root, until the tree is complete or needs refinement. False if stopped.

    The trees of one output are alike, so the last one tells which gains are likely to be enough.
    """
    cdef const Settings* settings = &worker.plan.settings
    cdef Driver* driver = &worker.driver
    cdef Frontier* frontier = &driver.frontier
    cdef double gain_unit = worker.scales.quanta[0] / worker.scales.quanta[1]
    gain_unit *= worker.scales.quanta[0]
    frontier.likely_gain = 0.96 * frontier.last_gain / gain_unit if frontier.last_gain else 0
    while choose_leaves(worker):
        if not split_chosen(worker):
            return False
    cdef bint is_full = frontier.n_splits == settings.max_leaves - 1
    cdef bint ends_by_gain = is_full and not settings.depthwise
    cdef int32_t n_grown = driver.n_nodes
    frontier.last_gain = frontier.least_gain * gain_unit if ends_by_gain else 0
    renumber(
        driver, worker.shard.spans, worker.renumbering, settings.depthwise, frontier.n_splits + 1
    )
    if worker.scales.is_wide and not is_full:
        keep_searches(worker, n_grown)
    if driver.n_nodes < n_grown:
        partition_again(worker)
    return True
