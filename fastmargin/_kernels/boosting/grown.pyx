"""Work with grown trees, each the bytes of its nodes and sets, as the grower returned them."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport int32_t, uint16_t, uint64_t

from fastmargin._kernels.boosting.leaves cimport settle_values
from fastmargin._kernels.boosting.types cimport Node, Rule, count_nodes, levels_of
from fastmargin._kernels.tree.flat_trees cimport FlatNode, FlatTrees
from fastmargin._kernels.tree.ordering cimport keep_least

cdef Node example
NODE = np.asarray(<Node[:1]>&example).dtype


cdef inline Node* nodes_of(bytearray tree):
    return <Node*>PyByteArray_AsString(tree)


cdef inline Py_ssize_t node_count(bytearray tree):
    return count_nodes(nodes_of(tree))


cdef inline const uint16_t* sets_of(bytearray tree):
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
    cdef const uint16_t* sets
    cdef const Node* node
    cdef FlatNode record
    n_nodes, n_levels = [node_count(tree) for tree in grown], [level_count(tree) for tree in grown]
    cdef FlatTrees flat = FlatTrees(bins, n_nodes, n_levels, 1)
    for index, tree in enumerate(grown):
        sets = sets_of(tree)
        for i in range(n_nodes[index]):
            node = nodes_of(tree) + i
            record = FlatNode(
                node.gain, node.weight, 0, sort_levels(&node.rule, sets, &keys[0], &levels[0]),
                node.count, node.left, node.rule.feature, node.rule.last_left_bin,
                node.rule.missing_left,
            )
            flat.write(index, i, &record, &node.value, &levels[0])
    return flat.fields


cdef Py_ssize_t level_count(bytearray tree):
    """In all of the tree's sets, without the missing bin."""
    cdef const Node* nodes = nodes_of(tree)
    cdef const uint16_t* sets = sets_of(tree)
    cdef Py_ssize_t node, i, count = 0
    for node in range(node_count(tree)):
        for i in range(nodes[node].rule.n_levels):
            count += levels_of(&nodes[node].rule, sets)[i] > 0
    return count


cdef inline int32_t sort_levels(
    const Rule* rule, const uint16_t* sets, uint64_t* keys, uint16_t* out
) noexcept:
    """Write the rule's bins in order, without the missing one, and return their number."""
    cdef int32_t i, count = 0
    for i in range(rule.n_levels):
        keys[count] = levels_of(rule, sets)[i]
        count += keys[count] > 0
    keep_least(keys, count, 0, count, keys + count)
    for i in range(count):
        out[i] = keys[count + i]
    return count
