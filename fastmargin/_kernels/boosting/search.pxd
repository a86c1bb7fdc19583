# Find the best split of a root, or of two new siblings.

from libc.stdint cimport int32_t, uint32_t

from fastmargin._kernels.boosting.candidate cimport (
    Candidate, make_offer, open_candidate, scan_feature
)
from fastmargin._kernels.boosting.crew cimport (
    Worker, arrive, merge_partials, shares_rows, wait_for, wait_for_crew
)
from fastmargin._kernels.boosting.gain cimport sums_at
from fastmargin._kernels.tree.histogram cimport Sink, build_histogram, subtract_planes
from fastmargin._kernels.tree.partition cimport rows_of
from fastmargin._kernels.tree.sparse_root cimport build_sparse_root
from fastmargin._kernels.tree.types cimport Feature, Span, Split, Sums
from fastmargin._kernels.runtime.system cimport prefetch


cdef struct Reading:  # what becomes of a counted node's planes
    Worker* worker
    Candidate* counted
    Candidate* sibling  # NULL unless it is found by subtraction
    int32_t* parent  # the histogram that becomes the sibling's
    int32_t* spare  # planes for the next feature, and those that may hold the best one
    int32_t* held


cdef inline int32_t* histogram_at(const Worker* worker, int32_t slot) noexcept nogil:
    return worker.histograms + slot * worker.n_scanned


cdef inline Py_ssize_t place_of(const Worker* worker, Py_ssize_t f) noexcept nogil:
    """Where a feature's planes start in this worker's histograms."""
    cdef const Feature* features = worker.plan.features
    return 3 * (features[f].first_bin - features[worker.first_feature].first_bin)


cdef inline void read_planes(void* context, Py_ssize_t f, const int32_t* planes) noexcept nogil:
    cdef Reading* reading = <Reading*>context
    cdef Worker* worker = reading.worker
    cdef int32_t* rest
    if not worker.builder.is_used[f]:
        return
    if reading.sibling != NULL:
        rest = reading.parent + place_of(worker, f)
        subtract_planes(rest, planes, 3 * worker.plan.features[f].padded_size)
        scan_feature(worker, f, rest, reading.sibling)
    if scan_feature(worker, f, planes, reading.counted):
        reading.spare, reading.held = reading.held, reading.spare


cdef inline bint keeps_histogram(Worker* worker, int32_t node, bint is_wanted) noexcept nogil:
    """Give the node a slot, if it is worth one and one is free."""
    if is_wanted and worker.n_free:
        worker.n_free -= 1
        worker.buds[node].slot = worker.free_slots[worker.n_free]
    return worker.buds[node].slot >= 0


cdef inline bint sum_rows(Worker* worker, int32_t node, Sink sink) noexcept nogil:
    """Fill the sink's histogram from the node's rows on all shards."""
    cdef Span span = worker.shard.spans[node]
    cdef int32_t* histogram = sink.histogram
    cdef const uint32_t* rows = NULL
    if span.count < worker.shard.n_rows:
        rows = rows_of(&worker.shard, span)
    if shares_rows(worker.plan):
        sink = Sink(worker.notice.partial, NULL, NULL, NULL, False, False)
    if node == 0 and rows == NULL and worker.builder.block.row_starts != NULL:
        build_sparse_root(&worker.builder, &worker.shard, sink.histogram, &worker.member)
    else:
        build_histogram(
            &worker.builder, rows, worker.shard.first_row, span.count, sink, &worker.member
        )
    if shares_rows(worker.plan):
        return merge_partials(worker, histogram)
    return not worker.member.board.stopped.value


