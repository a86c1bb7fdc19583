"""XE-NDCG: the cross entropy between a query's softmax and its gains, which noise perturbs."""

from libc.stdint cimport int32_t, uint64_t

from fastmargin._kernels.ranking.queries cimport Batch, Queries, Query, id_at, padded, take
from fastmargin._kernels.runtime.blocks cimport Weights, narrowed, weights_of
from fastmargin._kernels.runtime.elementary cimport at_least, exp
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team


cdef struct Problem:
    const double* scores
    const double* gains  # in the queries' order
    uint64_t key
    Weights weights
    float* out


cdef struct Terms:  # of one query, by place
    double* chances
    double* inverse_rests  # 1 / (1 - chance)
    double* latest  # term of the series
    double* steps  # the series so far


def compiled_path():
    return COMPILED_PATH.decode()


def derivatives(
    Queries queries not None, const double[::1] scores, const double[::1] gains,
    const double[::1] weight, double weight_scale, uint64_t seed, uint64_t round_number,
    float[:, ::1] out not None, Team team not None,
):
    if out.shape[0] != queries.n_rows or out.shape[1] != 2:
        raise ValueError("The derivatives must have the shape (rows, 2).")
    cdef Problem work = Problem(
        queries.by_row(scores), queries.by_row(gains), derive_key(seed, round_number),
        weights_of(weight, weight_scale, queries.n_rows), &out[0, 0],
    )
    queries.run(team, batch_derivatives, &work, 4 * sizeof(double))


cdef void batch_derivatives(void* context, Batch* batch) noexcept nogil:
    cdef const Problem* work = <Problem*>context
    cdef Py_ssize_t number, room = padded(batch.queries[0].size)
    cdef double* memory = <double*>take(batch, room, 4 * sizeof(double))
    cdef Terms terms = Terms(memory, memory + room, memory + 2 * room, memory + 3 * room)
    cdef const Query* query
    for number in range(batch.count):
        query = &batch.queries[number]
        fill_softmax(work, query, terms.chances)
        fill_gradients(work, query, terms)
        # The Hessian is not diagonal. Two more terms of a Neumann series stand in for its inverse.
        add_term(terms, query.size)
        add_term(terms, query.size)
        store(work, query, terms)


cdef inline double sum_of(const double* values, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += values[i]
    return total


cdef inline void fill_softmax(const Problem* work, const Query* query, double* out) noexcept nogil:
    cdef double best = work.scores[query.rows[0]], inverse
    cdef Py_ssize_t i, whole = (query.size + 7) // 8 * 8
    for i in range(query.size):
        out[i] = work.scores[query.rows[i]]
        best = at_least(best, out[i])
    for i in range(query.size, whole):
        out[i] = best
    for i in range(whole):
        out[i] = exp(at_least(out[i] - best, -80))
    inverse = 1 / sum_of(out, query.size)
    for i in range(query.size):
        out[i] *= inverse


cdef inline void fill_gradients(
    const Problem* work, const Query* query, Terms terms
) noexcept nogil:
    cdef const double* gains = work.gains + query.start
    cdef uint64_t key = work.key
    cdef Py_ssize_t i
    cdef double inverse, noise
    for i in range(query.size):
        noise = <int32_t>(derive_key(key, id_at(query, i)) >> 40) * (1.0 / 16777216)
        terms.latest[i] = gains[i] + (1 - noise)
    inverse = 1 / sum_of(terms.latest, query.size) if query.size > 1 else 0
    for i in range(query.size):
        terms.latest[i] = terms.chances[i] - terms.latest[i] * inverse if inverse else 0
        terms.steps[i] = terms.latest[i]
    for i in range(query.size):
        terms.inverse_rests[i] = 1 / at_least(1 - terms.chances[i], 1e-10)


cdef inline void add_term(Terms terms, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        terms.latest[i] *= terms.inverse_rests[i]
    cdef double total = sum_of(terms.latest, size)
    for i in range(size):
        terms.latest[i] = terms.chances[i] * (total - terms.latest[i])
        terms.steps[i] += terms.latest[i]


cdef inline void store(const Problem* work, const Query* query, Terms terms) noexcept nogil:
    cdef Py_ssize_t i, row
    cdef double weight = 1
    for i in range(query.size):
        row = query.rows[i]
        if work.weights.values != NULL:
            weight = work.weights.values[row] * work.weights.scale
        work.out[2 * row] = narrowed(terms.steps[i] * weight)
        work.out[2 * row + 1] = <float>(terms.chances[i] * (1 - terms.chances[i]) * weight)
