# One thread's state while it helps to grow a tree, by job.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from fastmargin._kernels.boosting.communicator cimport Communicator
from fastmargin._kernels.boosting.driver cimport Driver
from fastmargin._kernels.boosting.histogram.builder cimport Builder, keep_used_lanes
from fastmargin._kernels.boosting.histogram.cells cimport BATCH, Cell
from fastmargin._kernels.boosting.histogram.pool cimport Pool, place_of
from fastmargin._kernels.boosting.histogram.row_layout cimport Slab
from fastmargin._kernels.boosting.leaves cimport COPIES, Leaves
from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.sampling cimport FeatureSampler
from fastmargin._kernels.boosting.split.evaluator cimport Evaluator
from fastmargin._kernels.boosting.types cimport Node, Plan, Split
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.tree.heap cimport Priority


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


cdef inline int allocate(Worker* worker, Py_ssize_t most_bins, Arena arena) except -1:
    """Give memory to a worker that knows its plan, its block and the features that it scans."""
    cdef Py_ssize_t n_leaves = worker.plan.settings.max_leaves, n_features = worker.plan.n_features
    cdef Builder* builder = &worker.builder
    cdef Pool* pool = &worker.pool
    cdef int k
    worker.driver.nodes = <Node*>arena.take(2 * n_leaves, sizeof(Node))
    worker.driver.splits = <Split*>arena.take(2 * n_leaves, sizeof(Split))
    worker.driver.queue.items = <char*>arena.take(n_leaves, sizeof(Priority))
    builder.cells = <Cell*>arena.zeros(BATCH, sizeof(Cell))
    builder.table = <Cell*>arena.zeros(builder.block.n_cells, sizeof(Cell))
    builder.slabs = <Slab*>arena.zeros(builder.block.n_slabs, sizeof(Slab))
    builder.is_used = <uint8_t*>memset(arena.take(n_features, 1), 1, n_features)
    keep_used_lanes(builder)
    pool.size = place_of(pool, pool.stop_feature)
    pool.histograms = <int32_t*>arena.take((pool.n_slots + 1) * pool.size, sizeof(int32_t))
    pool.slot_of = <int32_t*>arena.take(2 * n_leaves, sizeof(int32_t))
    pool.free_slots = <int32_t*>arena.take(pool.n_slots, sizeof(int32_t))
    worker.sampler.of_tree = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.of_node = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.allowed = <uint8_t*>arena.take(2 * n_features, 1)
    worker.evaluator.scratch = arena.zeros(most_bins + 1, sizeof(double))
    worker.leaves.sums = <int64_t*>arena.take(2 * COPIES * (n_leaves + 1), sizeof(int64_t))
    worker.leaves.values = <double*>arena.take(n_leaves + 1, sizeof(double))
    worker.comm.totals = <int64_t*>arena.zeros(3 * (n_leaves + 1), sizeof(int64_t))
    worker.comm.own.histogram = <int32_t*>arena.take(3 * builder.block.n_bins, sizeof(int32_t))
    for k in range(2):
        worker.comm.own.sums[k] = <int64_t*>arena.zeros(3 * (n_leaves + 1), sizeof(int64_t))
        pool.spare_planes[k] = <int32_t*>arena.zeros(3 * most_bins, sizeof(int32_t))
    return 0
