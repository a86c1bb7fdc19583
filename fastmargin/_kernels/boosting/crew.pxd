# The threads that grow one tree, and how they add up what they find.
#
# A crew is a grid of row shards by feature blocks. Each worker keeps its own copy of the tree and
# of its shard's row order, and takes the same decisions, so only sums and best splits are shared.
# The passes over rows before and after the splits are divided among the whole crew, in stretches.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.tree.histogram cimport Builder, add_planes
from fastmargin._kernels.tree.types cimport (
    Cell, Constraints, Feature, Limits, Node, Packing, Settings, Shard, Split, Stretch
)
from fastmargin._kernels.runtime.system cimport atomic_store
from fastmargin._kernels.runtime.team cimport Member, Signal, wait_until

cdef enum Exchange:
    SUM_INT32, SUM_INT64, MAX_INT64

ctypedef void (*Exchanger)(void* owner, void* data, Py_ssize_t count, Exchange how) noexcept nogil


cdef struct Plan:  # what every worker of every crew reads
    Settings settings
    Constraints constraints
    const Feature* features
    int32_t n_features
    int32_t n_rows
    int32_t n_slots  # histograms that a worker can keep, besides its scratch one
    int32_t least_kept  # a node with fewer rows is quicker counted again than stored
    int n_shards
    int crew_size
    Exchanger exchange  # combines data across machines; NULL on one machine
    void* owner


cdef struct Bud:  # what a leaf needs until it is split
    Split split
    int32_t slot  # of its histogram, or -1


# All that a worker shows its crew. A cache line is slow to cross between cores, so what changes
# shares none with what does not.
cdef struct Notice:
    int64_t* tallies[2]  # small sums of its stretch, for this combining and the last
    int32_t* partial  # its block's histogram of its shard
    char padding[104]
    Signal arrivals
    Split offers[4]  # its best splits of two nodes, for this step and the last


cdef struct Worker:
    const Plan* plan
    Notice** crew
    Notice** column  # of the workers of this one's block, by shard
    Notice* notice
    uint16_t* leaf_of_row  # the crew's
    Cell* cell_of_row  # the crew's
    Shard shard
    Stretch stretch
    Builder builder
    int32_t first_feature  # the features that this worker scans
    int32_t stop_feature
    int64_t n_scanned  # integers in its part of a histogram

    Member member
    const float* pairs
    uint64_t tree_key
    Packing packing
    Limits limits
    int64_t steps
    int64_t combinings
    Node* nodes
    Bud* buds
    int32_t n_nodes
    int32_t* queue
    int32_t n_queued
    int32_t* histograms
    int32_t* spare_planes[2]  # each for one feature
    int32_t* free_slots
    int32_t n_free
    int64_t* totals
    int64_t* leaf_sums
    double* leaf_values
    int32_t* feature_order
    uint8_t* allowed
    void* scratch


cdef inline void arrive(Worker* worker) noexcept nogil:
    worker.member.barriers += worker.member.size > 1
    atomic_store(&worker.notice.arrivals.value, worker.member.barriers)


cdef inline bint wait_for(Worker* worker, Py_ssize_t rank) noexcept nogil:
    """Until that worker has arrived too. False means that the job was stopped and must return."""
    return wait_until(worker.member.board, &worker.crew[rank].arrivals, worker.member.barriers)


cdef inline bint wait_for_crew(Worker* worker) noexcept nogil:
    cdef Py_ssize_t rank
    arrive(worker)
    for rank in range(worker.member.size):
        if not wait_for(worker, rank):
            return False
    return True


cdef inline bint shares_rows(const Plan* plan) noexcept nogil:
    return plan.n_shards > 1 or plan.exchange != NULL


cdef inline int64_t* next_tallies(const Worker* worker) noexcept nogil:
    """Tallies alternate between two places, so that none is overwritten while it is read."""
    return worker.notice.tallies[worker.combinings & 1]


cdef inline bint combine_tallies(Worker* worker, Py_ssize_t count, Exchange how) noexcept nogil:
    """Set `totals` from the `next_tallies` of the whole crew on all machines."""
    cdef const Plan* plan = worker.plan
    cdef int64_t* totals = worker.totals
    cdef const int64_t* part
    cdef Py_ssize_t rank, i, place = worker.combinings & 1
    worker.combinings += 1
    if not wait_for_crew(worker):
        return False
    memcpy(totals, worker.crew[0].tallies[place], count * sizeof(int64_t))
    for rank in range(1, plan.crew_size):
        part = worker.crew[rank].tallies[place]
        for i in range(count):
            totals[i] = max(totals[i], part[i]) if how == MAX_INT64 else totals[i] + part[i]
    if plan.exchange == NULL:
        return True
    if not wait_for_crew(worker):
        return False
    if worker.member.rank == 0:
        plan.exchange(plan.owner, totals, count, how)
        memcpy(worker.notice.tallies[place], totals, count * sizeof(int64_t))
    if not wait_for_crew(worker):
        return False
    memcpy(totals, worker.crew[0].tallies[place], count * sizeof(int64_t))
    return True


cdef inline bint merge_partials(Worker* worker, int32_t* histogram) noexcept nogil:
    """Add up this worker's features over the shards of all machines."""
    cdef const Plan* plan = worker.plan
    cdef Py_ssize_t size = 3 * worker.builder.block.n_bins, shard, n_parts = plan.n_shards
    cdef Py_ssize_t start = 3 * (
        plan.features[worker.first_feature].first_bin - worker.builder.block.first_bin
    )
    if not wait_for_crew(worker):
        return False
    if plan.exchange != NULL:
        if worker.member.rank == 0:
            for shard in range(1, plan.n_shards):
                add_planes(worker.notice.partial, worker.column[shard].partial, size)
            plan.exchange(plan.owner, worker.notice.partial, size, SUM_INT32)
        n_parts = 1
        if not wait_for_crew(worker):
            return False
    memcpy(histogram, worker.column[0].partial + start, worker.n_scanned * sizeof(int32_t))
    for shard in range(1, n_parts):
        add_planes(histogram, worker.column[shard].partial + start, worker.n_scanned)
    return True
