"""Radix selection of a weighted quantile in every leaf at once.

Residuals become integer keys in the same order. Each round spreads a leaf's candidates over
buckets between their extremes and keeps the bucket that holds the quantile, until one key is left.
Only maxima and integer sums leave a shard, so the sharding cannot change the answer.
"""

import numpy as np

from libc.math cimport ceil, floor, frexp, ldexp
from libc.stdint cimport int64_t, uint16_t, uint64_t

from fastmargin._kernels.runtime.elementary cimport bits_of, real_of
from fastmargin._kernels.runtime.team cimport Member, Team, share_start

cdef enum:
    ROWS_PER_SHARD = 4096
    WEIGHT_BITS = 30  # below the leaf's largest weight; leaves room for 2**33 rows

cdef enum Method:  # where a quantile lies among the sorted residuals
    MIDPOINT  # the middle of the values that minimise the pinball loss
    LOWEST  # the first row at which the weight reaches the level
    HIGHEST  # the first at which it passes the level
    LINEAR  # at level x (rows - 1) from the first, and between two rows; without weights
    WEIBULL  # the same at level x (rows + 1) - 1

cdef dict METHODS = {
    "midpoint": MIDPOINT, "lowest": LOWEST, "highest": HIGHEST, "linear": LINEAR,
    "weibull": WEIBULL,
}


cdef struct Extremes:  # all are maxima that start at 0, so a least key is held inverted
    uint64_t least_inverted
    uint64_t greatest
    uint64_t successor_inverted  # the least key that was dropped for being too large
    uint64_t heaviest  # the bits of the largest weight


cdef struct Search:  # one leaf's state, the same on every machine
    uint64_t least
    uint64_t greatest
    uint64_t successor
    int shift
    uint64_t bucket
    double weight_scale
    int64_t wanted  # the quantile is the first key at which the candidates' weight reaches this
    int64_t kept  # the candidates' weight
    double onward  # how far the quantile lies from there towards the next row


cdef struct Work:
    const double* y
    const double* scores
    const double* weight
    const uint16_t* leaf_of_row
    Py_ssize_t rows
    Py_ssize_t n_leaves
    int shards
    int bucket_bits
    uint64_t* keys  # the candidates, packed at the start of each shard's rows
    uint16_t* leaves
    double* weights
    int64_t* counts
    Search* searches
    Extremes* extremes  # (shards, leaves)
    int64_t* histograms  # (shards, leaves, buckets)
    void (*step)(Work* work, int shard) noexcept nogil


