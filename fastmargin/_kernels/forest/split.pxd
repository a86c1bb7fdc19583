# Choose the split of the bench's node among some random features, and divide its rows.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.forest.cuts cimport try_numeric
from fastmargin._kernels.forest.levels cimport try_categorical
from fastmargin._kernels.forest.tally cimport find_entries, tally_feature
from fastmargin._kernels.forest.types cimport Bench, Choice, Problem
from fastmargin._kernels.tree.partition cimport separate
from fastmargin._kernels.tree.types cimport NO_FEATURE, Feature
from fastmargin._kernels.runtime.hashing cimport random_below
from fastmargin._kernels.runtime.team cimport interrupted

cdef enum:
    WORK_PER_POLL = 1 << 16


cdef inline bint may_spend(Bench* bench, int64_t work) noexcept nogil:
    bench.work += work
    if bench.work > WORK_PER_POLL:
        bench.work = 0
        bench.stopped |= interrupted(bench.member)
    return not bench.stopped


cdef inline Choice choose_split(Bench* bench, uint64_t key) noexcept nogil:
    """Draws `max_features` features, and more until one of them splits on its merits."""
    cdef const Problem* problem = bench.problem
    cdef Choice best = Choice(-INFINITY, 0, NO_FEATURE, 0, 0, False)
    cdef int32_t* order = bench.order
    cdef int32_t feature, other, drawn = 0
    while drawn < problem.n_features and (drawn < problem.limits.max_features or best.merit < 0):
        if not may_spend(bench, <int64_t>bench.node.count * bench.node.width):
            break
        other = drawn + random_below(key, drawn, problem.n_features - drawn)
        feature, order[other], bench.swaps[drawn] = order[other], order[drawn], other
        drawn += 1
        if not tally_feature(bench, &problem.features[feature]):
            continue
        if problem.features[feature].is_categorical:
            try_categorical(bench, feature, &best)
        else:
            try_numeric(bench, feature, &best)
    for other in range(drawn):  # so that a node's draw depends on its key alone
        order[bench.swaps[other]] = bench.swaps[other]
    return best


cdef inline Py_ssize_t divide(Bench* bench, const Choice* choice, uint32_t* out) noexcept nogil:
    """Returns how many rows went left."""
    cdef const Feature* feature = &bench.problem.features[choice.feature]
    cdef const uint32_t* rows = bench.node.rows
    cdef int8_t* goes_right = bench.goes_right
    cdef Py_ssize_t i, count = bench.node.count
    memset(goes_right, -1, feature.size)
    memset(goes_right, 0, choice.last_left_bin + 1)
    for i in range(choice.n_levels):
        goes_right[bench.levels[i]] = 0
    goes_right[0] = 0 if choice.missing_left else -1
    if bench.problem.is_sparse:
        return divide_sparse(bench, feature, out)
    if feature.is_wide:
        return separate(<const uint16_t*>feature.codes, goes_right, rows, count, out)
    return separate(<const uint8_t*>feature.codes, goes_right, rows, count, out)


cdef inline Py_ssize_t divide_sparse(
    Bench* bench, const Feature* feature, uint32_t* out
) noexcept nogil:
    """Mark the listed rows that do not follow the default, and route by the marks."""
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef Py_ssize_t i, entry, n_left, n_entries = find_entries(bench, feature)
    cdef int8_t sides[2]
    sides[0] = bench.goes_right[feature.default_code]
    sides[1] = ~sides[0]
    for i in range(n_entries):
        entry = bench.entries[i]
        bench.marks[feature.rows[entry]] = bench.goes_right[codes[entry]] != sides[0]
    n_left = separate(<const uint8_t*>bench.marks, sides, bench.node.rows, bench.node.count, out)
    for i in range(n_entries):
        bench.marks[feature.rows[bench.entries[i]]] = 0
    return n_left
