"""Predict by walking down the trees: for a few rows, and for trees of any size.

Many (row, tree) pairs take one step in turn and drop out at their leaf. No branch depends on the
way that they go, and their cache misses overlap.
"""

from libc.stdint cimport int32_t, uint16_t, uint32_t
from libc.string cimport memcpy

from fastmargin._kernels.predict.query cimport (
    Query, Rows, plus, prepare_block, read_block, release_block
)
from fastmargin._kernels.predict.routes cimport Split, Map, goes_right, leaf_output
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
    const Rows* rows
    Py_ssize_t block_rows
    Py_ssize_t pitch
    double* blocks  # one for each thread
    const double* base  # or NULL, to add to the scores that are there
    double* scores  # or NULL, to report nodes
    int32_t* nodes


def add_scores(Query query not None, Team team not None, scores, base):
    """Add the trees' values to `scores`, after setting each row to `base` unless that is None."""
    cdef Walk walk
    walk.scores = <double*>query.writable(scores, True, (query.rows.map.n_outputs,))
    walk.base, walk.nodes = query.base_scores(base), NULL
    run(&walk, query, team)


def find_nodes(Query query not None, Team team not None, nodes):
    """Write the leaf that each row reaches in each tree, as a node of the whole model."""
    cdef Walk walk
    cdef Py_ssize_t n_trees = query.rows.stop_tree - query.rows.first_tree
    walk.nodes = <int32_t*>query.writable(nodes, False, (n_trees,))
    walk.base = walk.scores = NULL
    run(&walk, query, team)


cdef int run(Walk* walk, Query query, Team team) except -1:
    cdef const Rows* rows = &query.rows
    cdef Py_ssize_t n_slots = max(1, rows.map.n_slots)
    cdef Py_ssize_t pairs = rows.count * (rows.stop_tree - rows.first_tree)
    cdef Py_ssize_t threads = max(1, min(team.size, pairs // PAIRS_PER_THREAD, rows.count))
    walk.rows = rows
    walk.block_rows = max(16, min(BLOCK_VALUES // n_slots, WALKERS))
    walk.block_rows = max(1, min(walk.block_rows, (rows.count + threads - 1) // threads))
    walk.pitch = walk.block_rows | 1  # odd, or the slots of a row would share a cache set
    walk.blocks = <double*>query.arena.take(threads * n_slots * walk.pitch, sizeof(double))
    return team.run(walk_blocks, walk, threads)


cdef void walk_blocks(void* context, Member* member) noexcept nogil:
    cdef const Walk* walk = <Walk*>context
    cdef const Rows* rows = walk.rows
    cdef double* block = walk.blocks + member.rank * rows.map.n_slots * walk.pitch
    cdef Py_ssize_t start, count, i, n_outputs = rows.map.n_outputs, steps = 0
    prepare_block(rows, block, walk.pitch)
    while True:
        start = next_task(member) * walk.block_rows
        count = min(walk.block_rows, rows.count - start)
        if count <= 0:
            return
        if walk.base != NULL:
            for i in range(start, start + count):
                memcpy(walk.scores + i * n_outputs, walk.base, n_outputs * sizeof(double))
        read_block(rows, start, count, block, walk.pitch)
        if not walk_trees(walk, member, block, start, count, &steps):
            return
        release_block(rows, start, count, block, walk.pitch)


cdef bint walk_trees(
    const Walk* walk, Member* member, const double* block, Py_ssize_t start, Py_ssize_t count,
    Py_ssize_t* steps,
) noexcept nogil:
    """Take one block through the trees, as many at once as there are walkers for."""
    cdef const Rows* rows = walk.rows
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
        if walk.scores == NULL:
            write_nodes(walk, walkers.reached, tree, n_trees, start, count)
        elif rows.map.terms.starts != NULL:
            add_linear_leaves(walk, block, walkers.reached, tree, n_trees, start, count)
        elif rows.single:
            add_values(walk, walkers.reached, tree, n_trees, start, count, True)
        else:
            add_values(walk, walkers.reached, tree, n_trees, start, count, False)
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


cdef inline void add_values(
    const Walk* walk, const int32_t* reached, Py_ssize_t first_tree, Py_ssize_t n_trees,
    Py_ssize_t start, Py_ssize_t count, bint single,
) noexcept nogil:
    cdef const Map* map = walk.rows.map
    cdef Py_ssize_t tree, row, k, width = map.width, n_outputs = map.n_outputs
    cdef double* scores
    cdef double* own
    cdef const double* value
    cdef double total
    if n_outputs == 1 and count == 1:
        total = walk.scores[start]
        for tree in range(n_trees):
            total = plus(total, map.value[~reached[tree]], single)
        walk.scores[start] = total
        return
    for tree in range(n_trees):
        scores = walk.scores + start * n_outputs + map.output[first_tree + tree]
        if width == 1:
            for row in range(count):
                own = scores + row * n_outputs
                own[0] = plus(own[0], map.value[~reached[row]], single)
        else:
            for row in range(count):
                prefetch(map.value + ~reached[min(row + 16, count - 1)] * width)
                value, own = map.value + ~reached[row] * width, scores + row * n_outputs
                for k in range(width):
                    own[k] = plus(own[k], value[k], single)
        reached += count


cdef void add_linear_leaves(
    const Walk* walk, const double* block, const int32_t* reached, Py_ssize_t first_tree,
    Py_ssize_t n_trees, Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef const Map* map = walk.rows.map
    cdef Py_ssize_t tree, row, n_outputs = map.n_outputs
    cdef double* scores
    for tree in range(n_trees):
        scores = walk.scores + start * n_outputs + map.output[first_tree + tree]
        for row in range(count):
            scores[row * n_outputs] += leaf_output(map, ~reached[row], block + row, walk.pitch)
        reached += count


cdef inline void write_nodes(
    const Walk* walk, const int32_t* reached, Py_ssize_t first_tree, Py_ssize_t n_trees,
    Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t tree, row, pitch = walk.rows.stop_tree - walk.rows.first_tree
    cdef int32_t* nodes = walk.nodes + start * pitch + first_tree - walk.rows.first_tree
    for row in range(count):
        for tree in range(n_trees):
            nodes[row * pitch + tree] = ~reached[tree * count + row]
