"""Predict by walking down the trees: for a few rows, and for models that no plan fits.

Many (row, tree) pairs take one step in turn and drop out at their leaf. No branch depends on the
way that they go, and their cache misses overlap.
"""

from libc.stdint cimport int32_t, uint16_t, uint32_t

from fastmargin._kernels.predict.answer cimport (
    Answer, for_nodes, for_scores, report_leaves, start_at_base
)
from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.routes cimport Split, Map, goes_right
from fastmargin._kernels.runtime.system cimport prefetch
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    WALKERS = 1024
    BATCH = 8
    BLOCK_VALUES = 1 << 15
    PAIRS_PER_THREAD = 1 << 13
    STEPS_PER_POLL = 1 << 20


cdef struct Walkers:
    int32_t at[WALKERS]
    uint32_t who[WALKERS]  # the pair in the high half, and its row in the low
    int32_t reached[WALKERS]  # for each pair


cdef struct Walk:
    Answer answer
    Py_ssize_t block_rows
    Py_ssize_t pitch
    double* blocks  # one for each thread


def add_scores(Query query not None, Team team not None, scores, base):
    """Add the trees' values to `scores`, after setting each row to `base` unless that is None."""
    run(query, for_scores(query, scores, base), team)


def find_nodes(Query query not None, Team team not None, nodes):
    """Write the leaf that each row reaches in each tree, as a node of the whole model."""
    run(query, for_nodes(query, nodes), team)


cdef int run(Query query, Answer answer, Team team) except -1:
    cdef const Rows* rows = &query.rows
    cdef Py_ssize_t n_slots = max(1, rows.map.n_slots)
    cdef Py_ssize_t pairs = rows.count * (rows.stop_tree - rows.first_tree)
    cdef Py_ssize_t threads = max(1, min(team.size, pairs // PAIRS_PER_THREAD, rows.count))
    cdef Walk walk
    walk.answer = answer
    walk.block_rows = max(16, min(BLOCK_VALUES // n_slots, WALKERS))
    walk.block_rows = max(1, min(walk.block_rows, (rows.count + threads - 1) // threads))
    walk.pitch = walk.block_rows | 1  # odd, or the slots of a row would share a cache set
    walk.blocks = <double*>query.arena.take(threads * n_slots * walk.pitch, sizeof(double))
    return team.run(walk_blocks, &walk, threads)


cdef void walk_blocks(void* context, Member* member) noexcept nogil:
    cdef const Walk* walk = <Walk*>context
    cdef const Rows* rows = walk.answer.rows
    cdef double* block = walk.blocks + member.rank * rows.map.n_slots * walk.pitch
    cdef Py_ssize_t start, count, steps = 0
    prepare_block(rows, block, walk.pitch)
    while True:
        start = next_task(member) * walk.block_rows
        count = min(walk.block_rows, rows.count - start)
        if count <= 0:
            return
        start_at_base(&walk.answer, start, count)
        read_block(rows, start, count, block, walk.pitch)
        if not walk_trees(walk, member, block, start, count, &steps):
            return
        release_block(rows, start, count, block, walk.pitch)


cdef bint walk_trees(
    const Walk* walk, Member* member, const double* block, Py_ssize_t start, Py_ssize_t count,
    Py_ssize_t* steps,
) noexcept nogil:
    """Take one block through the trees, as many at once as there are walkers for."""
    cdef const Rows* rows = walk.answer.rows
    cdef Walkers walkers
    cdef Py_ssize_t tree = rows.first_tree, n_trees, active
    while tree < rows.stop_tree:
        n_trees = min(WALKERS // count, rows.stop_tree - tree)
        active = start_at_roots(rows.map.root + tree, n_trees, count, &walkers)
        steps[0] += n_trees * count
        while True:
            if steps[0] >= STEPS_PER_POLL:
                steps[0] = 0
                if interrupted(member):
                    return False
            if active == 0:
                break
            steps[0] += active
            active = step_all(rows.map, block, walk.pitch, &walkers, active)
        report_leaves(&walk.answer, block, walk.pitch, walkers.reached, tree, n_trees, start, count)
        tree += n_trees
    return True


cdef inline Py_ssize_t start_at_roots(
    const int32_t* roots, Py_ssize_t n_trees, Py_ssize_t count, Walkers* walkers
) noexcept nogil:
    cdef Py_ssize_t tree, row, active = 0
    if count == 1:
        for tree in range(n_trees):
            walkers.at[active] = walkers.reached[tree] = roots[tree]
            walkers.who[active] = tree << 16
            active += roots[tree] >= 0
        return active
    for tree in range(n_trees):
        for row in range(count):
            walkers.at[active + row] = walkers.reached[tree * count + row] = roots[tree]
            walkers.who[active + row] = (tree * count + row) << 16 | row
        active += count if roots[tree] >= 0 else 0
    return active


cdef inline Py_ssize_t step_all(
    const Map* map, const double* block, Py_ssize_t pitch, Walkers* walkers, Py_ssize_t active
) noexcept nogil:
    """Move each walker to a child, keep those that are not at a leaf, and return their number."""
    cdef Py_ssize_t i, kept = 0
    for i in range(active // BATCH):
        kept = step(map, block, pitch, walkers, i * BATCH, BATCH, kept)
    for i in range(active // BATCH * BATCH, active):
        kept = step(map, block, pitch, walkers, i, 1, kept)
    return kept


cdef inline Py_ssize_t step(
    const Map* map, const double* block, Py_ssize_t pitch, Walkers* walkers, Py_ssize_t first,
    Py_ssize_t count, Py_ssize_t kept,
) noexcept nogil:
    # All loads come first, since a CPU may hold them back behind stores to places not yet known.
    cdef int32_t at[BATCH]
    cdef uint32_t who[BATCH]
    cdef const Split* splits = map.splits
    cdef const Split* split
    cdef Py_ssize_t i
    for i in range(count):
        split, who[i] = &splits[walkers.at[first + i]], walkers.who[first + i]
        at[i] = split.child[goes_right(map, split, block[split.slot * pitch + <uint16_t>who[i]])]
    for i in range(count):
        prefetch(&splits[max(at[i], 0)])
        walkers.reached[who[i] >> 16] = walkers.at[kept] = at[i]
        walkers.who[kept] = who[i]
        kept += at[i] >= 0
    return kept
