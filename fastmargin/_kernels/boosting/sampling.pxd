# Which rows a tree sees and which features a node may use. Every thread draws the same.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.masks cimport Shard, within
from fastmargin._kernels.boosting.partitioner cimport start_with_all_rows, start_with_mask
from fastmargin._kernels.boosting.types cimport WORD, Node, Plan, Settings
from fastmargin._kernels.runtime.bits cimport set_bits
from fastmargin._kernels.runtime.elementary cimport log
from fastmargin._kernels.runtime.hashing cimport derive_key, draw_next, row_noise
from fastmargin._kernels.tree.ordering cimport keep_least, key_of

cdef enum Stream:
    ROUNDING, ROWS, TREE_FEATURES, LEVEL_FEATURES, SPLIT_FEATURES, CUTS, SPLIT_ROWS


cdef struct FeatureSampler:
    const Plan* plan
    uint64_t tree_key
    int32_t* of_tree  # the features that the tree drew come first
    int32_t n_of_tree
    int32_t* of_node
    uint8_t* allowed  # for each of two siblings, a flag for each feature
    uint64_t* keys  # two for each feature, if they have weights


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


cdef inline void keep_chosen_rows(Shard* shard, const uint8_t* chosen_rows) noexcept nogil:
    """Take the rows without a flag out of a root that was just made."""
    cdef const uint8_t* flags = chosen_rows + shard.first_row
    cdef Py_ssize_t word, k, whole = shard.n_rows // WORD
    cdef int32_t count = 0
    for word in range(whole):
        shard.masks[word] &= within(flags + WORD * word, 1, 254)
    for k in range(shard.n_rows % WORD):
        shard.masks[whole] &= ~(<uint64_t>(flags[WORD * whole + k] == 0) << k)
    for word in range(shard.n_words):
        count += set_bits(shard.masks[word])
    start_with_mask(shard, count)


cdef inline void keep_drawn_runs(
    Shard* shard, const Settings* settings, uint64_t tree_key, const uint32_t* row_ids
) noexcept nogil:
    """Note a root that was just made as the bag, and keep a share of it to choose the splits.

    Adjacent rows are drawn together, so that a sample takes only its share of the cache lines.
    """
    cdef uint32_t key = <uint32_t>derive_key(tree_key, SPLIT_ROWS), row
    cdef uint32_t bar = <uint32_t>(settings.split_subsample * 4294967296.0)
    cdef uint8_t flags[WORD]
    cdef int32_t word, k, first, count = 0, run_bits = settings.run_bits
    memcpy(shard.bag, shard.masks, shard.n_words * sizeof(uint64_t))
    memset(flags, 0, WORD)
    for word in range(shard.n_words):
        first = shard.first_row + WORD * word
        for k in range(min(<int32_t>WORD, shard.n_rows - WORD * word)):
            row = <uint32_t>(first + k) if row_ids == NULL else row_ids[first + k]
            flags[k] = row_noise(key, row >> run_bits) < bar
        shard.masks[word] &= within(flags, 1, 0)
        count += set_bits(shard.masks[word])
    start_with_mask(shard, count)


cdef inline void draw_rows(
    Shard* shard, const Plan* plan, uint64_t tree_key, const uint32_t* row_ids
) noexcept nogil:
    """Make a root of the rows that choose the tree's splits."""
    if plan.settings.subsample < 1:
        start_with_sample(shard, plan.settings.subsample, tree_key, row_ids)
    else:
        start_with_all_rows(shard)
    if plan.chosen_rows != NULL:
        keep_chosen_rows(shard, plan.chosen_rows)
    if plan.settings.split_subsample < 1:
        keep_drawn_runs(shard, &plan.settings, tree_key, row_ids)


