# Grow one tree. A node is searched and its rows are divided as soon as it exists; it then waits its
# turn: by gain under a limit on leaves, and otherwise newest first, while its rows are in cache.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from fastmargin._kernels.forest.bagging cimport FEATURES, draw_rows, stream_key
from fastmargin._kernels.forest.node cimport prepare_search, summarise
from fastmargin._kernels.forest.split cimport choose_split, may_spend, partition
from fastmargin._kernels.forest.types cimport (
    Buffer, FeatureSet, Leaf, Limits, NodeStats, Split, Tree, Value, Workspace
)
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.tree.features cimport NO_FEATURE
from fastmargin._kernels.tree.flat_trees cimport FlatNode
from fastmargin._kernels.tree.heap cimport Priority, pop, push


cdef inline void* extend(Buffer* buffer, size_t size) noexcept nogil:
    """Room for `size` more bytes, or NULL."""
    cdef size_t capacity = max(2 * (buffer.used + size), buffer.expected)
    cdef void* data
    if buffer.used + size >= buffer.capacity:
        data = realloc(buffer.data, capacity)
        if data == NULL:
            return NULL
        buffer.data, buffer.capacity = <char*>data, capacity
    buffer.used += size
    return buffer.data + buffer.used - size


cdef inline Tree empty_like(const Tree* other) noexcept nogil:
    """The trees of a forest are about as large as each other, so few need to be moved."""
    cdef Tree tree
    memset(&tree, 0, sizeof(Tree))
    tree.nodes.expected = other.nodes.used * 9 // 8
    tree.values.expected = other.values.used * 9 // 8
    tree.levels.expected = other.levels.used * 9 // 8
    return tree


cdef inline void release(Tree* tree) noexcept nogil:
    free(tree.nodes.data)
    free(tree.values.data)
    free(tree.levels.data)
    memset(tree, 0, sizeof(Tree))


cdef inline bint add_node(
    Workspace* space, Tree* tree, uint64_t key, int32_t depth, int32_t side, int32_t start,
    int32_t count, FeatureSet constant,
) noexcept nogil:
    """False means that memory ran out."""
    cdef const Limits* limits = &space.problem.limits
    cdef FlatNode* node = <FlatNode*>extend(&tree.nodes, sizeof(FlatNode))
    summarise(space, space.buffers[side] + start, count)
    if node == NULL or not record_values(&space.node, tree):
        return False
    node.weight, node.count, node.left = space.node.weight, count, 0
    tree.n_nodes += 1
    if depth == 0:
        space.least_weight = limits.min_leaf_share * node.weight
    if space.node.is_pure or depth == limits.max_depth:
        return True
    if count < limits.min_split or count // 2 < limits.min_leaf:
        return True
    if node.weight < 2 * space.least_weight:
        return True
    prepare_search(space)
    cdef Split split = choose_split(space, derive_key(key, 2), &constant)
    if split.feature == NO_FEATURE:
        return True
    cdef uint32_t* out = space.buffers[1 - side] + start
    cdef int32_t index = tree.n_nodes - 1, n_left = partition(space, &split, out)
    node.gain = split.score * space.node.gain_per_score
    cdef Priority priority = Priority(0, index, split.merit * space.node.gain_per_score)
    put_waiting(space, Leaf(priority, key, depth, 1 - side, start, count, n_left, constant))
    return record_rule(space, tree, &split, node)


cdef inline void put_waiting(Workspace* space, Leaf leaf) noexcept nogil:
    if space.problem.limits.max_leaves:
        push(&space.queue, &leaf, sizeof(Leaf))
    else:
        (<Leaf*>space.queue.items)[space.queue.count] = leaf
        space.queue.count += 1


cdef inline void take_waiting(Workspace* space, Leaf* leaf) noexcept nogil:
    if space.problem.limits.max_leaves:
        pop(&space.queue, leaf, sizeof(Leaf))
    else:
        space.queue.count -= 1
        leaf[0] = (<Leaf*>space.queue.items)[space.queue.count]


cdef inline bint record_values(const NodeStats* node, Tree* tree) noexcept nogil:
    cdef Py_ssize_t k, count = node.n_present if node.has_classes else 1
    cdef Value* values = <Value*>extend(&tree.values, count * sizeof(Value))
    if values == NULL:
        return False
    if not node.has_classes:
        values[0] = Value(node.mean, ~0)
        return True
    cdef double total = node.mass >> node.count_bits
    for k in range(count):
        values[k] = Value((node.totals[k] >> node.count_bits) / total, node.labels[k])
    values[count - 1].place = ~node.labels[count - 1]
    return True


cdef inline bint record_rule(
    const Workspace* space, Tree* tree, const Split* split, FlatNode* node
) noexcept nogil:
    node.feature, node.last_left_bin = split.feature, split.last_left_bin
    node.missing_left, node.n_levels = split.missing_left, split.n_levels
    node.first_level = tree.levels.used // sizeof(uint16_t)
    if split.n_levels == 0:
        return True
    cdef void* levels = extend(&tree.levels, split.n_levels * sizeof(uint16_t))
    if levels != NULL:
        memcpy(levels, space.levels, split.n_levels * sizeof(uint16_t))
    return levels != NULL


cdef inline bint grow_tree(Workspace* space, Py_ssize_t index, Tree* tree) noexcept nogil:
    """False means that memory ran out. An interrupt leaves the tree unfinished."""
    cdef int64_t most_nodes = 2 * <int64_t>space.problem.limits.max_leaves - 1
    cdef uint64_t key = stream_key(space.problem.limits.seed, index, FEATURES)
    cdef int32_t child, depth, start, count = draw_rows(space, index)
    cdef FlatNode* node
    cdef Leaf leaf
    space.queue.count = 0
    memset(&leaf.constant, 0, sizeof(FeatureSet))
    if not add_node(space, tree, key, 0, 0, 0, count, leaf.constant):
        return False
    while may_spend(space, count) and space.queue.count and tree.n_nodes != most_nodes:
        take_waiting(space, &leaf)
        node = <FlatNode*>tree.nodes.data + leaf.priority.node
        node.left, depth = tree.n_nodes, leaf.depth + 1
        tree.n_levels += node.n_levels
        for child in range(2):
            key, start = derive_key(leaf.key, child), leaf.start + child * leaf.n_left
            count = leaf.count - leaf.n_left if child else leaf.n_left
            if not add_node(space, tree, key, depth, leaf.side, start, count, leaf.constant):
                return False
    return True
