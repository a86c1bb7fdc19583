# One leaf's search for its quantile. Its state is the same on every thread and machine.

from libc.math cimport ceil, floor
from libc.stdint cimport int64_t, uint64_t

from fastmargin._kernels.objectives.score_order cimport value_of


cdef enum Method:  # where a quantile lies among the sorted residuals
    MIDPOINT  # the middle of the values that minimise the pinball loss
    LOWEST  # the first row at which the weight reaches the level
    HIGHEST  # the first at which it passes the level
    LINEAR  # at level x (rows - 1) from the first, and between two rows; without weights
    WEIBULL  # the same at level x (rows + 1) - 1


cdef struct Search:
    uint64_t least  # of the candidates' keys
    uint64_t greatest
    uint64_t successor  # the least key that was dropped for being too large
    int shift
    uint64_t bucket
    uint64_t n_buckets  # that are kept in the first round, from `bucket` on
    double weight_scale
    int64_t wanted  # the quantile is the first key at which the candidates' weight reaches this
    int64_t kept  # the candidates' weight
    double onward  # how far the quantile lies from there towards the next row


cdef inline void aim(Search* search, int64_t total, double level, Method method) noexcept nogil:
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


cdef inline void choose_bucket(Search* search, const int64_t* weights, int buckets) noexcept nogil:
    cdef int bucket = 0
    cdef int64_t wanted = search.wanted
    while bucket < buckets - 1 and weights[bucket] < wanted:
        wanted -= weights[bucket]
        bucket += 1
    search.wanted, search.bucket, search.kept = wanted, bucket, weights[bucket]


cdef inline void choose_first_buckets(
    Search* search, const int64_t* weights, int buckets, double level, Method method
) noexcept nogil:
    """They hold the next row too, if the quantile needs it."""
    cdef int64_t total = 0
    cdef int stop
    for stop in range(buckets):
        total += weights[stop]
    aim(search, total, level, method)
    choose_bucket(search, weights, buckets)
    stop = search.bucket + 1
    while stop < buckets and (
        not search.wanted or (search.onward and search.wanted == search.kept)
    ):
        search.kept += weights[stop]
        stop += 1
    search.n_buckets = stop - search.bucket


cdef inline double quantile_of(const Search* search) noexcept nogil:
    """Once the search is over. It is 0 for a leaf without rows."""
    cdef double found = value_of(search.least) if search.least == search.greatest else 0
    if search.onward and search.wanted == search.kept and ~search.successor:
        return found * (1 - search.onward) + search.onward * value_of(search.successor)
    return found
