# A second copy of dense codes, row by row.
#
# The rows of a deep node lie so far apart that each costs a cache miss in every column. Side by
# side, a row's codes are fetched once for all features, and stay in cache for the node's subtree.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t

from fastmargin._kernels.forest.types cimport Column, Problem
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.team cimport Member
from fastmargin._kernels.tree.features cimport Code, Feature

cdef enum:
    CACHED_BYTES = 1 << 20  # of codes, which need no copy
    LEAST_SPACING = 64  # between the rows of a node that reads the copy, on average
    LEAST_DEPTH = 6  # from which such nodes are usual
    ROWS_PER_BLOCK = 256


cdef inline int plan_records(Problem* problem, Arena arena) except -1:
    """Make room for the copy, if it would pay. Wide codes come first, to be aligned."""
    cdef Py_ssize_t f, n_wide = 0
    problem.records, problem.most_by_record = NULL, 0
    for f in range(problem.n_features):
        n_wide += problem.features[f].is_wide
    cdef Py_ssize_t size = (problem.n_features + n_wide + 1) // 2 * 2
    if problem.is_sparse or size * problem.n_rows <= CACHED_BYTES:
        return 0
    if problem.limits.max_depth < LEAST_DEPTH or 0 < problem.limits.max_leaves < 1 << LEAST_DEPTH:
        return 0
    cdef uint8_t* wide = <uint8_t*>arena.take(problem.n_rows, size)
    cdef uint8_t* narrow = wide + 2 * n_wide
    problem.records = <Column*>arena.take(problem.n_features, sizeof(Column))
    problem.most_by_record = problem.n_rows // LEAST_SPACING
    for f in range(problem.n_features):
        if problem.features[f].is_wide:
            problem.records[f], wide = Column(wide, size // 2), wide + 2
        else:
            problem.records[f], narrow = Column(narrow, size), narrow + 1
    return 0


cdef inline void copy_block(void* shared, Py_ssize_t block, Member* member) noexcept nogil:
    cdef const Problem* problem = <Problem*>shared
    cdef const Feature* feature
    cdef Py_ssize_t f, start = block * ROWS_PER_BLOCK
    cdef Py_ssize_t stop = min(start + ROWS_PER_BLOCK, problem.n_rows)
    for f in range(problem.n_features):
        feature = &problem.features[f]
        if feature.is_wide:
            copy_codes(<const uint16_t*>feature.codes, start, stop, problem.records[f])
        else:
            copy_codes(<const uint8_t*>feature.codes, start, stop, problem.records[f])


cdef inline void copy_codes(
    const Code* codes, Py_ssize_t start, Py_ssize_t stop, Column out
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(start, stop):
        (<Code*>out.codes)[row * out.stride] = codes[row]


cdef inline Column column_for(const Problem* problem, int32_t index, int32_t count) noexcept nogil:
    """Where a node of so many rows reads a dense feature."""
    if count <= problem.most_by_record:
        return problem.records[index]
    return Column(<void*>problem.features[index].codes, 1)


cdef inline Py_ssize_t partition_records(
    const Code* codes, size_t stride, const int8_t* goes_right, const uint32_t* rows,
    Py_ssize_t count, uint32_t* out,
) noexcept nogil:
    """Leaves the rows in the order that `partition_rows` would."""
    cdef uint32_t* front = out
    cdef uint32_t* back = out + count - 1
    cdef Py_ssize_t i, right
    for i in range(count):
        right = goes_right[codes[rows[i] * stride]]
        front[0] = back[0] = rows[i]
        front, back = front + 1 + right, back + right
    return front - out
