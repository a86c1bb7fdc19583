"""Grow the trees of a forest, each on one thread, and write them out as flat arrays."""

import numpy as np

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.forest.bagging cimport count_draws
from fastmargin._kernels.forest.grow_tree cimport empty_like, grow_tree, release
from fastmargin._kernels.forest.occupancy cimport LISTED_AT_ONCE
from fastmargin._kernels.forest.records cimport ROWS_PER_BLOCK, copy_block, plan_records
from fastmargin._kernels.forest.types cimport (
    COPIES, COPY_WORDS, GROUPS, LANES, PAIR, Addend, Drawn, Histogram, Leaf, Limits, Problem,
    Target, Tree, Value, Workspace,
)
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH, atomic_fetch_add, atomic_load
from fastmargin._kernels.runtime.team cimport (
    Member, Team, call_python, interrupted, next_task, wait_a_little
)
from fastmargin._kernels.tree.features cimport Features
from fastmargin._kernels.tree.flat_trees cimport FlatNode, FlatTrees

cdef enum:
    CODES_PER_THREAD = 1 << 14
    NODES_PER_THREAD = 1 << 14

OUT_OF_MEMORY = "The trees outgrew the memory. Limit their number or their size."


def compiled_path():
    return COMPILED_PATH.decode()


cdef class ForestGrower:
    """The data and the limits of a forest. `n_classes` is 1 in regression."""

    cdef Problem problem
    cdef Features features
    cdef object borrowed
    cdef Tree* trees
    cdef Py_ssize_t n_trees
    cdef Arena arena
    cdef Workspace* spaces  # one for each thread, while trees grow
    cdef int64_t n_grown
    cdef object report
    cdef FlatTrees flat  # while they are written
    cdef const double* zeros  # a node's values, before those that it has are filled in

    def __cinit__(
        self, Features features not None, const double[::1] y not None, const double[::1] weight,
        int32_t n_classes, Limits limits,
    ):
        if not 0 < features.n_rows == len(y) or (weight is not None and len(weight) != len(y)):
            raise ValueError("Expected a target and a weight for each of one or more rows.")
        if n_classes < 1 or (n_classes > 1 and not 0 <= np.min(y) <= np.max(y) < n_classes):
            raise ValueError(f"The class codes must be below {n_classes}.")
        if (
            limits.min_leaf < 1
            or not 0 <= limits.n_draws < 2**31
            or (limits.balances and n_classes == 1)
        ):
            raise ValueError(f"These limits are impossible: {limits}.")
        self.features, self.borrowed = features, (y, weight)
        self.problem = Problem(
            features.at, &y[0], NULL, features.count, features.n_rows, n_classes,
            features.is_sparse, weight is not None or limits.balances, limits, NULL, 0,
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
        self.trees, self.n_trees = <Tree*>self.arena.zeros(n_trees, sizeof(Tree)), n_trees
        self.spaces = <Workspace*>scratch.zeros(threads, sizeof(Workspace))
        self.n_grown, self.report = 0, report
        for rank in range(threads):
            allocate(&self.spaces[rank], &self.problem, self.features.largest_size, scratch)
        plan_records(&self.problem, scratch)
        if self.problem.records != NULL:
            n_blocks = (<Py_ssize_t>self.problem.n_rows + ROWS_PER_BLOCK - 1) // ROWS_PER_BLOCK
            team.run_tasks(copy_block, &self.problem, n_blocks, threads)
        team.run(grow_trees, <void*>self, threads)

    def flatten(self, bins, double value_unit, double weight_unit, double gain_unit, Team team):
        """The fields of Trees. Each tree is freed once it is written, to keep the peak low."""
        cdef Py_ssize_t t, n_trees = self.n_trees
        cdef Arena scratch = Arena()
        if len(bins.columns) != self.problem.n_features:
            raise ValueError("These are not the bins of the features.")
        n_nodes = [self.trees[t].n_nodes for t in range(n_trees)]
        n_levels = [self.trees[t].n_levels for t in range(n_trees)]
        units = (value_unit, weight_unit, gain_unit)
        self.flat = FlatTrees(bins, n_nodes, n_levels, self.problem.n_classes, units)
        self.zeros = <double*>scratch.zeros(self.problem.n_classes, sizeof(double))
        team.run_tasks(write_tree, <void*>self, n_trees, sum(n_nodes) // NODES_PER_THREAD)
        fields, self.flat, self.n_trees = self.flat.fields, None, 0
        return fields | {"outputs": np.zeros(n_trees, np.int32)}

    cdef void grow_share(self, Member* member) noexcept nogil:
        cdef Workspace space = self.spaces[member.rank]  # a copy shares no cache line
        cdef Tree tree  # likewise
        cdef int64_t attempt = 0, index = next_task(member)
        cdef bint has_grown
        space.member = member
        memset(&tree, 0, sizeof(Tree))
        while index < self.n_trees and not space.stopped:
            tree = empty_like(&tree)
            has_grown = grow_tree(&space, index, &tree)
            self.trees[index] = tree
            if not has_grown:
                with gil:
                    (<Team>member.state.team).abort(MemoryError(OUT_OF_MEMORY))
                return
            atomic_fetch_add(&self.n_grown, 1)
            if member.polls and self.report is not None and not space.stopped:
                call_python(<void*>self.report, atomic_load(&self.n_grown), member)
            index = next_task(member)
        # Only this thread can hear Ctrl-C, so it listens until the last tree is done.
        while member.polls and atomic_load(&self.n_grown) < self.n_trees:
            if interrupted(member):
                return
            wait_a_little(member.state, attempt)
            attempt += 1

    cdef void write(self, Py_ssize_t index) noexcept nogil:
        cdef Tree* tree = &self.trees[index]
        cdef const Value* value = <Value*>tree.values.data
        cdef double* row
        cdef Py_ssize_t i
        for i in range(tree.n_nodes):
            self.flat.write(
                index, i, <FlatNode*>tree.nodes.data + i, self.zeros, <uint16_t*>tree.levels.data
            )
            row = &self.flat.value[self.flat.starts[index] + i, 0]
            while value.place >= 0:
                row[value.place] = value.value * self.flat.value_unit
                value += 1
            row[~value.place] = value.value * self.flat.value_unit
            value += 1
        release(tree)


cdef void grow_trees(void* grower, Member* member) noexcept nogil:
    (<ForestGrower>grower).grow_share(member)


cdef void write_tree(void* grower, Py_ssize_t index, Member* member) noexcept nogil:
    (<ForestGrower>grower).write(index)


cdef int allocate(Workspace* space, const Problem* problem, int32_t n_bins, Arena arena) except -1:
    cdef Py_ssize_t i, n_rows = problem.n_rows, width = PAIR
    if problem.n_classes > PAIR:
        width = (problem.n_classes + LANES - 1) // LANES * LANES
    cdef Py_ssize_t cell = width * sizeof(int64_t)
    n_bins = max(n_bins, <int32_t>GROUPS)
    space.problem = problem
    space.node.has_classes, space.node.min_leaf = problem.n_classes > 1, problem.limits.min_leaf
    space.node.totals = <int64_t*>arena.zeros(width + LANES, sizeof(int64_t))
    space.node.labels = <int32_t*>arena.zeros(width, sizeof(int32_t))
    space.node.weights = <double*>arena.zeros(width, sizeof(double))
    space.running = <int64_t*>arena.zeros(1, cell)
    space.targets = <Target*>arena.take(n_rows, sizeof(Target))
    space.drawn = <Drawn*>arena.take(n_rows, sizeof(Drawn))
    for i in range(2):
        space.buffers[i] = <uint32_t*>arena.take(n_rows, sizeof(uint32_t))
    space.gathered = <Target*>arena.take(n_rows, sizeof(Target))
    space.addends = <Addend*>arena.take(n_rows, sizeof(Addend))
    space.class_weights = <double*>arena.zeros(width, sizeof(double))
    space.class_words = <int32_t*>arena.zeros(width, sizeof(int32_t))
    space.class_masses = <int64_t*>arena.zeros(1, cell)
    space.occupied = <uint64_t*>arena.zeros(n_bins // 64 + 1, sizeof(uint64_t))
    space.hist = new_histogram(n_bins, max(n_bins * width, COPIES * COPY_WORDS), arena)
    space.groups = new_histogram(GROUPS, GROUPS * width, arena)
    space.ranks = <double*>arena.zeros(max(width, n_bins), sizeof(double))
    space.levels = <uint16_t*>arena.zeros(n_bins, sizeof(uint16_t))
    space.goes_right = <int8_t*>arena.zeros(n_bins, 1)
    space.order = <int32_t*>arena.zeros(problem.n_features, sizeof(int32_t))
    space.swaps = <int32_t*>arena.zeros(problem.n_features, sizeof(int32_t))
    space.queue.items = <char*>arena.take(n_rows // 2, sizeof(Leaf))  # each has 2 rows or more
    for i in range(problem.n_features):
        space.order[i] = i
    if problem.is_sparse:
        space.places = <uint32_t*>arena.zeros(n_rows, sizeof(uint32_t))
        space.entries = <uint32_t*>arena.take(n_rows, sizeof(uint32_t))
        space.entry_addends = <Addend*>arena.take(n_rows, sizeof(Addend))
        space.marks = <uint8_t*>arena.zeros(n_rows, 1)
    return 0


cdef Histogram new_histogram(Py_ssize_t n_bins, Py_ssize_t n_words, Arena arena) except *:
    cdef uint16_t* bins = <uint16_t*>arena.zeros(n_bins + LISTED_AT_ONCE, sizeof(uint16_t))
    return Histogram(<int64_t*>arena.zeros(n_words, sizeof(int64_t)), bins, 0)
