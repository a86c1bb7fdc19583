"""Predict many rows on masks that have one bit for each row of a block.

Number a tree's leaves from the left, and let M(n) be the rows that end at leaf n or beyond. A split
whose leaves run from `first` to before `beyond`, with those from `own` on its right, then gives

    M(own) = M(beyond) | M(first) & ~left

Going from leaf n - 1 to leaf n flips one bit of the Gray code: the lowest that is set in n. So each
M(n) is XORed into one plane of bits, and the planes end up spelling the code of every row's leaf.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.predict.answer cimport (
    Answer, for_nodes, for_scores, report_leaves, start_at_base
)
from fastmargin._kernels.predict.bitwise_plan cimport (
    ALL_LEAVES, BLOCK_ROWS, NO_ROWS, WORDS, BitwisePlan, Program, Step
)
from fastmargin._kernels.predict.query cimport Query, Rows, prepare_block, read_block, release_block
from fastmargin._kernels.predict.rank_masks cimport (
    BYTES, Block, ConstMask, Mask, fill_sets, fill_table
)
from fastmargin._kernels.predict.ranks cimport ROOM
from fastmargin._kernels.predict.routes cimport Map
from fastmargin._kernels.predict.scales cimport ROWS
from fastmargin._kernels.predict.totals cimport (
    GROUP, Outputs, add_group, load_totals, sort_by_output, store_totals
)
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    PITCH = BLOCK_ROWS + 8  # between the slots of a block of values, which so share no cache set
    LABEL_PITCH = BLOCK_ROWS + 32  # likewise between the trees of a group
    WORK_PER_THREAD = 1 << 19  # about 0.3 ms with the reading and adding, which repays waking it


cdef struct Worker:
    Block block
    uint64_t* stack
    uint16_t* labels  # of a group of trees
    double* totals  # of one output
    int32_t* reached  # ~node for each row
    double* values  # of the block, for linear leaves; otherwise NULL


cdef struct Job:
    const Program* program
    Answer answer
    Outputs outputs
    Worker* workers


def compiled_path():
    return COMPILED_PATH.decode()


def add_scores(BitwisePlan plan not None, Query query not None, Team team not None, scores, base):
    """Add the trees' values to `scores`, after setting each row to `base` unless that is None."""
    run(plan, query, for_scores(query, scores, base), team)


def find_nodes(BitwisePlan plan not None, Query query not None, Team team not None, nodes):
    """Write the leaf that each row reaches in each tree, as a node of the whole model."""
    run(plan, query, for_nodes(query, nodes), team)


