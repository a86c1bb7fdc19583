# Which rows a tree sees and which features a node may use. Every thread draws the same.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.tree.masks cimport set_bits
from fastmargin._kernels.tree.partition cimport start_with_mask
from fastmargin._kernels.tree.types cimport WORD, Constraints, Node, Settings, Shard, Stretch
from fastmargin._kernels.runtime.hashing cimport derive_key, random_below

cdef enum Stream:
    ROUNDING, ROWS, TREE_FEATURES, LEVEL_FEATURES, SPLIT_FEATURES


cdef inline void start_with_sample(
    Shard* shard, double share, uint64_t tree_key, const uint32_t* row_ids
) noexcept nogil:
    cdef uint64_t key = derive_key(tree_key, ROWS), bar = <uint64_t>(share * 9007199254740992.0)
    cdef uint64_t bits
    cdef int32_t word, k, row, count = 0
    for word in range(shard.n_words):
        bits = 0
        for k in range(min(<int32_t>WORD, shard.n_rows - WORD * word)):
            row = shard.first_row + WORD * word + k
            bits |= <uint64_t>(
                derive_key(key, <uint32_t>row if row_ids == NULL else row_ids[row]) >> 11 < bar
            ) << k
        shard.masks[word] = bits
        count += set_bits(bits)
    start_with_mask(shard, count)


cdef inline void start_with_label(
    Shard* shard, Stretch stretch, const uint16_t* leaf_of_row, uint16_t label
) noexcept nogil:
    """Make a root of the stretch's rows that bear the label."""
    cdef const uint16_t* labels = leaf_of_row + stretch.first_row
    cdef uint64_t bits
    cdef int32_t word, k, count = 0
    memset(shard.masks, 0, shard.n_words * sizeof(uint64_t))
    for word in range(stretch.n_words):
        bits = 0
        for k in range(min(<int32_t>WORD, stretch.n_rows - WORD * word)):
            bits |= <uint64_t>(labels[WORD * word + k] == label) << k
        shard.masks[stretch.first_word + word] = bits
        count += set_bits(bits)
    start_with_mask(shard, count)


cdef inline int32_t draw(int32_t* items, int32_t count, double share, uint64_t key) noexcept nogil:
    """Move a random share of the items, at least one, to the front. Returns how many."""
    cdef int32_t i, other, wanted = min(count, max(1, <int32_t>(share * count + 0.5)))
    if wanted < count:
        for i in range(wanted):
            other = i + random_below(key, i, count - i)
            items[i], items[other] = items[other], items[i]
    return wanted


cdef inline int32_t draw_for_tree(
    const Settings* settings, uint64_t tree_key, int32_t n_features, int32_t* items
) noexcept nogil:
    cdef int32_t i
    for i in range(n_features):
        items[i] = i
    return draw(items, n_features, settings.tree_share, derive_key(tree_key, TREE_FEATURES))


cdef inline void mark_items(
    const int32_t* items, int32_t count, int32_t n_features, uint8_t* marks
) noexcept nogil:
    cdef int32_t i
    memset(marks, 0, n_features)
    for i in range(count):
        marks[items[i]] = 1


cdef inline void mark_partners(
    const Constraints* constraints, const Node* nodes, int32_t node, int32_t n_features,
    uint8_t* allowed,
) noexcept nogil:
    """The features of each group that holds every feature above the node."""
    cdef const uint8_t* group
    cdef Py_ssize_t g, f
    cdef int32_t above
    memset(allowed, 0, n_features)
    for g in range(constraints.n_groups):
        group, above = constraints.groups + g * n_features, nodes[node].parent
        while above >= 0 and group[nodes[above].rule.feature]:
            above = nodes[above].parent
        if above < 0:
            for f in range(n_features):
                allowed[f] |= group[f]


cdef inline bint restricts_features(
    const Settings* settings, const Constraints* constraints
) noexcept nogil:
    return (
        constraints.n_groups > 0
        or min(settings.tree_share, settings.level_share, settings.split_share) < 1
    )


cdef inline void mark_allowed(
    const Settings* settings, const Constraints* constraints, const Node* nodes, int32_t node,
    uint64_t tree_key, int32_t n_features, int32_t* items, uint8_t* allowed,
) noexcept nogil:
    cdef uint64_t level_key = derive_key(derive_key(tree_key, LEVEL_FEATURES), nodes[node].depth)
    cdef uint64_t split_key = derive_key(derive_key(tree_key, SPLIT_FEATURES), node)
    cdef int32_t i, kept = 0, count = draw_for_tree(settings, tree_key, n_features, items)
    count = draw(items, count, settings.level_share, level_key)
    if constraints.n_groups:
        mark_partners(constraints, nodes, node, n_features, allowed)
        for i in range(count):
            items[kept] = items[i]
            kept += allowed[items[i]]
        count = kept
    count = draw(items, count, settings.split_share, split_key)
    mark_items(items, count, n_features, allowed)
