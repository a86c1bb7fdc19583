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

from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.routes cimport Split, Map, goes_right
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    MOST_ROWS = 64  # in a block
    BLOCK_VALUES = 1 << 20  # blocks shrink to keep a thread's memory near this
    POINTS_PER_POLL = 1 << 14
    SPLITS_PER_THREAD = 1 << 15


cdef struct Frame:  # a node on the current path, and the edge into it
    int32_t node  # coded like a split's child
    int32_t next_side
    int32_t earlier  # the depth of the previous edge on the same column, or 0
    double z
    double* o  # for each row
    double* right  # for each row: 1 if the node sends it right
    double* product  # for each point and row, times the point's weight
    double* total  # likewise: value * product, summed over the leaves below


cdef struct Worker:
    Frame* path
    int32_t* latest  # for each slot: the depth of its last edge on the path, or 0
    double* values  # the block
    double* credit  # for each slot and row
    Py_ssize_t count
    Py_ssize_t work


cdef struct Job:
    const Rows* rows
    const double* shares  # for each split and side
    const int32_t* rule_starts  # for each tree, and the number of its points
    const int32_t* rule_sizes
    const double* points
    const double* weights
    Worker* workers
    Py_ssize_t pitch
    Py_ssize_t n_columns
    double* result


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

    `depths` are from `measure_paths`. A tree's quadrature rule is a run of the columns of `rules`,
    which has a row of points and a row of weights.
    """
    cdef const Rows* rows = &query.rows
    cdef const Map* map = rows.map
    cdef Py_ssize_t n_trees = rows.stop_tree - rows.first_tree, i, depth = 0, room = 0
    cdef Job job
    if shares.shape[0] != map.first_split[map.n_trees] or shares.shape[1] != 2:
        raise ValueError("Expected two shares for each split.")
    if not len(depths) == len(rule_starts) == len(rule_sizes) == n_trees or len(rules) != 2:
        raise ValueError("Expected a depth and a quadrature rule for each tree.")
    for i in range(n_trees):
        if not 0 <= rule_starts[i] <= rules.shape[1] - rule_sizes[i] <= rules.shape[1]:
            raise ValueError("A quadrature rule is out of range.")
        depth = max(depth, depths[i])
        room = max(room, 2 * (depths[i] + <Py_ssize_t>1) * (rule_sizes[i] + 1))
    job.rows, job.n_columns = rows, query.routes.n_columns
    job.result = <double*>query.writable(result, True, (map.n_outputs, job.n_columns + 1))
    job.shares, job.points, job.weights = &shares[0, 0], &rules[0, 0], &rules[1, 0]
    job.rule_starts, job.rule_sizes = &rule_starts[0], &rule_sizes[0]
    cdef Py_ssize_t n_splits = map.first_split[rows.stop_tree] - map.first_split[rows.first_tree]
    cdef Py_ssize_t threads = min(team.size, rows.count, rows.count * n_splits // SPLITS_PER_THREAD)
    threads = max(1, threads)
    job.pitch = max(4, min(MOST_ROWS, BLOCK_VALUES // (room + 2 * map.n_slots + 1)))
    job.pitch = max(1, min(job.pitch, (rows.count + threads - 1) // threads))
    job.workers = <Worker*>query.arena.take(threads, sizeof(Worker))
    for i in range(threads):
        job.workers[i] = new_worker(query.arena, map.n_slots, job.pitch, depth, room)
    team.run(explain_blocks, &job, threads)


cdef Worker new_worker(
    Arena arena, Py_ssize_t n_slots, Py_ssize_t pitch, Py_ssize_t depth, Py_ssize_t room
) except *:
    cdef Worker worker
    worker.path = <Frame*>arena.take(depth + 1, sizeof(Frame))
    worker.path[0].o = <double*>arena.take(room * pitch, sizeof(double))
    worker.latest = <int32_t*>arena.zeros(n_slots, sizeof(int32_t))
    worker.values = <double*>arena.take(n_slots * pitch, sizeof(double))
    worker.credit = <double*>arena.take(n_slots * pitch, sizeof(double))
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
            memset(worker.credit, 0, map.n_slots * job.pitch * sizeof(double))
            for tree in range(rows.first_tree, rows.stop_tree):
                part = output - map.output[tree]
                if 0 <= part < map.width and not explain_tree(job, &worker, member, tree, part):
                    return
            report(job, &worker, start, output)
        release_block(rows, start, worker.count, worker.values, job.pitch)


cdef void report(
    const Job* job, const Worker* worker, Py_ssize_t start, Py_ssize_t output
) noexcept nogil:
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t i, slot
    cdef double* row
    for i in range(worker.count):
        row = job.result + ((start + i) * map.n_outputs + output) * (job.n_columns + 1)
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
        worker.work += n_points
        if worker.work >= POINTS_PER_POLL:
            worker.work = 0
            if interrupted(member):
                return False


cdef inline void lay_out(
    Frame* frame, double* memory, Py_ssize_t n_points, Py_ssize_t pitch
) noexcept nogil:
    frame.o, frame.right, frame.product = memory, memory + pitch, memory + 2 * pitch
    frame.total = frame.product + n_points * pitch


cdef inline void decide(const Job* job, const Worker* worker, Frame* here) noexcept nogil:
    cdef Split split = job.rows.map.splits[here.node]
    cdef const double* x = worker.values + split.slot * job.pitch
    cdef double* right = here.right
    cdef Py_ssize_t i, count = worker.count
    if split.rule == 0:
        for i in range(count):
            right[i] = 1.0 if x[i] > split.threshold else 0.0
    elif split.rule == 1:
        for i in range(count):
            right[i] = 0.0 if x[i] <= split.threshold else 1.0
    else:
        for i in range(count):
            right[i] = goes_right(job.rows.map, &split, x[i])


cdef inline void descend(
    const Job* job, Worker* worker, Py_ssize_t depth, const double* points, Py_ssize_t n_points,
    Py_ssize_t part,
) noexcept nogil:
    """Open the next child: replace its column's factor in the product."""
    cdef const Map* map = job.rows.map
    cdef Frame* parent = &worker.path[depth]
    cdef Frame* child = parent + 1
    cdef const Split* split = &map.splits[parent.node]
    cdef const Frame* earlier = &worker.path[worker.latest[split.slot]]
    cdef Py_ssize_t side = parent.next_side, pitch = job.pitch, count = worker.count, q, i
    cdef double share = job.shares[2 * <Py_ssize_t>parent.node + side], scale = 1, other = 1 - side
    cdef double t, unit, passing, stopping, stopped
    parent.next_side += 1
    child.node, child.next_side, child.z = split.child[side], 0, earlier.z * share
    child.earlier, worker.latest[split.slot] = worker.latest[split.slot], depth + 1
    lay_out(child, parent.total + n_points * pitch, n_points, pitch)
    cdef const double* was = earlier.o
    cdef const double* source = parent.product
    cdef double* o = child.o
    cdef double* target = child.product
    if child.node < 0:
        scale, target = map.value[~child.node * map.width + part], child.total
    for i in range(count):
        o[i] = 0.0 if parent.right[i] == other else was[i]
    for q in range(n_points):
        t = points[q]
        unit = scale / (earlier.z * (1 - t) + t)
        stopped, stopping, passing = scale * share, unit * child.z * (1 - t), unit * t
        for i in range(count):
            target[i] = source[i] * ((stopping if was[i] != 0 else stopped) + o[i] * passing)
        source += pitch
        target += pitch


