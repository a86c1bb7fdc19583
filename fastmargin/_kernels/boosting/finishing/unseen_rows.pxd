# Send rows that had no part in choosing a tree's splits down the finished tree.
#
# The partitioner does it a block of rows at a time, so that their codes stay in the cache.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from fastmargin._kernels.boosting.masks cimport Shard, Span, within
from fastmargin._kernels.boosting.partitioner cimport NO_MASK, partition, rows_of, start_with_mask
from fastmargin._kernels.boosting.postings cimport has_many_levels
from fastmargin._kernels.boosting.types cimport WORD, Node, RowRange
from fastmargin._kernels.runtime.bits cimport set_bits
from fastmargin._kernels.tree.features cimport Feature

cdef enum:
    LEAST_BLOCK = 1 << 14  # rows
    PEELED_SHARE = 16
    ROWS_A_NODE = 32  # in the block of a large tree, to repay the work at each node


cdef struct Descent:  # which rows go down which tree, and what they get at its leaves
    const Feature* features
    const Node* nodes
    Py_ssize_t n_nodes
    uint16_t* leaf_of_row
    uint16_t label  # of the rows that go
    double* scores  # they get their leaf's value; if NULL, they get its number as their label
    int64_t* counts  # and are added to its count


cdef inline void start_with_label(
    Shard* shard, const uint16_t* leaf_of_row, uint16_t label
) noexcept nogil:
    """Make a root of the rows that bear the label."""
    cdef const uint16_t* labels = leaf_of_row + shard.first_row
    cdef uint8_t flags[WORD]
    cdef Py_ssize_t word, k, size
    cdef int32_t count = 0
    for word in range(shard.n_words):
        size = min(<Py_ssize_t>WORD, shard.n_rows - WORD * word)
        for k in range(size):
            flags[k] = labels[WORD * word + k] == label
        for k in range(size, WORD):
            flags[k] = 0
        shard.masks[word] = within(flags, 1, 0)
        count += set_bits(shard.masks[word])
    start_with_mask(shard, count)


cdef inline void descend_block(Descent descent, Shard* block) noexcept nogil:
    cdef const Node* node
    cdef const uint32_t* rows
    cdef Py_ssize_t index, i, count
    cdef double value
    cdef uint16_t leaf
    start_with_label(block, descent.leaf_of_row, descent.label)
    for index in range(descent.n_nodes):
        node, count = &descent.nodes[index], block.spans[index].count
        if node.left and count:
            partition(descent.features, descent.nodes, index, block)
        elif node.left:
            block.spans[node.left] = block.spans[node.left + 1] = Span(0, NO_MASK, 0, 0)
        elif descent.scores != NULL:
            rows, value = rows_of(block, block.spans[index]), node.value
            for i in range(count):
                descent.scores[rows[i]] += value
        else:
            rows, leaf = rows_of(block, block.spans[index]), node.leaf
            descent.counts[leaf] += count
            for i in range(count):
                descent.leaf_of_row[rows[i]] = leaf


cdef inline bint peels_levels(Descent descent) noexcept nogil:
    """Whether the shard's postings spare more sweeps than blocks would spare misses."""
    cdef Py_ssize_t index, count = 0
    for index in range(descent.n_nodes):
        if descent.nodes[index].left:
            count += has_many_levels(&descent.features[descent.nodes[index].rule.feature])
    return count > descent.n_nodes // PEELED_SHARE


cdef inline void descend(Descent descent, const Shard* shard, RowRange own) noexcept nogil:
    """This uses the shard's memory, so the rows of the grown nodes are lost."""
    cdef Py_ssize_t size = max(<Py_ssize_t>LEAST_BLOCK, ROWS_A_NODE * (descent.n_nodes + 1))
    cdef Py_ssize_t start = 0
    cdef Shard block = shard[0]
    if own.n_rows == shard.n_rows and shard.by_level and peels_levels(descent):
        descend_block(descent, &block)
        return
    block.by_row, block.by_level = NULL, NULL  # a block's columns are in the cache
    while start < own.n_rows:
        block.first_row, block.n_rows = own.first_row + start, min(size, own.n_rows - start)
        block.n_words = (block.n_rows + WORD - 1) // WORD
        descend_block(descent, &block)
        start += size
