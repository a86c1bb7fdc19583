"""Pack the inner nodes of trees into the form that every predicting kernel starts from."""

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport nextafter
from libc.stdint cimport INT32_MAX, uint8_t

cdef enum:
    MOST_LISTED_COLUMNS = 1 << 21


cdef class Routes:
    """The splits of `trees`, which must be valid, over the columns that they use. Immutable."""

    def __cinit__(
        self, trees, Py_ssize_t n_columns, Py_ssize_t n_outputs, bint reads_as_lightgbm=False
    ):
        cdef Map* map = &self.map
        cdef Py_ssize_t n_nodes = len(trees.column)
        cdef const int32_t* column
        if n_nodes >= INT32_MAX:
            raise ValueError(f"A model holds fewer than 2**31 nodes, not {n_nodes}.")
        self.arena, self.borrowed, self.n_columns = Arena(), [], n_columns
        map.n_trees, map.n_outputs, map.width = len(trees.outputs), n_outputs, trees.value.shape[1]
        map.least_code = nextafter(-1, 0) if reads_as_lightgbm else 0
        map.keeps_infinity = reads_as_lightgbm
        map.first_node = <const int64_t*>self.borrow(trees.starts, np.int64, map.n_trees + 1)
        map.output = <const int32_t*>self.borrow(trees.outputs, np.int32, map.n_trees)
        map.value = <const double*>self.borrow(trees.value, np.float64, n_nodes * map.width)
        column = <const int32_t*>self.borrow(trees.column, np.int32, n_nodes)
        check_trees_fit(map, n_nodes)
        if trees.has_linear_leaves:
            self.find_slots(np.append(trees.column, trees.term_columns))
            self.link_terms(trees, n_nodes)
        else:
            self.find_slots(trees.column)
        self.link_splits(trees, column, n_nodes)

    cdef const void* borrow(self, array, dtype, Py_ssize_t length) except? NULL:
        cdef Py_buffer view
        array = np.ascontiguousarray(array, dtype)
        if not array.flags.aligned:
            array = array.copy()
        if array.size != length:
            raise ValueError("The arrays of the trees differ in length.")
        self.borrowed.append(array)
        PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
        cdef const void* data = view.buf
        PyBuffer_Release(&view)
        return data

    cdef int find_slots(self, columns) except -1:
        cdef Map* map = &self.map
        cdef Py_ssize_t i, count = len(columns)
        cdef const int32_t* column = <const int32_t*>self.borrow(columns, np.int32, count)
        cdef int32_t last = -1
        for i in range(count):
            last = max(last, column[i])
        if last >= self.n_columns:
            raise ValueError(f"A tree splits on column {last} of {self.n_columns}.")
        if last >= MOST_LISTED_COLUMNS:
            used = np.setdiff1d(columns, [-1])
            map.n_slots = len(used)
            map.column = <int32_t*>self.borrow(used, np.int32, map.n_slots)
            return 0
        map.n_listed = min(self.n_columns, MOST_LISTED_COLUMNS)
        map.slot_of = <int32_t*>self.arena.zeros(map.n_listed + 1, sizeof(int32_t)) + 1
        map.column = <int32_t*>self.arena.take(min(count, last + 1), sizeof(int32_t))
        for i in range(count):
            map.slot_of[max(column[i], -1)] = 1
        for i in range(map.n_listed):
            if map.slot_of[i]:
                map.slot_of[i], map.column[map.n_slots] = map.n_slots, i
                map.n_slots += 1
            else:
                map.slot_of[i] = -1
        return 0

    cdef int link_terms(self, trees, Py_ssize_t n_nodes) except -1:
        cdef Terms* terms = &self.map.terms
        cdef Py_ssize_t i, count = len(trees.term_columns)
        cdef const int32_t* column = <int32_t*>self.borrow(trees.term_columns, np.int32, count)
        terms.starts = <int64_t*>self.borrow(trees.term_starts, np.int64, n_nodes + 1)
        terms.coefficients = <double*>self.borrow(trees.term_coefficients, np.float64, count)
        terms.slots = <int32_t*>self.arena.take(count, sizeof(int32_t))
        if terms.starts[0] != 0 or terms.starts[n_nodes] != count or self.map.width != 1:
            raise ValueError("The terms do not fit the leaves.")
        for i in range(count):
            terms.slots[i] = slot_of(&self.map, column[i])
        return 0

    cdef int link_splits(self, trees, const int32_t* column, Py_ssize_t n_nodes) except -1:
        cdef Map* map = &self.map
        cdef Nodes nodes
        cdef Arena temporary = Arena()
        cdef Py_ssize_t i, tree, n_splits = 0, n_sets = 0, largest = 1
        nodes.column = column
        nodes.threshold = <double*>self.borrow(trees.threshold, np.float64, n_nodes)
        nodes.missing_left = <uint8_t*>self.borrow(trees.missing_left, np.bool_, n_nodes)
        nodes.left = <int32_t*>self.borrow(trees.left, np.int32, n_nodes)
        nodes.right = <int32_t*>self.borrow(trees.right, np.int32, n_nodes)
        nodes.levels = <int32_t*>self.borrow(trees.levels, np.int32, len(trees.levels))
        nodes.level_starts = <int64_t*>self.borrow(trees.level_starts, np.int64, n_nodes + 1)
        for i in range(n_nodes):
            n_splits += column[i] >= 0
            n_sets += (column[i] >= 0) & (nodes.threshold[i] != nodes.threshold[i])
        for tree in range(map.n_trees):
            largest = max(largest, map.first_node[tree + 1] - map.first_node[tree])
        self.most_leaves = (largest + 1) // 2
        map.splits = <Split*>self.arena.take(n_splits, sizeof(Split))
        map.sets = <LevelSet*>self.arena.take(n_sets, sizeof(LevelSet))
        map.first_split = <int32_t*>self.arena.zeros(map.n_trees + 1, sizeof(int32_t))
        map.root = <int32_t*>self.arena.take(map.n_trees, sizeof(int32_t))
        nodes.code = <int32_t*>temporary.take(largest, sizeof(int32_t))
        nodes.inner = <int32_t*>temporary.take(largest, sizeof(int32_t))
        nodes.n_sets = 0
        for tree in range(map.n_trees):
            link_tree(map, &nodes, tree)
        map.n_sets = n_sets
        return self.fill_sets()

    cdef int fill_sets(self) except -1:
        cdef Py_ssize_t i, j, n_words = 0, n_sets = self.map.n_sets
        cdef LevelSet* members
        for i in range(n_sets):
            n_words += words_for(&self.map.sets[i])
        cdef uint64_t* bits = <uint64_t*>self.arena.zeros(n_words, sizeof(uint64_t))
        for i in range(n_sets):
            members = &self.map.sets[i]
            if words_for(members):
                for j in range(members.count):
                    bits[members.levels[j] >> 6] |= <uint64_t>1 << (members.levels[j] & 63)
                members.bits = bits
                bits += words_for(members)
        return 0

    cdef int check_range(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        if not 0 <= start <= stop <= self.map.n_trees:
            raise ValueError(f"Trees {start} to {stop} are not among the {self.map.n_trees} trees.")
        return 0


cdef struct Nodes:  # the arrays of Trees, and room to link one tree
    const int32_t* column
    const double* threshold
    const uint8_t* missing_left
    const int32_t* left
    const int32_t* right
    const int64_t* level_starts
    const int32_t* levels
    int32_t* code
    int32_t* inner
    Py_ssize_t n_sets


cdef int check_trees_fit(const Map* map, Py_ssize_t n_nodes) except -1:
    cdef Py_ssize_t tree
    if map.first_node[0] != 0 or map.first_node[map.n_trees] != n_nodes:
        raise ValueError("The trees do not cover their nodes.")
    for tree in range(map.n_trees):
        if map.first_node[tree + 1] <= map.first_node[tree]:
            raise ValueError(f"Tree {tree} has no nodes.")
        if not 0 <= map.output[tree] <= map.n_outputs - map.width:
            raise ValueError(f"Tree {tree} adds to a score that the model does not have.")
    return 0


cdef void link_tree(Map* map, Nodes* nodes, Py_ssize_t tree) noexcept:
    cdef Py_ssize_t first = map.first_node[tree], first_split = map.first_split[tree]
    cdef Py_ssize_t i, node, n_splits = 0
    cdef int32_t leaf
    cdef Split* split
    for i in range(map.first_node[tree + 1] - first):  # no branch: leaves come in no order
        leaf = -(nodes.column[first + i] < 0)
        nodes.code[i] = (~(first + i) & leaf) | ((first_split + n_splits) & ~leaf)
        nodes.inner[n_splits] = first + i
        n_splits += 1 + leaf
    map.root[tree], map.first_split[tree + 1] = nodes.code[0], first_split + n_splits
    for i in range(n_splits):
        node, split = nodes.inner[i], &map.splits[first_split + i]
        split.threshold = nodes.threshold[node]
        split.child[0], split.child[1] = nodes.code[nodes.left[node]], nodes.code[nodes.right[node]]
        split.slot = slot_of(map, nodes.column[node])
        split.rule = nodes.missing_left[node] == 0
        if split.threshold != split.threshold:
            map.sets[nodes.n_sets] = LevelSet(
                nodes.levels + nodes.level_starts[node],
                nodes.level_starts[node + 1] - nodes.level_starts[node],
                NULL,
            )
            nodes.n_sets += 1
            split.rule += 2 * nodes.n_sets


cdef Py_ssize_t words_for(const LevelSet* members) noexcept:
    """The length of a set's bits, or 0 if they would take far more room than its codes."""
    cdef Py_ssize_t words = members.levels[members.count - 1] // 64 + 1 if members.count else 0
    return words if words <= 2 * members.count + 8 else 0
