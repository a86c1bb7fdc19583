"""From grown trees, in features and bins, to flat arrays, in columns and values."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastmargin._kernels.tree.types cimport Node, Rule


def flatten(list grown not None, bins, int32_t leaf_mark):
    """The fields of `Trees` that describe nodes. Leaves get `leaf_mark` as their column."""
    cdef const int32_t[::1] columns = bins.columns
    cdef const int64_t[::1] offsets = bins.offsets
    cdef const double[::1] edges = bins.upper_edges
    cdef int64_t[::1] starts = np.cumsum([0, *map(len, grown)], dtype=np.int64) // sizeof(Node)
    cdef Py_ssize_t size = starts[len(grown)], tree, at
    cdef int32_t[::1] column = np.empty(size, np.int32)
    cdef int32_t[::1] left = np.empty(size, np.int32), right = np.empty(size, np.int32)
    cdef uint8_t[::1] missing_left = np.empty(size, np.uint8)
    cdef double[::1] threshold = np.empty(size), value = np.empty(size)
    cdef double[::1] gain = np.empty(size), weight = np.empty(size)
    cdef int64_t[::1] count = np.empty(size, np.int64), level_starts = np.zeros(size + 1, np.int64)
    cdef const Node* node
    for tree in range(len(grown)):
        node = <Node*>PyByteArray_AsString(<bytearray?>grown[tree])
        for at in range(starts[tree], starts[tree + 1]):
            left[at], right[at] = node.left, node.left + (node.left > 0)
            value[at], gain[at], weight[at] = node.value, node.gain, node.weight
            count[at], missing_left[at] = node.count, node.rule.missing_left
            column[at] = columns[node.rule.feature] if node.left else leaf_mark
            threshold[at] = NAN if node.left else 0
            if node.left and not node.rule.n_levels:
                threshold[at] = edges[offsets[node.rule.feature] + node.rule.last_left_bin]
            level_starts[at + 1] = level_starts[at] + list_levels(&node.rule, NULL)
            node += 1
    return {
        "starts": starts.base,
        "column": column.base,
        "threshold": threshold.base,
        "missing_left": missing_left.base.view(bool),
        "left": left.base,
        "right": right.base,
        "value": value.base.reshape(-1, 1),
        "gain": gain.base,
        "count": count.base,
        "weight": weight.base,
        "level_starts": level_starts.base,
        "levels": all_levels(grown, level_starts[size]),
    }


cdef object all_levels(list grown, Py_ssize_t size):
    cdef int32_t[::1] levels = np.empty(size, np.int32)
    cdef Py_ssize_t i, at = 0
    cdef const Node* nodes
    for tree in grown if size else ():
        nodes = <Node*>PyByteArray_AsString(tree)
        for i in range(len(tree) // <Py_ssize_t>sizeof(Node)):
            at += list_levels(&nodes[i].rule, &levels[0] + at)
    return levels.base


cdef inline Py_ssize_t list_levels(const Rule* rule, int32_t* levels) noexcept:
    """Count the rule's levels, and write them in order unless NULL. The missing bin is none."""
    cdef Py_ssize_t i, k, place, count = 0
    for i in range(rule.n_levels):
        count += rule.levels[i] > 0
        if levels != NULL and rule.levels[i] > 0:
            place = 0
            for k in range(rule.n_levels):
                place += 0 < rule.levels[k] < rule.levels[i]
            levels[place] = rule.levels[i] - 1
    return count
