# What a kernel makes of the leaves that rows reach: scores, or the leaves themselves.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fastmargin._kernels.predict.query cimport Query, Rows, plus
from fastmargin._kernels.predict.routes cimport Map, leaf_output
from fastmargin._kernels.runtime.system cimport prefetch


cdef struct Answer:
    const Rows* rows
    const double* base  # or NULL, to add to the scores that are there
    double* scores  # or NULL, to report nodes
    int32_t* nodes


cdef inline Answer for_scores(Query query, scores, base) except *:
    cdef double* memory = <double*>query.writable(scores, True, (query.rows.map.n_outputs,))
    return Answer(&query.rows, query.base_scores(base), memory, NULL)


cdef inline Answer for_nodes(Query query, nodes) except *:
    cdef Py_ssize_t n_trees = query.rows.stop_tree - query.rows.first_tree
    return Answer(&query.rows, NULL, NULL, <int32_t*>query.writable(nodes, False, (n_trees,)))


cdef inline void start_at_base(
    const Answer* answer, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i, n_outputs = answer.rows.map.n_outputs
    if answer.base != NULL:
        for i in range(start, start + count):
            memcpy(answer.scores + i * n_outputs, answer.base, n_outputs * sizeof(double))


cdef inline void report_leaves(
    const Answer* answer, const double* block, Py_ssize_t pitch, const int32_t* reached,
    Py_ssize_t first_tree, Py_ssize_t n_trees, Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    """`reached` has ~node for each tree and then each row. Only linear leaves read the block."""
    if answer.scores == NULL:
        write_nodes(answer, reached, first_tree, n_trees, start, count)
    elif answer.rows.map.terms.starts != NULL:
        add_linear_leaves(answer, block, pitch, reached, first_tree, n_trees, start, count)
    elif answer.rows.single:
        add_values(answer, reached, first_tree, n_trees, start, count, True)
    else:
        add_values(answer, reached, first_tree, n_trees, start, count, False)


cdef inline void add_values(
    const Answer* answer, const int32_t* reached, Py_ssize_t first_tree, Py_ssize_t n_trees,
    Py_ssize_t start, Py_ssize_t count, bint single,
) noexcept nogil:
    cdef const Map* map = answer.rows.map
    cdef Py_ssize_t tree, row, k, width = map.width, n_outputs = map.n_outputs
    cdef double* scores
    cdef double* own
    cdef const double* value
    cdef double total
    if n_outputs == 1 and count == 1:
        total = answer.scores[start]
        for tree in range(n_trees):
            total = plus(total, map.value[~reached[tree]], single)
        answer.scores[start] = total
        return
    for tree in range(n_trees):
        scores = answer.scores + start * n_outputs + map.output[first_tree + tree]
        if width == 1:
            for row in range(count):
                own = scores + row * n_outputs
                own[0] = plus(own[0], map.value[~reached[row]], single)
        else:
            for row in range(count):
                prefetch(map.value + ~reached[min(row + 16, count - 1)] * width)
                value, own = map.value + ~reached[row] * width, scores + row * n_outputs
                for k in range(width):
                    own[k] = plus(own[k], value[k], single)
        reached += count


cdef inline void add_linear_leaves(
    const Answer* answer, const double* block, Py_ssize_t pitch, const int32_t* reached,
    Py_ssize_t first_tree, Py_ssize_t n_trees, Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef const Map* map = answer.rows.map
    cdef Py_ssize_t tree, row, n_outputs = map.n_outputs
    cdef double* scores
    for tree in range(n_trees):
        scores = answer.scores + start * n_outputs + map.output[first_tree + tree]
        for row in range(count):
            scores[row * n_outputs] += leaf_output(map, ~reached[row], block + row, pitch)
        reached += count


cdef inline void write_nodes(
    const Answer* answer, const int32_t* reached, Py_ssize_t first_tree, Py_ssize_t n_trees,
    Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t tree, row, pitch = answer.rows.stop_tree - answer.rows.first_tree
    cdef int32_t* nodes = answer.nodes + start * pitch + first_tree - answer.rows.first_tree
    for row in range(count):
        for tree in range(n_trees):
            nodes[row * pitch + tree] = ~reached[tree * count + row]
