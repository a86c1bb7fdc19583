"""Grow the trees of a forest, each on one thread, and write them out as flat arrays."""

import numpy as np

from libc.stdint cimport INT32_MAX, int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.forest.bagging cimport count_draws
from fastmargin._kernels.forest.harvest cimport Harvest, write_trees
from fastmargin._kernels.forest.tree cimport grow_tree, release
from fastmargin._kernels.forest.types cimport (
    GROUPS, Bench, Bud, Limits, Load, Problem, Tally, Target, Tree
)
from fastmargin._kernels.tree.features cimport Arena, Features
from fastmargin._kernels.runtime.system cimport atomic_fetch_add, atomic_load, atomic_store
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task, wait_a_little

cdef enum:
    CODES_PER_THREAD = 1 << 14
    NODES_PER_THREAD = 1 << 14


cdef struct Growth:
    Bench* benches
    Tree* trees
    int64_t n_trees
    int64_t n_grown
    int64_t out_of_memory
    void* report


cdef class Grove:
    """The data and the limits of a forest. `n_classes` is 1 in regression."""

    cdef Problem problem
    cdef Features features
    cdef object borrowed
    cdef Tree* trees
    cdef Py_ssize_t n_trees
    cdef Arena arena

    def __cinit__(
        self, Features features not None, const double[::1] y not None, const double[::1] weight,
        int32_t n_classes, Limits limits,
    ):
        if not 0 < features.n_rows == len(y) or (weight is not None and len(weight) != len(y)):
            raise ValueError("Expected a target and a weight for each of one or more rows.")
        if n_classes < 1 or (n_classes > 1 and not 0 <= np.min(y) <= np.max(y) < n_classes):
            raise ValueError(f"The class codes must be below {n_classes}.")
        if limits.min_leaf < 1 or limits.n_draws < 0 or (limits.balances and n_classes == 1):
            raise ValueError(f"These limits are impossible: {limits}.")
        self.features, self.borrowed = features, (y, weight)
        self.problem = Problem(
            features.at, &y[0], NULL, features.count, features.n_rows, n_classes,
            features.is_sparse, limits,
        )
        if weight is not None:
            self.problem.weight = &weight[0]

    def __dealloc__(self):
        self.clear()

    cdef void clear(self) noexcept:
        cdef Py_ssize_t t
        for t in range(self.n_trees):
            release(&self.trees[t])
        self.n_trees = 0

    def draws(self, Py_ssize_t tree):
        """How often a tree draws each row."""
        draws = np.empty(self.problem.n_rows, np.uint32)
        cdef uint32_t[::1] view = draws
        count_draws(&self.problem, tree, &view[0])
        return draws

    def grow(self, Py_ssize_t n_trees, Team team not None, report=None):
        """`report` is told now and then how many trees are done."""
        cdef Arena scratch = Arena()
        cdef double codes = <double>n_trees * self.problem.n_rows * self.problem.n_features
        cdef Py_ssize_t rank, threads = max(1, min(team.size, n_trees))
        threads = <Py_ssize_t>min(<double>threads, 1 + codes / CODES_PER_THREAD)
        self.clear()
        self.arena = Arena()
        self.trees, self.n_trees = <Tree*>self.arena.take(n_trees, sizeof(Tree)), n_trees
        cdef Growth growth = Growth(NULL, self.trees, n_trees, 0, 0, NULL)
        if report is not None:
            growth.report = <void*>report
        growth.benches = <Bench*>scratch.take(threads, sizeof(Bench))
        for rank in range(threads):
            equip(&growth.benches[rank], &self.problem, self.features.largest_size, scratch)
        team.run(grow_trees, &growth, threads)
        if growth.out_of_memory:
            raise MemoryError("The trees outgrew the memory. Limit their number or their size.")

    def harvest(self, bins, double value_unit, double weight_unit, double gain_unit, Team team):
        """The fields of Trees. Each tree is freed once it is written, to keep the peak low."""
        cdef Harvest harvest
        cdef Py_ssize_t t, n_trees = self.n_trees
        starts = np.cumsum([0] + [self.trees[t].n_nodes for t in range(n_trees)], dtype=np.int64)
        firsts = np.cumsum([0] + [self.trees[t].n_levels for t in range(n_trees)], dtype=np.int64)
        n_nodes, n_levels = starts[n_trees], firsts[n_trees]
        if n_nodes >= INT32_MAX:
            raise ValueError(f"A model holds fewer than 2**31 nodes, not {n_nodes}.")
        if len(bins.columns) != self.problem.n_features:
            raise ValueError("These are not the bins of the features.")
        fields = {"starts": starts, "outputs": np.zeros(n_trees, np.int32)}
        harvest.column = <int32_t*>add_field(fields, "column", n_nodes, np.int32)
        harvest.threshold = <double*>add_field(fields, "threshold", n_nodes, np.float64)
        harvest.missing_left = <uint8_t*>add_field(fields, "missing_left", n_nodes, np.bool_)
        harvest.left = <int32_t*>add_field(fields, "left", n_nodes, np.int32)
        harvest.right = <int32_t*>add_field(fields, "right", n_nodes, np.int32)
        harvest.gain = <double*>add_field(fields, "gain", n_nodes, np.float64)
        harvest.count = <int64_t*>add_field(fields, "count", n_nodes, np.int64)
        harvest.weight = <double*>add_field(fields, "weight", n_nodes, np.float64)
        harvest.level_starts = <int64_t*>add_field(fields, "level_starts", n_nodes + 1, np.int64)
        harvest.levels = <int32_t*>add_field(fields, "levels", n_levels, np.int32)
        shape = (n_nodes, self.problem.n_classes)
        harvest.value = <double*>add_field(fields, "value", shape, np.float64)
        harvest.problem, harvest.trees, harvest.n_trees = &self.problem, self.trees, n_trees
        harvest.first_nodes = <int64_t*>address(starts, np.int64)
        harvest.first_levels = <int64_t*>address(firsts, np.int64)
        harvest.columns = <int32_t*>address(bins.columns, np.int32)
        harvest.offsets = <int64_t*>address(bins.offsets, np.int64)
        harvest.upper_edges = <double*>address(bins.upper_edges, np.float64)
        harvest.value_unit, harvest.weight_unit = value_unit, weight_unit
        harvest.gain_unit, harvest.level_starts[0] = gain_unit, 0
        team.run(write_trees, &harvest, min(n_trees, n_nodes // NODES_PER_THREAD))
        self.clear()
        return fields


cdef int equip(Bench* bench, const Problem* problem, Py_ssize_t n_bins, Arena arena) except -1:
    cdef Py_ssize_t i, n_rows = problem.n_rows, width = problem.n_classes + 1
    cdef Py_ssize_t cell = width * sizeof(int64_t)
    n_bins = max(n_bins, <Py_ssize_t>GROUPS)
    bench.problem = problem
    bench.node.totals, bench.running = <int64_t*>arena.take(1, cell), <int64_t*>arena.take(1, cell)
    bench.targets = <Target*>arena.take(n_rows, sizeof(Target), False)
    for i in range(2):
        bench.buffers[i] = <uint32_t*>arena.take(n_rows, sizeof(uint32_t), False)
    bench.gathered = <Target*>arena.take(n_rows, sizeof(Target), False)
    bench.loads = <Load*>arena.take(n_rows, sizeof(Load), False)
    bench.bins = <uint16_t*>arena.take(n_rows, sizeof(uint16_t), False)
    bench.class_weights = <double*>arena.take(width, sizeof(double))
    bench.class_words = <int32_t*>arena.take(width, sizeof(int32_t))
    bench.table = <int64_t*>arena.take(n_bins, cell)
    bench.occupied = <uint64_t*>arena.take(n_bins // 64 + 1, sizeof(uint64_t))
    bench.tally, bench.groups = new_tally(n_bins, cell, arena), new_tally(GROUPS, cell, arena)
    bench.leanings = <double*>arena.take(max(n_bins, width), sizeof(double))
    bench.levels = <uint16_t*>arena.take(n_bins, sizeof(uint16_t))
    bench.goes_right = <int8_t*>arena.take(n_bins, 1)
    bench.order = <int32_t*>arena.take(problem.n_features, sizeof(int32_t))
    bench.swaps = <int32_t*>arena.take(problem.n_features, sizeof(int32_t))
    bench.buds = <Bud*>arena.take(n_rows // 2, sizeof(Bud), False)  # each holds two rows or more
    for i in range(problem.n_features):
        bench.order[i] = i
    if problem.is_sparse:
        bench.places = <uint32_t*>arena.take(n_rows, sizeof(uint32_t))
        bench.entries = <uint32_t*>arena.take(n_rows, sizeof(uint32_t), False)
        bench.entry_loads = <Load*>arena.take(n_rows, sizeof(Load), False)
        bench.marks = <uint8_t*>arena.take(n_rows, 1)
    return 0


cdef Tally new_tally(Py_ssize_t n_bins, Py_ssize_t cell, Arena arena) except *:
    cdef uint16_t* bins = <uint16_t*>arena.take(n_bins, sizeof(uint16_t))
    return Tally(bins, <int64_t*>arena.take(n_bins, cell, False), 0)


cdef void grow_trees(void* context, Member* member) noexcept nogil:
    cdef Growth* growth = <Growth*>context
    cdef Bench bench = growth.benches[member.rank]  # a copy shares no cache line
    cdef int64_t attempt = 0, index = next_task(member)
    bench.member = member
    while index < growth.n_trees and not bench.stopped:
        if not grow_tree(&bench, index, &growth.trees[index]):
            atomic_store(&growth.out_of_memory, 1)
            atomic_store(&member.board.stopped.value, 1)
            return
        atomic_fetch_add(&growth.n_grown, 1)
        if member.polls and growth.report != NULL and not bench.stopped:
            report_progress(growth, member)
        index = next_task(member)
    # Only this thread can hear Ctrl-C, so it listens until the last tree is done.
    while member.polls and atomic_load(&growth.n_grown) < growth.n_trees:
        if interrupted(member):
            return
        wait_a_little(member.board, attempt)
        attempt += 1


cdef void report_progress(Growth* growth, Member* member) noexcept with gil:
    try:
        (<object>growth.report)(atomic_load(&growth.n_grown))
    except BaseException as error:
        (<Team>member.board.team).abort(error)


cdef void* address(array, dtype) except? NULL:
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise ValueError(f"Expected a contiguous array of {np.dtype(dtype)}.")
    return <void*><size_t>array.ctypes.data


cdef void* add_field(dict fields, str name, shape, dtype) except? NULL:
    fields[name] = np.empty(shape, dtype)
    return address(fields[name], dtype)
