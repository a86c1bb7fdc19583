"""What linear leaves add to the SHAP values of their constant values.

A term whose column is unknown counts at the leaf's mean of it, and a known column that is missing
leaves only the constant value. With z, o and f(t) as in `tree_shap`, and o = 0 for a term's missing
column, a leaf's excess over its value is worth  P(t) L(t)  when each column is known with
probability t. P is the product of every f, and L is the excess at the means plus, for each term,
coefficient * (x - mean) * o t / f(t). A column gets the integral of the derivative by its own t.
"""

from libc.stdint cimport int32_t

from fastmargin._kernels.explain.linear_leaf cimport (
    ROWS, Job, Player, Worker, credit_leaf, find_players
)
from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.routes cimport Map, Split, goes_right
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    WORK_PER_POLL = 1 << 14


def compiled_path():
    return COMPILED_PATH.decode()


def explain(
    Query query not None, Team team not None, result, const double[:, ::1] shares,
    const double[::1] means, const double[:, ::1] rules, Py_ssize_t most_points,
):
    """Add to a float64 `result` that `tree_shap.explain` has written.

    `rules` holds the quadrature rules of 1 to `most_points` points, one after another. Twice that
    number must cover the columns of any leaf's path and terms together.
    """
    cdef const Rows* rows = &query.rows
    cdef const Map* map = rows.map
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], n_nodes = map.first_node[map.n_trees]
    cdef Py_ssize_t i, side, threads = max(1, min(team.size, rows.count // ROWS))
    cdef int32_t child
    cdef Job job
    if map.terms.starts == NULL or len(means) != map.terms.starts[n_nodes]:
        raise ValueError("Expected a mean for each term.")
    if shares.shape[0] != n_splits or shares.shape[1] != 2:
        raise ValueError("Expected two shares for each split.")
    if len(rules) != 2 or rules.shape[1] != most_points * (most_points + 1) // 2:
        raise ValueError("Expected a quadrature rule of each size.")
    job.rows, job.side, job.has_pairs = rows, query.routes.n_columns + 1, result.ndim == 4
    shape = [map.n_outputs] + [job.side] * (1 + job.has_pairs)
    job.result = <double*>query.writable(result, True, tuple(shape))
    job.shares, job.means = &shares[0, 0], &means[0]
    job.points, job.weights = &rules[0, 0], &rules[1, 0]
    job.edge_into = <Py_ssize_t*>query.arena.take(n_nodes + n_splits, sizeof(Py_ssize_t)) + n_nodes
    for i in range(map.n_trees):
        job.edge_into[map.root[i]] = -1
    for i in range(n_splits):
        for side in range(2):
            child = map.splits[i].child[side]
            job.edge_into[child] = 2 * i + side
    job.workers = <Worker*>query.arena.take(threads, sizeof(Worker))
    for i in range(threads):
        job.workers[i] = new_worker(query.arena, map, query.routes.most_leaves, 2 * most_points)
    team.run(explain_blocks, &job, threads)


cdef Worker new_worker(
    Arena arena, const Map* map, Py_ssize_t most_leaves, Py_ssize_t most_players
) except *:
    cdef Worker worker
    worker.values = <double*>arena.zeros(map.n_slots, ROWS * sizeof(double))
    worker.right = <double*>arena.take(most_leaves, ROWS * sizeof(double))
    worker.players = <Player*>arena.take(most_players, sizeof(Player))
    worker.player_of = <int32_t*>arena.zeros(map.n_slots, sizeof(int32_t))
    return worker


cdef void explain_blocks(void* context, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const Rows* rows = job.rows
    cdef const Map* map = rows.map
    cdef Worker worker = job.workers[member.rank]
    cdef Py_ssize_t tree, node, work = 0
    prepare_block(rows, worker.values, ROWS)
    while True:
        worker.start = next_task(member) * ROWS
        worker.count = min(ROWS, rows.count - worker.start)
        if worker.count <= 0:
            return
        read_block(rows, worker.start, worker.count, worker.values, ROWS)
        for tree in range(rows.first_tree, rows.stop_tree):
            decide(map, &worker, tree)
            for node in range(map.first_node[tree], map.first_node[tree + 1]):
                if map.terms.starts[node] == map.terms.starts[node + 1]:
                    continue
                find_players(job, &worker, tree, node)
                credit_leaf(job, &worker, map.output[tree])
                work += 1 + worker.n_players * worker.n_players
                if work >= WORK_PER_POLL:
                    work = 0
                    if interrupted(member):
                        return
        release_block(rows, worker.start, worker.count, worker.values, ROWS)


cdef inline void decide(const Map* map, Worker* worker, Py_ssize_t tree) noexcept nogil:
    cdef Py_ssize_t first = map.first_split[tree], k, i, slot
    cdef const Split* split
    for k in range(map.first_split[tree + 1] - first):
        split = &map.splits[first + k]
        slot = split.slot
        for i in range(ROWS):
            worker.right[k * ROWS + i] = goes_right(map, split, worker.values[slot * ROWS + i])
