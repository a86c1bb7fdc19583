# One thread's state while it helps to grow a tree, by job.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from fastmargin._kernels.boosting.communicator cimport Communicator, barrier
from fastmargin._kernels.boosting.driver cimport Driver
from fastmargin._kernels.boosting.histogram.builder cimport Builder, keep_used_lanes
from fastmargin._kernels.boosting.histogram.cells cimport BATCH, Cell
from fastmargin._kernels.boosting.histogram.pool cimport Pool, place_of
from fastmargin._kernels.boosting.histogram.row_layout cimport Slab
from fastmargin._kernels.boosting.leaves cimport COPIES, Leaves
from fastmargin._kernels.boosting.masks cimport Shard, Span
from fastmargin._kernels.boosting.sampling cimport FeatureSampler
from fastmargin._kernels.boosting.split.evaluator cimport Evaluator
from fastmargin._kernels.boosting.types cimport EXPONENTS, Node, Plan, Rounding, Scales, Split
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.team cimport Team
from fastmargin._kernels.tree.heap cimport Priority

cdef enum:
    FIRST_LEAVES = 32  # that a new worker has room for


cdef struct Worker:
    const Plan* plan
    Driver driver
    Shard shard
    Builder builder
    Pool pool
    FeatureSampler sampler
    Evaluator evaluator
    Leaves leaves
    Communicator comm
    const float* pairs  # the tree's derivatives
    Scales scales
    void* arena
    Py_ssize_t most_leaves  # that there is room for


cdef inline int allocate(Worker* worker, Py_ssize_t most_bins, Arena arena) except -1:
    """Give memory to a worker that knows its plan, its block and the features that it scans."""
    cdef Py_ssize_t n_features = worker.plan.n_features
    cdef Builder* builder = &worker.builder
    cdef Pool* pool = &worker.pool
    cdef int k
    worker.arena = <void*>arena
    builder.cells = <Cell*>arena.zeros(BATCH, sizeof(Cell))
    builder.table = <Cell*>arena.zeros(builder.block.n_cells, sizeof(Cell))
    builder.slabs = <Slab*>arena.zeros(builder.block.n_slabs, sizeof(Slab))
    builder.is_used = <uint8_t*>memset(arena.take(n_features, 1), 1, n_features)
    keep_used_lanes(builder)
    pool.size = place_of(pool, pool.stop_feature)
    pool.scratch = <int32_t*>arena.take(pool.size, sizeof(int32_t))
    worker.sampler.of_tree = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.of_node = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.allowed = <uint8_t*>arena.take(2 * n_features, 1)
    worker.evaluator.scratch = arena.zeros(most_bins + 1, sizeof(double))
    worker.comm.own.histogram = <int32_t*>arena.take(3 * builder.block.n_bins, sizeof(int32_t))
    for k in range(2):
        pool.spare_planes[k] = <int32_t*>arena.zeros(3 * most_bins, sizeof(int32_t))
    return make_room(worker, FIRST_LEAVES, arena)


cdef inline int add_slots(Pool* pool, int32_t n_slots, Arena arena) except -1:
    cdef int32_t slot, before = pool.n_slots
    cdef int32_t* added = <int32_t*>arena.take((n_slots - before) * pool.size, sizeof(int32_t))
    arena.extend(&pool.histograms, before, n_slots, sizeof(int32_t*))
    arena.extend(&pool.free_slots, before, n_slots, sizeof(int32_t))
    for slot in range(n_slots - 1, before - 1, -1):
        pool.histograms[slot] = added + (slot - before) * pool.size
        pool.free_slots[pool.n_free] = slot
        pool.n_free += 1
    pool.n_slots = n_slots
    return 0


cdef inline int make_room(Worker* worker, Py_ssize_t n_leaves, Arena arena) except -1:
    """Enlarge whatever depends on the number of leaves, and keep the tree so far."""
    n_leaves = min(n_leaves, worker.plan.settings.max_leaves)
    cdef Py_ssize_t before = 2 * worker.most_leaves, n_nodes = 2 * n_leaves
    cdef Py_ssize_t k, n_sums = max(3 * (n_leaves + 1), 2 * EXPONENTS)
    arena.extend(&worker.driver.nodes, before, n_nodes, sizeof(Node))
    arena.extend(&worker.driver.splits, before, n_nodes, sizeof(Split))
    arena.extend(&worker.driver.roundings, before, n_nodes, sizeof(Rounding))
    arena.extend(&worker.driver.queue.items, worker.most_leaves, n_leaves, sizeof(Priority))
    arena.extend(&worker.shard.spans, before, n_nodes, sizeof(Span))
    arena.extend(&worker.pool.slot_of, before, n_nodes, sizeof(int32_t))
    add_slots(&worker.pool, min(n_leaves, worker.pool.most_slots), arena)
    worker.leaves.sums = <int64_t*>arena.take(2 * COPIES * (n_leaves + 1), sizeof(int64_t))
    worker.leaves.values = <double*>arena.take(n_leaves + 1, sizeof(double))
    worker.leaves.fine = <double*>arena.take(2 * n_leaves, sizeof(double))
    worker.comm.totals = <int64_t*>arena.zeros(n_sums, sizeof(int64_t))
    for k in range(2):
        worker.comm.own.sums[k] = <int64_t*>arena.zeros(n_sums, sizeof(int64_t))
    worker.most_leaves = n_leaves
    return 0


cdef inline void double_room(Worker* worker) noexcept with gil:
    try:
        make_room(worker, 2 * worker.most_leaves, <Arena>worker.arena)
    except BaseException as error:
        (<Team>worker.comm.member.state.team).abort(error)


cdef inline bint room_for_split(Worker* worker) noexcept nogil:
    """Memory follows the trees that are grown, not their limit. False if the job was stopped."""
    if worker.driver.n_nodes < 2 * worker.most_leaves - 1:
        return True
    if barrier(&worker.comm):  # after which no one reads this worker's sums
        double_room(worker)
    return not worker.comm.member.state.stopped.value