cdef inline bint examine(
    Worker* worker, int32_t node, Candidate* counted, Candidate* sibling, int32_t* parent
) noexcept nogil:
    """Count a node's rows and scan its features. Its sibling's too, given the parent's sums."""
    cdef Reading reading = Reading(
        worker, counted, sibling, parent, worker.spare_planes[0], worker.spare_planes[1]
    )
    cdef Sink sink = Sink(NULL, read_planes, &reading, NULL, False, False)
    cdef Py_ssize_t f
    cdef bint is_wanted = counted.is_open and counted.search.total.count >= worker.plan.least_kept
    if keeps_histogram(worker, node, is_wanted):
        sink.histogram = histogram_at(worker, worker.buds[node].slot)
    else:
        sink.histogram, sink.spare = histogram_at(worker, worker.plan.n_slots), &reading.spare
    if not sum_rows(worker, node, sink):
        return False
    if shares_rows(worker.plan):
        for f in range(worker.first_feature, worker.stop_feature):
            read_planes(&reading, f, sink.histogram + place_of(worker, f))
    return True


cdef inline Split* next_offers(const Worker* worker) noexcept nogil:
    """Offers alternate between two places, so that none is overwritten while it is read."""
    return worker.notice.offers + 2 * (worker.steps & 1)


cdef inline bint agree_on_splits(Worker* worker, int32_t first, int32_t count) noexcept nogil:
    """Set the buds of `count` nodes from the best of the crew's offers."""
    cdef Py_ssize_t place = next_offers(worker) - worker.notice.offers, i, rank
    cdef const Split* offers
    worker.steps += 1
    arrive(worker)
    for rank in range(worker.member.size):
        offers = worker.crew[rank].offers + place
        for i in range(4):  # so that they cross beside the news of the arrival
            prefetch(<const char*>offers + 64 * i)
        if not wait_for(worker, rank):
            return False
        for i in range(count):
            if rank == 0 or offers[i].gain > worker.buds[first + i].split.gain:
                worker.buds[first + i].split = offers[i]
    return True


cdef inline bint examine_root(Worker* worker) noexcept nogil:
    cdef Py_ssize_t size, f, first = worker.first_feature
    cdef Sums total = Sums(0, 0, 0)
    cdef Candidate root
    cdef int32_t* histogram
    keeps_histogram(worker, 0, True)
    histogram = histogram_at(worker, worker.buds[0].slot)
    if not sum_rows(worker, 0, Sink(histogram, NULL, NULL, NULL, False, False)):
        return False
    while first < worker.stop_feature and not worker.builder.is_used[first]:
        first += 1
    if first < worker.stop_feature:
        size = worker.plan.features[first].padded_size
        total = sums_at(histogram + place_of(worker, first), size, size - 1)
    open_candidate(worker, 0, total, worker.allowed, &root)
    for f in range(first, worker.stop_feature):
        scan_feature(worker, f, histogram + place_of(worker, f), &root)
    make_offer(worker, &root, next_offers(worker))
    return agree_on_splits(worker, 0, 1)


cdef inline bint examine_children(Worker* worker, int32_t parent) noexcept nogil:
    """Count the smaller child; the parent's histogram, if it was kept, becomes the larger one's."""
    cdef const Split* split = &worker.buds[parent].split
    cdef int32_t left = worker.nodes[parent].left, slot = worker.buds[parent].slot
    cdef int k, smaller = split.right.count < split.left.count, larger = 1 - smaller
    cdef Candidate children[2]
    open_candidate(worker, left, split.left, worker.allowed, &children[0])
    open_candidate(
        worker, left + 1, split.right, worker.allowed + worker.plan.n_features, &children[1]
    )
    if slot >= 0:
        worker.buds[left + larger].slot, worker.buds[parent].slot = slot, -1
        if not examine(
            worker, left + smaller, &children[smaller], &children[larger],
            histogram_at(worker, slot),
        ):
            return False
    for k in range(2):
        if slot < 0 and children[k].is_open:
            # The other shards may still be reading this one's sums of the first child.
            if k and shares_rows(worker.plan) and not wait_for_crew(worker):
                return False
            if not examine(worker, left + k, &children[k], NULL, NULL):
                return False
        make_offer(worker, &children[k], next_offers(worker) + k)
    return agree_on_splits(worker, left, 2)
