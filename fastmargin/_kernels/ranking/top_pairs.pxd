# Every pair whose head is within the truncation level, 16 at a time.
#
# A batch of short queries has a query in each lane, so nothing is summed across lanes. A long query
# has 16 consecutive ranks in the lanes, and each head is copied to all of them. The lanes are 16 on
# every vector path, which fixes the order of each sum. No bit of a query's result depends on the
# others in its batch, which differ with the machine that holds it.

from libc.math cimport fabsf
from libc.stdint cimport int32_t

from fastmargin._kernels.objectives.curve cimport Family
from fastmargin._kernels.ranking.order cimport SORTER_BYTES, Sorter, sorter_for
from fastmargin._kernels.ranking.pairs cimport (
    Problem, Ranking, damped, fill_slopes, ranking_of, store_row
)
from fastmargin._kernels.ranking.queries cimport LANES, Batch, Query, has_one_lane, padded, take
from fastmargin._kernels.runtime.elementary cimport rough_exp2
from fastmargin._kernels.runtime.system cimport Inlined
from fastmargin._kernels.runtime.team cimport interrupted


cdef enum:
    TILE = 64  # vectors of tails, which stay in the first cache while the heads pass over them
    NO_PAIR = 1000  # a discount above any lead, which gives its pairs no weight
    TOP_PAIRS_BYTES = SORTER_BYTES + 32


cdef struct Rows:
    float score[LANES]  # less the query's best
    float power[LANES]  # exp(rate x score)
    float gain[LANES]
    float discount[LANES]
    float gradient[LANES]
    float hessian[LANES]


cdef struct Heads:
    float score[LANES]
    float inverse_power[LANES]
    float gain[LANES]
    float lead[LANES]
    float least_gap[LANES]
    float gradient[LANES]
    float hessian[LANES]
    float lambdas[LANES]


cdef struct Table:  # a batch's ranked rows. Rank r of query q is in slot r x stride + q.
    Rows* rows
    Py_ssize_t length
    Py_ssize_t stride
    float* leads  # by slot
    Py_ssize_t n_heads
    bint has_powers  # whether a quotient of two powers can stand in for a pair's exponential
    float least_gap[LANES]
    double lambdas[LANES]


cdef inline void top_pairs(void* context, Batch* batch) noexcept nogil:
    cdef Problem work = (<Problem*>context)[0]
    cdef bint has_powers = work.shape.family == Family.LOGISTIC and work.newton
    cdef char* free = batch.free
    cdef unsigned int waiting = add_queries(&work, batch, (1 << batch.count) - 1, has_powers)
    if waiting:
        batch.free = free
        add_queries(&work, batch, waiting, False)


cdef inline unsigned int add_queries(
    const Problem* work, Batch* batch, unsigned int wanted, bint has_powers
) noexcept nogil:
    """`wanted` has a bit for each query. Returns those whose scores do not suit powers."""
    cdef Py_ssize_t room = padded(batch.queries[0].size), number
    cdef Sorter sorter = sorter_for(batch)
    cdef int32_t* orders = <int32_t*>take(batch, room * batch.count, 4)
    cdef Table table = empty_table(work, batch, has_powers)
    cdef const Query* query
    cdef Ranking ranking
    cdef unsigned int entered = 0
    for number in range(batch.count):
        if wanted >> number & 1:
            query = &batch.queries[number]
            ranking = ranking_of(work, query, &sorter, orders + number * room)
            if not has_powers or suits_powers(work, &ranking, query.size):
                enter_query(&table, &ranking, number, query.size)
                entered |= 1 << number
    if not entered:
        return wanted
    if has_powers:
        fill_powers(&table, <float>(work.shape.rate * 1.4426950408889634))
    add_pairs(work, &table, batch)
    for number in range(batch.count):
        if entered >> number & 1:
            store_query(work, &table, &batch.queries[number], orders + number * room, number)
    return wanted ^ entered


cdef inline bint suits_powers(
    const Problem* work, const Ranking* ranking, Py_ssize_t size
) noexcept nogil:
    cdef double last_head = ranking.scores[ranking.order[min(work.truncation, size) - 1]]
    return (ranking.scores[ranking.order[0]] - last_head) * work.shape.rate < 40


