# What LambdaRank's two loops over pairs share. A pair's head is the row that is ranked higher.
#
# Each pair weighs min(|the gains' difference|, 1) x (the head's lead - the tail's discount), which
# is what swapping the two rows would do to the metric.

from libc.stdint cimport int32_t, uint64_t

from fastmargin._kernels.objectives.curve cimport Shape
from fastmargin._kernels.objectives.curve_blocks cimport fill_derivatives
from fastmargin._kernels.ranking.order cimport Sorter, rank_rows
from fastmargin._kernels.ranking.queries cimport Query
from fastmargin._kernels.runtime.blocks cimport Weights, narrowed
from fastmargin._kernels.runtime.elementary cimport at_most, clip, log1p


cdef struct Problem:
    const Shape* shape
    const double* scores
    const double* gains  # in the queries' order
    const double* leads  # by rank; NULL for the average precision, whose own depend on the query
    const double* discounts
    Py_ssize_t truncation
    Py_ssize_t sampled_pairs  # for each row; 0 takes every pair whose head is within the truncation
    uint64_t key
    bint newton
    bint by_score_gap
    double damping  # what the sum of a query's lambdas is multiplied by before it is damped; or 0
    double gradient_scale
    double hessian_scale
    Weights weights
    const double* propensities  # (places, 2): of a pair's better row and of its worse
    Py_ssize_t n_places
    double* costs  # (rows, 2) in the queries' order, from which the next propensities come
    float* out


cdef struct Ranking:  # of one query
    const double* scores  # by place
    const double* gains
    const int32_t* order  # the place at each rank
    const double* leads  # by rank
    const double* discounts
    double least_gap  # added to the gap between a pair's scores, before it divides their weight


cdef inline Ranking ranking_of(
    const Problem* work, const Query* query, Sorter* sorter, int32_t* order
) noexcept nogil:
    """It lasts until the sorter's next use."""
    rank_rows(sorter, query, work.scores, order)
    cdef bint are_tied = sorter.values[order[0]] == sorter.values[order[query.size - 1]]
    cdef Ranking ranking = Ranking(
        sorter.values, work.gains + query.start, order, work.leads, work.discounts,
        0.01 if work.by_score_gap and not are_tied else 1,
    )
    if work.leads == NULL:
        discount_by_precision(
            &ranking, query.size, <double*>sorter.keys, <double*>sorter.spare_keys
        )
    return ranking


cdef inline void discount_by_precision(
    Ranking* ranking, Py_ssize_t size, double* leads, double* discounts
) noexcept nogil:
    """A swap moves one hit, and changes the count of hits at each hit that lies between."""
    cdef double hits = 0, reciprocals = 0, is_hit, reciprocal
    cdef Py_ssize_t rank
    for rank in range(size):
        is_hit, reciprocal = ranking.gains[ranking.order[rank]] > 0, 1.0 / (rank + 1)
        leads[rank] = (hits + 1 - is_hit) * reciprocal - reciprocals
        discounts[rank] = (hits + is_hit) * reciprocal - reciprocals
        hits += is_hit
        reciprocals += is_hit * reciprocal
    ranking.leads, ranking.discounts = leads, discounts


cdef inline void fill_slopes(
    const Problem* work, const double* margins, double* slopes, double* curvatures, int count
) noexcept nogil:
    """The pairs' derivatives, within a range that their sums in float32 cannot leave."""
    cdef int i
    fill_derivatives(work.shape, margins, slopes, curvatures, count)
    for i in range(count):
        slopes[i] = clip(slopes[i], 1e20)
        curvatures[i] = at_most(curvatures[i], 1e20) if work.newton else 1


cdef inline double damped(const Problem* work, double lambdas) noexcept nogil:
    """The factor that makes a query count as the logarithm of its lambdas' sum."""
    cdef double total = work.damping * lambdas
    return log1p(total) * 1.4426950408889634 / total if total > 0 else 1


cdef inline void store_row(
    const Problem* work, Py_ssize_t row, double factor, double gradient, double hessian
) noexcept nogil:
    if work.weights.values != NULL:
        factor *= work.weights.values[row] * work.weights.scale
    work.out[2 * row] = narrowed(gradient * (factor * work.gradient_scale))
    work.out[2 * row + 1] = narrowed(hessian * (factor * work.hessian_scale))
