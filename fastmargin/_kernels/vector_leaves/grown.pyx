"""Work with a grown tree: the bytes of its nodes, and its leaves' values as (outputs, leaves)."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport uint16_t

from fastmargin._kernels.boosting.types cimport Node
from fastmargin._kernels.runtime.team cimport Member, Team, share_start

cdef enum:
    SCORES_PER_THREAD = 20000


cdef struct Addition:
    const uint16_t* leaf_of_row
    const double* values
    double* scores
    Py_ssize_t n_outputs, n_leaves, n_rows


def add_values(
    const uint16_t[::1] leaf_of_row not None, const double[:, ::1] values not None,
    double[:, ::1] scores not None, Team team not None,
):
    """Add its leaf's values to each row of (outputs, rows). Every row must have a leaf."""
    if scores.shape[0] != values.shape[0] or scores.shape[1] != leaf_of_row.shape[0]:
        raise ValueError("The scores do not match the outputs and the rows.")
    cdef Addition addition = Addition(
        &leaf_of_row[0], &values[0, 0], &scores[0, 0], values.shape[0], values.shape[1],
        scores.shape[1],
    )
    team.run(add_share, &addition, scores.shape[0] * scores.shape[1] // SCORES_PER_THREAD)


cdef void add_share(void* context, Member* member) noexcept nogil:
    cdef Addition job = (<Addition*>context)[0]
    cdef Py_ssize_t k, row, start = share_start(job.n_rows, member.rank, member.size)
    cdef Py_ssize_t stop = share_start(job.n_rows, member.rank + 1, member.size)
    for k in range(job.n_outputs):
        for row in range(start, stop):
            job.scores[k * job.n_rows + row] += job.values[k * job.n_leaves + job.leaf_of_row[row]]


def node_values(bytearray tree not None, const double[:, ::1] values not None):
    """As (nodes, outputs). A branch gets the mean of its rows."""
    cdef const Node* nodes = <const Node*>PyByteArray_AsString(tree)
    cdef Py_ssize_t index, k, left, n_nodes = 2 * values.shape[1] - 1
    cdef double[:, ::1] out = np.empty((n_nodes, values.shape[0]))
    cdef double share
    if len(tree) < n_nodes * sizeof(Node):
        raise ValueError("Expected values for each leaf.")
    for index in range(n_nodes - 1, -1, -1):
        left = nodes[index].left
        share = <double>nodes[left].count / nodes[index].count if left else 0
        for k in range(values.shape[0]):
            out[index, k] = (
                share * out[left, k] + (1 - share) * out[left + 1, k] if left
                else values[k, nodes[index].leaf]
            )
    return out.base
