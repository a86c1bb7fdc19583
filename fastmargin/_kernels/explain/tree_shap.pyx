"""Exact path-dependent TreeSHAP, in one pass over each tree for a block of rows.

On the way to a leaf, let z be the share of the training rows that the splits on a column let
through, and o be 1 if they all let this row through, or else 0. With f(t) = z (1 - t) + o t, the
leaf gives that column  value * integral from 0 to 1 of (o - z) / f(t) * (product of every f(t)).

The integrand is a polynomial, so Gauss-Legendre quadrature is exact with half as many points as
there are columns on the path. The products go down the tree and their sums over leaves come back
up. An edge credits its column with the change that it makes in (o - z) / f, so repeated columns
telescope. Every factor is between 0 and 1, which keeps any depth stable.
"""

from libc.stdint cimport int32_t
from libc.string cimport memset

from fastmargin._kernels.explain.edges cimport ascend, decide, descend, lay_out
from fastmargin._kernels.explain.pairs cimport add_gain, credit_pairs, find_pairs, report_pairs
from fastmargin._kernels.explain.types cimport (
    BLOCK_VALUES, MOST_ROWS, POINTS_PER_POLL, SPLITS_PER_THREAD, Frame, Job, Pairs, Worker
)
from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.routes cimport Map, Split
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task


def compiled_path():
    return COMPILED_PATH.decode()


def measure_paths(Query query not None, int32_t[::1] depths, int32_t[::1] distinct):
    """Write, for each tree of the query, the most edges and the most columns on one path."""
    cdef const Map* map = query.rows.map
    cdef Py_ssize_t first = query.rows.first_tree, tree, depth, columns
    if not len(depths) == len(distinct) == query.rows.stop_tree - first:
        raise ValueError("Expected room for one number for each tree.")
    cdef Arena arena = Arena()
    cdef int32_t* uses = <int32_t*>arena.zeros(map.n_slots, sizeof(int32_t))
    cdef int32_t* path = <int32_t*>arena.take(query.routes.most_leaves, sizeof(int32_t))
    cdef char* sides = <char*>arena.take(query.routes.most_leaves, 1)
    cdef const Split* split
    for tree in range(len(depths)):
        path[0], sides[0], depths[tree], distinct[tree] = map.root[first + tree], 0, 0, 0
        depth, columns = 0 if path[0] >= 0 else -1, 0
        while depth >= 0:
            split = &map.splits[path[depth]]
            if sides[depth] == 0:
                columns += uses[split.slot] == 0
                uses[split.slot] += 1
                depths[tree] = max(depths[tree], depth + 1)
                distinct[tree] = max(distinct[tree], columns)
            if sides[depth] == 2:
                uses[split.slot] -= 1
                columns -= uses[split.slot] == 0
                depth -= 1
                continue
            path[depth + 1], sides[depth + 1] = split.child[<int>sides[depth]], 0
            sides[depth] += 1
            depth += path[depth + 1] >= 0


