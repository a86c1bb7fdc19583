# The rows that a tree sees. A row drawn twice is one row of twice the weight.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.forest.types cimport Drawn, Problem, Target, Workspace
from fastmargin._kernels.runtime.hashing cimport derive_key, random_below

cdef enum Stream:
    ROWS, FEATURES


cdef inline uint64_t stream_key(uint64_t seed, Py_ssize_t tree, Stream stream) noexcept nogil:
    return derive_key(derive_key(derive_key(0, seed), tree), stream)


cdef inline void count_draws(
    const Problem* problem, Py_ssize_t tree, uint32_t* draws
) noexcept nogil:
    cdef uint64_t key = stream_key(problem.limits.seed, tree, ROWS)
    cdef int64_t i
    for i in range(problem.n_rows):
        draws[i] = problem.limits.n_draws == 0
    for i in range(problem.limits.n_draws):
        draws[random_below(key, i, problem.n_rows)] += 1


cdef inline int32_t draw_rows(Workspace* space, Py_ssize_t tree) noexcept nogil:
    """Put the tree's rows in the first buffer, and return their number."""
    cdef const Problem* problem = space.problem
    cdef uint32_t* draws = space.buffers[1]
    cdef int32_t row, count = 0
    cdef double weight
    count_draws(problem, tree, draws)
    for row in range(problem.n_rows):
        space.buffers[0][count] = row
        count += draws[row] > 0
    if problem.n_classes > 1:
        for row in range(problem.n_rows):
            space.drawn[row] = Drawn(draws[row], <int32_t>problem.y[row])
    if problem.n_classes == 1 or problem.is_weighted:
        for row in range(problem.n_rows):
            weight = 1 if problem.weight == NULL else problem.weight[row]
            space.targets[row] = Target(weight * draws[row], problem.y[row])
    if problem.limits.balances:
        balance_classes(space, count)
    return count


cdef inline void balance_classes(Workspace* space, int32_t count) noexcept nogil:
    cdef const uint32_t* rows = space.buffers[0]
    cdef double* weights = space.class_weights
    cdef Py_ssize_t i, n_present = 0
    cdef Target* target
    cdef double total = 0
    memset(weights, 0, space.problem.n_classes * sizeof(double))
    for i in range(count):
        target = &space.targets[rows[i]]
        weights[<Py_ssize_t>target.y] += target.weight
    for i in range(space.problem.n_classes):
        total += weights[i]
        n_present += weights[i] > 0
    for i in range(count):
        target = &space.targets[rows[i]]
        target.weight *= total / n_present / weights[<Py_ssize_t>target.y]
