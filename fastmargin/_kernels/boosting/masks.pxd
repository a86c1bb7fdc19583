# A large node's rows as a mask, with one bit for each row of the shard.
#
# A split then tests 64 codes at once, and only a child that is counted needs its rows listed.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.postings cimport Postings
from fastmargin._kernels.boosting.sieve cimport (
    TESTS_SETS, Sieve, keep_left_rows, make_sieve, may_go_left
)
from fastmargin._kernels.boosting.types cimport WORD, Rule
from fastmargin._kernels.runtime.bits cimport lowest_set_bit, set_bits
from fastmargin._kernels.tree.features cimport Code, Feature, first_listed


cdef extern from "boosting/masks.h" nogil:
    uint64_t within "fm_within" (const uint8_t* codes, uint8_t low, uint8_t span) noexcept
    void list_eight "fm_list_eight" (uint8_t bits, uint32_t first, uint32_t* rows) noexcept


cdef struct Span:  # a node's rows: a mask, or a range in one of its shard's two buffers
    int32_t count
    int32_t mask
    int32_t start
    int32_t side


cdef struct Strided:  # a feature's byte codes, among others of the same rows
    const uint8_t* codes
    size_t stride


cdef struct Shard:  # the row partitioner: one thread's contiguous rows, and the node of each
    uint32_t* buffers[2]
    uint64_t* masks
    uint64_t* bag  # the rows that give the leaves their values, if fewer choose the splits
    Span* spans
    const uint16_t* sets  # of the tree that the rows go down
    const Strided* by_row  # NULL, or for each feature where it is counted from, if anywhere
    Postings* by_level  # NULL, or for each feature
    int8_t* goes_right  # for each bin
    uint8_t* marks  # for each row of the shard; all 0 between the splits of sparse features
    uint64_t free_masks  # a bit for each
    int32_t n_listed  # rows that have a place in the buffers
    int32_t first_row
    int32_t n_rows
    int32_t n_words


cdef inline uint32_t* list_in_steps(
    const uint64_t* mask, Py_ssize_t n_words, uint32_t first, uint32_t* rows, const int step
) noexcept nogil:
    """Writing `step` rows whether or not they exist spares the branch that cannot be predicted."""
    cdef uint64_t bits, guard = <uint64_t>1 << 63
    cdef uint32_t* end
    cdef Py_ssize_t word, k
    for word in range(n_words):
        bits = mask[word]
        end = rows + set_bits(bits)
        while True:
            for k in range(step):
                rows[k] = first + lowest_set_bit(bits | guard)
                bits &= bits - 1
            rows += step
            if bits == 0:
                break
        rows, first = end, first + WORD
    return rows


cdef inline Py_ssize_t list_mask(
    const uint64_t* mask, Py_ssize_t n_words, uint32_t first, Py_ssize_t expected, uint32_t* rows
) noexcept nogil:
    """Write the mask's rows in order, and up to eight numbers more. Returns how many rows."""
    cdef uint32_t* end = rows
    cdef uint64_t bits
    cdef Py_ssize_t word
    cdef uint32_t k
    if 2 * expected < n_words:
        return list_in_steps(mask, n_words, first, rows, 2) - rows
    if expected < 2 * n_words:
        return list_in_steps(mask, n_words, first, rows, 4) - rows
    if expected < 5 * n_words:
        return list_in_steps(mask, n_words, first, rows, 8) - rows
    for word in range(n_words):
        bits = mask[word]
        for k in range(8):
            list_eight(<uint8_t>(bits >> 8 * k), first + WORD * <uint32_t>word + 8 * k, end)
            end += set_bits(<uint8_t>(bits >> 8 * k))
    return end - rows


cdef inline Py_ssize_t move_bits(uint64_t* source, uint64_t* target, uint64_t bits) noexcept nogil:
    cdef uint64_t both = source[0]
    source[0], target[0] = both & ~bits, both & bits
    return set_bits(both & bits)


cdef inline uint64_t look_up(
    const Code* codes, const int8_t* goes_right, uint64_t bits
) noexcept nogil:
    """Those of the rows that go right, one by one."""
    cdef uint64_t right = 0
    while bits:
        right |= bits & -bits & <uint64_t><int64_t>goes_right[codes[lowest_set_bit(bits)]]
        bits &= bits - 1
    return right


