# Send a node's rows to its children.
#
# A large node is a mask. A small one is a list, whose rows move to the shard's other buffer.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.lists cimport divide_list
from fastmargin._kernels.boosting.masks cimport (
    Shard, Span, Strided, divide_mask, flip_rows, list_mask, take_levels
)
from fastmargin._kernels.boosting.postings cimport (
    Postings, fill, has_many_levels, move_levels, rows_at
)
from fastmargin._kernels.boosting.sieve cimport TESTS_SETS
from fastmargin._kernels.boosting.types cimport WORD, Node, Rule, levels_of
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.bits cimport lowest_set_bit
from fastmargin._kernels.runtime.team cimport share_start
from fastmargin._kernels.tree.features cimport Feature, Features, first_listed
from fastmargin._kernels.tree.partition cimport mark_sides, partition_rows

cdef enum:
    MASKED_SHARE = 24  # a node with less than one part in this many of its shard is a list
    N_MASKS = MASKED_SHARE + 1
    NO_MASK = -1
    SCATTERED_SHARE = 128  # below which a node's rows share hardly any cache line of a column
    POSTED_SHARE = 8  # a set with more than one part in this many of the rows is swept
    SLACK = 128  # listing writes a little past the end of a list, and prefetching reads there


cdef inline Shard new_shard(
    Features features, int part, int parts, Py_ssize_t n_nodes, Arena arena
) except *:
    cdef Shard shard
    cdef int side
    shard.first_row = share_start(features.n_rows, part, parts)
    shard.n_rows = share_start(features.n_rows, part + 1, parts) - shard.first_row
    for side in range(2):
        shard.buffers[side] = <uint32_t*>arena.zeros(shard.n_rows + SLACK, sizeof(uint32_t))
    shard.n_words = (shard.n_rows + WORD - 1) // WORD
    shard.masks = <uint64_t*>arena.take(N_MASKS * shard.n_words, sizeof(uint64_t))
    shard.bag = <uint64_t*>arena.take(shard.n_words, sizeof(uint64_t))
    shard.free_masks = shard.n_listed = 0
    shard.sets, shard.by_row, shard.by_level = NULL, NULL, NULL
    shard.spans = <Span*>arena.zeros(n_nodes, sizeof(Span))
    shard.goes_right = <int8_t*>arena.zeros(features.largest_size, 1)
    shard.marks = <uint8_t*>arena.zeros(shard.n_rows * features.is_sparse, 1)
    return shard


cdef inline uint64_t* mask_at(const Shard* shard, Py_ssize_t index) noexcept nogil:
    return shard.masks + index * shard.n_words


cdef inline const uint32_t* rows_of(const Shard* shard, Span span) noexcept nogil:
    """A mask's rows go to the buffer's free end, and last until the next call."""
    cdef uint32_t* rows = shard.buffers[0] + shard.n_listed
    if span.mask == NO_MASK:
        return shard.buffers[span.side] + span.start
    list_mask(mask_at(shard, span.mask), shard.n_words, shard.first_row, span.count, rows)
    return rows


cdef inline bint is_small(const Shard* shard, int32_t count) noexcept nogil:
    """Sweeping a mask costs the same for any node, so a small one is listed for good."""
    return count <= shard.n_rows // MASKED_SHARE


cdef inline Span masked_or_listed(Shard* shard, int32_t mask, int32_t count) noexcept nogil:
    cdef Span span = Span(count, mask, shard.n_listed, 0)
    if is_small(shard, count):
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


cdef inline bint partition_by_postings(
    const Feature* feature, const Rule* rule, Span span, Shard* shard, Span* children
) noexcept nogil:
    """False, with nothing done, if the set's levels hold so many rows that a sweep is quicker."""
    cdef Postings* postings = shard.by_level + rule.feature
    cdef const uint16_t* levels = levels_of(rule, shard.sets)
    cdef uint16_t missing = 0
    cdef int32_t other = lowest_set_bit(shard.free_masks), n_left
    cdef uint64_t* right = mask_at(shard, span.mask)
    cdef uint64_t* left = mask_at(shard, other)
    if not postings.is_filled:
        fill(postings, <const uint16_t*>feature.codes + shard.first_row, shard.n_rows, feature.size)
    n_left = rows_at(postings, levels, rule.n_levels)
    if n_left + rows_at(postings, &missing, rule.missing_left) > shard.n_rows // POSTED_SHARE:
        return False
    memset(left, 0, shard.n_words * sizeof(uint64_t))
    n_left = move_levels(postings, levels, rule.n_levels, right, left)
    n_left += move_levels(postings, &missing, rule.missing_left, right, left)
    shard.free_masks &= shard.free_masks - 1
    children[0] = masked_or_listed(shard, other, n_left)
    children[1] = masked_or_listed(shard, span.mask, span.count - n_left)
    return True


