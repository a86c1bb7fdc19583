# A cell holds the sums of some rows of a node, as integers. A mass is a weight above a count.
#
# In regression a cell is a mass and a weighted sum of targets. In classification it is a mass for
# each class that the node holds, so that a row adds to one word alone.

from libc.stdint cimport int64_t
from libc.string cimport memset

from fastmargin._kernels.forest.types cimport PAIR, NodeStats

cdef enum:  # what pouring leaves of a cell
    EMPTY = 0
    KEEP = -1


cdef extern from "forest/cells.h" nogil:
    # Add a cell of more than two classes to `sums`, and return the cell's mass.
    int64_t pour "fm_pour" (int64_t* cell, int64_t* sums, Py_ssize_t width, int64_t keep) noexcept
    # The squared contrasts between `sums` and the rest of the node's weights, added over classes.
    double contrasts "fm_contrasts" (
        const int64_t* sums, const double* weights, Py_ssize_t width, int count_bits, double left,
        double right,
    ) noexcept


cdef inline void clear_cell(int64_t* cell, Py_ssize_t width) noexcept nogil:
    if width > PAIR:
        memset(cell, 0, width * sizeof(int64_t))
    else:
        cell[0] = cell[1] = 0


cdef inline void move_cell(int64_t* cell, int64_t* sums, Py_ssize_t width) noexcept nogil:
    if width > PAIR:
        pour(cell, sums, width, EMPTY)
        return
    sums[0] += cell[0]
    sums[1] += cell[1]
    cell[0] = cell[1] = 0


cdef inline int64_t mass_of(const NodeStats* node, const int64_t* cell) noexcept nogil:
    cdef int64_t mass = cell[0] + (cell[1] if node.has_classes else 0)
    cdef Py_ssize_t k
    for k in range(PAIR, node.width):
        mass += cell[k]
    return mass


cdef inline int64_t amount_of(const NodeStats* node, int64_t word) noexcept nogil:
    """The weight of a word's class, or its sum of targets."""
    return word >> (node.count_bits if node.has_classes else 0)
