"""Predict many rows with small trees, by trying every split on a whole block of rows at once.

Each row carries the label of the node that it has reached, in one byte. A split relabels those of
its rows that go right, at three vector operations for 32 rows; then each row looks up its leaf.
"""

from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from fastmargin._kernels.predict.answer cimport Answer, for_scores, start_at_base
from fastmargin._kernels.predict.lanes cimport Block, fill_lanes
from fastmargin._kernels.predict.query cimport (
    Query, Rows, plus, prepare_block, read_block, release_block
)
from fastmargin._kernels.predict.ranks cimport ROOM
from fastmargin._kernels.predict.routes cimport Map
from fastmargin._kernels.predict.scales cimport ROWS
from fastmargin._kernels.predict.sweep_plan cimport PITCH, Layout, SweepPlan, Term, Test
from fastmargin._kernels.predict.totals cimport (
    GROUP, Outputs, add_group, load_totals, sort_by_output, store_totals
)
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task


cdef extern from "predict/byte_vectors.h" nogil:
    ctypedef struct Bytes "fm_bytes":
        pass
    Bytes repeat "fm_repeat" (uint32_t four) noexcept
    Bytes read_bytes "fm_read_bytes" (const uint8_t* source) noexcept
    void write_bytes "fm_write_bytes" (uint8_t* target, Bytes) noexcept
    Bytes both "fm_and" (Bytes, Bytes) noexcept
    Bytes move "fm_move" (Bytes at, Bytes origin, Bytes x, Bytes limit, Bytes to) noexcept


cdef enum:
    VECTORS = 8  # of labels, held in registers
    TESTS_PER_COLUMN = 32  # as much work as binning one value
    TESTS_PER_THREAD = 1 << 23  # about 0.3 ms, which repays waking it


cdef struct Worker:
    Block block
    uint8_t* labels  # of a group of trees
    double* totals  # of one output
    double* values  # of the block, for linear leaves


cdef struct Sweep:
    const Layout* layout
    const Rows* rows
    Worker* workers
    Answer answer
    Outputs outputs


def compiled_path():
    return COMPILED_PATH.decode()


