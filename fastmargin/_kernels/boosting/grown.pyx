"""Work with grown trees, each the bytes of its nodes and long sets, as the grower returned them."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport int32_t, uint16_t, uint64_t

from fastmargin._kernels.boosting.leaves cimport settle_values
from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.partitioner cimport add_along_tree, new_shard, start_with_all_rows
from fastmargin._kernels.boosting.types cimport Node, Rule, count_nodes, levels_of
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.team cimport Member, Team
from fastmargin._kernels.tree.features cimport Features
from fastmargin._kernels.tree.flat_trees cimport FlatNode, FlatTrees
from fastmargin._kernels.tree.ordering cimport keep_least

cdef Node example
NODE = np.asarray(<Node[:1]>&example).dtype

cdef enum:
    ROWS_PER_THREAD = 2000


cdef inline Node* nodes_of(bytearray tree):
    return <Node*>PyByteArray_AsString(tree)


cdef inline Py_ssize_t node_count(bytearray tree):
    return count_nodes(nodes_of(tree))


cdef inline const uint16_t* long_sets_of(bytearray tree):
    return <const uint16_t*>(nodes_of(tree) + node_count(tree))


def records(bytearray tree not None):
    """The nodes as a writable array of `NODE`."""
    return np.frombuffer(tree, NODE, node_count(tree))


def leaf_count(bytearray tree not None):
    return (node_count(tree) + 1) // 2


def set_leaf_steps(bytearray tree not None, steps, double max_step, double learning_rate):
    """Replace the leaves' values by these steps, bounded and shrunk."""
    cdef double[::1] values = np.array(steps, np.float64)
    if values.shape[0] != leaf_count(tree):
        raise ValueError("Expected a step for each leaf.")
    settle_values(nodes_of(tree), node_count(tree), &values[0], max_step, learning_rate)


def send_missing(bytearray tree not None, const int32_t[::1] stand_ins not None):
    """Let missing values go as a bin of each numeric feature does. Bin 0 changes nothing."""
    cdef Node* nodes = nodes_of(tree)
    cdef Rule* rule
    cdef Py_ssize_t i
    for i in range(node_count(tree)):
        rule = &nodes[i].rule
        if nodes[i].left and stand_ins[rule.feature]:
            rule.missing_left = stand_ins[rule.feature] <= rule.last_left_bin


def flatten(list grown not None, bins):
    """The fields of `Trees` that describe nodes."""
    cdef Py_ssize_t i, most_levels = bins.sizes.max(initial=1)
    cdef uint16_t[::1] levels = np.empty(most_levels, np.uint16)
    cdef uint64_t[::1] keys = np.empty(2 * most_levels, np.uint64)
    cdef const uint16_t* long_sets
    cdef const Node* node
    cdef FlatNode record
    n_nodes, n_levels = [node_count(tree) for tree in grown], [level_count(tree) for tree in grown]
    cdef FlatTrees flat = FlatTrees(bins, n_nodes, n_levels, 1)
    for index, tree in enumerate(grown):
        long_sets = long_sets_of(tree)
        for i in range(n_nodes[index]):
            node = nodes_of(tree) + i
            record = FlatNode(
                node.gain, node.weight, 0, sort_levels(&node.rule, long_sets, &keys[0], &levels[0]),
                node.count, node.left, node.rule.feature, node.rule.last_left_bin,
                node.rule.missing_left,
            )
            flat.write(index, i, &record, &node.value, &levels[0])
    return flat.fields


cdef Py_ssize_t level_count(bytearray tree):
    """In all of the tree's sets, without the missing bin."""
    cdef const Node* nodes = nodes_of(tree)
    cdef const uint16_t* long_sets = long_sets_of(tree)
    cdef Py_ssize_t node, i, count = 0
    for node in range(node_count(tree)):
        for i in range(nodes[node].rule.n_levels):
            count += levels_of(&nodes[node].rule, long_sets)[i] > 0
    return count


cdef inline int32_t sort_levels(
    const Rule* rule, const uint16_t* long_sets, uint64_t* keys, uint16_t* out
) noexcept:
    """Write the rule's bins in order, without the missing one, and return their number."""
    cdef int32_t i, count = 0
    for i in range(rule.n_levels):
        keys[count] = levels_of(rule, long_sets)[i]
        count += keys[count] > 0
    keep_least(keys, count, 0, count, keys + count)
    for i in range(count):
        out[i] = keys[count + i]
    return count


cdef class Router:
    """Add trees to the scores of any rows that have the bins of the training rows."""

    cdef Features features
    cdef Arena arena
    cdef Team team
    cdef Shard* shards
    cdef int n_shards
    cdef Py_ssize_t most_nodes, n_nodes
    cdef const Node* nodes  # of the tree that is being added
    cdef double* scores

    def __cinit__(self, Features features not None, int32_t max_leaves, Team team not None):
        cdef int part, parts = max(1, min(team.size, features.n_rows // ROWS_PER_THREAD))
        self.features, self.team, self.arena = features, team, Arena()
        self.most_nodes, self.n_shards = 2 * max_leaves, parts
        self.shards = <Shard*>self.arena.take(parts, sizeof(Shard))
        for part in range(parts):
            self.shards[part] = new_shard(features, part, parts, self.most_nodes, self.arena)

    def add(self, bytearray tree not None, double[::1] scores not None):
        if scores.shape[0] != self.features.n_rows or node_count(tree) > self.most_nodes:
            raise ValueError("The tree or the scores do not match this router.")
        self.nodes, self.n_nodes, self.scores = nodes_of(tree), node_count(tree), &scores[0]
        self.team.run(route, <void*>self, self.n_shards)

    cdef void route_shard(self, Shard* shard) noexcept nogil:
        shard.long_sets = <const uint16_t*>(self.nodes + self.n_nodes)
        start_with_all_rows(shard)
        add_along_tree(self.features.at, self.nodes, self.n_nodes, shard, self.scores)


cdef void route(void* router, Member* member) noexcept nogil:
    cdef int part = member.rank
    while part < (<Router>router).n_shards:
        (<Router>router).route_shard(&(<Router>router).shards[part])
        part += member.size