def explain(
    Query query not None, Team team not None, result, const double[:, ::1] shares,
    const int32_t[::1] depths, const int32_t[::1] rule_starts, const int32_t[::1] rule_sizes,
    const double[:, ::1] rules,
):
    """Write each used column's contributions into `result`: (rows, outputs, columns + 1).

    With a second axis of columns, it gets their interactions, and may be float32.
    `depths` are from `measure_paths`. A tree's quadrature rule is a run of the columns of `rules`,
    which has a row of points and a row of weights.
    """
    cdef const Rows* rows = &query.rows
    cdef const Map* map = rows.map
    cdef Py_ssize_t n_trees = rows.stop_tree - rows.first_tree, i, depth = 0, room = 0
    cdef Job job
    cdef Pairs pairs
    if shares.shape[0] != map.first_split[map.n_trees] or shares.shape[1] != 2:
        raise ValueError("Expected two shares for each split.")
    if not len(depths) == len(rule_starts) == len(rule_sizes) == n_trees or len(rules) != 2:
        raise ValueError("Expected a depth and a quadrature rule for each tree.")
    for i in range(n_trees):
        if not 0 <= rule_starts[i] <= rules.shape[1] - rule_sizes[i] <= rules.shape[1]:
            raise ValueError("A quadrature rule is out of range.")
        depth = max(depth, depths[i])
        room = max(room, (depths[i] + <Py_ssize_t>1) * (3 * rule_sizes[i] + 2))
    job.rows, job.n_columns = rows, query.routes.n_columns
    job.pairs, job.n_credits, job.is_float32 = NULL, map.n_slots, result.dtype == "float32"
    if result.ndim == 4:
        shape = map.n_outputs, job.n_columns + 1, job.n_columns + 1
        cells = result.view("int32") if job.is_float32 else result  # as a query knows 4 bytes
        job.result = query.writable(cells, not job.is_float32, shape)
        find_pairs(query, &pairs)
        job.pairs, job.n_credits = &pairs, map.n_slots + pairs.count
    else:
        job.result = query.writable(result, True, (map.n_outputs, job.n_columns + 1))
    job.shares, job.points, job.weights = &shares[0, 0], &rules[0, 0], &rules[1, 0]
    job.rule_starts, job.rule_sizes = &rule_starts[0], &rule_sizes[0]
    cdef Py_ssize_t n_splits = map.first_split[rows.stop_tree] - map.first_split[rows.first_tree]
    cdef Py_ssize_t threads = min(team.size, rows.count, rows.count * n_splits // SPLITS_PER_THREAD)
    threads = max(1, threads)
    job.pitch = max(4, min(MOST_ROWS, BLOCK_VALUES // (room + map.n_slots + job.n_credits + 1)))
    job.pitch = max(1, min(job.pitch, (rows.count + threads - 1) // threads))
    job.workers = <Worker*>query.arena.take(threads, sizeof(Worker))
    for i in range(threads):
        job.workers[i] = new_worker(query.arena, &job, depth, room)
    team.run(explain_blocks, &job, threads)


cdef Worker new_worker(Arena arena, const Job* job, Py_ssize_t depth, Py_ssize_t room) except *:
    cdef Py_ssize_t n_slots = job.rows.map.n_slots, pitch = job.pitch
    cdef Worker worker
    worker.path = <Frame*>arena.take(depth + 1, sizeof(Frame))
    worker.path[0].o = <double*>arena.take(room * pitch, sizeof(double))
    worker.latest = <int32_t*>arena.zeros(n_slots, sizeof(int32_t))
    worker.values = <double*>arena.take(n_slots * pitch, sizeof(double))
    worker.credit = <double*>arena.take(job.n_credits * pitch, sizeof(double))
    worker.count = worker.work = 0
    return worker


cdef void explain_blocks(void* context, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const Rows* rows = job.rows
    cdef const Map* map = rows.map
    cdef Worker worker = job.workers[member.rank]
    cdef Py_ssize_t start, output, tree, part
    prepare_block(rows, worker.values, job.pitch)
    while not interrupted(member):
        start = next_task(member) * job.pitch
        worker.count = min(job.pitch, rows.count - start)
        if worker.count <= 0:
            return
        read_block(rows, start, worker.count, worker.values, job.pitch)
        for output in range(map.n_outputs):
            memset(worker.credit, 0, job.n_credits * job.pitch * sizeof(double))
            for tree in range(rows.first_tree, rows.stop_tree):
                part = output - map.output[tree]
                if 0 <= part < map.width and not explain_tree(job, &worker, member, tree, part):
                    return
            if job.pairs == NULL:
                report(job, &worker, start, output)
            else:
                report_pairs(job, &worker, start, output)
        release_block(rows, start, worker.count, worker.values, job.pitch)


cdef void report(
    const Job* job, const Worker* worker, Py_ssize_t start, Py_ssize_t output
) noexcept nogil:
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t i, slot
    cdef double* row
    for i in range(worker.count):
        row = <double*>job.result + ((start + i) * map.n_outputs + output) * (job.n_columns + 1)
        for slot in range(map.n_slots):
            row[map.column[slot]] = worker.credit[slot * job.pitch + i]


cdef bint explain_tree(
    const Job* job, Worker* worker, Member* member, Py_ssize_t tree, Py_ssize_t part
) noexcept nogil:
    """Add the credits for one of the values in a tree's leaves. False means interrupted."""
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t first = job.rule_starts[tree - job.rows.first_tree], depth = 0, q, i, slot
    cdef Py_ssize_t n_points = job.rule_sizes[tree - job.rows.first_tree]
    cdef const double* points = job.points + first
    cdef Frame* here = worker.path
    if map.root[tree] < 0:
        return True
    here.node, here.next_side, here.z = map.root[tree], 0, 1
    lay_out(here, here.o, n_points, job.pitch)
    for i in range(worker.count):
        here.o[i] = 1
    for q in range(n_points):
        for i in range(worker.count):
            here.product[q * job.pitch + i] = job.weights[first + q]
    while True:
        here = &worker.path[depth]
        if here.node >= 0 and here.next_side < 2:
            if here.next_side == 0:
                decide(job, worker, here)
            descend(job, worker, depth, points, n_points, part)
            depth += 1
            continue
        if depth == 0:
            return True
        depth -= 1
        slot = map.splits[worker.path[depth].node].slot
        ascend(job, worker, here, worker.credit + slot * job.pitch, points, n_points)
        worker.latest[slot] = here.earlier
        if job.pairs != NULL and depth > 0:
            add_gain(job, worker, here, points, n_points)
            if worker.path[depth].next_side == 2:
                credit_pairs(job, worker, depth, points, n_points)
                worker.work += depth * n_points
        worker.work += n_points
        if worker.work >= POINTS_PER_POLL:
            worker.work = 0
            if interrupted(member):
                return False
