"""How well the scores rank each query."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.ranking.order cimport (
    SORTER_BYTES, Sorter, rank_rows, rank_values, sorter_for
)
from fastmargin._kernels.ranking.queries cimport Batch, Queries, Query, take
from fastmargin._kernels.runtime.elementary cimport log1p
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

cdef enum Formula:
    DISCOUNTED_GAIN
    PRECISIONS  # summed over the hits
    PRECISION_AREA  # times the hits; both kinds of row arrive at a steady rate within a tie
    CONCORDANCE  # the share of the pairs of different gains that are in order
    LISTED_CONCORDANCE  # of all pairs, where the first of two equal gains should come first

cdef dict FORMULAS = {
    "discounted_gain": DISCOUNTED_GAIN, "precisions": PRECISIONS, "precision_area": PRECISION_AREA,
    "concordance": CONCORDANCE, "listed_concordance": LISTED_CONCORDANCE,
}


cdef struct Problem:
    Formula formula
    const double* scores
    const double* gains  # in the queries' order
    const double* discounts
    Py_ssize_t depth
    bint averages_ties
    double* out


cdef struct Tie:  # the ranks that share a score
    Py_ssize_t start
    Py_ssize_t end
    double gain
    double gain_ahead


def compiled_path():
    return COMPILED_PATH.decode()


def by_query(
    str formula, Queries queries not None, const double[::1] scores, const double[::1] gains,
    const double[::1] discounts not None, bint averages_ties, Team team not None,
):
    """A formula's value for each query, down to as many ranks as there are discounts.

    Equal scores keep the order of their rows, unless the mean over all their orders is asked for.
    """
    values = np.empty(queries.n_queries)
    cdef double[::1] out = values
    cdef Problem work = Problem(
        <Formula><int>FORMULAS[formula], queries.by_row(scores), queries.by_row(gains),
        &discounts[0], discounts.shape[0], averages_ties, &out[0],
    )
    queries.run(team, measure_batch, &work, SORTER_BYTES + 12)
    return values


cdef void measure_batch(void* context, Batch* batch) noexcept nogil:
    cdef const Problem* work = <Problem*>context
    cdef Py_ssize_t number, longest = batch.queries[0].size
    cdef Sorter sorter = sorter_for(batch)
    cdef int32_t* order = <int32_t*>take(batch, longest, 4)
    cdef int32_t* levels = <int32_t*>take(batch, longest, 4)
    cdef int32_t* counts = <int32_t*>take(batch, longest, 4)
    cdef const Query* query
    for number in range(batch.count):
        query = &batch.queries[number]
        rank_rows(&sorter, query, work.scores, order)
        if work.formula < CONCORDANCE:
            work.out[query.number] = sum_over_ties(work, query, sorter.values, order)
            continue
        fill_levels(sorter.values, order, query.size, levels)
        memcpy(sorter.values, work.gains + query.start, query.size * sizeof(double))
        rank_values(&sorter, query.size, order)
        work.out[query.number] = concordance(work, query, order, levels, counts)


cdef inline double sum_over_ties(
    const Problem* work, const Query* query, const double* scores, const int32_t* order
) noexcept nogil:
    cdef const double* gains = work.gains + query.start
    cdef Tie tie = Tie(0, 0, 0, 0)
    cdef double total = 0
    while tie.end < min(work.depth, query.size):
        tie = Tie(tie.end, tie.end + 1, gains[order[tie.end]], tie.gain_ahead + tie.gain)
        while (
            work.averages_ties and tie.end < query.size
            and scores[order[tie.end]] == scores[order[tie.start]]
        ):
            tie.gain += gains[order[tie.end]]
            tie.end += 1
        total += value_of_tie(work, tie)
    return total


cdef inline double value_of_tie(const Problem* work, Tie tie) noexcept nogil:
    cdef Py_ssize_t rank, size = tie.end - tie.start
    cdef double mean = tie.gain / size if size > 1 else tie.gain, total = 0, others, surplus
    if work.formula == DISCOUNTED_GAIN:
        for rank in range(tie.start, min(tie.end, work.depth)):
            total += work.discounts[rank]
    elif not mean:
        return 0
    elif work.formula == PRECISIONS:
        others = (tie.gain - 1) / (size - 1) if size > 1 else 0  # the chance that another is a hit
        for rank in range(tie.start, min(tie.end, work.depth)):
            total += (tie.gain_ahead + 1 + (rank - tie.start) * others) / (rank + 1)
    else:
        surplus = tie.gain_ahead - mean * tie.start
        total = tie.gain + (surplus * log1p(<double>size / tie.start) if tie.start else 0)
    return mean * total


cdef inline void fill_levels(
    const double* scores, const int32_t* order, Py_ssize_t size, int32_t* levels
) noexcept nogil:
    """For each place, the number of distinct scores above its own."""
    cdef Py_ssize_t rank
    cdef int32_t level = 0
    for rank in range(size):
        level += rank > 0 and scores[order[rank]] != scores[order[rank - 1]]
        levels[order[rank]] = level


cdef inline double concordance(
    const Problem* work, const Query* query, const int32_t* by_gain, const int32_t* levels,
    int32_t* counts,
) noexcept nogil:
    """A Fenwick tree counts the better rows at each level of score. A tie is half in order."""
    cdef const double* gains = work.gains + query.start
    cdef Py_ssize_t i, node, level, n_better = 0, size = query.size
    cdef double halves = 0, n_pairs = 0
    memset(counts, 0, size * sizeof(int32_t))
    for i in range(size):
        while n_better < i and (
            work.formula == LISTED_CONCORDANCE or gains[by_gain[n_better]] > gains[by_gain[i]]
        ):
            node = levels[by_gain[n_better]]
            while node < size:
                counts[node] += 1
                node |= node + 1
            n_better += 1
        level = levels[by_gain[i]]
        halves += count_below(counts, level) + count_below(counts, level + 1)
        n_pairs += n_better
    return halves / (2 * n_pairs) if n_pairs else NAN


cdef inline Py_ssize_t count_below(const int32_t* counts, Py_ssize_t level) noexcept nogil:
    cdef Py_ssize_t total = 0
    while level:
        total += counts[level - 1]
        level &= level - 1
    return total
