# From float derivatives to integer cells. Each output has scales of its own, which come from the
# sums of its magnitudes, so that any sum over the rows fits a lane. False means a stopped job.

from libc.math cimport fabs, fabsf, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.communicator cimport all_reduce, barrier, next_sums, shares_rows
from fastmargin._kernels.boosting.histogram.cells cimport (
    MAGNITUDE_BITS, exponent_above, largest_magnitudes, power_of_two_below, summed_magnitudes
)
from fastmargin._kernels.boosting.precision.scales cimport limits_for
from fastmargin._kernels.boosting.types cimport Rounding, Scales
from fastmargin._kernels.runtime.exchange cimport MAX_INT64, SUM_INT64
from fastmargin._kernels.runtime.hashing cimport row_noise
from fastmargin._kernels.runtime.team cimport share_start
from fastmargin._kernels.vector_leaves.types cimport (
    BLOCK, COUNT, GRADIENTS, WEIGHT, Cells, Lane, Rows, Worker, in_blocks
)

cdef enum:
    CHUNK = 64  # rows whose cells stay in the cache while all outputs are written
    RUN = 1024  # rows that are measured at a time
    NOT_FINITE = 0x7F800000


cdef inline Rows part_of(Rows rows, Py_ssize_t start, Py_ssize_t most) noexcept nogil:
    return Rows(rows.at + start, min(most, rows.count - start))


cdef inline const float* pairs_of(
    const Worker* worker, Py_ssize_t output, Rows rows, float* spare
) noexcept nogil:
    """The rows' derivatives, one after another: in place, or gathered into `spare`."""
    cdef const float* pairs = worker.derivatives.pairs + 2 * output * worker.plan.n_rows
    cdef Py_ssize_t i
    if rows.at[rows.count - 1] - rows.at[0] == <uint32_t>(rows.count - 1):  # they are monotone
        return pairs + 2 * <Py_ssize_t>rows.at[0]
    for i in range(rows.count):
        memcpy(spare + 2 * i, pairs + 2 * <Py_ssize_t>rows.at[i], 2 * sizeof(float))
    return spare


cdef inline bint find_largest(Worker* worker, Rows rows) noexcept nogil:
    """Leave in `totals` the bits of each output's largest gradient and Hessian, then whether any
    Hessian needs rounding, and whether any two outputs' Hessians differ."""
    cdef Py_ssize_t start = 0, k, i, n_outputs = worker.derivatives.n_outputs
    cdef int64_t* out = <int64_t*>memset(next_sums(&worker.comm), 0, 16 * (n_outputs + 1))
    cdef float spare[2][2 * RUN]
    cdef int64_t largest[3]
    cdef const float* first = NULL
    cdef const float* pairs
    cdef int differ = 0
    cdef Rows run
    while start < rows.count:
        run = part_of(rows, start, RUN)
        for k in range(n_outputs):
            pairs = pairs_of(worker, k, run, spare[k > 0])
            first = first if k else pairs
            largest_magnitudes(pairs, run.count, largest)
            for i in range(2):
                out[2 * k + i] = max(out[2 * k + i], largest[i])
            out[2 * n_outputs] |= largest[2]
            for i in range(run.count if k and not differ else 0):
                differ |= pairs[2 * i + 1] != first[2 * i + 1]
        start += RUN
    out[2 * n_outputs + 1] = differ
    return all_reduce(&worker.comm, 2 * n_outputs + 2, MAX_INT64)


cdef inline bint sum_magnitudes(Worker* worker, Rows rows, const int* exponents) noexcept nogil:
    """Leave in `totals` bounds on each output's summed gradients and Hessians, then the rows."""
    cdef Py_ssize_t start, k, n_outputs = worker.derivatives.n_outputs
    cdef int64_t* out = next_sums(&worker.comm)
    cdef float spare[2 * RUN]
    cdef int64_t sums[4]
    cdef Rows run
    for k in range(n_outputs):
        out[2 * k] = out[2 * k + 1] = start = 0
        while start < rows.count:
            run = part_of(rows, start, RUN)
            summed_magnitudes(pairs_of(worker, k, run, spare), run.count, exponents + 2 * k, sums)
            out[2 * k] += sums[0]
            out[2 * k + 1] += sums[1]
            start += RUN
    out[2 * n_outputs] = rows.count
    return all_reduce(&worker.comm, 2 * n_outputs + 1, SUM_INT64)


cdef inline double scale_for(double total, double room, int lane_bits) noexcept nogil:
    """A 32-bit lane's scale must also be a float32."""
    return min(power_of_two_below(room * 0.99 / total), ldexp(1, 88 + lane_bits))


cdef inline void set_limits(
    const Worker* worker, Cells* cells, double mean_hessian, bint rounds_hessians, int lane_bits
) noexcept nogil:
    cdef const double* units = &worker.derivatives.units[0]
    cdef Scales scales
    cdef Rounding rounding
    scales.units[0] = scales.quanta[0] = units[0]
    scales.units[1] = scales.quanta[1] = units[1]
    scales.rounds_hessians = rounds_hessians
    rounding.scales[0], rounding.scales[1] = 1, ldexp(cells.weight_scale, 32 - lane_bits)
    rounding.shifts[0] = rounding.shifts[1] = 0
    rounding.mean_hessian = mean_hessian * rounding.scales[1]
    cells.limits = limits_for(worker.plan, &scales, &rounding)
    cells.min_weight = cells.limits.min_hessian
    if lane_bits == 64:  # where the little that is lost is always lost downwards
        cells.min_weight = worker.plan.settings.min_child_weight / units[1] * cells.weight_scale
        cells.min_weight = max(cells.min_weight * (1 - 1e-9), <double>(not worker.plan.settings.l2))


