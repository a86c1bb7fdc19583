# Find the best split of one node, or of two new siblings. False means that the job was stopped.
#
# Workers divide either the features or the rows. A small node is counted and scanned a feature at
# a time, in cells that stay in the cache. Only a large one keeps its histogram, for subtraction.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.communicator cimport (
    Communicator, all_reduce, next_sums, reduce_scatter, shares_rows
)
from fastmargin._kernels.boosting.histogram.pool cimport Pool, acquire, release
from fastmargin._kernels.boosting.partitioner cimport rows_of
from fastmargin._kernels.runtime.exchange cimport SUM_INT64
from fastmargin._kernels.runtime.team cimport interrupted
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.vector_leaves.candidates cimport (
    allows, judge, may_split, open_candidate, propose, scan_feature, settle_splits
)
from fastmargin._kernels.vector_leaves.cells cimport make_cells
from fastmargin._kernels.vector_leaves.counting cimport (
    add_cell, batch_for, count_features, list_filled, mark_rows, sum_rows
)
from fastmargin._kernels.vector_leaves.types cimport (
    BATCH, CACHED_BYTES, FINE, Candidate, Cells, Lane, Rows, Worker
)


cdef struct Scan:  # what becomes of a counted node's bins
    Candidate* counted
    Candidate* sibling  # NULL unless it is found by subtraction
    void* kept  # the histogram that the counted node keeps, or NULL
    void* parent  # and the one that becomes the sibling's


cdef inline Rows rows_in(const Worker* worker, int32_t node) noexcept nogil:
    return Rows(rows_of(&worker.shard, worker.shard.spans[node]), worker.shard.spans[node].count)


cdef inline void scan_and_clear(
    const Worker* worker, int32_t first, int32_t stop, const uint8_t* wanted, Lane* table, Scan scan
) noexcept nogil:
    cdef const Feature* features = worker.plan.features
    cdef uint16_t* filled = worker.scratch.filled
    cdef Py_ssize_t i, count, place, size, stride = scan.counted.cells.stride
    cdef Lane* bins
    cdef Lane* rest
    cdef int32_t f
    for f in range(first, stop):
        if not wanted[f]:
            continue
        size = features[f].size
        bins = table + (features[f].first_bin - features[first].first_bin) * stride
        place = (1 + features[f].first_bin - features[worker.pool.first_feature].first_bin) * stride
        count = list_filled(bins, size, stride, filled)
        if allows(scan.counted, f):
            scan_feature(worker, f, bins, count, scan.counted)
        if scan.kept != NULL:
            memcpy(<Lane*>scan.kept + place, bins, size * stride * sizeof(Lane))
        rest = NULL if scan.sibling == NULL else <Lane*>scan.parent + place
        for i in range(count):
            if rest != NULL:
                add_cell(rest + filled[i] * stride, bins + filled[i] * stride, stride, -1)
            add_cell(bins + filled[i] * stride, bins + filled[i] * stride, stride, -1)  # to zero
        if rest != NULL and allows(scan.sibling, f):
            scan_feature(worker, f, rest, list_filled(rest, size, stride, filled), scan.sibling)


cdef inline bint count_own_features(
    Worker* worker, Rows rows, const uint8_t* wanted, Lane* table, Scan scan
) noexcept nogil:
    """Rows that do not fit the cache pass once through as many features as do."""
    cdef const Feature* features = worker.plan.features
    cdef const Cells* cells = scan.counted.cells
    cdef Py_ssize_t cell = cells.stride * sizeof(Lane), fitting = CACHED_BYTES // cell
    cdef int32_t stop, first = worker.pool.first_feature
    while first < worker.pool.stop_feature:
        stop = first + 1
        while (
            stop < worker.pool.stop_feature
            and (rows.count > fitting or batch_for(features + stop, 1, cell) < BATCH)
            and features[stop + 1].first_bin - features[first].first_bin <= fitting
        ):
            stop += 1
        if first % 64 == 0 and interrupted(&worker.comm.member):
            return False
        if not count_features(worker, first, stop, wanted, cells, rows, table):
            return False
        scan_and_clear(worker, first, stop, wanted, table, scan)
        first = stop
    return True


cdef inline bint count_own_rows(
    Worker* worker, Rows rows, const uint8_t* wanted, Lane* table, Scan scan
) noexcept nogil:
    """Count all features, add up the workers' histograms, and scan a share of the features."""
    cdef Communicator* comm = &worker.comm
    cdef const Feature* features = worker.plan.features
    cdef int32_t first = worker.pool.first_feature, stop = worker.pool.stop_feature
    cdef Py_ssize_t stride = scan.counted.cells.stride, start = features[first].first_bin * stride
    cdef Py_ssize_t size = features[worker.plan.n_features].first_bin * stride
    cdef Py_ssize_t count = features[stop].first_bin * stride - start
    cdef void* own = <void*>comm.own.histogram if Lane is uint32_t else <void*>next_sums(comm)
    memset(own, 0, size * sizeof(Lane))
    if not count_features(
        worker, 0, worker.plan.n_features, wanted, scan.counted.cells, rows, <Lane*>own
    ):
        return False
    if Lane is uint32_t:
        if not reduce_scatter(comm, size, start, count, <int32_t*>table):
            return False
    elif all_reduce(comm, size, SUM_INT64):
        memcpy(table, comm.totals + start, count * sizeof(Lane))
    else:
        return False
    scan_and_clear(worker, first, stop, wanted, table, scan)
    return True


