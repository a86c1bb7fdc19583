# Send a node's rows to its children.
#
# A large node is a mask. A small one is a list, whose rows move to the shard's other buffer, the
# left ones from the front and the right ones from the back. Nothing is copied back, and either
# child stays monotone, which is what prefetchers need.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.tree.masks cimport divide_mask, first_listed, list_mask, lowest_set_bit
from fastmargin._kernels.tree.types cimport (
    MASKED_SHARE, N_MASKS, NO_MASK, WORD, Code, Feature, Node, Rule, Shard, Span
)


cdef extern from "tree/growth_vectors.h" nogil:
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


cdef inline uint64_t* mask_at(const Shard* shard, Py_ssize_t index) noexcept nogil:
    return shard.masks + index * shard.n_words


cdef inline const uint32_t* rows_of(const Shard* shard, Span span) noexcept nogil:
    """A mask's rows go to the buffer's free end, and last until the next call."""
    cdef uint32_t* rows = shard.buffers[0] + shard.n_listed
    if span.mask == NO_MASK:
        return shard.buffers[span.side] + span.start
    list_mask(mask_at(shard, span.mask), shard.n_words, shard.first_row, span.count, rows)
    return rows


cdef inline Span masked_or_listed(Shard* shard, int32_t mask, int32_t count) noexcept nogil:
    """Sweeping a mask costs the same for any node, so a small one is listed for good."""
    cdef Span span = Span(count, mask, shard.n_listed, 0)
    if count <= shard.n_rows // MASKED_SHARE:
        rows_of(shard, span)
        shard.n_listed += count
        shard.free_masks |= <uint64_t>1 << mask
        span.mask = NO_MASK
    return span


cdef inline void partition_mask(
    const Feature* feature, const Rule* rule, Span span, Shard* shard, Span* children
) noexcept nogil:
    cdef int32_t other = lowest_set_bit(shard.free_masks)
    cdef int32_t n_right = divide_mask(
        feature, rule, shard, mask_at(shard, span.mask), mask_at(shard, other)
    )
    shard.free_masks &= shard.free_masks - 1
    children[0] = masked_or_listed(shard, span.mask, span.count - n_right)
    children[1] = masked_or_listed(shard, other, n_right)


cdef inline void partition_list(
    const Feature* feature, Span span, const Shard* shard, Span* children
) noexcept nogil:
    cdef const uint32_t* rows = shard.buffers[span.side] + span.start
    cdef uint32_t* out = shard.buffers[1 - span.side] + span.start
    cdef int32_t n_left, count = span.count
    if feature.rows != NULL:
        n_left = separate_sparse(feature, shard, rows, count, out)
    elif feature.is_wide:
        n_left = separate(<const uint16_t*>feature.codes, shard.goes_right, rows, count, out)
    else:
        n_left = separate(<const uint8_t*>feature.codes, shard.goes_right, rows, count, out)
    children[0] = Span(n_left, NO_MASK, span.start, 1 - span.side)
    children[1] = Span(count - n_left, NO_MASK, span.start + n_left, 1 - span.side)


cdef inline void partition(
    const Feature* features, const Node* nodes, Py_ssize_t parent, Shard* shard
) noexcept nogil:
    cdef const Rule* rule = &nodes[parent].rule
    cdef const Feature* feature = &features[rule.feature]
    cdef Span span = shard.spans[parent]
    mark_sides(rule, feature.size, shard.goes_right)
    if span.mask == NO_MASK:
        partition_list(feature, span, shard, shard.spans + nodes[parent].left)
    else:
        partition_mask(feature, rule, span, shard, shard.spans + nodes[parent].left)


cdef inline void start_with_mask(Shard* shard, int32_t count) noexcept nogil:
    """Make a root of the `count` rows in the first mask."""
    shard.free_masks, shard.n_listed = (<uint64_t>1 << N_MASKS) - 2, 0
    shard.spans[0] = masked_or_listed(shard, 0, count)


cdef inline void start_with_all_rows(Shard* shard) noexcept nogil:
    memset(shard.masks, -1, shard.n_words * sizeof(uint64_t))
    if shard.n_rows % WORD:
        shard.masks[shard.n_words - 1] = (<uint64_t>1 << shard.n_rows % WORD) - 1
    start_with_mask(shard, shard.n_rows)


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
        rows, value = rows_of(shard, shard.spans[node]), nodes[node].value
        for i in range(shard.spans[node].count):
            scores[rows[i]] += value
