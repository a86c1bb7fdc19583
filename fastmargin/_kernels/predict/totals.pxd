# Add up plain leaves one output at a time, so that a row's total stays in a register for a while.

from libc.stdint cimport int32_t, uint8_t, uint16_t

from fastmargin._kernels.predict.answer cimport Answer
from fastmargin._kernels.predict.query cimport Rows, plus
from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    GROUP = 10  # trees whose values are added in one pass

ctypedef fused Label:
    uint8_t
    uint16_t


cdef struct Outputs:
    int32_t* trees  # by output
    int32_t* ends  # an output's run from ends[output] to ends[output + 1]


cdef inline Outputs sort_by_output(const Rows* rows, Arena arena) except *:
    cdef Outputs outputs
    cdef const int32_t* output = rows.map.output
    cdef Py_ssize_t tree, k
    outputs.trees = <int32_t*>arena.take(rows.stop_tree - rows.first_tree, sizeof(int32_t))
    outputs.ends = <int32_t*>arena.zeros(rows.map.n_outputs + 2, sizeof(int32_t))
    for tree in range(rows.first_tree, rows.stop_tree):
        outputs.ends[output[tree] + 2] += 1
    for k in range(rows.map.n_outputs):
        outputs.ends[k + 2] += outputs.ends[k + 1]
    for tree in range(rows.first_tree, rows.stop_tree):
        outputs.trees[outputs.ends[output[tree] + 1]] = tree
        outputs.ends[output[tree] + 1] += 1
    return outputs


cdef inline void load_totals(
    const Answer* answer, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, double* totals
) noexcept nogil:
    cdef Py_ssize_t i, n_outputs = answer.rows.map.n_outputs
    cdef const double* scores = answer.scores + start * n_outputs + output
    for i in range(count):
        totals[i] = scores[i * n_outputs] if answer.base == NULL else answer.base[output]


cdef inline void store_totals(
    const Answer* answer, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count,
    const double* totals,
) noexcept nogil:
    cdef Py_ssize_t i, n_outputs = answer.rows.map.n_outputs
    for i in range(count):
        answer.scores[(start + i) * n_outputs + output] = totals[i]


cdef inline void add_group(
    const double** values, const Label* labels, Py_ssize_t pitch, Py_ssize_t n_trees,
    Py_ssize_t count, bint single, double* totals,
) noexcept nogil:
    """Each tree has its values by label, and its rows' labels `pitch` after those of the last."""
    cdef Py_ssize_t j
    if n_trees < GROUP:
        for j in range(n_trees):
            add_trees(values + j, labels + j * pitch, pitch, 1, count, single, totals)
    elif single:
        add_trees(values, labels, pitch, GROUP, count, True, totals)
    else:
        add_trees(values, labels, pitch, GROUP, count, False, totals)


cdef inline void add_trees(
    const double** values, const Label* labels, Py_ssize_t pitch, Py_ssize_t n_trees,
    Py_ssize_t count, bint single, double* totals,
) noexcept nogil:
    cdef const double* own[GROUP]
    cdef Py_ssize_t i, j
    cdef double total
    for j in range(n_trees):
        own[j] = values[j]
    for i in range(count):
        total = totals[i]
        for j in range(n_trees):
            total = plus(total, own[j][labels[j * pitch + i]], single)
        totals[i] = total
