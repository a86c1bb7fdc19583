# Grow one tree. A node is searched and its rows are divided as soon as it exists; it then waits in
# a heap, by gain under a limit on leaves, and otherwise newest first, while its rows are in cache.

from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from fastmargin._kernels.forest.bagging cimport FEATURES, fill_bag, stream_key
from fastmargin._kernels.forest.node cimport load_rows, summarise
from fastmargin._kernels.forest.split cimport choose_split, divide, may_spend
from fastmargin._kernels.forest.types cimport Bench, Bud, Buffer, Choice, Limits, Node, Tree
from fastmargin._kernels.tree.types cimport NO_FEATURE
from fastmargin._kernels.runtime.hashing cimport derive_key


cdef inline void* extend(Buffer* buffer, size_t size) noexcept nogil:
    """Room for `size` more bytes, or NULL."""
    cdef size_t capacity = 2 * (buffer.used + size) + 64
    cdef void* data
    if buffer.used + size >= buffer.capacity:
        data = realloc(buffer.data, capacity)
        if data == NULL:
            return NULL
        buffer.data, buffer.capacity = <char*>data, capacity
    buffer.used += size
    return buffer.data + buffer.used - size


cdef inline void release(Tree* tree) noexcept nogil:
    free(tree.nodes.data)
    free(tree.values.data)
    free(tree.levels.data)
    memset(tree, 0, sizeof(Tree))


cdef inline bint precedes(const Bud* one, const Bud* other) noexcept nogil:
    if one.priority == other.priority:
        return one.node < other.node
    return one.priority > other.priority


cdef inline void push(Bench* bench, Bud bud) noexcept nogil:
    cdef Py_ssize_t place = bench.n_buds
    bench.n_buds += 1
    while place > 0 and precedes(&bud, &bench.buds[(place - 1) // 2]):
        bench.buds[place] = bench.buds[(place - 1) // 2]
        place = (place - 1) // 2
    bench.buds[place] = bud


cdef inline Bud pop(Bench* bench) noexcept nogil:
    cdef Bud* buds = bench.buds
    cdef Py_ssize_t place = 0, child = 1, last = bench.n_buds - 1
    cdef Bud first = buds[0]
    bench.n_buds = last
    while child < last:
        child += child + 1 < last and precedes(&buds[child + 1], &buds[child])
        if precedes(&buds[last], &buds[child]):
            break
        buds[place] = buds[child]
        place, child = child, 2 * child + 1
    buds[place] = buds[last]
    return first


cdef inline bint add_node(
    Bench* bench, Tree* tree, uint64_t key, int32_t depth, int32_t side, int32_t start,
    int32_t count,
) noexcept nogil:
    """False means that memory ran out."""
    cdef const Limits* limits = &bench.problem.limits
    cdef Node* node = <Node*>extend(&tree.nodes, sizeof(Node))
    cdef double* value = <double*>extend(&tree.values, bench.problem.n_classes * sizeof(double))
    if node == NULL or value == NULL:
        return False
    summarise(bench, bench.buffers[side] + start, count, value)
    node.weight, node.count, node.left = bench.node.weight, count, 0
    tree.n_nodes += 1
    if depth == 0:
        bench.least_weight = limits.min_leaf_share * node.weight
    if bench.node.low == bench.node.high or depth == limits.max_depth:
        return True
    if count < limits.min_split or count // 2 < limits.min_leaf:
        return True
    if node.weight < 2 * bench.least_weight:
        return True
    load_rows(bench)
    cdef Choice choice = choose_split(bench, derive_key(key, 2))
    if choice.feature == NO_FEATURE:
        return True
    cdef uint32_t* out = bench.buffers[1 - side] + start
    cdef int32_t index = tree.n_nodes - 1, n_left = divide(bench, &choice, out)
    node.gain = choice.score * bench.node.gain_per_score
    cdef double priority = choice.merit * bench.node.gain_per_score if limits.max_leaves else index
    push(bench, Bud(priority, key, index, depth, 1 - side, start, count, n_left))
    return record_rule(bench, tree, &choice, node)


cdef inline bint record_rule(
    const Bench* bench, Tree* tree, const Choice* choice, Node* node
) noexcept nogil:
    node.feature, node.last_left_bin = choice.feature, choice.last_left_bin
    node.missing_left, node.n_levels = choice.missing_left, choice.n_levels
    node.first_level = tree.levels.used // sizeof(uint16_t)
    cdef void* levels = extend(&tree.levels, choice.n_levels * sizeof(uint16_t))
    if levels != NULL:
        memcpy(levels, bench.levels, choice.n_levels * sizeof(uint16_t))
    return levels != NULL


cdef inline bint grow_tree(Bench* bench, Py_ssize_t index, Tree* tree) noexcept nogil:
    """False means that memory ran out. An interrupt leaves the tree unfinished."""
    cdef const Limits* limits = &bench.problem.limits
    cdef uint64_t key = stream_key(limits.seed, index, FEATURES)
    cdef int32_t child, start, count = fill_bag(bench, index)
    cdef Node* node
    cdef Bud bud
    bench.n_buds = 0
    if not add_node(bench, tree, key, 0, 0, 0, count):
        return False
    while may_spend(bench, count) and bench.n_buds and tree.n_nodes // 2 + 1 != limits.max_leaves:
        bud = pop(bench)
        node = <Node*>tree.nodes.data + bud.node
        node.left = tree.n_nodes
        tree.n_levels += node.n_levels
        for child in range(2):
            key, start = derive_key(bud.key, child), bud.start + child * bud.n_left
            count = bud.count - bud.n_left if child else bud.n_left
            if not add_node(bench, tree, key, bud.depth + 1, bud.side, start, count):
                return False
    return True