cdef inline bint choose_scales(
    Worker* worker, Rows rows, Cells* cells, int lane_bits
) noexcept nogil:
    cdef Py_ssize_t k, n_outputs = worker.derivatives.n_outputs
    cdef const int64_t* totals = worker.comm.totals
    cdef int* exponents = <int*>worker.scratch.directions
    cdef double total, n_rows, room, all_hessians = 0
    if not find_largest(worker, rows):
        return False
    for k in range(2 * n_outputs):
        worker.diverged |= totals[k] >= NOT_FINITE
        exponents[k] = exponent_above(totals[k])
    cdef bint rounds_hessians = totals[2 * n_outputs]
    cells.shares_hessians = not totals[2 * n_outputs + 1]
    cells.stride = in_blocks(GRADIENTS + n_outputs * (2 - cells.shares_hessians))
    if worker.diverged or not sum_magnitudes(worker, rows, exponents):
        return False
    n_rows = max(totals[2 * n_outputs], 1)
    room = ldexp(worker.plan.settings.most_sum + 1, lane_bits - 32) - n_rows  # rows may round up
    for k in range(2 * n_outputs):
        total = ldexp(max(totals[k], 1), exponents[k] - MAGNITUDE_BITS)
        cells.scales[k] = scale_for(total, room, lane_bits)
        all_hessians += total * (k % 2)
    cells.weight_scale = cells.scales[1]
    if not cells.shares_hessians:
        cells.weight_scale = scale_for(all_hessians, room, lane_bits) * n_outputs
    set_limits(worker, cells, all_hessians / n_outputs / n_rows, rounds_hessians, lane_bits)
    return True


cdef inline void round_pairs(
    const float* pairs, Py_ssize_t count, const double* scales, const float* noise, Lane* out
) noexcept nogil:
    """At random, so that the mean is kept. 64-bit lanes have bits to spare, and just truncate."""
    cdef float gradient_scale = min(scales[0], 1e38), hessian_scale = min(scales[1], 1e38)
    cdef int32_t gradient
    cdef Py_ssize_t i
    for i in range(count):
        if Lane is uint32_t:
            gradient = <int32_t>(fabsf(pairs[2 * i]) * gradient_scale + noise[2 * i])
            out[2 * i] = -gradient if pairs[2 * i] < 0 else gradient
            out[2 * i + 1] = <int32_t>(fabsf(pairs[2 * i + 1]) * hessian_scale + noise[2 * i + 1])
        else:
            out[2 * i] = <int64_t>(pairs[2 * i] * scales[0])
            out[2 * i + 1] = <int64_t>(fabs(pairs[2 * i + 1]) * scales[1])


cdef inline void write_cells(
    const Worker* worker, Rows rows, const Cells* cells, Lane* of_row
) noexcept nogil:
    """For a chunk of rows."""
    cdef Py_ssize_t i, k, n_outputs = worker.derivatives.n_outputs, stride = cells.stride
    cdef float[2 * CHUNK] spare, noise
    cdef double weights[CHUNK]
    cdef Lane rounded[2 * CHUNK]
    cdef Lane* cell
    cdef const float* pairs
    cdef uint32_t bits, key = <uint32_t>worker.key
    cdef const uint32_t* ids = worker.row_ids
    for i in range(rows.count):
        bits = row_noise(key, rows.at[i] if ids == NULL else ids[rows.at[i]])
        noise[2 * i] = <float><int32_t>(bits >> 16) * <float>(1.0 / 65536)
        noise[2 * i + 1] = <float><int32_t>(bits & 0xFFFF) * <float>(1.0 / 65536)
        weights[i] = 0
    for i in range(rows.count):
        memset(of_row + (rows.at[i] + 1) * stride - BLOCK, 0, BLOCK * sizeof(Lane))
    for k in range(n_outputs):
        pairs = pairs_of(worker, k, rows, spare)
        round_pairs(pairs, rows.count, cells.scales + 2 * k, noise, rounded)
        if cells.shares_hessians:
            for i in range(rows.count):
                of_row[rows.at[i] * stride + GRADIENTS + k] = rounded[2 * i]
            continue
        for i in range(rows.count):
            weights[i] += fabsf(pairs[2 * i + 1])
        for i in range(rows.count):
            cell = of_row + rows.at[i] * stride + GRADIENTS + k
            cell[0], cell[n_outputs] = rounded[2 * i], rounded[2 * i + 1]
    cdef double scale = cells.weight_scale / n_outputs
    for i in range(rows.count):
        cell = of_row + rows.at[i] * stride
        cell[COUNT], cell[WEIGHT] = 1, rounded[2 * i + 1]
        if not cells.shares_hessians:
            cell[WEIGHT] = <Lane><int64_t>(weights[i] * scale + noise[2 * i + 1])


cdef inline bint make_cells(Worker* worker, Rows rows, Cells* cells, Lane* of_row) noexcept nogil:
    """Round a node's rows in scales of their own. Workers that hold the same rows divide them."""
    cdef int rank = worker.comm.member.rank, size = worker.comm.member.size
    cdef Py_ssize_t start = share_start(rows.count, rank, size)
    if not shares_rows(&worker.comm):
        rows = Rows(rows.at + start, share_start(rows.count, rank + 1, size) - start)
    if not choose_scales(worker, rows, cells, 8 * sizeof(Lane)):
        return False
    for start in range((rows.count + CHUNK - 1) // CHUNK):
        write_cells(worker, part_of(rows, start * CHUNK, CHUNK), cells, of_row)
    return barrier(&worker.comm)
