"""Radix selection of a weighted quantile in every leaf at once.

The first round counts the rows in fixed buckets, and keeps each leaf's bucket with the quantile.
Those few residuals become integer keys in the same order. Each later round spreads a leaf's keys
over buckets between their extremes and keeps one again, until one key is left. Only maxima and
integer sums leave a shard, so the sharding cannot change the answer.
"""

import numpy as np

from libc.math cimport frexp, ldexp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from fastmargin._kernels.objectives.quantile_passes cimport (
    Extremes, Work, collect_candidates, count_candidates, count_rows, extremes_of, find_heaviest,
    keep_candidates
)
from fastmargin._kernels.objectives.quantile_search cimport (
    HIGHEST, LINEAR, LOWEST, MIDPOINT, WEIBULL, Method, Search, choose_bucket,
    choose_first_buckets, quantile_of
)
from fastmargin._kernels.objectives.score_order cimport key_of, shift_to_fit, value_of
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.elementary cimport real_of
from fastmargin._kernels.runtime.exchange cimport MAX_UINT64, SUM_INT64, combine_across
from fastmargin._kernels.runtime.team cimport Member, Team

cdef enum:
    ROWS_PER_SHARD = 4096
    WEIGHT_BITS = 30  # below the leaf's largest weight; leaves room for 2**33 rows

cdef dict METHODS = {
    "midpoint": MIDPOINT, "lowest": LOWEST, "highest": HIGHEST, "linear": LINEAR,
    "weibull": WEIBULL,
}


