# Label nearly all rows with their leaves, where leaves and codes fit a byte.
#
# Every split looks at every row of a block, which vector compares do quicker than lists could.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.boosting.finishing.unseen_rows cimport Descent
from fastmargin._kernels.boosting.types cimport Node, RowRange

cdef enum:
    BLOCK = 8192  # rows
    MOST_NODES = 511


cdef inline bint fits_bytes(Descent descent) noexcept nogil:
    cdef const Node* node
    cdef Py_ssize_t index
    for index in range(descent.n_nodes):
        node = &descent.nodes[index]
        if node.left and (node.rule.n_levels or descent.features[node.rule.feature].is_wide):
            return False
    return descent.n_nodes <= MOST_NODES


cdef inline void label_block(Descent descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """A left child has its parent's number, so a split only renumbers the rows that go right."""
    cdef uint8_t leaves[BLOCK]
    cdef uint8_t leaf, right, low, span, goes
    cdef uint16_t* labels = descent.leaf_of_row + first
    cdef const uint8_t* codes
    cdef const Node* node
    cdef Py_ssize_t index, i
    memset(leaves, 0, count)
    for index in range(descent.n_nodes):
        node = &descent.nodes[index]
        if node.left:
            codes = <const uint8_t*>descent.features[node.rule.feature].codes + first
            leaf, right = node.leaf, descent.nodes[node.left + 1].leaf
            low = not node.rule.missing_left
            span = node.rule.last_left_bin - low
            for i in range(count):
                goes = (leaves[i] == leaf) & (<uint8_t>(codes[i] - low) > span)
                leaves[i] = right if goes else leaves[i]
    for i in range(count):
        descent.counts[leaves[i]] += labels[i] == descent.label
    for i in range(count):
        labels[i] = leaves[i] if labels[i] == descent.label else labels[i]


cdef inline void label_by_bytes(Descent descent, RowRange own) noexcept nogil:
    cdef Py_ssize_t first = own.first_row, stop = first + own.n_rows
    while first < stop:
        label_block(descent, first, min(<Py_ssize_t>BLOCK, stop - first))
        first += BLOCK
