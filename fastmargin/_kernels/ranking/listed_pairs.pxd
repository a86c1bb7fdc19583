# Pairs that follow no pattern: those drawn at random, and those weighted by where they were shown.
# They are listed in blocks, whose losses are computed in vectors.

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.objectives.curve_blocks cimport fill_values
from fastmargin._kernels.ranking.order cimport SORTER_BYTES, Sorter, rank_values, sorter_for
from fastmargin._kernels.ranking.pairs cimport (
    Problem, Ranking, damped, fill_slopes, ranking_of, store_row
)
from fastmargin._kernels.ranking.queries cimport Batch, Query, id_at, take
from fastmargin._kernels.runtime.blocks cimport BLOCK
from fastmargin._kernels.runtime.elementary cimport at_most
from fastmargin._kernels.runtime.hashing cimport derive_key, random_below
from fastmargin._kernels.runtime.team cimport Member, interrupted


cdef enum:
    LISTED_PAIRS_BYTES = SORTER_BYTES + 28


cdef struct PairList:  # of one query, whose rows it knows by their places
    const Problem* work
    const Query* query
    Member* member
    Ranking ranking
    int32_t* ranks
    double* sums  # (places, 2): gradients and Hessians
    double lambdas
    bint is_stopped
    int count
    int32_t better[BLOCK]
    int32_t worse[BLOCK]


cdef inline void listed_pairs(void* context, Batch* batch) noexcept nogil:
    cdef const Problem* work = <Problem*>context
    cdef Py_ssize_t longest = batch.queries[0].size, number, i
    cdef Sorter sorter = sorter_for(batch)
    cdef int32_t* order = <int32_t*>take(batch, longest, 4)
    cdef int32_t* by_gain = <int32_t*>take(batch, longest, 4)
    cdef const Query* query
    cdef double factor
    cdef PairList pairs
    pairs.work, pairs.member, pairs.count, pairs.is_stopped = work, batch.member, 0, False
    pairs.ranks = <int32_t*>take(batch, longest, 4)
    pairs.sums = <double*>take(batch, longest, 16)
    for number in range(batch.count):
        query = &batch.queries[number]
        if work.sampled_pairs:
            memcpy(sorter.values, work.gains + query.start, query.size * sizeof(double))
            rank_values(&sorter, query.size, by_gain)
        pairs.query, pairs.lambdas = query, 0
        pairs.ranking = ranking_of(work, query, &sorter, order)
        memset(pairs.sums, 0, 2 * query.size * sizeof(double))
        for i in range(query.size):
            pairs.ranks[order[i]] = <int32_t>i
        if work.sampled_pairs:
            list_samples(&pairs, by_gain)
        else:
            list_top(&pairs)
        add_listed(&pairs)
        factor = damped(work, pairs.lambdas)
        for i in range(query.size):
            store_row(work, query.rows[i], factor, pairs.sums[2 * i], pairs.sums[2 * i + 1])


cdef inline void list_top(PairList* pairs) noexcept nogil:
    cdef Py_ssize_t head, tail, size = pairs.query.size
    for head in range(min(pairs.work.truncation, size)):
        for tail in range(head + 1, size):
            list_pair(pairs, pairs.ranking.order[head], pairs.ranking.order[tail])
        if pairs.is_stopped:
            return


cdef inline void list_samples(PairList* pairs, const int32_t* by_gain) noexcept nogil:
    """Each row draws its partners evenly from the rows of other gains."""
    cdef const double* gains = pairs.ranking.gains
    cdef Py_ssize_t size = pairs.query.size, start = 0, end = 0, i, draw, other
    cdef uint64_t key
    while start < size:
        end += 1
        while end < size and gains[by_gain[end]] == gains[by_gain[start]]:
            end += 1
        if end - start == size:
            return
        for i in range(start, end):
            key = derive_key(pairs.work.key, id_at(pairs.query, by_gain[i]))
            for draw in range(pairs.work.sampled_pairs):
                other = random_below(key, draw, <uint32_t>(size - (end - start)))
                list_pair(pairs, by_gain[i], by_gain[other + (end - start) * (other >= start)])
                if pairs.is_stopped:
                    return
        start = end


cdef inline void list_pair(PairList* pairs, int32_t one, int32_t other) noexcept nogil:
    cdef double lead = pairs.ranking.gains[one] - pairs.ranking.gains[other]
    cdef int32_t better = one if lead > 0 else other
    pairs.better[pairs.count], pairs.worse[pairs.count] = better, one ^ other ^ better
    pairs.count += lead != 0
    if pairs.count == BLOCK:
        add_listed(pairs)
        pairs.is_stopped = interrupted(pairs.member)


cdef inline void add_listed(PairList* pairs) noexcept nogil:
    cdef const Ranking* ranking = &pairs.ranking
    cdef double margins[BLOCK]
    cdef double weights[BLOCK]
    cdef double slopes[BLOCK]
    cdef double curvatures[BLOCK]
    cdef Py_ssize_t better, worse, head, tail
    cdef int i, count = pairs.count
    cdef double by_gap = pairs.work.by_score_gap, lambdas = 0
    for i in range(count):
        better, worse = pairs.better[i], pairs.worse[i]
        head = min(pairs.ranks[better], pairs.ranks[worse])
        tail = max(pairs.ranks[better], pairs.ranks[worse])
        margins[i] = ranking.scores[better] - ranking.scores[worse]
        weights[i] = at_most(ranking.gains[better] - ranking.gains[worse], 1) * fabs(
            ranking.leads[head] - ranking.discounts[tail]
        )
    for i in range(count):
        weights[i] /= ranking.least_gap + by_gap * fabs(margins[i])
    fill_slopes(pairs.work, margins, slopes, curvatures, count)
    if pairs.work.n_places:
        weigh_by_propensity(pairs, margins, weights)
    for i in range(count):
        better, worse = pairs.better[i], pairs.worse[i]
        pairs.sums[2 * better] += weights[i] * slopes[i]
        pairs.sums[2 * better + 1] += weights[i] * curvatures[i]
        pairs.sums[2 * worse] -= weights[i] * slopes[i]
        pairs.sums[2 * worse + 1] += weights[i] * curvatures[i]
        lambdas += fabs(weights[i] * slopes[i])
    pairs.lambdas += lambdas
    pairs.count = 0


cdef inline void weigh_by_propensity(
    PairList* pairs, double* margins, double* weights
) noexcept nogil:
    """Unbiased LambdaMART, for the pairs whose rows were both shown in the first places."""
    cdef const Problem* work = pairs.work
    cdef double* costs = work.costs + 2 * pairs.query.start
    cdef double losses[BLOCK]
    cdef double of_better, of_worse
    cdef Py_ssize_t i, better, worse
    for i in range(pairs.count):
        margins[i] = -margins[i]  # XGBoost's cost is the loss of the opposite order
    fill_values(work.shape, margins, losses, pairs.count)
    for i in range(pairs.count):
        better, worse = pairs.better[i], pairs.worse[i]
        if max(better, worse) >= work.n_places:
            continue
        of_better, of_worse = work.propensities[2 * better], work.propensities[2 * worse + 1]
        if of_worse >= 1e-16:
            costs[2 * better] += losses[i] * weights[i] / of_worse
        if of_better >= 1e-16:
            costs[2 * worse + 1] += losses[i] * weights[i] / of_better
        if min(of_better, of_worse) >= 1e-16:
            weights[i] /= of_better * of_worse