def add_scores(SweepPlan plan not None, Query query not None, Team team not None, scores, base):
    """Add the trees' values to `scores`, after setting each row to `base` unless that is None."""
    if plan.routes is not query.routes:
        raise ValueError("The plan and the query are for different models.")
    cdef const Rows* rows = &query.rows
    cdef const Map* map = rows.map
    cdef Py_ssize_t n_splits = map.first_split[rows.stop_tree] - map.first_split[rows.first_tree]
    cdef Py_ssize_t threads = min(team.size, (rows.count + ROWS - 1) // ROWS), i
    cdef Py_ssize_t row_work = 1 + n_splits + rows.n_wanted * TESTS_PER_COLUMN
    cdef Sweep sweep
    threads = max(1, min(threads, rows.count * row_work // TESTS_PER_THREAD))
    sweep.layout, sweep.rows, sweep.answer = &plan.layout, rows, for_scores(query, scores, base)
    sweep.workers = <Worker*>query.arena.take(threads, sizeof(Worker))
    for i in range(threads):
        allocate(&sweep.workers[i], &sweep, query.arena)
    sweep.outputs = sort_by_output(rows, query.arena)
    team.run(sweep_blocks, &sweep, threads)


cdef int allocate(Worker* worker, const Sweep* sweep, Arena arena) except -1:
    cdef Py_ssize_t n_lanes = sweep.layout.n_lanes
    cdef Py_ssize_t n_ranked = 1 if sweep.rows.dense != NULL else sweep.rows.map.n_slots
    worker.block.bytes = <uint8_t*>arena.take(n_lanes + 7, ROWS)
    worker.block.lanes = <uint8_t**>arena.take(n_lanes, sizeof(uint8_t*))
    worker.block.ranks = <uint16_t*>arena.take(n_ranked, ROWS * sizeof(uint16_t))
    worker.block.room = <double*>arena.zeros(ROOM, sizeof(double))
    worker.labels = <uint8_t*>arena.take(GROUP, ROWS)
    worker.totals = <double*>arena.take(ROWS, sizeof(double))
    if sweep.layout.formulas != NULL:
        worker.values = <double*>arena.zeros(sweep.rows.map.n_slots + 1, PITCH * sizeof(double))
        prepare_block(sweep.rows, worker.values, PITCH)
    return 0


cdef void sweep_blocks(void* context, Member* member) noexcept nogil:
    cdef const Sweep* sweep = <Sweep*>context
    cdef const Rows* rows = sweep.rows
    cdef Worker* worker = &sweep.workers[member.rank]
    cdef Py_ssize_t start, count, k, n_outputs = rows.map.n_outputs
    while not interrupted(member):
        start = next_task(member) * ROWS
        count = min(ROWS, rows.count - start)
        if count <= 0:
            return
        fill_lanes(sweep.layout, rows, start, count, &worker.block)
        if sweep.layout.formulas == NULL and rows.map.width == 1:
            for k in range(n_outputs):
                add_output(sweep, worker, k, start, count)
            continue
        start_at_base(&sweep.answer, start, count)
        if sweep.layout.formulas == NULL:
            add_wide_leaves(sweep, worker, sweep.answer.scores + start * n_outputs, count)
        else:
            read_block(rows, start, count, worker.values, PITCH)
            add_linear_leaves(sweep, worker, sweep.answer.scores + start * n_outputs, count)
            release_block(rows, start, count, worker.values, PITCH)


cdef void add_output(
    const Sweep* sweep, Worker* worker, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef const double* values[GROUP]
    cdef Py_ssize_t first = sweep.outputs.ends[output], stop = sweep.outputs.ends[output + 1]
    cdef Py_ssize_t n_trees, j
    load_totals(&sweep.answer, output, start, count, worker.totals)
    while first < stop:
        n_trees = min(GROUP, stop - first)
        for j in range(n_trees):
            values[j] = label_rows(sweep, worker, sweep.outputs.trees[first + j], j, count)
        add_group(values, worker.labels, ROWS, n_trees, count, sweep.rows.single, worker.totals)
        first += n_trees
    store_totals(&sweep.answer, output, start, count, worker.totals)


cdef void add_wide_leaves(
    const Sweep* sweep, Worker* worker, double* scores, Py_ssize_t count
) noexcept nogil:
    cdef const Map* map = sweep.rows.map
    cdef Py_ssize_t tree, i, k, n_outputs = map.n_outputs, width = map.width
    cdef const double* values
    cdef const double* leaf
    cdef double* row
    for tree in range(sweep.rows.first_tree, sweep.rows.stop_tree):
        values = label_rows(sweep, worker, tree, 0, count)
        for i in range(count):
            row, leaf = scores + i * n_outputs + map.output[tree], values + worker.labels[i] * width
            for k in range(width):
                row[k] = plus(row[k], leaf[k], sweep.rows.single)


cdef void add_linear_leaves(
    const Sweep* sweep, Worker* worker, double* scores, Py_ssize_t count
) noexcept nogil:
    """Each row's sum has the terms and the order that it has in a walk."""
    cdef const Map* map = sweep.rows.map
    cdef Py_ssize_t tree, i, k, size, n_outputs = map.n_outputs
    cdef const uint8_t* labels = worker.labels
    cdef const double* x = worker.values
    cdef const double* values
    cdef const Term* terms
    cdef const Term* own
    cdef double* out
    cdef double total
    for tree in range(sweep.rows.first_tree, sweep.rows.stop_tree):
        values, out = label_rows(sweep, worker, tree, 0, count), scores + map.output[tree]
        terms, size = sweep.layout.formulas[tree].terms, sweep.layout.formulas[tree].size
        for i in range(count):
            own = terms + labels[i] * size
            total = own[0].coefficient
            for k in range(1, size):
                total += own[k].coefficient * x[own[k].place + i]
            if total - total != 0 and (not map.keeps_infinity or has_nan(own, size, x + i)):
                total = values[labels[i]]
            out[i * n_outputs] += total


cdef inline bint has_nan(const Term* terms, Py_ssize_t size, const double* row) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(1, size):
        if isnan(row[terms[k].place]):
            return True
    return False


cdef const double* label_rows(
    const Sweep* sweep, Worker* worker, Py_ssize_t tree, Py_ssize_t place, Py_ssize_t count
) noexcept nogil:
    """Write the rows' leaf labels at a place in the group, and return the values by label."""
    cdef const Map* map = sweep.rows.map
    cdef const Test* tests = sweep.layout.tests + map.first_split[tree]
    cdef Py_ssize_t n_tests = map.first_split[tree + 1] - map.first_split[tree], row = 0
    cdef uint8_t* labels = worker.labels + place * ROWS
    while row < count:
        if sweep.layout.masked[tree]:
            row += apply_tests(tests, n_tests, worker.block.lanes, row, labels, True)
        else:
            row += apply_tests(tests, n_tests, worker.block.lanes, row, labels, False)
    return sweep.layout.values + (map.first_split[tree] + tree) * map.width


cdef inline Py_ssize_t apply_tests(
    const Test* tests, Py_ssize_t n_tests, uint8_t** lanes, Py_ssize_t row, uint8_t* labels,
    bint masked,
) noexcept nogil:
    """Label as many rows as the registers hold, and return their number."""
    cdef Py_ssize_t size = sizeof(Bytes), n_vectors = min(VECTORS, ROWS // size), i, v
    cdef Bytes at[VECTORS]
    cdef Bytes origin, mask, limit, to, x
    cdef const uint8_t* lane
    cdef uint32_t fresh = 0
    for v in range(n_vectors):
        at[v] = repeat(0)
    for i in range(n_tests):
        fresh += 0x01010101
        lane, origin, to = lanes[tests[i].lane] + row, repeat(tests[i].label), repeat(fresh)
        mask, limit = repeat(tests[i].mask), repeat(tests[i].limit)
        for v in range(n_vectors):
            x = read_bytes(lane + v * size)
            at[v] = move(at[v], origin, both(x, mask) if masked else x, limit, to)
    for v in range(n_vectors):
        write_bytes(labels + row + v * size, at[v])
    return n_vectors * size