cdef int run(BitwisePlan plan, Query query, Answer answer, Team team) except -1:
    cdef double work = plan.work(query)
    cdef const Rows* rows = &query.rows
    cdef Py_ssize_t threads = min(team.size, (rows.count + BLOCK_ROWS - 1) // BLOCK_ROWS), i
    threads = <Py_ssize_t>max(1, min(threads, work / WORK_PER_THREAD))
    cdef Job job = Job(&plan.program, answer, sort_by_output(rows, query.arena), NULL)
    job.workers = <Worker*>query.arena.zeros(threads, sizeof(Worker))
    for i in range(threads):
        allocate(&job.workers[i], &job, query.arena)
    return team.run(take_blocks, &job, threads)


cdef int allocate(Worker* worker, const Job* job, Arena arena) except -1:
    cdef const Rows* rows = job.answer.rows
    cdef Py_ssize_t n_slots = rows.map.n_slots, n_ranked = 1 if rows.dense != NULL else n_slots
    worker.block.table = <uint64_t*>arena.take(job.program.first_mask[n_slots], sizeof(uint64_t))
    memset(worker.block.table + NO_ROWS, 0, BYTES)
    worker.block.ranks = <uint16_t*>arena.take(n_ranked, ROWS * sizeof(uint16_t))
    worker.block.room = <double*>arena.zeros(ROOM, sizeof(double))
    worker.stack = <uint64_t*>arena.zeros(job.program.stack_words, sizeof(uint64_t))
    memset(worker.stack + ALL_LEAVES, 0xFF, BYTES)
    worker.labels = <uint16_t*>arena.take(GROUP, LABEL_PITCH * sizeof(uint16_t))
    worker.totals = <double*>arena.take(BLOCK_ROWS, sizeof(double))
    worker.reached = <int32_t*>arena.take(BLOCK_ROWS, sizeof(int32_t))
    if rows.map.terms.starts != NULL and job.answer.scores != NULL:
        worker.values = <double*>arena.take(n_slots, PITCH * sizeof(double))
        prepare_block(rows, worker.values, PITCH)
    return 0


cdef void take_blocks(void* context, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const Rows* rows = job.answer.rows
    cdef Worker worker = job.workers[member.rank]
    cdef Py_ssize_t start, count, k
    while not interrupted(member):
        start = next_task(member) * BLOCK_ROWS
        count = min(BLOCK_ROWS, rows.count - start)
        if count <= 0:
            return
        fill_table(job.program, rows, start, count, &worker.block)
        if job.program.values == NULL or job.answer.scores == NULL:
            report_block(job, &worker, start, count)
        else:
            for k in range(rows.map.n_outputs):
                add_output(job, &worker, k, start, count)


cdef void add_output(
    const Job* job, Worker* worker, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef const double* values[GROUP]
    cdef const Rows* rows = job.answer.rows
    cdef Py_ssize_t first = job.outputs.ends[output], stop = job.outputs.ends[output + 1]
    cdef Py_ssize_t n_trees, tree, j
    load_totals(&job.answer, output, start, count, worker.totals)
    while first < stop:
        n_trees = min(GROUP, stop - first)
        for j in range(n_trees):
            tree = job.outputs.trees[first + j]
            label_rows(rows.map, job.program, tree, worker, worker.labels + j * LABEL_PITCH)
            values[j] = job.program.values + job.program.first_leaf[tree]
        add_group(values, worker.labels, LABEL_PITCH, n_trees, count, rows.single, worker.totals)
        first += n_trees
    store_totals(&job.answer, output, start, count, worker.totals)


cdef void report_block(
    const Job* job, Worker* worker, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """For leaves that are wide or linear, or are themselves the answer."""
    cdef const Rows* rows = job.answer.rows
    cdef const int32_t* leaves
    cdef const uint16_t* labels = worker.labels
    cdef int32_t* reached = worker.reached
    cdef Py_ssize_t tree, i
    start_at_base(&job.answer, start, count)
    if worker.values != NULL:
        read_block(rows, start, count, worker.values, PITCH)
    for tree in range(rows.first_tree, rows.stop_tree):
        label_rows(rows.map, job.program, tree, worker, worker.labels)
        leaves = job.program.leaves + job.program.first_leaf[tree]
        for i in range(count):
            reached[i] = leaves[labels[i]]
        report_leaves(&job.answer, worker.values, PITCH, reached, tree, 1, start, count)
    if worker.values != NULL:
        release_block(rows, start, count, worker.values, PITCH)


cdef void label_rows(
    const Map* map, const Program* program, Py_ssize_t tree, Worker* worker, uint16_t* labels
) noexcept nogil:
    """The planes are clear before and after."""
    cdef const Step* steps = program.steps + map.first_split[tree]
    cdef Py_ssize_t n_steps = map.first_split[tree + 1] - map.first_split[tree], i
    cdef uint8_t* low = <uint8_t*>worker.stack
    cdef uint8_t* high = low + BLOCK_ROWS
    fill_sets(program, tree, worker.block.table)
    if worker.block.missing:
        take_steps(steps, n_steps, worker.block.table, worker.stack, True)
    else:
        take_steps(steps, n_steps, worker.block.table, worker.stack, False)
    transpose(<uint64_t*>low)
    for i in range(BLOCK_ROWS):
        labels[i], low[i] = low[i], 0
    if n_steps >= 256:
        transpose(<uint64_t*>high)
        for i in range(BLOCK_ROWS):
            labels[i], high[i] = labels[i] | high[i] << 8, 0


cdef inline void take_steps(
    const Step* steps, Py_ssize_t count, const uint64_t* table, uint64_t* stack, bint missing
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        take_step(
            table + steps[i].left, table + (steps[i].missing if missing else steps[i].left),
            stack + steps[i].first, stack + steps[i].beyond, stack + steps[i].own,
            stack + steps[i].plane,
        )


cdef inline void take_step(
    ConstMask left, ConstMask missing, ConstMask first, ConstMask beyond, Mask own, Mask plane
) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(WORDS):
        own[word] = beyond[word] | first[word] & ~(left[word] | missing[word])
        plane[word] ^= own[word]


cdef inline void transpose(uint64_t* planes) noexcept nogil:
    """Turn eight planes into a byte for each row: bit b of plane k swaps with bit k of plane b."""
    swap_bits(planes, 1, 0x5555555555555555ULL)
    swap_bits(planes, 2, 0x3333333333333333ULL)
    swap_bits(planes, 4, 0x0F0F0F0F0F0F0F0FULL)


cdef inline void swap_bits(uint64_t* planes, Py_ssize_t gap, uint64_t lower) noexcept nogil:
    cdef Py_ssize_t group, i
    cdef uint64_t* words
    cdef uint64_t change
    for group in range(4 // gap):
        words = planes + 2 * group * gap * WORDS
        for i in range(gap * WORDS):
            change = (words[i] >> gap ^ words[gap * WORDS + i]) & lower
            words[i] ^= change << gap
            words[gap * WORDS + i] ^= change
