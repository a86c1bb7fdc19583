# A grown tree as it is kept: its nodes, and then the sets of levels that they use.

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from fastmargin._kernels.boosting.types cimport Node, levels_of


cdef inline size_t size_of_tree(const Node* nodes, Py_ssize_t n_nodes) noexcept nogil:
    cdef Py_ssize_t index, n_levels = 0
    for index in range(n_nodes):
        n_levels += nodes[index].rule.n_levels
    return n_nodes * sizeof(Node) + n_levels * sizeof(uint16_t)


cdef inline void copy_tree(
    const Node* nodes, Py_ssize_t n_nodes, const uint16_t* sets, Node* out
) noexcept nogil:
    cdef uint16_t* out_sets = <uint16_t*>(out + n_nodes)
    cdef Py_ssize_t index, count, n_levels = 0
    memcpy(out, nodes, n_nodes * sizeof(Node))
    for index in range(n_nodes):
        count = nodes[index].rule.n_levels
        if count:
            memcpy(out_sets + n_levels, levels_of(&nodes[index].rule, sets), 2 * count)
            out[index].rule.first_level = n_levels
            n_levels += count
