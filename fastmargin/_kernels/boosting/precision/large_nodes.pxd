# Find the best splits of nodes whose sums may outgrow 32 bits. False means a stopped job.
#
# Such a node's slot holds 64-bit sums. A child that turns out to fit gets an ordinary histogram,
# and its subtree is grown as on small data.

from libc.math cimport fmax
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.communicator cimport (
    Communicator, merge_histograms, next_sums, reduce_in_grid, shares_rows, show_histograms,
    take_counted
)
from fastmargin._kernels.boosting.histogram.large cimport build_halves, half_size, joined
from fastmargin._kernels.boosting.histogram.pool cimport Pool, acquire, place_of
from fastmargin._kernels.boosting.precision.narrowing cimport (
    is_large, keep_sides_of_limit, narrow_planes, shift_for, summed_bins
)
from fastmargin._kernels.boosting.precision.scales cimport least_hessian
from fastmargin._kernels.boosting.search cimport (
    evaluate_children, evaluate_leaf, rows_to_count, scan_histogram, smaller_child
)
from fastmargin._kernels.boosting.split.evaluator cimport can_split
from fastmargin._kernels.boosting.types cimport Rounding, Settings, Split
from fastmargin._kernels.boosting.worker cimport Worker, use_rounding_of
from fastmargin._kernels.runtime.exchange cimport MAX_INT64
from fastmargin._kernels.tree.features cimport PADDING


cdef inline bint is_large_node(const Worker* worker, int32_t node) noexcept nogil:
    return is_large(&worker.driver.roundings[node], &worker.plan.settings)


cdef inline void count_halves(Worker* worker, int32_t node, int32_t* halves) noexcept nogil:
    build_halves(
        &worker.builder, rows_to_count(worker, node), worker.shard.first_row,
        worker.shard.spans[node].count, halves, &worker.comm.member,
    )


cdef inline void merge_halves(
    const Worker* worker, Py_ssize_t start, Py_ssize_t count, int32_t* spare, int64_t* exact
) noexcept nogil:
    cdef Py_ssize_t i
    merge_histograms(&worker.comm, start, count, spare)
    merge_histograms(&worker.comm, start + half_size(&worker.builder), count, spare + count)
    for i in range(count):
        exact[i] = joined(spare[i], spare[count + i])


cdef inline int64_t* sum_exactly(Worker* worker, int32_t node) noexcept nogil:
    """The node's sums on all shards, which also tell its magnitudes. NULL if it was stopped."""
    cdef Communicator* comm = &worker.comm
    cdef Pool* pool = &worker.pool
    cdef Py_ssize_t half = half_size(&worker.builder)
    cdef Py_ssize_t start = -place_of(pool, worker.builder.block.first_feature)
    cdef int32_t spare[2 * PADDING]
    cdef int64_t magnitudes[PADDING]
    cdef int64_t* exact = <int64_t*>acquire(pool, node)
    if exact == NULL:
        exact = pool.exact
    if not take_counted(comm, 2 * half):
        count_halves(worker, node, comm.own.histogram)
        if comm.member.state.stopped.value or (
            shares_rows(comm) and not show_histograms(comm, 2 * half)
        ):
            return NULL
    merge_halves(worker, start, place_of(pool, pool.stop_feature), pool.scratch, exact)
    merge_halves(worker, half - PADDING, PADDING, spare, magnitudes)
    memcpy(worker.driver.roundings[node].magnitudes, magnitudes, 2 * sizeof(int64_t))
    return exact