cdef class Selection:
    cdef Work work
    cdef Team team
    cdef double level
    cdef Method method
    cdef int rounds
    cdef list buffers
    cdef object shard_extremes, shard_histograms

    def __cinit__(
        self, const double[::1] y not None, const double[::1] scores not None,
        const double[::1] weight, const uint16_t[::1] leaf_of_row not None, Py_ssize_t n_leaves,
        double level, Team team not None, str method="midpoint",
    ):
        cdef Py_ssize_t rows = y.shape[0]
        cdef Work* work = &self.work
        if not (
            scores.shape[0] == leaf_of_row.shape[0] == rows
            and (weight is None or weight.shape[0] == rows)
        ):
            raise ValueError("Targets, scores, weights and leaves must have the same length.")
        if not (1 <= n_leaves <= 1 << 16 and 0 <= level <= 1):
            raise ValueError(f"There is no quantile {level} of {n_leaves} leaves.")
        self.team, self.level, self.buffers = team, level, []
        self.method = <Method><int>METHODS[method]
        if self.method >= LINEAR and weight is not None:
            raise ValueError(f"The {method} quantile has no meaning under weights.")
        work.y, work.scores, work.leaf_of_row = &y[0], &scores[0], &leaf_of_row[0]
        if weight is not None:
            work.weight = &weight[0]
        work.rows, work.n_leaves = rows, n_leaves
        work.bucket_bits = 8 if n_leaves <= 8 else 6 if n_leaves <= 1024 else 4
        work.shards = max(1, min(team.size, rows // max(<int>ROWS_PER_SHARD, 16 * n_leaves)))
        self.allocate()
        self.run(collect)

    cdef int allocate(self) except -1:
        cdef Work* work = &self.work
        self.shard_extremes = np.zeros((work.shards, work.n_leaves, 4), np.uint64)
        self.shard_histograms = np.empty((work.shards, work.n_leaves << work.bucket_bits), np.int64)
        work.extremes = <Extremes*>self.hold(self.shard_extremes)
        work.histograms = <int64_t*>self.hold(self.shard_histograms)
        work.keys = <uint64_t*>self.hold(np.empty(work.rows, np.uint64))
        work.leaves = <uint16_t*>self.hold(np.empty(work.rows, np.uint16))
        work.weights = <double*>self.hold(np.empty(work.rows)) if work.weight else NULL
        work.counts = <int64_t*>self.hold(np.zeros(work.shards, np.int64))
        work.searches = <Search*>self.hold(np.zeros(work.n_leaves * sizeof(Search), np.uint8))
        return 0

    cdef void* hold(self, array) except? NULL:
        cdef unsigned char[::1] memory = array.reshape(-1).view(np.uint8)
        self.buffers.append(array)
        return &memory[0]

    cdef int run(self, void (*step)(Work* work, int shard) noexcept nogil) except -1:
        self.work.step = step
        return self.team.run(run_shards, &self.work, self.work.shards)

    def extremes(self):
        """This machine's part of what `is_open` needs the maximum of."""
        return np.maximum.reduce(self.shard_extremes)

    def is_open(self, const uint64_t[:, ::1] extremes not None):
        """Take in everybody's extremes, and say whether another round is needed."""
        cdef Py_ssize_t leaf
        cdef Search* search
        cdef bint undecided = False
        cdef int exponent = 0
        if extremes.shape[0] != self.work.n_leaves or extremes.shape[1] != 4:
            raise ValueError("These are not the extremes of this selection.")
        for leaf in range(self.work.n_leaves):
            search = &self.work.searches[leaf]
            search.least, search.greatest = ~extremes[leaf, 0], extremes[leaf, 1]
            search.successor, search.shift = ~extremes[leaf, 2], 0
            frexp(real_of(extremes[leaf, 3]), &exponent)
            search.weight_scale = ldexp(1, min(WEIGHT_BITS - exponent, 1023))
            if search.least < search.greatest:
                undecided = True
                while (search.greatest - search.least) >> search.shift >> self.work.bucket_bits:
                    search.shift += 1
        return undecided

    def histograms(self):
        """This machine's part of what `narrow` needs the sum of."""
        self.run(count_buckets)
        if self.work.shards == 1:
            return self.shard_histograms[0]
        return np.add.reduce(self.shard_histograms)

    def narrow(self, const int64_t[::1] histograms not None):
        cdef Py_ssize_t leaf, buckets = 1 << self.work.bucket_bits
        cdef int64_t total
        if histograms.shape[0] != self.work.n_leaves * buckets:
            raise ValueError("These are not the histograms of this selection.")
        for leaf in range(self.work.n_leaves):
            if self.rounds == 0:
                total = sum_of(&histograms[leaf * buckets], buckets)
                aim(&self.work.searches[leaf], total, self.level, self.method)
            choose_bucket(&self.work.searches[leaf], &histograms[leaf * buckets], buckets)
        self.rounds += 1
        self.run(keep_buckets)

    def quantiles(self):
        result = np.zeros(self.work.n_leaves)
        cdef double[::1] out = result
        cdef Py_ssize_t leaf
        cdef Search* search
        for leaf in range(self.work.n_leaves):
            search = &self.work.searches[leaf]
            if search.least == search.greatest:
                out[leaf] = residual_of(search.least)
                if search.onward and search.wanted == search.kept and ~search.successor:
                    out[leaf] *= 1 - search.onward
                    out[leaf] += search.onward * residual_of(search.successor)
        return result

    def depths(self):
        """Under "highest", how much of the weight of each quantile's ties lies below the level."""
        result = np.zeros(self.work.n_leaves)
        cdef double[::1] out = result
        cdef Py_ssize_t leaf
        cdef Search* search
        for leaf in range(self.work.n_leaves):
            search = &self.work.searches[leaf]
            if search.wanted:
                out[leaf] = (search.wanted - 1) / search.weight_scale
        return result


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
                quantiles[leaf] += (1 - reached) * residual_of(previous[leaf])


cdef inline uint64_t key_of(double residual) noexcept nogil:
    cdef uint64_t bits = bits_of(residual + 0.0)  # the sum turns -0 into 0
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | 1ULL << 63)


cdef inline double residual_of(uint64_t key) noexcept nogil:
    return real_of(key ^ 1ULL << 63 if key >> 63 else ~key)


cdef int64_t sum_of(const int64_t* weights, int buckets) noexcept nogil:
    cdef int64_t total = 0
    cdef int bucket
    for bucket in range(buckets):
        total += weights[bucket]
    return total


cdef void aim(Search* search, int64_t total, double level, Method method) noexcept nogil:
    cdef double place = level * total
    cdef int64_t wanted
    if method >= LINEAR:
        place = 1 + level * (total - 1) if method == LINEAR else level * (total + 1)
        wanted, search.onward = <int64_t>place, place - floor(place)
    elif method == MIDPOINT:
        wanted, search.onward = <int64_t>ceil(place), 0.5 if place == ceil(place) else 0
    elif method == LOWEST:
        wanted = <int64_t>ceil(place * (1 - 1e-15))  # 0.07 x 100 is a little over 7
    else:
        wanted = <int64_t>place + 1
    search.wanted = min(max(wanted, <int64_t>(method != LOWEST)), total)
    if search.wanted != wanted:
        search.onward = 0


cdef void choose_bucket(Search* search, const int64_t* weights, int buckets) noexcept nogil:
    cdef int bucket = 0
    while bucket < buckets - 1 and weights[bucket] < search.wanted:
        search.wanted -= weights[bucket]
        bucket += 1
    search.bucket, search.kept = bucket, weights[bucket]


cdef void run_shards(void* context, Member* member) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef int shard = member.rank
    while shard < work.shards:
        work.step(work, shard)
        shard += member.size


cdef inline void widen(Extremes* extremes, uint64_t key) noexcept nogil:
    if ~key > extremes.least_inverted:
        extremes.least_inverted = ~key
    if key > extremes.greatest:
        extremes.greatest = key


cdef void collect(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Extremes* extremes = work.extremes + shard * work.n_leaves
    cdef Py_ssize_t start = share_start(work.rows, shard, work.shards), end = start, row
    cdef uint16_t leaf
    for row in range(start, share_start(work.rows, shard + 1, work.shards)):
        leaf = work.leaf_of_row[row]
        if leaf < work.n_leaves:
            work.keys[end], work.leaves[end] = key_of(work.y[row] - work.scores[row]), leaf
            widen(&extremes[leaf], work.keys[end])
            if work.weight:
                work.weights[end] = work.weight[row]
                extremes[leaf].heaviest = max(extremes[leaf].heaviest, bits_of(work.weight[row]))
            end += 1
    work.counts[shard] = end - start


cdef void count_buckets(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Py_ssize_t size = work.n_leaves << work.bucket_bits, leaf, i
    cdef Py_ssize_t start = share_start(work.rows, shard, work.shards)
    cdef int64_t* histograms = work.histograms + shard * size
    cdef uint64_t bucket, last = (1 << work.bucket_bits) - 1
    cdef int64_t weight = 1
    cdef Search* search
    for i in range(size):
        histograms[i] = 0
    for i in range(start, start + work.counts[shard]):
        leaf = work.leaves[i]
        search = &work.searches[leaf]
        bucket = (work.keys[i] - search.least) >> search.shift & last
        if work.weight:
            weight = <int64_t>(work.weights[i] * search.weight_scale + 0.5)
            weight = max(weight, <int64_t>(work.weights[i] > 0))
        histograms[(leaf << work.bucket_bits) + bucket] += weight


cdef void keep_buckets(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Extremes* extremes = work.extremes + shard * work.n_leaves
    cdef Py_ssize_t start = share_start(work.rows, shard, work.shards), end = start, leaf, i
    cdef uint64_t key, bucket, successor
    cdef Search* search
    # Which way a row goes is a coin toss, so this loop decides without branches.
    for i in range(start, start + work.counts[shard]):
        key, leaf = work.keys[i], work.leaves[i]
        search = &work.searches[leaf]
        bucket = (key - search.least) >> search.shift
        successor = ~key & (0 - <uint64_t>(bucket > search.bucket))
        extremes[leaf].successor_inverted = max(extremes[leaf].successor_inverted, successor)
        work.keys[end], work.leaves[end] = key, <uint16_t>leaf
        if work.weight:
            work.weights[end] = work.weights[i]
        end += bucket == search.bucket
    work.counts[shard] = end - start
    for leaf in range(work.n_leaves):
        extremes[leaf].least_inverted = extremes[leaf].greatest = 0
    for i in range(start, end):
        widen(&extremes[work.leaves[i]], work.keys[i])