cdef inline void ascend(
    const Job* job, const Worker* worker, const Frame* child, double* credit, const double* points,
    Py_ssize_t n_points,
) noexcept nogil:
    """Close a child: credit its edge's column, and hand its total to its parent."""
    cdef const Frame* earlier = &worker.path[child.earlier]
    cdef const Frame* parent = child - 1
    cdef Py_ssize_t pitch = job.pitch, count = worker.count, q, i
    cdef double change[MOST_ROWS]
    cdef const double* total = child.total
    cdef const double* o = child.o
    cdef const double* was = earlier.o
    cdef double* above = parent.total
    cdef double t, before, passing, stopping
    for i in range(count):
        change[i] = 0
    for q in range(n_points):
        t = points[q]
        before = (1 - earlier.z) / (earlier.z * (1 - t) + t)
        passing, stopping = (1 - child.z) / (child.z * (1 - t) + t) - before, -1 / (1 - t) - before
        if parent.next_side == 1:
            for i in range(count):
                change[i] += total[i] * (passing if o[i] != 0 else stopping)
                above[i] = total[i]
        else:
            for i in range(count):
                change[i] += total[i] * (passing if o[i] != 0 else stopping)
                above[i] += total[i]
        total += pitch
        above += pitch
    for i in range(count):
        credit[i] += change[i] * was[i]
