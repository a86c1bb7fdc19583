"""Saabas's contributions: each split on a row's path is credited with its change in the mean."""

from libc.stdint cimport int32_t

from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.routes cimport Map, Split, goes_right
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    MOST_ROWS = 64  # in a block
    BLOCK_VALUES = 1 << 18
    WALKS_PER_THREAD = 1 << 13


cdef struct Job:
    const Rows* rows
    const double* means  # of the leaves below each split, for each of their values
    double* blocks  # one for each thread
    Py_ssize_t pitch
    Py_ssize_t n_columns
    double* result


def explain(Query query not None, Team team not None, result, const double[:, ::1] shares):
    """Add each column's contributions to `result`: (rows, outputs, columns + 1)."""
    cdef const Rows* rows = &query.rows
    cdef const Map* map = rows.map
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], k, part
    cdef Job job
    if shares.shape[0] != n_splits or shares.shape[1] != 2:
        raise ValueError("Expected two shares for each split.")
    cdef double* means = <double*>query.arena.take(n_splits * map.width, sizeof(double))
    job.rows, job.means, job.n_columns = rows, means, query.routes.n_columns
    job.result = <double*>query.writable(result, True, (map.n_outputs, job.n_columns + 1))
    for k in reversed(range(n_splits)):  # a child comes after its parent
        for part in range(map.width):
            means[k * map.width + part] = (
                shares[k, 0] * mean_of(&job, map.splits[k].child[0])[part]
                + shares[k, 1] * mean_of(&job, map.splits[k].child[1])[part]
            )
    cdef Py_ssize_t n_walks = rows.count * (rows.stop_tree - rows.first_tree)
    cdef Py_ssize_t threads = max(1, min(team.size, n_walks // WALKS_PER_THREAD))
    job.pitch = max(1, min(MOST_ROWS, BLOCK_VALUES // (map.n_slots + 1)))
    job.blocks = <double*>query.arena.take(threads * map.n_slots * job.pitch, sizeof(double))
    team.run(explain_blocks, &job, threads)


cdef inline const double* mean_of(const Job* job, Py_ssize_t node) noexcept nogil:
    cdef const Map* map = job.rows.map
    return job.means + node * map.width if node >= 0 else map.value + ~node * map.width


cdef void explain_blocks(void* context, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const Rows* rows = job.rows
    cdef double* block = job.blocks + member.rank * rows.map.n_slots * job.pitch
    cdef Py_ssize_t start, count, tree, i
    prepare_block(rows, block, job.pitch)
    while not interrupted(member):
        start = next_task(member) * job.pitch
        count = min(job.pitch, rows.count - start)
        if count <= 0:
            return
        read_block(rows, start, count, block, job.pitch)
        for tree in range(rows.first_tree, rows.stop_tree):
            for i in range(count):
                follow(job, tree, start + i, block + i)
        release_block(rows, start, count, block, job.pitch)


cdef inline void follow(
    const Job* job, Py_ssize_t tree, Py_ssize_t row, const double* values
) noexcept nogil:
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t stride = job.n_columns + 1, part
    cdef double* credit = job.result + (row * map.n_outputs + map.output[tree]) * stride
    cdef int32_t node = map.root[tree]
    cdef const double* after = mean_of(job, node)
    cdef const double* before
    cdef const Split* split
    while node >= 0:
        split = &map.splits[node]
        node = split.child[goes_right(map, split, values[split.slot * job.pitch])]
        before, after = after, mean_of(job, node)
        for part in range(map.width):
            credit[part * stride + map.column[split.slot]] += after[part] - before[part]
