"""From grown nodes, in features and bins, to the arrays of Trees, in columns and values."""

import numpy as np

from libc.math cimport NAN

cdef enum:
    LEAF = -1


cdef class FlatTrees:
    """Room for trees with so many nodes and levels each. A tree's nodes are written in order."""

    def __cinit__(self, bins, n_nodes, n_levels, Py_ssize_t n_values, units=(1, 1, 1)):
        starts = np.cumsum([0, *n_nodes], dtype=np.int64)
        size = sum(n_nodes)
        if size >= 2**31 - 1:
            raise ValueError(f"A model holds fewer than 2**31 nodes, not {size}.")
        self.value_unit, self.weight_unit, self.gain_unit = units
        self.columns, self.offsets, self.upper_edges = bins.columns, bins.offsets, bins.upper_edges
        self.is_categorical = bins.is_categorical
        self.fields = fields = {"starts": starts}
        self.starts = starts
        self.column = fields["column"] = np.empty(size, np.int32)
        self.threshold = fields["threshold"] = np.empty(size)
        self.missing_left = fields["missing_left"] = np.empty(size, bool)
        self.left = fields["left"] = np.empty(size, np.int32)
        self.right = fields["right"] = np.empty(size, np.int32)
        self.value = fields["value"] = np.empty((size, n_values))
        self.gain = fields["gain"] = np.empty(size)
        self.count = fields["count"] = np.empty(size, np.int64)
        self.weight = fields["weight"] = np.empty(size)
        self.levels = fields["levels"] = np.empty(sum(n_levels), np.int32)
        self.level_starts = fields["level_starts"] = np.empty(size + 1, np.int64)
        fields["level_starts"][starts] = np.cumsum([0, *n_levels])

    cdef void write(
        self, Py_ssize_t tree, Py_ssize_t index, const FlatNode* node, const double* values,
        const uint16_t* levels,
    ) noexcept nogil:
        cdef int64_t at = self.starts[tree] + index
        cdef int64_t i, f = node.feature, first = self.level_starts[at]
        self.count[at], self.weight[at] = node.count, node.weight * self.weight_unit
        self.left[at], self.right[at] = node.left, node.left + (node.left > 0)
        for i in range(self.value.shape[1]):
            self.value[at, i] = values[i] * self.value_unit
        if node.left == 0:
            self.column[at], self.threshold[at], self.gain[at] = LEAF, 0, 0
            self.missing_left[at], self.level_starts[at + 1] = False, first
            return
        self.column[at], self.gain[at] = self.columns[f], node.gain * self.gain_unit
        self.missing_left[at], self.level_starts[at + 1] = node.missing_left, first + node.n_levels
        self.threshold[at] = self.upper_edges[self.offsets[f] + node.last_left_bin]
        if self.is_categorical[f]:
            self.threshold[at] = NAN
        for i in range(node.n_levels):
            self.levels[first + i] = levels[node.first_level + i] - 1