cdef inline void partition_by_sieve(
    const uint16_t* codes, const Rule* rule, Span span, Shard* shard, Span* children
) noexcept nogil:
    """The left child comes as a list, which mostly is what it stays."""
    cdef int32_t other = lowest_set_bit(shard.free_masks)
    cdef uint64_t* spare = mask_at(shard, other)
    cdef uint32_t* rows = shard.buffers[0] + shard.n_listed
    cdef int32_t n_left = take_levels(codes, rule, shard, mask_at(shard, span.mask), spare, rows)
    children[0] = Span(n_left, NO_MASK, shard.n_listed, 0)
    if is_small(shard, n_left):
        shard.n_listed += n_left
    else:
        memset(spare, 0, shard.n_words * sizeof(uint64_t))
        flip_rows(spare, shard.first_row, rows, n_left)
        shard.free_masks &= shard.free_masks - 1
        children[0].mask = other
    children[1] = masked_or_listed(shard, span.mask, span.count - n_left)


cdef inline Strided codes_for(
    const Feature* feature, Py_ssize_t f, Span span, const Shard* shard
) noexcept nogil:
    """Scattered rows cost a line each either way, and the lines by row will serve to count them."""
    if shard.by_row and shard.by_row[f].codes and span.count < shard.n_rows // SCATTERED_SHARE:
        return shard.by_row[f]
    return Strided(<const uint8_t*>feature.codes, 1)


cdef inline void partition_list(
    const Feature* feature, const Rule* rule, Span span, const Shard* shard, Span* children
) noexcept nogil:
    cdef const uint32_t* rows = shard.buffers[span.side] + span.start
    cdef uint32_t* out = shard.buffers[1 - span.side] + span.start
    cdef Strided codes = codes_for(feature, rule.feature, span, shard)
    cdef int32_t n_left
    if feature.is_wide:
        n_left = partition_rows(
            feature, shard.goes_right, rows, span.count, out, NULL,
            first_listed(feature, shard.first_row),
            first_listed(feature, shard.first_row + shard.n_rows), shard.marks - shard.first_row,
        )
    else:
        n_left = divide_list(codes, rule, shard, rows, span.count, out)
    children[0] = Span(n_left, NO_MASK, span.start, 1 - span.side)
    children[1] = Span(span.count - n_left, NO_MASK, span.start + n_left, 1 - span.side)


cdef inline void partition(
    const Feature* features, const Node* nodes, Py_ssize_t parent, Shard* shard
) noexcept nogil:
    cdef const Rule* rule = &nodes[parent].rule
    cdef const Feature* feature = &features[rule.feature]
    cdef Span span = shard.spans[parent]
    cdef Span* children = shard.spans + nodes[parent].left
    cdef bint is_peeled = span.mask != NO_MASK and rule.n_levels and has_many_levels(feature)
    if is_peeled and shard.by_level and partition_by_postings(feature, rule, span, shard, children):
        return
    mark_sides(
        feature.size, rule.last_left_bin, levels_of(rule, shard.sets), rule.n_levels,
        rule.missing_left, shard.goes_right,
    )
    if span.mask == NO_MASK:
        partition_list(feature, rule, span, shard, children)
    elif is_peeled and TESTS_SETS:
        partition_by_sieve(<const uint16_t*>feature.codes, rule, span, shard, children)
    else:
        partition_mask(feature, rule, span, shard, children)


cdef inline void start_with_mask(Shard* shard, int32_t count) noexcept nogil:
    """Make a root of the `count` rows in the first mask."""
    shard.free_masks, shard.n_listed = (<uint64_t>1 << N_MASKS) - 2, 0
    shard.spans[0] = masked_or_listed(shard, 0, count)


cdef inline void start_with_all_rows(Shard* shard) noexcept nogil:
    memset(shard.masks, -1, shard.n_words * sizeof(uint64_t))
    if shard.n_rows % WORD:
        shard.masks[shard.n_words - 1] = (<uint64_t>1 << shard.n_rows % WORD) - 1
    start_with_mask(shard, shard.n_rows)
