# The integer units of one tree, and the settings in those units.

from libc.math cimport INFINITY, ceil, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.boosting.communicator cimport Communicator, all_reduce, next_sums
from fastmargin._kernels.boosting.histogram.cells cimport (
    BATCH, MAGNITUDE_BITS, Packing, choose_scale, exponent_above, largest_magnitudes,
    power_of_two_below, summed_magnitudes,
)
from fastmargin._kernels.boosting.split.gain cimport Limits
from fastmargin._kernels.boosting.types cimport EXPONENTS, Plan, Rounding, Scales, Settings
from fastmargin._kernels.runtime.exchange cimport MAX_INT64, SUM_INT64

cdef enum Outcome:
    GROWN, STOPPED, DIVERGED

cdef enum:
    WIDE_SHARE = 64  # a tree is wide if one row in this many lies far below the largest


cdef inline void fit_rounding(
    Rounding* rounding, const double* totals, const int* exponents, int64_t n_rows,
    const Settings* settings,
) noexcept nogil:
    """Set the finest scales for rows whose magnitudes have these sums, and lie below 2 ** these."""
    cdef int count_bits = settings.count_bits, hessian_bits = (64 - count_bits) // 2, k, field_bits
    cdef double safe_count = BATCH
    for k in range(2):
        field_bits = hessian_bits if k else 63 - count_bits - hessian_bits
        rounding.scales[k] = choose_scale(totals[k], exponents[k], n_rows, field_bits, settings)
        rounding.magnitudes[k] = <int64_t>(totals[k] * rounding.scales[k]) + n_rows
        rounding.shifts[k] = 0
        safe_count = min(
            safe_count, ldexp(1, field_bits) / (ldexp(rounding.scales[k], exponents[k]) + 2)
        )
    rounding.safe_count = <int32_t>safe_count
    rounding.mean_hessian = totals[1] / n_rows * rounding.scales[1]


cdef inline Outcome measure(
    const Settings* settings, const float* pairs, Py_ssize_t n_rows, Communicator* comm,
    Scales* scales, Rounding* rounding,
) noexcept nogil:
    """Choose the tree's scales from the derivatives of all rows, of which these are a part."""
    cdef int exponents[2]
    cdef double totals[2]
    cdef int k
    largest_magnitudes(pairs, n_rows, next_sums(comm))
    if not all_reduce(comm, 3, MAX_INT64):
        return STOPPED
    if max(comm.totals[0], comm.totals[1]) >= 0x7F800000:  # infinity or NaN
        return DIVERGED
    scales.rounds_hessians = comm.totals[2] != 0
    for k in range(2):
        exponents[k] = exponent_above(comm.totals[k])
    summed_magnitudes(pairs, n_rows, exponents, next_sums(comm))
    if not all_reduce(comm, 4, SUM_INT64):
        return STOPPED
    scales.is_wide = max(comm.totals[2], comm.totals[3]) > settings.total_rows // WIDE_SHARE
    for k in range(2):
        totals[k] = ldexp(comm.totals[k], exponents[k] - MAGNITUDE_BITS)
    fit_rounding(rounding, totals, exponents, settings.total_rows, settings)
    for k in range(2):
        rounding.heavy_from[k], rounding.damping[k] = EXPONENTS, 1
        scales.quanta[k] = scales.units[k] / rounding.scales[k]
        scales.fine[k] = power_of_two_below(ldexp(1, 62) / totals[k])
    return GROWN


cdef inline void set_packing(
    Packing* packing, const Rounding* rounding, int count_bits
) noexcept nogil:
    packing.gradient_scale, packing.hessian_scale = rounding.scales[0], rounding.scales[1]
    packing.safe_count = rounding.safe_count
    packing.hessian_shift = count_bits
    packing.gradient_shift = count_bits + (64 - count_bits) // 2


cdef inline double rounding_slack(double hessian, const Rounding* rounding) noexcept nogil:
    """What rounding may take from rows with this sum: six deviations, within a 256th of it."""
    return min(3 * sqrt(max(hessian / rounding.mean_hessian, 9.0)), hessian / 256)


cdef inline double least_hessian(
    const Settings* settings, const Scales* scales, const Rounding* rounding
) noexcept nogil:
    """That a child needs, in the units of the cells. One right at the limit must pass."""
    cdef double unit = scales.units[1] / rounding.scales[1]
    cdef double hessian = min(settings.split_subsample * settings.min_child_weight / unit, 1e18)
    return ceil(hessian - rounding_slack(hessian, rounding) if scales.rounds_hessians else hessian)


cdef inline Limits limits_for(
    const Plan* plan, const Scales* scales, const Rounding* rounding
) noexcept nogil:
    """Limits on sums shrink with the share of the rows that is summed. The guards of sets of
    levels do not, since it is those rows' noise that they guard against."""
    cdef const Settings* settings = &plan.settings
    cdef double share = settings.split_subsample
    cdef double gradient = scales.units[0] / ldexp(rounding.scales[0], -rounding.shifts[0])
    cdef double hessian = scales.units[1] / ldexp(rounding.scales[1], -rounding.shifts[1])
    cdef double min_hessian = ldexp(least_hessian(settings, scales, rounding), -rounding.shifts[1])
    cdef Limits limits
    cdef int k
    limits.settings, limits.path_smoothing = settings, share * settings.path_smoothing
    limits.step_unit = gradient / scales.quanta[0] / (hessian / scales.quanta[1])
    limits.gain_unit = gradient / scales.quanta[0] * limits.step_unit
    # The caps keep float32 products finite, and lie far above any sum.
    limits.l1 = min(share * settings.l1 / gradient, 1e18)
    limits.l2 = min(share * settings.l2 / hessian, 1e18)
    limits.row_hessian = min(settings.row_curvature / hessian, 1e18)
    limits.unit_hessian = min(settings.unit_curvature / hessian, 1e18)
    limits.min_gain = share * settings.min_split_gain / gradient * hessian / gradient
    limits.max_step = settings.max_step / gradient * hessian
    limits.min_count = <int32_t>ceil(share * settings.min_count)
    for k in range(2):  # a narrowed sum is off by up to a unit, which the least child's rows share
        limits.row_noise[k] = ldexp(1, -2 * rounding.shifts[k])
        limits.row_noise[k] += 0.125 / limits.min_count if rounding.shifts[k] else 0
    limits.counts_by_hessian = settings.counts_by_hessian
    limits.min_hessian = <int32_t>ceil(min(min_hessian, 2e9))
    if limits.l2 < 1:
        limits.min_hessian = max(limits.min_hessian, 1)
    limits.level_group = settings.level_group or max(
        1, min(100, 5 * <int64_t>settings.min_count, settings.total_rows // 50)
    )
    limits.plain = (
        settings.l1 == 0 and settings.max_step == INFINITY and plan.monotone == NULL
        and settings.path_smoothing == 0
    )
    return limits
