"""The areas under the ROC curve and under the curve of precision against recall.

The rows are dealt into buckets by score, and any thread sorts and measures any bucket. Weights are
summed as integers, and the buckets depend only on the range of the scores and the number of rows.
So neither the threads nor the order of the rows can change a bit.
"""

from libc.math cimport NAN, fabs, fmax, ldexp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc

from fastmargin._kernels.objectives.score_order cimport (
    CELL_BITS, Item, key_of, shift_to_fit, sort_items, value_of
)
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.blocks cimport Weights, weights_of
from fastmargin._kernels.runtime.elementary cimport bits_of, log1p
from fastmargin._kernels.runtime.system cimport prefetch
from fastmargin._kernels.runtime.team cimport Member, Team, share_start

ctypedef fused Share:
    uint8_t
    double

cdef enum:
    BUCKET_BITS = 10  # at most
    ROWS_PER_BUCKET = 128  # at least, on average
    ROWS_PER_SHARD = 2048

cdef enum Curve:
    ROC
    STEPPED_PRECISION  # the average precision
    INTERPOLATED_PRECISION  # between two thresholds, both classes arrive at a steady rate

cdef dict CURVES = {
    "roc": ROC, "stepped_precision": STEPPED_PRECISION,
    "interpolated_precision": INTERPOLATED_PRECISION,
}


cdef struct Counts:
    int64_t positives
    int64_t negatives


cdef struct Scale:  # from scores to buckets, highest first: linear near zero, and then logarithmic
    double knee
    uint64_t top
    int shift
    uint64_t n_buckets


cdef struct Shard:
    uint64_t least
    uint64_t greatest
    uint32_t places[1 << BUCKET_BITS]  # its items in each bucket, and then where the next one goes


cdef struct Bucket:
    Item* items  # an amount is the weight of a positive, or minus that of a negative
    Py_ssize_t count
    Counts own
    Counts ahead
    double area


cdef struct Work:
    Curve curve
    const double* scores
    const uint8_t* is_positive
    const double* shares  # instead: then each row is two items, a positive and a negative
    Weights weights
    double unit  # turns scaled weights into integers whose sum fits
    Py_ssize_t rows
    int n_shards
    Shard* shards
    Scale scale
    Bucket* buckets
    Item* items
    bint lacks_memory


def area(
    str curve, const double[::1] scores not None, const Share[::1] positive_share not None,
    const double[::1] weight, double weight_scale, Team team not None,
):
    """Each row is a share, from 0 to 1, of a positive. NaN if a needed class has no weight."""
    cdef Work work
    work.curve, work.rows = <Curve><int>CURVES[curve], scores.shape[0]
    if positive_share.shape[0] != work.rows:
        raise ValueError(f"There are {positive_share.shape[0]} labels for {work.rows} scores.")
    work.scores, work.weights = &scores[0], weights_of(weight, weight_scale, work.rows)
    if Share is double:
        work.is_positive, work.shares = NULL, &positive_share[0]
    else:
        work.is_positive, work.shares = &positive_share[0], NULL
    return measure(&work, Arena(), team) if work.rows else NAN