cdef inline bint choose_shifts(Worker* worker, int32_t node, const int64_t* exact) noexcept nogil:
    cdef const Pool* pool = &worker.pool
    cdef Rounding* rounding = &worker.driver.roundings[node]
    cdef int64_t bound = 0
    cdef Py_ssize_t f
    rounding.shifts[0] = rounding.shifts[1] = 0
    if not is_large_node(worker, node):
        return True
    for f in range(pool.first_feature, pool.stop_feature):
        if worker.builder.is_used[f]:
            bound = max(bound, summed_bins(exact + place_of(pool, f), pool.features[f].padded_size))
    next_sums(&worker.comm)[0] = bound
    if not reduce_in_grid(&worker.comm, 1, MAX_INT64):
        return False
    rounding.shifts[0] = shift_for(worker.comm.totals[0], &worker.plan.settings)
    rounding.shifts[1] = shift_for(rounding.magnitudes[1], &worker.plan.settings)
    return True


cdef inline bint scan_exact(Worker* worker, int32_t node, int64_t* exact) noexcept nogil:
    cdef const Settings* settings = &worker.plan.settings
    cdef const Pool* pool = &worker.pool
    cdef Rounding* rounding = &worker.driver.roundings[node]
    cdef Py_ssize_t f, place, size
    if not choose_shifts(worker, node, exact):
        return False
    use_rounding_of(worker, node)
    cdef int32_t limit = worker.evaluator.limits.min_hessian
    cdef int64_t exact_limit = <int64_t>fmax(
        least_hessian(settings, &worker.scales, rounding), limit
    )
    for f in range(pool.first_feature, pool.stop_feature):
        place, size = place_of(pool, f), pool.features[f].padded_size
        narrow_planes(exact + place, size, rounding.shifts, pool.scratch + place)
        if worker.builder.is_used[f] and not pool.features[f].is_categorical:
            place += size
            keep_sides_of_limit(exact + place, size, exact_limit, limit, pool.scratch + place)
    if not is_large(rounding, settings):
        memcpy(exact, pool.scratch, place_of(pool, pool.stop_feature) * sizeof(int32_t))
    return scan_histogram(worker, node, pool.scratch)


cdef inline bint search_leaf(Worker* worker, int32_t node) noexcept nogil:
    """Search a leaf of any size by itself, in its histogram if it has one."""
    cdef int32_t slot = worker.pool.slot_of[node]
    cdef int64_t* exact
    if not is_large_node(worker, node):
        return evaluate_leaf(worker, node)
    exact = sum_exactly(worker, node) if slot < 0 else <int64_t*>worker.pool.histograms[slot]
    return exact != NULL and scan_exact(worker, node, exact)


cdef inline bint has_open_child(const Worker* worker, int32_t parent) noexcept nogil:
    """Narrowed sums cannot tell that a light child is too light."""
    cdef Split split = worker.driver.splits[parent]
    cdef int32_t depth = worker.driver.nodes[parent].depth + 1
    if is_large_node(worker, parent):
        split.left.hessian = split.right.hessian = split.left.hessian + split.right.hessian
    return (
        can_split(&worker.evaluator, split.left, depth)
        or can_split(&worker.evaluator, split.right, depth)
    )


cdef inline bint search_children(Worker* worker, int32_t parent) noexcept nogil:
    """Search the new children of a node of any size."""
    cdef Pool* pool = &worker.pool
    cdef Rounding* roundings = worker.driver.roundings
    cdef int32_t left = worker.driver.nodes[parent].left, slot = pool.slot_of[parent]
    cdef int32_t smaller = smaller_child(worker, parent), larger = 2 * left + 1 - smaller
    cdef Py_ssize_t i
    if not is_large_node(worker, parent):
        return evaluate_children(worker, parent)
    if slot < 0:
        return search_leaf(worker, left) and search_leaf(worker, left + 1)
    pool.slot_of[larger], pool.slot_of[parent] = slot, -1
    cdef int64_t* rest = <int64_t*>pool.histograms[slot]
    cdef int64_t* exact = sum_exactly(worker, smaller)
    if exact == NULL:
        return False
    for i in range(place_of(pool, pool.stop_feature)):
        rest[i] -= exact[i]
    for i in range(2):
        roundings[larger].magnitudes[i] -= roundings[smaller].magnitudes[i]
    return scan_exact(worker, smaller, exact) and scan_exact(worker, larger, rest)
