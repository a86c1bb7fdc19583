# Send a node's rows to its children.
#
# Rows move to the shard's other buffer, the left ones from the front and the right ones from the
# back. Nothing is copied back, and either child stays monotone, which is what prefetchers need.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.growth.types cimport Code, Feature, Node, Rule, Shard, Span


cdef extern from "growth_vectors.h" nogil:
    const bint DEALS_EIGHT "FM_DEALS_EIGHT"
    Py_ssize_t deal_eight "fm_deal_eight" (
        const uint32_t* rows, size_t mask, uint32_t* front, uint32_t* back
    ) noexcept


cdef inline void mark_sides(const Rule* rule, int32_t size, int8_t* goes_right) noexcept nogil:
    """0 for a bin that goes left, and all ones for one that goes right."""
    cdef int i
    memset(goes_right, -1, size)
    if rule.n_levels == 0:
        memset(goes_right, 0, rule.last_left_bin + 1)
    for i in range(rule.n_levels):
        goes_right[rule.levels[i]] = 0
    goes_right[0] = 0 if rule.missing_left else -1


cdef inline Py_ssize_t separate(
    const Code* codes, const int8_t* goes_right, const uint32_t* rows, Py_ssize_t count,
    uint32_t* out,
) noexcept nogil:
    """Returns how many went left."""
    cdef const uint32_t* end = rows + count
    cdef uint32_t* front = out
    cdef uint32_t* back = out + count
    cdef Py_ssize_t k, right
    while DEALS_EIGHT and end - rows >= 16:  # so that the two stores cannot overlap
        right = 0
        for k in range(8):
            right = 2 * right + goes_right[codes[rows[7 - k]]]
        right = deal_eight(rows, -right, front, back)
        front, back, rows = front + 8 - right, back - right, rows + 8
    while rows < end:
        right = goes_right[codes[rows[0]]]
        front[0] = (back - 1)[0] = rows[0]
        front, back, rows = front + 1 + right, back + right, rows + 1
    return front - out


cdef inline int64_t first_listed(const Feature* feature, int32_t row) noexcept nogil:
    cdef int64_t low = 0, high = feature.n_listed, middle
    while low < high:
        middle = (low + high) // 2
        if feature.rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t separate_sparse(
    const Feature* feature, const Shard* shard, const uint32_t* rows, Py_ssize_t count,
    uint32_t* out,
) noexcept nogil:
    """Mark the listed rows that do not follow the default, and route by the marks."""
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef uint8_t* marks = shard.marks - shard.first_row
    cdef int64_t entry, start = first_listed(feature, shard.first_row)
    cdef int64_t stop = first_listed(feature, shard.first_row + shard.n_rows)
    cdef int8_t sides[2]
    cdef Py_ssize_t n_left
    sides[0] = shard.goes_right[feature.default_code]
    sides[1] = ~sides[0]
    for entry in range(start, stop):
        marks[feature.rows[entry]] = shard.goes_right[codes[entry]] != sides[0]
    n_left = separate(<const uint8_t*>marks, sides, rows, count, out)
    for entry in range(start, stop):
        marks[feature.rows[entry]] = 0
    return n_left


cdef inline void partition(
    const Feature* features, const Node* nodes, Py_ssize_t parent, Shard* shard
) noexcept nogil:
    cdef const Feature* feature = &features[nodes[parent].rule.feature]
    cdef Span span = shard.spans[parent]
    cdef const uint32_t* rows = shard.buffers[span.side] + span.start
    cdef uint32_t* out = shard.buffers[1 - span.side] + span.start
    cdef int32_t n_left, count = span.stop - span.start
    mark_sides(&nodes[parent].rule, feature.size, shard.goes_right)
    if feature.rows != NULL:
        n_left = separate_sparse(feature, shard, rows, count, out)
    elif feature.is_wide:
        n_left = separate(<const uint16_t*>feature.codes, shard.goes_right, rows, count, out)
    else:
        n_left = separate(<const uint8_t*>feature.codes, shard.goes_right, rows, count, out)
    shard.spans[nodes[parent].left] = Span(span.start, span.start + n_left, 1 - span.side)
    shard.spans[nodes[parent].left + 1] = Span(span.start + n_left, span.stop, 1 - span.side)


cdef inline void start_with_all_rows(Shard* shard) noexcept nogil:
    cdef uint32_t* rows = shard.buffers[0]
    cdef int32_t i, first = shard.first_row, n_rows = shard.n_rows
    for i in range(n_rows):
        rows[i] = first + i
    shard.spans[0] = Span(0, n_rows, 0)


cdef inline void add_along_tree(
    const Feature* features, const Node* nodes, Py_ssize_t n_nodes, Shard* shard, double* scores
) noexcept nogil:
    """Route the root's span down a finished tree, and add each leaf's value to its rows."""
    cdef const uint32_t* rows
    cdef Py_ssize_t node, i
    cdef double value
    for node in range(n_nodes):
        if nodes[node].left:
            partition(features, nodes, node, shard)
            continue
        rows, value = shard.buffers[shard.spans[node].side], nodes[node].value
        for i in range(shard.spans[node].start, shard.spans[node].stop):
            scores[rows[i]] += value
