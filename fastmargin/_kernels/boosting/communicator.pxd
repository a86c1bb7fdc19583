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
from fastmargin._kernels.runtime.exchange cimport MAX_INT64, SUM_INT32, Exchange, combine_across
from fastmargin._kernels.runtime.system cimport atomic_store, prefetch
from fastmargin._kernels.runtime.team cimport Counter, Member, Team, share_start, wait_until
from fastmargin._kernels.tree.features cimport PADDING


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
    void* cluster  # NULL on one machine
    Py_ssize_t n_ahead  # histograms of a batch that lie in the mailboxes, and are not yet merged
    Py_ssize_t first, stop  # the integers of the current one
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


cdef inline void exchange(
    Communicator* comm, void* data, Py_ssize_t count, Exchange how
) noexcept with gil:
    try:
        combine_across(<object>comm.cluster, data, count, how)
    except BaseException as error:
        (<Team>comm.member.state.team).abort(error)


cdef inline bint shares_rows(const Communicator* comm) noexcept nogil:
    return comm.n_shards > 1 or comm.cluster != NULL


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
    if comm.cluster == NULL:
        return True
    if not barrier(comm):
        return False
    if comm.member.rank == 0:
        exchange(comm, totals, count, how)
        memcpy(comm.own.sums[place], totals, count * sizeof(int64_t))
    if not barrier(comm):
        return False
    memcpy(totals, comm.grid[0].sums[place], count * sizeof(int64_t))
    return True


cdef inline bint show_histograms(Communicator* comm, Py_ssize_t size) noexcept nogil:
    """Wait until the block's histograms of all shards, on all machines, can be merged.

    Across machines, each thread first adds a part of all of them to the first thread's.
    """
    cdef int rank = comm.member.rank, shard
    if not barrier(comm):
        return False
    if comm.cluster == NULL:
        return True
    cdef Py_ssize_t start = PADDING * share_start(size // PADDING, rank, comm.n_shards)
    cdef Py_ssize_t count = PADDING * share_start(size // PADDING, rank + 1, comm.n_shards) - start
    for shard in range(1, comm.n_shards):
        add_planes(comm.column[0].histogram + start, comm.column[shard].histogram + start, count)
    if not barrier(comm):
        return False
    if rank == 0:
        exchange(comm, comm.own.histogram, size, SUM_INT32)
    return barrier(comm)


cdef inline bint take_counted(Communicator* comm, Py_ssize_t size) noexcept nogil:
    """Turn to the next histogram of a batch. False if none is left, so that rows need counting."""
    if comm.n_ahead == 0:
        comm.first = 0
        return False
    comm.first, comm.stop, comm.n_ahead = comm.stop, comm.stop + size, comm.n_ahead - 1
    return True


cdef inline void merge_histograms(
    const Communicator* comm, Py_ssize_t start, Py_ssize_t count, int32_t* out
) noexcept nogil:
    """Add up `count` integers of those histograms, from `start`."""
    cdef Py_ssize_t shard
    start += comm.first
    memcpy(out, comm.column[0].histogram + start, count * sizeof(int32_t))
    for shard in range(1, comm.n_shards if comm.cluster == NULL else 1):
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