cdef inline void draw_by_weight(
    const FeatureSampler* sampler, int32_t* items, int32_t count, int32_t wanted, uint64_t key
) noexcept nogil:
    """Each feature waits an exponential time at the rate of its weight, and the first are drawn."""
    cdef uint64_t* keys = sampler.keys
    cdef double uniform, weight
    cdef int32_t i
    for i in range(count):
        uniform = ((derive_key(key, items[i]) >> 12) + 0.5) / 4503599627370496.0
        weight = max(sampler.plan.feature_weights[items[i]], 1e-36)
        keys[i] = key_of(-log(uniform) / weight, items[i])
    keep_least(keys, count, 0, wanted, keys + count)
    for i in range(wanted):
        items[i] = <uint32_t>keys[count + i]


cdef inline int32_t draw(
    const FeatureSampler* sampler, int32_t* items, int32_t count, double share, uint64_t key
) noexcept nogil:
    """Put a random share of the features, at least one, at the front. Returns how many."""
    cdef int32_t i, wanted = min(count, max(1, <int32_t>(share * count + 0.5)))
    if wanted < count and sampler.plan.feature_weights != NULL:
        draw_by_weight(sampler, items, count, wanted, key)
    elif wanted < count:
        for i in range(wanted):
            draw_next(items, i, count, key)
    return wanted


cdef inline void draw_for_tree(FeatureSampler* sampler, uint64_t tree_key) noexcept nogil:
    cdef uint64_t key = derive_key(tree_key, TREE_FEATURES)
    cdef int32_t i, count = sampler.plan.n_features
    for i in range(count):
        sampler.of_tree[i] = i
    sampler.tree_key = tree_key
    cdef double share = sampler.plan.settings.tree_share
    sampler.n_of_tree = draw(sampler, sampler.of_tree, count, share, key)


cdef inline uint64_t key_of_cuts(const FeatureSampler* sampler, int32_t node) noexcept nogil:
    cdef uint64_t key = derive_key(sampler.tree_key, CUTS)
    return derive_key(derive_key(key, sampler.plan.settings.cut_seed), node)


cdef inline void mark_items(
    const int32_t* items, int32_t count, int32_t n_features, uint8_t* marks
) noexcept nogil:
    cdef int32_t i
    memset(marks, 0, n_features)
    for i in range(count):
        marks[items[i]] = 1


cdef inline void mark_partners(
    const Plan* plan, const Node* nodes, int32_t node, uint8_t* allowed
) noexcept nogil:
    """The features of each group that holds every feature above the node."""
    cdef const uint8_t* group
    cdef Py_ssize_t g, f, n_features = plan.n_features
    cdef int32_t above
    memset(allowed, 0, n_features)
    for g in range(plan.n_groups):
        group, above = plan.groups + g * n_features, nodes[node].parent
        while above >= 0 and group[nodes[above].rule.feature]:
            above = nodes[above].parent
        if above < 0:
            for f in range(n_features):
                allowed[f] |= group[f]


cdef inline const uint8_t* draw_for_node(
    FeatureSampler* sampler, const Node* nodes, int32_t node
) noexcept nogil:
    """A flag for each feature that the node may use, or NULL if it may use all."""
    cdef const Plan* plan = sampler.plan
    cdef double level_share = plan.settings.level_share, split_share = plan.settings.split_share
    cdef uint8_t* allowed = sampler.allowed + node % 2 * plan.n_features
    cdef int32_t* items = sampler.of_node
    cdef int32_t i, kept = 0, count = sampler.n_of_tree
    if count == plan.n_features and min(level_share, split_share) >= 1 and not plan.n_groups:
        return NULL
    cdef uint64_t level_key = derive_key(sampler.tree_key, LEVEL_FEATURES)
    cdef uint64_t split_key = derive_key(sampler.tree_key, SPLIT_FEATURES)
    memcpy(items, sampler.of_tree, count * sizeof(int32_t))
    count = draw(sampler, items, count, level_share, derive_key(level_key, nodes[node].depth))
    if plan.n_groups:
        mark_partners(plan, nodes, node, allowed)
        for i in range(count):
            items[kept] = items[i]
            kept += allowed[items[i]]
        count = kept
    count = draw(sampler, items, count, split_share, derive_key(split_key, node))
    mark_items(items, count, plan.n_features, allowed)
    return allowed
