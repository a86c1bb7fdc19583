# The integer units of one tree, and the settings in those units.

from libc.math cimport INFINITY, ceil, ldexp
from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.boosting.communicator cimport (
    MAX_INT64, SUM_INT64, Communicator, all_reduce, next_sums
)
from fastmargin._kernels.boosting.histogram.cells cimport (
    BATCH, MAGNITUDE_BITS, Packing, choose_scale, exponent_above, largest_magnitudes,
    power_of_two_below, summed_magnitudes,
)
from fastmargin._kernels.boosting.split.gain cimport Limits
from fastmargin._kernels.boosting.types cimport Plan, Scales, Settings

cdef enum Outcome:
    GROWN, STOPPED, DIVERGED


cdef inline Outcome measure(
    const Settings* settings, const float* pairs, Py_ssize_t n_rows, Communicator* comm,
    Scales* scales, Packing* packing,
) noexcept nogil:
    """Choose the tree's scales from the derivatives of all rows, of which these are a part."""
    cdef int count_bits = settings.count_bits, hessian_bits = (64 - count_bits) // 2, k, field_bits
    cdef int exponents[2]
    cdef double cell_scales[2]
    cdef double total, safe_count = BATCH
    largest_magnitudes(pairs, n_rows, next_sums(comm))
    if not all_reduce(comm, 2, MAX_INT64):
        return STOPPED
    if max(comm.totals[0], comm.totals[1]) >= 0x7F800000:  # infinity or NaN
        return DIVERGED
    for k in range(2):
        exponents[k] = exponent_above(comm.totals[k])
    summed_magnitudes(pairs, n_rows, exponents, next_sums(comm))
    if not all_reduce(comm, 2, SUM_INT64):
        return STOPPED
    for k in range(2):
        total = ldexp(comm.totals[k], exponents[k] - MAGNITUDE_BITS)
        field_bits = hessian_bits if k else 63 - count_bits - hessian_bits
        cell_scales[k] = choose_scale(
            total, exponents[k], settings.total_rows, field_bits, count_bits
        )
        safe_count = min(
            safe_count, ldexp(1, field_bits) / (ldexp(cell_scales[k], exponents[k]) + 2)
        )
        scales.quanta[k] = scales.units[k] / cell_scales[k]
        scales.fine[k] = power_of_two_below(ldexp(1, 62) / total)
    packing.safe_count = <int32_t>safe_count
    packing.gradient_scale, packing.hessian_scale = cell_scales[0], cell_scales[1]
    packing.hessian_shift = count_bits
    packing.gradient_shift = count_bits + hessian_bits
    return GROWN


cdef inline Limits limits_for(const Plan* plan, const Scales* scales) noexcept nogil:
    cdef const Settings* settings = &plan.settings
    cdef double gradient = scales.quanta[0], hessian = scales.quanta[1]
    cdef Limits limits
    # The caps keep float32 products finite, and lie far above any sum.
    limits.l1 = min(settings.l1 / gradient, 1e18)
    limits.l2 = min(settings.l2 / hessian, 1e18)
    limits.row_hessian = min(settings.row_curvature / hessian, 1e18)
    limits.unit_hessian = min(1 / hessian, 1e18)
    limits.min_gain = settings.min_split_gain / gradient * hessian / gradient
    limits.max_step = settings.max_step / gradient * hessian
    limits.min_count, limits.counts_by_hessian = settings.min_count, settings.counts_by_hessian
    limits.min_hessian = <int32_t>min(ceil(settings.min_child_weight / hessian), 2e9)
    if limits.l2 < 1:
        limits.min_hessian = max(limits.min_hessian, 1)
    limits.level_group = max(1, min(100, 5 * <int64_t>limits.min_count, settings.total_rows // 50))
    limits.plain = settings.l1 == 0 and settings.max_step == INFINITY and plan.monotone == NULL
    return limits
