# A shard's passes in the search for leaf quantiles: first over its rows, then over the candidates.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.objectives.quantile_search cimport Search
from fastmargin._kernels.objectives.score_order cimport key_of
from fastmargin._kernels.runtime.blocks cimport BLOCK
from fastmargin._kernels.runtime.elementary cimport bits_of
from fastmargin._kernels.runtime.team cimport share_start


cdef struct Extremes:  # all are maxima that start at 0, so a least key is held inverted
    uint64_t least_inverted
    uint64_t greatest
    uint64_t successor_inverted
    uint64_t heaviest  # the bits of the largest weight


cdef struct Work:
    const double* y
    const double* scores
    const double* weight
    const uint16_t* leaf_of_row
    Py_ssize_t rows
    Py_ssize_t n_leaves  # the searches and a shard's tables have one more, for the rows left out
    double largest  # about the size of the largest residual
    int shards
    int bucket_bits  # of the current round
    uint8_t* first_buckets  # by row
    uint64_t* keys  # the candidates, packed at the start of each shard's rows
    uint16_t* leaves
    double* weights
    int64_t* counts
    Search* searches
    Extremes* extremes  # (shards, leaves + 1)
    int64_t* histograms  # (shards, leaves + 1, buckets)
    void (*step)(Work* work, int shard) noexcept nogil


cdef inline Py_ssize_t first_row(const Work* work, int shard) noexcept nogil:
    return share_start(work.rows, shard, work.shards)


cdef inline Py_ssize_t leaf_of(const Work* work, Py_ssize_t row) noexcept nogil:
    return min(<Py_ssize_t>work.leaf_of_row[row], work.n_leaves)


cdef inline Extremes* extremes_of(const Work* work, int shard) noexcept nogil:
    return work.extremes + shard * (work.n_leaves + 1)


cdef inline int64_t* empty_histograms(const Work* work, int shard) noexcept nogil:
    cdef Py_ssize_t size = (work.n_leaves + 1) << work.bucket_bits
    return <int64_t*>memset(work.histograms + shard * size, 0, size * sizeof(int64_t))


cdef inline int64_t whole_weight(double weight, const Search* search) noexcept nogil:
    return max(<int64_t>(weight * search.weight_scale + 0.5), <int64_t>(weight > 0))


cdef inline void find_heaviest(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Extremes* extremes = extremes_of(&work, shard)
    cdef Py_ssize_t row
    for row in range(first_row(&work, shard), first_row(&work, shard + 1)):
        if bits_of(work.weight[row]) > extremes[leaf_of(&work, row)].heaviest:
            extremes[leaf_of(&work, row)].heaviest = bits_of(work.weight[row])


cdef inline void fill_first_buckets(
    const Work* work, Py_ssize_t start, Py_ssize_t count, int32_t* buckets
) noexcept nogil:
    """By sign and logarithm, so they are finest near zero, where boosting takes the quantiles."""
    cdef const double* y = work.y + start
    cdef const double* scores = work.scores + start
    cdef int32_t half = 1 << (work.bucket_bits - 1), word, size
    cdef int shift = 20 - (work.bucket_bits - 5)  # half of the buckets span 16 doublings
    cdef int32_t floor = <int32_t>(bits_of(work.largest) >> 32 >> shift) - half
    cdef Py_ssize_t i
    for i in range(count):
        word = <int32_t>(bits_of(y[i] - scores[i] + 0.0) >> 32)
        size = min(max(((word & 0x7FFFFFFF) >> shift) - floor, 0), half - 1)
        buckets[i] = half + (size ^ (word >> 31))


cdef inline void count_rows(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef int64_t* histograms = empty_histograms(&work, shard)
    cdef Py_ssize_t start = first_row(&work, shard), stop = first_row(&work, shard + 1)
    cdef Py_ssize_t count, i, leaf
    cdef int32_t buckets[BLOCK]
    while start < stop:
        count = min(stop - start, <Py_ssize_t>BLOCK)
        fill_first_buckets(&work, start, count, buckets)
        for i in range(count):
            work.first_buckets[start + i] = <uint8_t>buckets[i]
        for i in range(count):
            leaf = leaf_of(&work, start + i)
            histograms[(leaf << work.bucket_bits) + buckets[i]] += (
                whole_weight(work.weight[start + i], work.searches + leaf) if work.weight else 1
            )
        start += count


cdef inline void collect_candidates(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Py_ssize_t start = first_row(&work, shard), end = start, row, i
    cdef const Search* search
    # Which way a row goes cannot be foreseen, so the keys first hold rows, listed without branches.
    for row in range(start, first_row(&work, shard + 1)):
        search = work.searches + leaf_of(&work, row)
        work.keys[end] = row
        end += work.first_buckets[row] - search.bucket < search.n_buckets
    for i in range(start, end):
        row = work.keys[i]
        work.keys[i], work.leaves[i] = key_of(work.y[row] - work.scores[row]), leaf_of(&work, row)
        if work.weight:
            work.weights[i] = work.weight[row]
    find_extremes(&work, shard, end - start)


cdef inline void find_extremes(const Work* work, int shard, Py_ssize_t count) noexcept nogil:
    cdef Extremes* extremes = extremes_of(work, shard)
    cdef Py_ssize_t start = first_row(work, shard), leaf, i
    work.counts[shard] = count
    for leaf in range(work.n_leaves):
        extremes[leaf].least_inverted = extremes[leaf].greatest = 0
    for i in range(start, start + count):
        leaf = work.leaves[i]
        extremes[leaf].least_inverted = max(extremes[leaf].least_inverted, ~work.keys[i])
        extremes[leaf].greatest = max(extremes[leaf].greatest, work.keys[i])


cdef inline void count_candidates(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef int64_t* histograms = empty_histograms(&work, shard)
    cdef Py_ssize_t start = first_row(&work, shard), leaf, i
    cdef uint64_t bucket, last = (1 << work.bucket_bits) - 1
    cdef const Search* search
    for i in range(start, start + work.counts[shard]):
        leaf = work.leaves[i]
        search = work.searches + leaf
        bucket = (work.keys[i] - search.least) >> search.shift & last
        histograms[(leaf << work.bucket_bits) + bucket] += (
            whole_weight(work.weights[i], search) if work.weight else 1
        )


cdef inline void keep_candidates(Work* shared, int shard) noexcept nogil:
    cdef Work work = shared[0]
    cdef Extremes* extremes = extremes_of(&work, shard)
    cdef Py_ssize_t start = first_row(&work, shard), end = start, leaf, i
    cdef uint64_t key, bucket, successor
    cdef const Search* search
    for i in range(start, start + work.counts[shard]):
        key, leaf = work.keys[i], work.leaves[i]
        search = work.searches + leaf
        bucket = (key - search.least) >> search.shift
        successor = ~key & (0 - <uint64_t>(bucket > search.bucket))
        extremes[leaf].successor_inverted = max(extremes[leaf].successor_inverted, successor)
        work.keys[end], work.leaves[end] = key, <uint16_t>leaf
        if work.weight:
            work.weights[end] = work.weights[i]
        end += bucket == search.bucket
    find_extremes(&work, shard, end - start)
