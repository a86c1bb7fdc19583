# The histograms that leaves keep, so that one child's can be found by subtracting the other's.

from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.tree.features cimport Feature


cdef struct Pool:
    const Feature* features
    int32_t first_feature  # those that this worker scans, which are all that it keeps
    int32_t stop_feature
    int64_t size  # integers in a slot; twice those of a histogram if a large node may need it
    int32_t** histograms  # one in each slot
    int32_t* scratch  # one that is not kept
    int64_t* exact  # likewise for a large node
    int32_t* spare_planes[2]  # each for one feature
    int32_t* slot_of  # each node, or -1
    int32_t* free_slots
    int32_t n_slots
    int32_t most_slots
    int32_t n_free
    int32_t least_kept  # a node with fewer rows is quicker counted again than stored


cdef inline void free_all(Pool* pool) noexcept nogil:
    cdef int32_t i
    pool.n_free, pool.slot_of[0] = pool.n_slots, -1
    for i in range(pool.n_slots):
        pool.free_slots[i] = pool.n_slots - 1 - i


cdef inline int32_t* acquire(Pool* pool, int32_t node) noexcept nogil:
    """A histogram for the node to keep, or NULL if none is free."""
    if pool.n_free == 0:
        return NULL
    pool.n_free -= 1
    pool.slot_of[node] = pool.free_slots[pool.n_free]
    return pool.histograms[pool.slot_of[node]]


cdef inline void release(Pool* pool, int32_t node) noexcept nogil:
    if pool.slot_of[node] >= 0:
        pool.free_slots[pool.n_free], pool.slot_of[node] = pool.slot_of[node], -1
        pool.n_free += 1


cdef inline Py_ssize_t place_of(const Pool* pool, Py_ssize_t f) noexcept nogil:
    """Where a feature's planes start in a histogram."""
    return 3 * (pool.features[f].first_bin - pool.features[pool.first_feature].first_bin)