cdef double measure(Work* work, Arena arena, Team team) except? -1:
    cdef Counts seen = Counts(0, 0)
    cdef double total = 0
    cdef Py_ssize_t index
    work.unit = ldexp(1, 61 - int(work.rows).bit_length())
    work.n_shards = max(1, min(team.active, work.rows // ROWS_PER_SHARD))
    work.shards = <Shard*>arena.zeros(work.n_shards, sizeof(Shard))
    team.run_tasks(find_range, work, work.n_shards, work.n_shards)
    work.scale, work.lacks_memory = scale_of(work), False
    cdef Py_ssize_t n_buckets = work.scale.n_buckets
    work.buckets = <Bucket*>arena.zeros(n_buckets, sizeof(Bucket))
    work.items = <Item*>arena.take(work.rows * (2 if work.shares else 1), sizeof(Item))
    team.run_tasks(count_items, work, work.n_shards, work.n_shards)
    lay_out(work)
    team.run_tasks(deal_items, work, work.n_shards, work.n_shards)
    team.run_tasks(sort_bucket, work, n_buckets, work.n_shards)
    if work.lacks_memory:
        raise MemoryError
    for index in range(n_buckets):
        work.buckets[index].ahead, seen = seen, joined(seen, work.buckets[index].own)
    if not seen.positives or not (seen.negatives or work.curve == STEPPED_PRECISION):
        return NAN
    team.run_tasks(measure_bucket, work, n_buckets, work.n_shards)
    for index in range(n_buckets):
        total += work.buckets[index].area
    return total / (<double>seen.positives * (seen.negatives if work.curve == ROC else 1))


cdef inline Py_ssize_t first_row(const Work* work, Py_ssize_t shard) noexcept nogil:
    return share_start(work.rows, <int>shard, work.n_shards)


cdef void find_range(void* context, Py_ssize_t shard, Member* _member) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef uint64_t least = ~0ULL, greatest = 0, key
    cdef Py_ssize_t row
    for row in range(first_row(work, shard), first_row(work, shard + 1)):
        key = key_of(work.scores[row])
        least, greatest = min(least, key), max(greatest, key)
    work.shards[shard].least, work.shards[shard].greatest = least, greatest


cdef inline uint64_t position_of(double score, double knee) noexcept nogil:
    """It never falls as the score rises, and has no room for the tiny numbers around zero."""
    cdef uint64_t sign = <int64_t>bits_of(score) >> 63
    return (1ULL << 63) + (((bits_of(fabs(score) + knee) - bits_of(knee)) ^ sign) - sign)


cdef inline uint64_t bucket_of(double score, const Scale* scale) noexcept nogil:
    return min((scale.top - position_of(score, scale.knee)) >> scale.shift, scale.n_buckets - 1)


cdef Scale scale_of(const Work* work) noexcept:
    cdef uint64_t least = ~0ULL, greatest = 0, span
    cdef int shard, bits = 1
    cdef Scale scale
    for shard in range(work.n_shards):
        least = min(least, work.shards[shard].least)
        greatest = max(greatest, work.shards[shard].greatest)
    while bits < BUCKET_BITS and ROWS_PER_BUCKET << bits < work.rows:
        bits += 1
    scale.knee = fmax(fmax(fabs(value_of(least)), fabs(value_of(greatest))), 0) / 1024
    scale.top = position_of(value_of(greatest), scale.knee)
    span = scale.top - position_of(value_of(least), scale.knee)
    scale.shift = shift_to_fit(span, bits)
    scale.n_buckets = (span >> scale.shift) + 1
    return scale


cdef void count_items(void* context, Py_ssize_t shard, Member* _member) noexcept nogil:
    cdef Work work = (<Work*>context)[0]
    cdef uint32_t* counts = work.shards[shard].places
    cdef uint32_t per_row = 2 if work.shares else 1
    cdef Py_ssize_t row
    for row in range(first_row(&work, shard), first_row(&work, shard + 1)):
        counts[bucket_of(work.scores[row], &work.scale)] += per_row


cdef void lay_out(Work* work) noexcept:
    cdef uint32_t place = 0, start
    cdef uint32_t* cell
    cdef Py_ssize_t index, shard
    for index in range(<Py_ssize_t>work.scale.n_buckets):
        start = place
        for shard in range(work.n_shards):
            cell = &work.shards[shard].places[index]
            cell[0], place = place, place + cell[0]
        work.buckets[index].items, work.buckets[index].count = work.items + start, place - start


cdef void deal_items(void* context, Py_ssize_t shard, Member* _member) noexcept nogil:
    cdef Work work = (<Work*>context)[0]
    cdef uint32_t* place
    cdef Item* item
    cdef uint64_t key
    cdef int64_t amount = <int64_t>work.unit, positive
    cdef Py_ssize_t row
    for row in range(first_row(&work, shard), first_row(&work, shard + 1)):
        place = work.shards[shard].places + bucket_of(work.scores[row], &work.scale)
        item, key = work.items + place[0], ~key_of(work.scores[row])
        prefetch(item + 6)  # the processor cannot follow so many streams
        if work.weights.values:
            amount = <int64_t>(work.weights.values[row] * work.weights.scale * work.unit)
        if work.shares:
            positive = <int64_t>(amount * work.shares[row])
            item[0], item[1] = Item(key, positive), Item(key, positive - amount)
            place[0] += 2
        else:
            item[0] = Item(key, amount * (2 * work.is_positive[row] - 1))
            place[0] += 1


cdef inline Counts joined(Counts first, Counts second) noexcept nogil:
    return Counts(first.positives + second.positives, first.negatives + second.negatives)


cdef inline Counts counts_of(int64_t amount) noexcept nogil:
    return Counts(amount & ~(amount >> 63), -amount & (amount >> 63))


cdef void sort_bucket(void* context, Py_ssize_t index, Member* _member) noexcept nogil:
    cdef Bucket* bucket = (<Work*>context).buckets + index
    cdef uint32_t cells[1 << CELL_BITS]
    cdef Counts own = Counts(0, 0)
    cdef Py_ssize_t i
    for i in range(bucket.count):
        own = joined(own, counts_of(bucket.items[i].amount))
    bucket.own = own
    if not own.positives:  # the order of negatives among themselves changes no area
        return
    cdef Item* spare = <Item*>malloc(bucket.count * sizeof(Item))
    if spare == NULL:
        (<Work*>context).lacks_memory = True
    else:
        sort_items(bucket.items, bucket.count, spare, cells)
    free(spare)


cdef void measure_bucket(void* context, Py_ssize_t index, Member* _member) noexcept nogil:
    cdef Curve curve = (<Work*>context).curve
    cdef Bucket* bucket = (<Work*>context).buckets + index
    cdef const Item* items = bucket.items
    cdef Counts ahead = bucket.ahead, tied = Counts(0, 0)
    cdef double total = 0
    cdef Py_ssize_t i, last = bucket.count - 1
    if not bucket.own.positives:
        bucket.area = strip(curve, ahead, bucket.own)
        return
    for i in range(last + 1):
        tied = joined(tied, counts_of(items[i].amount))
        if i == last or items[i + 1].key != items[i].key:
            total += strip(curve, ahead, tied)
            ahead, tied = joined(ahead, tied), Counts(0, 0)
    bucket.area = total


cdef inline double strip(Curve curve, Counts ahead, Counts tied) noexcept nogil:
    """The area that the rows of one score add, before the axes are scaled to 1."""
    cdef int64_t n_ahead = ahead.positives + ahead.negatives
    cdef int64_t n_tied = tied.positives + tied.negatives
    cdef double precision, surplus
    if curve == ROC:
        return tied.negatives * (ahead.positives + 0.5 * tied.positives)
    if not tied.positives:
        return 0
    if curve == STEPPED_PRECISION:
        return tied.positives * (<double>(ahead.positives + tied.positives) / (n_ahead + n_tied))
    # After x of the tied rows, the curve is at `precision` + `surplus` / (n_ahead + x).
    precision = <double>tied.positives / n_tied
    surplus = ahead.positives - precision * n_ahead
    surplus *= log1p(<double>n_tied / n_ahead) if n_ahead else 0
    return precision * (tied.positives + surplus)
