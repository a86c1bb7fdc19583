# Route a small tree without moving rows: each has its node's label in a byte, which splits change.
#
# One child of the nth split is labelled n: the left one if it is a set, and else the right one.
# The other keeps its parent's label.

from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.masks cimport Shard, list_mask, within
from fastmargin._kernels.boosting.sieve cimport Sieve, keep_left_rows, make_sieve, may_go_left
from fastmargin._kernels.boosting.types cimport WORD, Node, Rule, levels_of
from fastmargin._kernels.runtime.bits cimport set_bits
from fastmargin._kernels.tree.features cimport Code, Feature
from fastmargin._kernels.tree.partition cimport mark_sides


cdef extern from *:
    # A pointer that overlaps nothing else in its loop, which spares it run-time checks.
    ctypedef uint8_t* Labels "uint8_t *__restrict"

cdef enum:
    N_LABELS = 256
    RUN = 128  # rows in a loop that the compiler unrolls
    BLOCK_WORDS = 128
    BLOCK_ROWS = BLOCK_WORDS * WORD  # whose labels stay in the nearest cache


cdef inline bint fits_labels(
    const Feature* features, const Node* nodes, Py_ssize_t n_nodes
) noexcept nogil:
    cdef Py_ssize_t node
    if n_nodes >= 2 * N_LABELS:
        return False
    for node in range(n_nodes):
        if nodes[node].left and features[nodes[node].rule.feature].rows != NULL:
            return False
    return True


cdef inline void label_rows(
    const Feature* features, const Node* nodes, Py_ssize_t n_nodes, const Shard* shard,
    Py_ssize_t first, Py_ssize_t count, uint8_t* labels, const Node** leaves,
) noexcept nogil:
    """Write the labels of a block of the shard's rows, and the leaf that has each label."""
    cdef uint8_t label_of[2 * N_LABELS]
    cdef uint8_t origin, to = 0
    cdef const Feature* feature
    cdef const Rule* rule
    cdef Py_ssize_t node
    memset(labels, 0, (count + WORD - 1) // WORD * WORD)
    label_of[0] = 0
    for node in range(n_nodes):
        origin, rule = label_of[node], &nodes[node].rule
        if nodes[node].left == 0:
            leaves[origin] = &nodes[node]
            continue
        to, feature = to + 1, &features[rule.feature]
        label_of[nodes[node].left + (rule.n_levels > 0)] = origin
        label_of[nodes[node].left + (rule.n_levels == 0)] = to
        if rule.n_levels:
            mark_sides(
                feature.size, rule.last_left_bin, levels_of(rule, shard.sets), rule.n_levels,
                rule.missing_left, shard.goes_right,
            )
        if feature.is_wide:
            relabel(<const uint16_t*>feature.codes + first, rule, shard, count, origin, to, labels)
        else:
            relabel(<const uint8_t*>feature.codes + first, rule, shard, count, origin, to, labels)


cdef inline void relabel(
    const Code* codes, const Rule* rule, const Shard* shard, Py_ssize_t count, uint8_t origin,
    uint8_t to, uint8_t* labels,
) noexcept nogil:
    cdef uint32_t* rows = shard.buffers[0]
    cdef Py_ssize_t i
    if rule.n_levels == 0:
        try_threshold(codes, rule, count, origin, origin ^ to, labels)
        return
    count = list_candidates(codes, rule, shard, labels, count, origin, rows)
    for i in range(keep_left_rows(codes, shard.goes_right, rows, count)):
        labels[rows[i]] = to


cdef inline void try_threshold(
    const Code* codes, const Rule* rule, Py_ssize_t count, uint8_t origin, uint8_t change,
    Labels labels,
) noexcept nogil:
    """Vectors compare signed numbers, so the first bin that goes left is shifted to the least."""
    cdef Code shift = (1 << 8 * sizeof(Code) - 1) - (not rule.missing_left)
    cdef Code limit = rule.last_left_bin + shift
    cdef Py_ssize_t _, i
    for _ in range(count // RUN):
        for i in range(RUN):
            labels[i] ^= change & flag(labels[i] == origin) & exceeds(codes[i], shift, limit)
        labels, codes = labels + RUN, codes + RUN
    for i in range(count % RUN):
        labels[i] ^= change & flag(labels[i] == origin) & exceeds(codes[i], shift, limit)


cdef inline uint8_t flag(bint holds) noexcept nogil:
    return 0xFF if holds else 0


cdef inline uint8_t exceeds(Code code, Code shift, Code limit) noexcept nogil:
    code += shift
    return flag(<int8_t>code > <int8_t>limit if Code is uint8_t else <int16_t>code > <int16_t>limit)


cdef inline Py_ssize_t list_candidates(
    const Code* codes, const Rule* rule, const Shard* shard, const uint8_t* labels,
    Py_ssize_t count, uint8_t label, uint32_t* rows,
) noexcept nogil:
    """The rows with the label whose codes may be in the rule's set."""
    cdef uint64_t mask[BLOCK_WORDS]
    cdef Py_ssize_t word, n_words = (count + WORD - 1) // WORD, n_rows = 0
    cdef Sieve sieve
    make_sieve(rule, shard.sets, &sieve)
    for word in range(n_words):
        mask[word] = within(labels + word * WORD, label, 0)
        if word < count // WORD:
            mask[word] &= may_go_left(codes + word * WORD, &sieve)
        else:
            mask[word] &= (<uint64_t>1 << count % WORD) - 1
        n_rows += set_bits(mask[word])
    return list_mask(mask, n_words, 0, n_rows, rows)
