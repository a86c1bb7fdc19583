# Count a small node without merging.
#
# Each shard would flush all bins for its few rows, and then pass them to another core. Instead each
# worker takes the rows of all shards, and counts only the features that it scans.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.communicator cimport Communicator
from fastmargin._kernels.boosting.histogram.builder cimport (
    Builder, Sink, build_histogram, keep_used_lanes
)
from fastmargin._kernels.boosting.histogram.pool cimport Pool
from fastmargin._kernels.boosting.histogram.row_layout cimport Slab
from fastmargin._kernels.boosting.masks cimport Shard, Span
from fastmargin._kernels.boosting.partitioner cimport SLACK, rows_of
from fastmargin._kernels.runtime.arena cimport Arena


cdef struct Gatherer:
    int32_t most_rows  # of a small node, which is then a list in every shard; 0 if none is small
    uint32_t* rows
    uint8_t* is_used  # this and the slabs are the builder's, cut down to the worker's features
    Slab* slabs
    int32_t n_slabs


cdef inline int allocate_gatherer(
    Gatherer* gatherer, const Builder* builder, Py_ssize_t n_features, Arena arena
) except -1:
    gatherer.rows = <uint32_t*>arena.zeros(gatherer.most_rows + SLACK, sizeof(uint32_t))
    gatherer.is_used = <uint8_t*>arena.zeros(n_features, 1)
    gatherer.slabs = <Slab*>arena.zeros(builder.block.n_slabs, sizeof(Slab))
    return 0


cdef inline Builder own_part(const Gatherer* gatherer, const Builder* builder) noexcept nogil:
    cdef Builder part = builder[0]
    part.is_used, part.slabs, part.n_slabs = gatherer.is_used, gatherer.slabs, gatherer.n_slabs
    return part


cdef inline void keep_own_lanes(
    Gatherer* gatherer, const Builder* builder, const Pool* pool
) noexcept nogil:
    cdef Py_ssize_t first = pool.first_feature
    cdef Builder part = own_part(gatherer, builder)
    memcpy(part.is_used + first, builder.is_used + first, pool.stop_feature - first)
    keep_used_lanes(&part)
    gatherer.n_slabs = part.n_slabs


cdef inline void count_gathered(
    const Gatherer* gatherer, const Builder* builder, const Pool* pool, Communicator* comm,
    int32_t node, Sink sink,
) noexcept nogil:
    """The sink's histogram is one of the pool's. All shards must have divided the parent."""
    cdef Builder part = own_part(gatherer, builder)
    cdef const Shard* shard
    cdef Span span
    cdef Py_ssize_t k, count = 0
    for k in range(comm.n_shards):
        shard = comm.column[k].shard
        span = shard.spans[node]
        memcpy(gatherer.rows + count, rows_of(shard, span), span.count * sizeof(uint32_t))
        count += span.count
    part.first_bin = builder.features[pool.first_feature].first_bin
    build_histogram(&part, gatherer.rows, 0, count, sink, &comm.member)
