# A worker's memory. Most of it is touched only as far as the trees need it.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.boosting.communicator cimport shares_rows
from fastmargin._kernels.boosting.leaves cimport COPIES
from fastmargin._kernels.boosting.types cimport Node, Split
from fastmargin._kernels.boosting.worker cimport add_slots
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.tree.heap cimport Priority
from fastmargin._kernels.vector_leaves.types cimport (
    BATCH, BLOCK, CACHED_BYTES, GRADIENTS, MOST_LEVELS, Factors, Scratch, Worker, in_blocks
)


cdef inline Py_ssize_t longest_cell(Py_ssize_t n_outputs) noexcept:
    return in_blocks(GRADIENTS + 2 * n_outputs)


cdef inline Scratch new_scratch(
    Py_ssize_t table_bins, Py_ssize_t most_bins, Py_ssize_t n_outputs, Arena arena
) except *:
    cdef Py_ssize_t stride = longest_cell(n_outputs), most_cuts = in_blocks(most_bins)
    cdef Scratch scratch
    scratch.table_bytes = max(8 * table_bins * stride, <Py_ssize_t>CACHED_BYTES)
    scratch.table = arena.zeros(scratch.table_bytes, 1)
    scratch.own_total = arena.zeros(stride, sizeof(uint64_t))
    scratch.rows = <uint32_t*>arena.take(BATCH, sizeof(uint32_t))
    scratch.bins = <uint16_t*>arena.take(BATCH, sizeof(uint16_t))
    scratch.filled = <uint16_t*>arena.take(most_bins + 1, sizeof(uint16_t))
    scratch.planes = arena.take((most_cuts + BLOCK + 1) * stride, sizeof(uint64_t))
    scratch.gains = <double*>arena.take(most_cuts, sizeof(double))
    scratch.plain_gains = <float*>arena.take(most_cuts, sizeof(float))
    scratch.keys = <uint64_t*>arena.take(most_bins + 1, sizeof(uint64_t))
    scratch.directions = <double*>arena.take(3 * n_outputs, sizeof(double))
    return scratch


cdef inline int allocate(
    Worker* worker, Py_ssize_t n_outputs, Py_ssize_t most_bins, int32_t n_slots, Arena arena
) except -1:
    """For a worker that knows its plan, its peers and the features that it scans."""
    cdef const Feature* features = worker.plan.features
    cdef Py_ssize_t k, n_features = worker.plan.n_features, stride = longest_cell(n_outputs)
    cdef Py_ssize_t n_leaves = worker.plan.settings.max_leaves
    cdef Py_ssize_t own_bins = features[worker.pool.stop_feature].first_bin
    own_bins -= features[worker.pool.first_feature].first_bin
    cdef Py_ssize_t n_shown = shares_rows(&worker.comm) * features[n_features].first_bin * stride
    cdef Py_ssize_t n_sums = max(3 * (n_leaves + 1), stride, n_shown)
    worker.nodes = <Node*>arena.take(2 * n_leaves, sizeof(Node))
    worker.splits = <Split*>arena.take(2 * n_leaves, sizeof(Split))
    worker.sets = <uint16_t*>arena.take(2 * n_leaves * MOST_LEVELS, sizeof(uint16_t))
    worker.shard.sets = worker.sets
    worker.precisions = <uint8_t*>arena.take(2 * n_leaves, 1)
    worker.queue.items = <char*>arena.take(n_leaves, sizeof(Priority))
    worker.coarse.scales = <double*>arena.take(2 * n_outputs, sizeof(double))
    worker.fine.scales = <double*>arena.take(2 * n_outputs, sizeof(double))
    worker.pool.size = (1 + own_bins) * stride
    worker.pool.slot_of = <int32_t*>arena.take(2 * n_leaves, sizeof(int32_t))
    add_slots(&worker.pool, n_slots, arena)
    worker.sampler.of_tree = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.of_node = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.allowed = <uint8_t*>arena.take(2 * n_features, 1)
    worker.sampler.keys = <uint64_t*>arena.take(2 * n_features, sizeof(uint64_t))
    worker.is_used = <uint8_t*>arena.take(n_features, 1)
    worker.scratch = new_scratch(own_bins if n_shown else most_bins, most_bins, n_outputs, arena)
    worker.leaves.sums = <int64_t*>arena.take(2 * COPIES * (n_leaves + 1), sizeof(int64_t))
    worker.leaves.fine = <double*>arena.take(2 * n_leaves, sizeof(double))
    worker.comm.own.histogram = <int32_t*>arena.take(n_shown, sizeof(int32_t))
    worker.comm.totals = <int64_t*>arena.take(n_sums, sizeof(int64_t))
    for k in range(4):
        worker.comm.own.sets[k] = <uint16_t*>arena.take(MOST_LEVELS, sizeof(uint16_t))
    for k in range(2):
        worker.comm.own.sums[k] = <int64_t*>arena.take(n_sums, sizeof(int64_t))
        worker.candidates[k].total = arena.zeros(stride, sizeof(uint64_t))
        worker.candidates[k].factors = <Factors*>arena.take(n_outputs, sizeof(Factors))
    return 0