cdef inline uint64_t beyond(const Code* codes, int first_left, int last_left) noexcept nogil:
    """Which of 64 codes a numeric rule sends right."""
    cdef Code low = first_left, span = last_left - first_left
    cdef uint8_t flags[WORD]
    cdef Py_ssize_t k
    if Code is uint8_t:
        return ~within(codes, low, span)
    else:
        for k in range(WORD):
            flags[k] = <uint16_t>(codes[k] - low) > span
        return within(flags, 1, 0)


cdef inline Py_ssize_t divide_dense(
    const Code* codes, Rule rule, const Shard* shard, uint64_t* left, uint64_t* right
) noexcept nogil:
    cdef Py_ssize_t word, count = 0, whole = shard.n_rows // WORD
    cdef int first = not rule.missing_left, last = rule.last_left_bin
    cdef Sieve sieve
    if rule.n_levels == 0:
        for word in range(whole):
            count += move_bits(left + word, right + word, beyond(codes + WORD * word, first, last))
    elif TESTS_SETS and Code is uint8_t:
        make_sieve(&rule, shard.sets, &sieve)
        for word in range(whole):
            count += move_bits(left + word, right + word, ~may_go_left(codes + WORD * word, &sieve))
    else:
        whole = 0
    for word in range(whole, shard.n_words):
        count += move_bits(
            left + word, right + word, look_up(codes + WORD * word, shard.goes_right, left[word])
        )
    return count


cdef inline Py_ssize_t take_levels(
    const uint16_t* codes, const Rule* rule, const Shard* shard, uint64_t* mask, uint64_t* spare,
    uint32_t* rows,
) noexcept nogil:
    """Move the rows that a set of wide codes sends left from the mask to `rows`; return how many.

    Such a set seldom holds many of a node's rows.
    """
    cdef Py_ssize_t word, count = 0, whole = shard.n_rows // WORD
    cdef uint32_t first = shard.first_row
    cdef Sieve sieve
    make_sieve(rule, shard.sets, &sieve)
    for word in range(shard.n_words):
        spare[word] = mask[word]
        if word < whole:
            spare[word] &= may_go_left(codes + first + WORD * word, &sieve)
        count += set_bits(spare[word])
    count = list_mask(spare, shard.n_words, first, count, rows)
    count = keep_left_rows(codes, shard.goes_right, rows, count)
    flip_rows(mask, first, rows, count)
    return count


cdef inline void flip_rows(
    uint64_t* mask, uint32_t first, const uint32_t* rows, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        mask[(rows[i] - first) // WORD] ^= <uint64_t>1 << (rows[i] - first) % WORD


cdef inline Py_ssize_t divide_sparse(
    const Feature* feature, const Shard* shard, uint64_t* left, uint64_t* right
) noexcept nogil:
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef int8_t usual = shard.goes_right[feature.default_code]
    cdef int64_t entry, stop = first_listed(feature, shard.first_row + shard.n_rows)
    cdef Py_ssize_t word, count = 0
    cdef uint32_t row
    memset(right, usual, shard.n_words * sizeof(uint64_t))
    for entry in range(first_listed(feature, shard.first_row), stop):
        row = feature.rows[entry] - shard.first_row
        right[row // WORD] ^= <uint64_t>(shard.goes_right[codes[entry]] != usual) << row % WORD
    for word in range(shard.n_words):
        count += move_bits(left + word, right + word, right[word])
    return count


cdef inline Py_ssize_t divide_mask(
    const Feature* feature, const Rule* rule, const Shard* shard, uint64_t* left, uint64_t* right
) noexcept nogil:
    """Move the rows that go right out of `left`, and return their number."""
    cdef int32_t first = shard.first_row
    if feature.rows != NULL:
        return divide_sparse(feature, shard, left, right)
    if feature.is_wide:
        return divide_dense(<const uint16_t*>feature.codes + first, rule[0], shard, left, right)
    return divide_dense(<const uint8_t*>feature.codes + first, rule[0], shard, left, right)
