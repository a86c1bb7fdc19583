# Find the best split of one node, or of two new siblings. False means that the job was stopped.

from libc.stdint cimport int32_t, uint16_t, uint32_t

from fastmargin._kernels.boosting.communicator cimport (
    Communicator, agree_on_splits, barrier, merge_histograms, next_set, shares_rows,
    show_histograms, take_counted,
)
from fastmargin._kernels.boosting.histogram.builder cimport (
    Builder, Sink, build_histogram, sink_into, subtract_planes
)
from fastmargin._kernels.boosting.histogram.pool cimport Pool, acquire, place_of
from fastmargin._kernels.boosting.histogram.small_nodes cimport count_gathered
from fastmargin._kernels.boosting.histogram.sparse_root cimport build_sparse_root
from fastmargin._kernels.boosting.masks cimport Span
from fastmargin._kernels.boosting.partitioner cimport rows_of
from fastmargin._kernels.boosting.sampling cimport draw_for_node, key_of_cuts
from fastmargin._kernels.boosting.split.evaluator cimport (
    Candidate, Evaluator, finish_candidate, open_candidate, scan_feature
)
from fastmargin._kernels.boosting.types cimport Split, Sums, sums_at
from fastmargin._kernels.boosting.worker cimport Worker, keep_set, shown_size
from fastmargin._kernels.runtime.team cimport Member


cdef struct Scan:  # what becomes of a counted node's planes
    const Evaluator* evaluator
    const Pool* pool
    Candidate* counted
    Candidate* sibling  # NULL unless it is found by subtraction
    int32_t* parent  # the histogram that becomes the sibling's
    int32_t* spare  # planes for the next feature, and those that may hold the best one
    int32_t* held


cdef inline void scan_planes(
    void* context, Py_ssize_t f, const int32_t* planes, Py_ssize_t size
) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef int32_t* rest
    if scan.sibling != NULL:
        rest = scan.parent + place_of(scan.pool, f)
        subtract_planes(rest, planes, 3 * size)
        scan_feature(scan.evaluator, f, rest, size, scan.sibling)
    if scan_feature(scan.evaluator, f, planes, size, scan.counted):
        scan.spare, scan.held = scan.held, scan.spare


cdef inline void merge_shards(const Worker* worker, const Sink* sink) noexcept nogil:
    """One used feature at a time, so that the sink's reader finds it in the cache."""
    cdef const Pool* pool = &worker.pool
    cdef Py_ssize_t f, place, start = -place_of(pool, worker.builder.block.first_feature)
    cdef int32_t* planes
    for f in range(pool.first_feature, pool.stop_feature):
        if not worker.builder.is_used[f]:
            continue
        place = place_of(pool, f)
        planes = sink.histogram + place if sink.spare == NULL else sink.spare[0]
        merge_histograms(&worker.comm, start + place, 3 * pool.features[f].padded_size, planes)
        if sink.reader != NULL:
            sink.reader(sink.context, f, planes, pool.features[f].padded_size)


cdef inline const uint32_t* rows_to_count(const Worker* worker, int32_t node) noexcept nogil:
    """NULL stands for the whole shard."""
    cdef Span span = worker.shard.spans[node]
    return rows_of(&worker.shard, span) if span.count < worker.shard.n_rows else NULL


cdef inline void count_own_rows(Worker* worker, int32_t node, Sink sink) noexcept nogil:
    cdef const Builder* builder = &worker.builder
    cdef Member* member = &worker.comm.member
    cdef Py_ssize_t count = worker.shard.spans[node].count
    cdef const uint32_t* rows = rows_to_count(worker, node)
    if node == 0 and rows == NULL and builder.block.row_starts != NULL:
        build_sparse_root(builder, worker.shard.first_row, count, sink.histogram, member)
    else:
        build_histogram(builder, rows, worker.shard.first_row, count, sink, member)


cdef inline bint sum_rows(Worker* worker, int32_t node, Sink sink) noexcept nogil:
    """Fill the sink's histogram from the node's rows on all shards."""
    cdef Communicator* comm = &worker.comm
    cdef Py_ssize_t size = shown_size(&worker.builder, False)
    if take_counted(comm, size):
        merge_shards(worker, &sink)
    elif shares_rows(comm):
        count_own_rows(worker, node, sink_into(comm.own.histogram))
        if not show_histograms(comm, size):
            return False
        merge_shards(worker, &sink)
    else:
        count_own_rows(worker, node, sink)
    return not comm.member.state.stopped.value


cdef inline bint is_gathered(const Worker* worker, const Candidate* node) noexcept nogil:
    return node.search.total.count <= worker.gatherer.most_rows