cdef inline bint find_total(
    Worker* worker, const Cells* cells, Rows rows, Lane* total
) noexcept nogil:
    """After its barrier, no one reads the histogram that this worker counted last."""
    cdef Lane* own = <Lane*>worker.scratch.own_total
    cdef Py_ssize_t k
    sum_rows(cells, rows, own)
    memcpy(total, own, cells.stride * sizeof(Lane))
    if not shares_rows(&worker.comm):
        return True
    for k in range(cells.stride):
        next_sums(&worker.comm)[k] = <int64_t>own[k]
    if not all_reduce(&worker.comm, cells.stride, SUM_INT64):
        return False
    for k in range(cells.stride):
        total[k] = <Lane>worker.comm.totals[k]
    return True


cdef inline bint evaluate(
    Worker* worker, int32_t node, Rows rows, const Cells* cells, Lane* parent
) noexcept nogil:
    """Count a node's rows and scan its features. Its sibling's too, given their parent's sums."""
    cdef Scan scan = Scan(&worker.candidates[0], NULL, NULL, parent)
    cdef Lane* total = <Lane*>scan.counted.total
    cdef int32_t sibling = node + 1 if node % 2 else node - 1
    cdef const uint8_t* wanted = worker.is_used
    cdef bint is_done = True
    if not find_total(worker, cells, rows, total):
        return False
    open_candidate(worker, node, cells, total, scan.counted)
    if parent != NULL:
        scan.sibling = &worker.candidates[1]
        add_cell(parent, total, cells.stride, -1)
        memcpy(scan.sibling.total, parent, cells.stride * sizeof(Lane))
        open_candidate(worker, sibling, cells, parent, scan.sibling)
    if (
        Lane is uint32_t and scan.counted.is_open
        and scan.counted.sums.count >= worker.pool.least_kept
        and worker.nodes[node].depth + 1 < worker.plan.settings.max_depth
    ):
        scan.kept = acquire(&worker.pool, node)
    if scan.kept != NULL:
        memcpy(scan.kept, total, cells.stride * sizeof(Lane))
    elif parent == NULL and scan.counted.is_open and scan.counted.allowed != NULL:
        wanted = scan.counted.allowed
    if worker.plan.n_features and (scan.counted.is_open or parent != NULL):
        mark_rows(worker, rows, 1)
        if shares_rows(&worker.comm):
            is_done = count_own_rows(worker, rows, wanted, <Lane*>worker.scratch.table, scan)
        else:
            is_done = count_own_features(worker, rows, wanted, <Lane*>worker.scratch.table, scan)
        mark_rows(worker, rows, 0)
    propose(worker, node, scan.counted)
    if parent != NULL:
        propose(worker, sibling, scan.sibling)
        node, sibling = min(node, sibling), node
    if not (is_done and settle_splits(worker, node, 1 + (parent != NULL))):
        return False
    if parent == NULL:
        judge(worker, node, scan.counted)
    else:
        judge(worker, node, &worker.candidates[node != sibling])
        judge(worker, node + 1, &worker.candidates[node == sibling])
    return True


cdef inline bint evaluate_root(Worker* worker) noexcept nogil:
    cdef Rows rows = rows_in(worker, 0)
    cdef Cells* cells = &worker.coarse
    return (
        make_cells(worker, rows, cells, <uint32_t*>cells.of_row)
        and evaluate(worker, 0, rows, cells, <uint32_t*>NULL)
    )


cdef inline bint evaluate_finely(Worker* worker, int32_t node) noexcept nogil:
    cdef Rows rows = rows_in(worker, node)
    cdef Cells* cells = &worker.fine
    release(&worker.pool, node)
    worker.precisions[node] = FINE
    return (
        make_cells(worker, rows, cells, <uint64_t*>cells.of_row)
        and evaluate(worker, node, rows, cells, <uint64_t*>NULL)
    )


cdef inline bint evaluate_children(Worker* worker, int32_t parent) noexcept nogil:
    """Count the smaller child; the parent's histogram, if it was kept, becomes the larger one's."""
    cdef Pool* pool = &worker.pool
    cdef int32_t node, left = worker.nodes[parent].left, slot = pool.slot_of[parent]
    cdef int32_t[2] counts = [worker.splits[parent].left.count, worker.splits[parent].right.count]
    cdef int k, smaller = counts[1] < counts[0], larger = 1 - smaller
    if slot >= 0 and may_split(worker, left + larger, counts[larger]):
        node, pool.slot_of[left + larger], pool.slot_of[parent] = left + smaller, slot, -1
        if not evaluate(
            worker, node, rows_in(worker, node), &worker.coarse, <uint32_t*>pool.histograms[slot]
        ):
            return False
        if counts[larger] < pool.least_kept:
            release(pool, left + larger)
        return True
    release(pool, parent)
    for k in range(2):
        node = left + k
        if may_split(worker, node, counts[k]) and not (
            evaluate_finely(worker, node) if worker.precisions[parent] == FINE
            else evaluate(worker, node, rows_in(worker, node), &worker.coarse, <uint32_t*>NULL)
        ):
            return False
    return True
