"""Which terms the leaves of a grown tree have."""

from collections import namedtuple

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.boosting.types cimport Node

from fastmargin._kernels.boosting.grown import leaf_count

# One tree's leaves by number: the value and the run of terms of each, as `Trees` holds them.
Terms = namedtuple("Terms", "values starts columns coefficients means", module=__name__)


def branch_terms(bytearray tree not None, const int32_t[::1] column_of_feature not None):
    """A constant and a term for each column that a leaf's branch splits on, all yet to be fitted.

    Features whose column is negative are left out. A leaf with fewer rows than terms gets none.
    """
    cdef const Node* nodes = <Node*>PyByteArray_AsString(tree)
    cdef Py_ssize_t n_leaves = leaf_count(tree)
    cdef Py_ssize_t i, leaf, room = 0, size
    values, starts = np.empty(n_leaves), np.zeros(n_leaves + 1, np.int64)
    cdef double[::1] value = values
    cdef int64_t[::1] start = starts
    for i in range(2 * n_leaves - 1):
        if not nodes[i].left:
            room += 1 + min(nodes[i].depth, column_of_feature.shape[0])
            start[nodes[i].leaf + 1] = i  # until the leaf's turn comes
    columns = np.empty(room, np.int32)
    cdef int32_t[::1] column = columns
    for leaf in range(n_leaves):
        i = start[leaf + 1]
        size = list_branch(nodes, i, &column_of_feature[0], &column[start[leaf]])
        value[leaf] = nodes[i].value
        start[leaf + 1] = start[leaf] + (size if size <= nodes[i].count else 0)
    size = start[n_leaves]
    return Terms(values, starts, columns[:size], np.zeros(size), np.zeros(size))


cdef Py_ssize_t list_branch(
    const Node* nodes, Py_ssize_t node, const int32_t* column_of_feature, int32_t* out
) noexcept:
    """Write -1 and then the distinct columns above a node, in order, and return their number."""
    cdef Py_ssize_t size = 1, place, k
    cdef int32_t column
    out[0] = -1
    while node > 0:
        node = nodes[node].parent
        column, place = max(-1, column_of_feature[nodes[node].rule.feature]), size
        while out[place - 1] > column:
            place -= 1
        if out[place - 1] != column:
            for k in range(size, place, -1):
                out[k] = out[k - 1]
            out[place], size = column, size + 1
    return size


def without_zeros(terms):
    """Drop the columns whose coefficient is zero, and a lone constant that is the leaf's value.

    The arrays of `terms` are reused.
    """
    cdef const double[::1] value = terms.values
    cdef int64_t[::1] start = terms.starts
    cdef int32_t[::1] column = terms.columns
    cdef double[::1] coefficient = terms.coefficients, mean = terms.means
    cdef Py_ssize_t leaf, k, first = 0, size = 0
    for leaf in range(value.shape[0]):
        for k in range(first, start[leaf + 1]):
            column[size], coefficient[size], mean[size] = column[k], coefficient[k], mean[k]
            size += k == first or coefficient[k] != 0
        if size == start[leaf] + 1 and coefficient[size - 1] == value[leaf]:
            size -= 1
        first, start[leaf + 1] = start[leaf + 1], size
    return Terms(
        terms.values, terms.starts, terms.columns[:size], terms.coefficients[:size],
        terms.means[:size],
    )
