# From grown trees, which speak of features and bins, to the arrays of Trees.

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from fastmargin._kernels.forest.tree cimport release
from fastmargin._kernels.forest.types cimport Node, Problem, Tree
from fastmargin._kernels.runtime.team cimport Member, interrupted, next_task

cdef enum:
    LEAF = -1


cdef struct Harvest:
    const Problem* problem
    Tree* trees
    Py_ssize_t n_trees
    const int64_t* first_nodes
    const int64_t* first_levels
    const int32_t* columns  # of Bins
    const int64_t* offsets
    const double* upper_edges
    double value_unit
    double weight_unit
    double gain_unit
    int32_t* column  # of Trees
    double* threshold
    uint8_t* missing_left
    int32_t* left
    int32_t* right
    double* value
    double* gain
    int64_t* count
    double* weight
    int64_t* level_starts
    int32_t* levels


cdef inline void write_trees(void* context, Member* member) noexcept nogil:
    cdef const Harvest* harvest = <Harvest*>context
    cdef int64_t index = next_task(member)
    while index < harvest.n_trees and not interrupted(member):
        write_nodes(harvest, index)
        write_values(harvest, index)
        release(&harvest.trees[index])
        index = next_task(member)


cdef inline void write_nodes(const Harvest* out, Py_ssize_t index) noexcept nogil:
    cdef const Tree* tree = &out.trees[index]
    cdef const Node* node = <Node*>tree.nodes.data
    cdef const uint16_t* bins = <uint16_t*>tree.levels.data
    cdef int64_t i, j, n_levels = out.first_levels[index]
    for i in range(out.first_nodes[index], out.first_nodes[index + 1]):
        out.count[i], out.weight[i] = node.count, node.weight * out.weight_unit
        out.left[i], out.right[i] = node.left, node.left + (node.left > 0)
        if node.left == 0:
            out.column[i], out.threshold[i], out.missing_left[i], out.gain[i] = LEAF, 0, False, 0
        else:
            out.column[i], out.missing_left[i] = out.columns[node.feature], node.missing_left
            out.gain[i] = node.gain * out.gain_unit
            out.threshold[i] = (
                NAN
                if out.problem.features[node.feature].is_categorical
                else out.upper_edges[out.offsets[node.feature] + node.last_left_bin]
            )
            for j in range(node.n_levels):
                out.levels[n_levels + j] = bins[node.first_level + j] - 1
            n_levels += node.n_levels
        out.level_starts[i + 1] = n_levels
        node += 1


cdef inline void write_values(const Harvest* out, Py_ssize_t index) noexcept nogil:
    cdef const double* values = <double*>out.trees[index].values.data
    cdef Py_ssize_t i, width = out.problem.n_classes
    cdef double* written = out.value + out.first_nodes[index] * width
    for i in range(out.trees[index].n_nodes * width):
        written[i] = values[i] * out.value_unit
