# How the threads that grow one tree add up what they find.
#
# They form a grid of row shards by feature blocks. Each keeps its own copy of the tree and takes
# the same decisions, so only sums and best splits are shared. A function that returns False was
# stopped, and its job must return.

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.histogram.builder cimport add_planes
from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.types cimport Split
from fastmargin._kernels.runtime.system cimport atomic_store, prefetch
from fastmargin._kernels.runtime.team cimport Counter, Member, wait_until

cdef enum Exchange:
    SUM_INT32, SUM_INT64, MAX_INT64

ctypedef void (*Exchanger)(void* owner, void* data, Py_ssize_t count, Exchange how) noexcept nogil


# What a worker shows the others. Sums and splits alternate between two places, so that none is
# overwritten while it is read. The padding keeps what changes off the pointers' cache line.
cdef struct Mailbox:
    int64_t* sums[2]  # over its own rows
    int32_t* histogram  # of its block and its shard
    uint16_t* sets[4]  # the levels of its splits
    const Shard* shard
    char padding[64]
    Counter arrivals
    Split splits[4]  # its best for two siblings


cdef struct Communicator:
    Member member  # with its rank in the grid, and the grid's size
    Mailbox* own
    Mailbox** grid
    Mailbox** column  # of the workers of this one's block, by shard
    int n_shards
    Exchanger exchange  # combines data across machines; NULL on one machine
    void* owner
    int64_t* totals  # the result of `all_reduce`
    int64_t n_barriers, n_reductions, n_votes


cdef inline void arrive(Communicator* comm) noexcept nogil:
    comm.n_barriers += comm.member.size > 1
    atomic_store(&comm.own.arrivals.value, comm.n_barriers)


cdef inline bint barrier(Communicator* comm) noexcept nogil:
    cdef Py_ssize_t rank
    arrive(comm)
    for rank in range(comm.member.size):
        if not wait_until(comm.member.state, &comm.grid[rank].arrivals, comm.n_barriers):
            return False
    return True


cdef inline bint shares_rows(const Communicator* comm) noexcept nogil:
    return comm.n_shards > 1 or comm.exchange != NULL


cdef inline int64_t* next_sums(const Communicator* comm) noexcept nogil:
    return comm.own.sums[comm.n_reductions & 1]


cdef inline bint reduce_in_grid(Communicator* comm, Py_ssize_t count, Exchange how) noexcept nogil:
    """Set `totals` from the `next_sums` of the whole grid."""
    cdef int64_t* totals = comm.totals
    cdef const int64_t* part
    cdef Py_ssize_t rank, i, place = comm.n_reductions & 1
    comm.n_reductions += 1
    if not barrier(comm):
        return False
    memcpy(totals, comm.grid[0].sums[place], count * sizeof(int64_t))
    for rank in range(1, comm.member.size):
        part = comm.grid[rank].sums[place]
        for i in range(count):
            totals[i] = max(totals[i], part[i]) if how == MAX_INT64 else totals[i] + part[i]
    return True


cdef inline bint all_reduce(Communicator* comm, Py_ssize_t count, Exchange how) noexcept nogil:
    """Likewise, on all machines."""
    cdef int64_t* totals = comm.totals
    cdef Py_ssize_t place = comm.n_reductions & 1
    if not reduce_in_grid(comm, count, how):
        return False
    if comm.exchange == NULL:
        return True
    if not barrier(comm):
        return False
    if comm.member.rank == 0:
        comm.exchange(comm.owner, totals, count, how)
        memcpy(comm.own.sums[place], totals, count * sizeof(int64_t))
    if not barrier(comm):
        return False
    memcpy(totals, comm.grid[0].sums[place], count * sizeof(int64_t))
    return True


cdef inline bint show_histograms(Communicator* comm, Py_ssize_t size) noexcept nogil:
    """Wait until the block's histograms of all shards, on all machines, can be merged."""
    cdef Py_ssize_t shard
    if not barrier(comm):
        return False
    if comm.exchange != NULL and comm.member.rank == 0:
        for shard in range(1, comm.n_shards):
            add_planes(comm.own.histogram, comm.column[shard].histogram, size)
        comm.exchange(comm.owner, comm.own.histogram, size, SUM_INT32)
    return comm.exchange == NULL or barrier(comm)


cdef inline void merge_histograms(
    const Communicator* comm, Py_ssize_t start, Py_ssize_t count, int32_t* out
) noexcept nogil:
    """Add up `count` integers of those histograms, from `start`."""
    cdef Py_ssize_t shard
    memcpy(out, comm.column[0].histogram + start, count * sizeof(int32_t))
    for shard in range(1, comm.n_shards if comm.exchange == NULL else 1):
        add_planes(out, comm.column[shard].histogram + start, count)


cdef inline bint reduce_scatter(
    Communicator* comm, Py_ssize_t size, Py_ssize_t start, Py_ssize_t count, int32_t* out
) noexcept nogil:
    if not show_histograms(comm, size):
        return False
    merge_histograms(comm, start, count, out)
    return True


cdef inline uint16_t* next_set(const Communicator* comm, int sibling) noexcept nogil:
    """Room for a set of levels, which the others can read until the vote after the next."""
    return comm.own.sets[2 * (comm.n_votes & 1) + sibling]


cdef inline bint agree_on_splits(Communicator* comm, Split* splits, int count) noexcept nogil:
    """Replace this worker's best splits of one or two nodes by the best of the grid."""
    cdef Py_ssize_t place = 2 * (comm.n_votes & 1), i, rank
    cdef const Split* theirs
    memcpy(comm.own.splits + place, splits, count * sizeof(Split))
    comm.n_votes += 1
    arrive(comm)
    for rank in range(comm.member.size):
        theirs = comm.grid[rank].splits + place
        for i in range(4):  # so that they cross between cores beside the counter
            prefetch(<const char*>theirs + 64 * i)
        if not wait_until(comm.member.state, &comm.grid[rank].arrivals, comm.n_barriers):
            return False
        for i in range(count):
            if rank == 0 or theirs[i].gain > splits[i].gain:
                splits[i] = theirs[i]
    return True