cdef inline Table empty_table(const Problem* work, Batch* batch, bint has_powers) noexcept nogil:
    cdef Py_ssize_t longest = batch.queries[0].size, i, lane
    cdef Table table
    cdef Rows empty
    table.stride = LANES if has_one_lane(batch) else 1
    table.length = padded(longest * table.stride) // LANES
    table.rows = <Rows*>take(batch, longest * table.stride, sizeof(Rows) // LANES)
    table.leads = <float*>take(batch, longest * table.stride, 4)
    table.n_heads, table.has_powers = min(work.truncation, longest - 1), has_powers
    for lane in range(LANES):
        table.least_gap[lane], table.lambdas[lane], empty.discount[lane] = 1, 0, NO_PAIR
        empty.score[lane] = empty.power[lane] = empty.gain[lane] = 0
        empty.gradient[lane] = empty.hessian[lane] = 0
    for i in range(table.length):
        table.rows[i] = empty
    for i in range(table.n_heads * table.stride):
        table.leads[i] = 0
    return table


cdef inline void enter_query(
    Table* table, const Ranking* ranking, size_t number, Py_ssize_t size
) noexcept nogil:
    cdef double best = ranking.scores[ranking.order[0]]
    cdef Py_ssize_t rank, n_heads = min(table.n_heads, size)
    cdef size_t slot, stride = table.stride
    cdef Rows* rows
    cdef float score
    for rank in range(size):
        slot = rank * stride + number
        rows = table.rows + slot // LANES
        score = <float>(ranking.scores[ranking.order[rank]] - best)
        rows.score[slot % LANES] = score if score > <float>-1e15 else <float>-1e15
        rows.gain[slot % LANES] = <float>ranking.gains[ranking.order[rank]]
        rows.discount[slot % LANES] = <float>ranking.discounts[rank]
    for rank in range(n_heads):
        table.leads[rank * stride + number] = <float>ranking.leads[rank]
    table.least_gap[number] = <float>ranking.least_gap


cdef inline void fill_powers(Table* table, float rate) noexcept nogil:
    """The least power is far below any head's, and keeps clear of slow subnormal numbers."""
    cdef Py_ssize_t i, lane
    cdef float exponent
    for i in range(table.length):
        for lane in range(LANES):
            exponent = table.rows[i].score[lane] * rate
            table.rows[i].power[lane] = rough_exp2(exponent if exponent > -84 else <float>-84)


cdef inline void add_pairs(const Problem* work, Table* table, Batch* batch) noexcept nogil:
    cdef Py_ssize_t tile, start, end, rank
    for tile in range((table.length + TILE - 1) // TILE):
        start, end = tile * TILE, min(tile * TILE + TILE, table.length)
        for rank in range(min(table.n_heads, end * LANES // table.stride)):
            if rank % 1024 == 1023 and interrupted(batch.member):
                return
            if table.stride == 1:
                add_head(work, table, rank, max(start, rank // LANES), end, True)
            else:
                add_head(work, table, rank, max(start, rank + 1), end, False)


cdef inline Inlined add_head(
    const Problem* work, Table* table, Py_ssize_t rank, Py_ssize_t start, Py_ssize_t end,
    bint is_alone,
) noexcept nogil:
    """The pairs of the heads at one rank with some vectors of tails."""
    cdef Rows* own = table.rows + (rank // LANES if is_alone else rank)
    cdef Py_ssize_t i, lane, source
    cdef Heads heads
    for lane in range(LANES):
        source = rank % LANES if is_alone else lane
        heads.score[lane], heads.gain[lane] = own.score[source], own.gain[source]
        heads.inverse_power[lane] = <float>1 / own.power[source]
        heads.lead[lane] = table.leads[rank if is_alone else rank * LANES + lane]
        heads.least_gap[lane] = table.least_gap[0 if is_alone else lane]
        heads.gradient[lane] = heads.hessian[lane] = heads.lambdas[lane] = 0
    if is_alone and start == rank // LANES:
        own.discount[rank % LANES] = NO_PAIR  # it is the tail of no later head
    if table.has_powers:
        for i in range(start, end):
            add_logistic_pairs(&heads, table.rows + i, work.by_score_gap)
    else:
        for i in range(start, end):
            add_any_pairs(work, &heads, table.rows + i)
    if is_alone:
        own.gradient[rank % LANES] += sum_of_lanes(heads.gradient)
        own.hessian[rank % LANES] += sum_of_lanes(heads.hessian)
        table.lambdas[0] += sum_of_lanes(heads.lambdas)
    else:
        for lane in range(LANES):
            own.gradient[lane] += heads.gradient[lane]
            own.hessian[lane] += heads.hessian[lane]
            table.lambdas[lane] += heads.lambdas[lane]


cdef inline float sum_of_lanes(const float* values) noexcept nogil:
    cdef float sums[4]
    cdef int i
    for i in range(4):
        sums[i] = (values[i] + values[i + 8]) + (values[i + 4] + values[i + 12])
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline float swap_weight(const Heads* heads, const Rows* tails, int lane) noexcept nogil:
    cdef float gain = fabsf(heads.gain[lane] - tails.gain[lane])
    cdef float discount = heads.lead[lane] - tails.discount[lane]
    return (gain if gain < 1 else <float>1) * (discount if discount > 0 else <float>0)


cdef inline float divisor(
    const Heads* heads, const Rows* tails, int lane, float by_gap
) noexcept nogil:
    return heads.least_gap[lane] + by_gap * fabsf(heads.score[lane] - tails.score[lane])


cdef inline void add_pair(
    Heads* heads, Rows* tails, int lane, float gradient, float hessian
) noexcept nogil:
    heads.gradient[lane] += gradient
    tails.gradient[lane] -= gradient
    heads.hessian[lane] += hessian
    tails.hessian[lane] += hessian
    heads.lambdas[lane] += fabsf(gradient)


cdef inline Inlined add_logistic_pairs(Heads* heads, Rows* tails, float by_gap) noexcept nogil:
    """One division and no exponential for each pair."""
    cdef float odds, gap, inverse, wrong, right  # the slope if the pair is in that order
    cdef int lane
    for lane in range(LANES):
        odds = heads.inverse_power[lane] * tails.power[lane]
        gap = divisor(heads, tails, lane, by_gap)
        inverse = <float>1 / ((<float>1 + odds) * gap)
        wrong = swap_weight(heads, tails, lane) * inverse
        right = wrong * odds
        add_pair(
            heads, tails, lane, -right if heads.gain[lane] > tails.gain[lane] else wrong,
            right * (inverse * gap),
        )


cdef inline Inlined add_any_pairs(const Problem* work, Heads* heads, Rows* tails) noexcept nogil:
    cdef double margins[LANES]
    cdef double slopes[LANES]
    cdef double curvatures[LANES]
    cdef float signs[LANES]
    cdef float weight, by_gap = work.by_score_gap
    cdef int lane
    for lane in range(LANES):
        signs[lane] = <float>1 if heads.gain[lane] > tails.gain[lane] else <float>-1
        margins[lane] = signs[lane] * (heads.score[lane] - tails.score[lane])
    fill_slopes(work, margins, slopes, curvatures, LANES)
    for lane in range(LANES):
        weight = swap_weight(heads, tails, lane) / divisor(heads, tails, lane, by_gap)
        add_pair(
            heads, tails, lane, signs[lane] * weight * <float>slopes[lane],
            weight * <float>curvatures[lane],
        )


cdef inline void store_query(
    const Problem* work, const Table* table, const Query* query, const int32_t* order, size_t number
) noexcept nogil:
    cdef double factor = damped(work, table.lambdas[number])
    cdef Py_ssize_t rank
    cdef size_t slot
    cdef const Rows* rows
    for rank in range(query.size):
        slot = rank * table.stride + number
        rows = table.rows + slot // LANES
        store_row(
            work, query.rows[order[rank]], factor, rows.gradient[slot % LANES],
            rows.hessian[slot % LANES],
        )