cdef inline bint evaluate(
    Worker* worker, int32_t node, Candidate* counted, Candidate* sibling, int32_t* parent
) noexcept nogil:
    """Count a node's rows and scan its features. Its sibling's too, given the parent's sums."""
    cdef Pool* pool = &worker.pool
    cdef int32_t** spare = pool.spare_planes
    cdef Scan scan = Scan(&worker.evaluator, pool, counted, sibling, parent, spare[0], spare[1])
    cdef Sink sink = Sink(NULL, scan_planes, &scan, NULL, False, False, False)
    if counted.is_open and counted.search.total.count >= pool.least_kept:
        sink.histogram = acquire(pool, node)
    if sink.histogram == NULL:
        sink.histogram, sink.spare = pool.scratch, &scan.spare
        sink.takes_compact = sibling == NULL and not worker.plan.settings.random_cuts
    if not is_gathered(worker, counted):
        return sum_rows(worker, node, sink)
    count_gathered(&worker.gatherer, &worker.builder, pool, &worker.comm, node, sink)
    return not worker.comm.member.state.stopped.value


cdef inline void begin(Worker* worker, int32_t node, Sums total, Candidate* out) noexcept nogil:
    cdef uint16_t* levels = next_set(&worker.comm, node % 2)
    open_candidate(&worker.evaluator, &worker.driver.nodes[node], total, levels, out)
    if out.is_open:
        out.allowed = draw_for_node(&worker.sampler, worker.driver.nodes, node)
        out.search.cut_key = key_of_cuts(&worker.sampler, node)


cdef inline bint settle_splits(Worker* worker, int32_t first, int count) noexcept nogil:
    cdef Split* splits = worker.driver.splits + first
    if not agree_on_splits(&worker.comm, splits, count):
        return False
    return keep_set(worker, splits) and (count == 1 or keep_set(worker, splits + 1))


cdef inline bint scan_histogram(
    Worker* worker, int32_t node, const int32_t* histogram
) noexcept nogil:
    cdef const Pool* pool = &worker.pool
    cdef Py_ssize_t size, f, first = pool.first_feature
    cdef Sums total = Sums(0, 0, 0)
    cdef Candidate candidate
    while first < pool.stop_feature and not worker.builder.is_used[first]:
        first += 1
    if first < pool.stop_feature:
        size = pool.features[first].padded_size
        total = sums_at(histogram + place_of(pool, first), size, size - 1)
    begin(worker, node, total, &candidate)
    for f in range(first, pool.stop_feature):
        size = pool.features[f].padded_size
        scan_feature(&worker.evaluator, f, histogram + place_of(pool, f), size, &candidate)
    worker.driver.splits[node] = finish_candidate(&worker.evaluator, &candidate)
    return settle_splits(worker, node, 1)


cdef inline bint evaluate_leaf(Worker* worker, int32_t node) noexcept nogil:
    """Search a node by itself: the root, or a leaf with new bounds or scales."""
    cdef int32_t slot = worker.pool.slot_of[node]
    if slot >= 0:
        return scan_histogram(worker, node, worker.pool.histograms[slot])
    cdef int32_t* histogram = acquire(&worker.pool, node)
    if histogram == NULL:
        histogram = worker.pool.scratch
    if not sum_rows(worker, node, sink_into(histogram)):
        return False
    return scan_histogram(worker, node, histogram)


cdef inline int32_t smaller_child(const Worker* worker, int32_t parent) noexcept nogil:
    cdef const Split* split = &worker.driver.splits[parent]
    return worker.driver.nodes[parent].left + (split.right.count < split.left.count)


cdef inline bint evaluate_children(Worker* worker, int32_t parent) noexcept nogil:
    """Count the smaller child; the parent's histogram, if it was kept, becomes the larger one's."""
    cdef Pool* pool = &worker.pool
    cdef const Split* split = &worker.driver.splits[parent]
    cdef int32_t left = worker.driver.nodes[parent].left, slot = pool.slot_of[parent]
    cdef int k, smaller = smaller_child(worker, parent) - left, larger = 1 - smaller
    cdef Candidate children[2]
    begin(worker, left, split.left, &children[0])
    begin(worker, left + 1, split.right, &children[1])
    pool.slot_of[left + larger] = slot
    pool.slot_of[left + smaller] = pool.slot_of[parent] = -1
    cdef bint gathers = is_gathered(worker, &children[smaller])
    if gathers and not barrier(&worker.comm):
        return False
    if slot >= 0 and not evaluate(
        worker, left + smaller, &children[smaller], &children[larger], pool.histograms[slot]
    ):
        return False
    for k in range(2):
        if slot < 0 and children[k].is_open:
            # The other shards may still be reading this one's sums of the first child.
            if k and shares_rows(&worker.comm) and not (gathers or barrier(&worker.comm)):
                return False
            if not evaluate(worker, left + k, &children[k], NULL, NULL):
                return False
        worker.driver.splits[left + k] = finish_candidate(&worker.evaluator, &children[k])
    return settle_splits(worker, left, 2)