cdef class Selection:
    """`unit` is about the size of the largest residual on any machine. It affects only the time."""

    cdef Work work
    cdef Team team
    cdef Arena arena
    cdef object cluster  # None on one machine

    def __cinit__(
        self, const double[::1] y not None, const double[::1] scores not None,
        const double[::1] weight, const uint16_t[::1] leaf_of_row not None, Py_ssize_t n_leaves,
        double level, str method, double unit, Team team not None, cluster,
    ):
        cdef Py_ssize_t rows = y.shape[0]
        cdef Work* work = &self.work
        cdef Method rule = <Method><int>METHODS[method]
        if not (
            scores.shape[0] == leaf_of_row.shape[0] == rows
            and (weight is None or weight.shape[0] == rows)
        ):
            raise ValueError("Targets, scores, weights and leaves must have the same length.")
        if not (1 <= n_leaves <= 1 << 16 and 0 <= level <= 1):
            raise ValueError(f"There is no quantile {level} of {n_leaves} leaves.")
        if rule >= LINEAR and weight is not None:
            raise ValueError(f"The {method} quantile has no meaning under weights.")
        self.team, self.arena = team, Arena()
        self.cluster = cluster if cluster.distributed else None
        work.y, work.scores, work.leaf_of_row = &y[0], &scores[0], &leaf_of_row[0]
        work.rows, work.n_leaves, work.largest = rows, n_leaves, 2 * unit
        work.bucket_bits = 8 if n_leaves <= 16 else 7 if n_leaves <= 256 else 5
        work.shards = max(1, min(team.active, rows // max(<int>ROWS_PER_SHARD, 64 * n_leaves)))
        self.allocate()
        if weight is not None:
            work.weight, work.weights = &weight[0], <double*>self.arena.take(rows, sizeof(double))
            self.scale_weights()
        self.first_round(level, rule)
        work.bucket_bits = min(work.bucket_bits, 8 if n_leaves <= 8 else 6)
        while self.is_open():
            self.narrow()

    cdef int allocate(self) except -1:
        cdef Work* work = &self.work
        cdef Py_ssize_t n_tables = work.shards * (work.n_leaves + 1)
        work.extremes = <Extremes*>self.arena.zeros(n_tables, sizeof(Extremes))
        work.histograms = <int64_t*>self.arena.take(n_tables << work.bucket_bits, sizeof(int64_t))
        work.first_buckets = <uint8_t*>self.arena.take(work.rows, sizeof(uint8_t))
        work.keys = <uint64_t*>self.arena.take(work.rows, sizeof(uint64_t))
        work.leaves = <uint16_t*>self.arena.take(work.rows, sizeof(uint16_t))
        work.counts = <int64_t*>self.arena.zeros(work.shards, sizeof(int64_t))
        work.searches = <Search*>self.arena.zeros(work.n_leaves + 1, sizeof(Search))
        return 0

    cdef int run(self, void (*step)(Work*, int) noexcept nogil, Py_ssize_t rows) except -1:
        self.work.step = step
        return self.team.run(run_shards, &self.work, min(self.work.shards, rows // ROWS_PER_SHARD))

    cdef int scale_weights(self) except -1:
        cdef Py_ssize_t leaf
        cdef int exponent = 0
        self.run(find_heaviest, self.work.rows)
        self.merge_extremes()
        for leaf in range(self.work.n_leaves):
            frexp(real_of(self.work.extremes[leaf].heaviest), &exponent)
            self.work.searches[leaf].weight_scale = ldexp(1, min(WEIGHT_BITS - exponent, 1023))
        return 0

    cdef int first_round(self, double level, Method method) except -1:
        cdef Work* work = &self.work
        cdef Py_ssize_t leaf, buckets = 1 << work.bucket_bits
        self.run(count_rows, work.rows)
        self.merge_histograms()
        for leaf in range(work.n_leaves):
            choose_first_buckets(
                work.searches + leaf, work.histograms + leaf * buckets, buckets, level, method
            )
        return self.run(collect_candidates, work.rows)

    cdef bint is_open(self) except -1:
        """Take in everybody's extremes, and say whether another round is needed."""
        cdef Py_ssize_t leaf
        cdef Search* search
        cdef const Extremes* extremes
        cdef bint undecided = False
        self.merge_extremes()
        for leaf in range(self.work.n_leaves):
            search, extremes = self.work.searches + leaf, self.work.extremes + leaf
            search.least, search.greatest = ~extremes.least_inverted, extremes.greatest
            search.successor = ~extremes.successor_inverted
            search.shift = shift_to_fit(search.greatest - search.least, self.work.bucket_bits)
            undecided |= search.least < search.greatest
        return undecided

    cdef int narrow(self) except -1:
        cdef Work* work = &self.work
        cdef Py_ssize_t leaf, shard, buckets = 1 << work.bucket_bits, n_candidates = 0
        for shard in range(work.shards):
            n_candidates += work.counts[shard]
        self.run(count_candidates, n_candidates)
        self.merge_histograms()
        for leaf in range(work.n_leaves):
            choose_bucket(work.searches + leaf, work.histograms + leaf * buckets, buckets)
        return self.run(keep_candidates, n_candidates)

    cdef int merge_extremes(self) except -1:
        """Into the first shard's, as the histograms are."""
        cdef uint64_t* merged = <uint64_t*>self.work.extremes
        cdef Py_ssize_t size = self.work.n_leaves * (sizeof(Extremes) // sizeof(uint64_t)), i
        cdef int shard
        for shard in range(1, self.work.shards):
            for i in range(size):
                merged[i] = max(merged[i], (<uint64_t*>extremes_of(&self.work, shard))[i])
        return 0 if self.cluster is None else combine_across(self.cluster, merged, size, MAX_UINT64)

    cdef int merge_histograms(self) except -1:
        cdef int64_t* merged = self.work.histograms
        cdef Py_ssize_t size = (self.work.n_leaves + 1) << self.work.bucket_bits, shard, i
        for shard in range(1, self.work.shards):
            for i in range(size):
                merged[i] += merged[shard * size + i]
        return 0 if self.cluster is None else combine_across(self.cluster, merged, size, SUM_INT64)

    def quantiles(self):
        cdef double[::1] out = np.empty(self.work.n_leaves)
        cdef Py_ssize_t leaf
        for leaf in range(self.work.n_leaves):
            out[leaf] = quantile_of(self.work.searches + leaf)
        return out.base

    def depths(self):
        """Under "highest", how much of the weight of each quantile's ties lies below the level."""
        cdef double[::1] out = np.zeros(self.work.n_leaves)
        cdef Py_ssize_t leaf
        cdef Search* search
        for leaf in range(self.work.n_leaves):
            search = &self.work.searches[leaf]
            if search.wanted:
                out[leaf] = (search.wanted - 1) / search.weight_scale
        return out.base


cdef void run_shards(void* context, Member* member) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef int shard = member.rank
    while shard < work.shards:
        work.step(work, shard)
        shard += member.size


def towards_previous_rows(
    const double[::1] y not None, const double[::1] scores not None,
    const double[::1] weight not None, const uint16_t[::1] leaf_of_row not None,
    double[::1] quantiles not None, const double[::1] depths not None,
):
    """Move the "highest" quantiles back to where LightGBM puts them, in place.

    A row of weight 1 or more is reached gradually from the row before it, and a lighter one not at
    all. A leaf's first and last rows stay. Ties are in the order of the rows, so this is local.
    """
    cdef Py_ssize_t rows = y.shape[0], n_leaves = quantiles.shape[0], row, leaf
    if not (
        scores.shape[0] == weight.shape[0] == leaf_of_row.shape[0] == rows
        and depths.shape[0] == n_leaves
    ):
        raise ValueError("The rows or the leaves do not have the same length.")
    cdef uint64_t[::1] previous = np.zeros(n_leaves, np.uint64)
    cdef int64_t[::1] n_from_here = np.zeros(n_leaves, np.int64)
    cdef double[::1] first_weight = np.zeros(n_leaves)
    cdef double residual, reached
    with nogil:
        for row in reversed(range(rows)):
            leaf = leaf_of_row[row]
            if leaf < n_leaves:
                residual = y[row] - scores[row]
                n_from_here[leaf] += residual >= quantiles[leaf]
                previous[leaf] = max(
                    previous[leaf], key_of(residual) & (0 - <uint64_t>(residual < quantiles[leaf]))
                )
                if residual == quantiles[leaf]:
                    first_weight[leaf] = weight[row]
        for leaf in range(n_leaves):
            if previous[leaf] and n_from_here[leaf] > 1 and depths[leaf] < first_weight[leaf]:
                reached = depths[leaf] / first_weight[leaf] if first_weight[leaf] >= 1 else 0
                quantiles[leaf] *= reached
                quantiles[leaf] += (1 - reached) * value_of(previous[leaf])
