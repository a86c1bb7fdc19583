# What a leaf is worth, and what a split gains, under the penalties and bounds.

from libc.math cimport copysign, fabs, sqrt
from libc.stdint cimport int32_t

from fastmargin._kernels.boosting.types cimport Sums, minus


cdef struct Limits:  # the settings in one node's integer units
    double step_unit  # its steps and gains in the root's first units, which the tree is kept in
    double gain_unit
    double l1
    double l2
    double min_gain
    double max_step
    double row_hessian
    double unit_hessian
    int32_t min_hessian
    int32_t min_count
    bint counts_by_hessian  # a child also needs the Hessian of min_count average rows
    int32_t level_group  # the rows between two cuts of a sorted list of levels
    bint plain  # nothing but L2 shapes the leaf values


cdef struct Search:  # what the scans need to know about one node
    const Limits* limits
    Sums total
    int32_t min_hessian
    double lowest
    double highest
    double parent_score
    # With a and b the children's damped Hessians, a plain split gains
    # (left gradient - slope * a)² / (a * b) * spread + shift. Nothing in that cancels.
    float slope
    double spread
    double shift


cdef inline double shrunk(double gradient, double l1) noexcept nogil:
    return copysign(max(fabs(gradient) - l1, 0.0), gradient)


cdef inline double best_step(
    double gradient, double hessian, double l2, const Search* search
) noexcept nogil:
    cdef double step = -shrunk(gradient, search.limits.l1) / max(hessian + l2, 1e-9)
    return min(max(step, search.lowest), search.highest)


cdef inline double score_of_step(
    double step, double gradient, double hessian, double l2, const Search* search
) noexcept nogil:
    """Twice the fall in the penalised loss."""
    return -(2 * (gradient * step + search.limits.l1 * fabs(step)) + (hessian + l2) * step * step)


cdef inline bint large_enough(Sums left, Sums right, const Search* search) noexcept nogil:
    return (
        (left.count >= search.limits.min_count) & (right.count >= search.limits.min_count)
        & (left.hessian >= search.min_hessian) & (right.hessian >= search.min_hessian)
    )


cdef inline double gain_of(Sums left, double l2, int trend, const Search* search) noexcept nogil:
    """The gain under every constraint, or 0 where one is broken."""
    cdef Sums right = minus(search.total, left)
    cdef double left_step = best_step(left.gradient, left.hessian, l2, search)
    cdef double right_step = best_step(right.gradient, right.hessian, l2, search)
    cdef double gain = (
        score_of_step(left_step, left.gradient, left.hessian, l2, search)
        + score_of_step(right_step, right.gradient, right.hessian, l2, search)
        - search.parent_score
    )
    cdef bint in_order = trend * (right_step - left_step) >= 0
    return gain if large_enough(left, right, search) & in_order else 0


cdef inline int32_t hessian_of_least_rows(Sums total, int32_t min_count) noexcept nogil:
    """The least sum that LightGBM rounds to so many average rows, less our own rounding of them."""
    cdef double hessian = total.hessian * (min_count - 0.5) / total.count
    return <int32_t>(hessian - min(3 * sqrt(min_count), hessian / 16))


cdef inline Search begin_search(
    Sums total, double lowest, double highest, const Limits* limits
) noexcept nogil:
    cdef Search search
    cdef double step, gradient = total.gradient
    search.limits, search.total, search.min_hessian = limits, total, limits.min_hessian
    if limits.counts_by_hessian and total.count // 2 >= limits.min_count:
        search.min_hessian = max(limits.min_hessian, hessian_of_least_rows(total, limits.min_count))
    lowest, highest = lowest / limits.step_unit, highest / limits.step_unit
    search.lowest, search.highest = max(lowest, -limits.max_step), min(highest, limits.max_step)
    step = best_step(gradient, total.hessian, limits.l2, &search)
    search.parent_score = score_of_step(step, gradient, total.hessian, limits.l2, &search)
    search.spread = max(total.hessian + 2 * limits.l2, 1.0)
    search.slope = gradient / search.spread
    search.shift = -search.parent_score * limits.l2 / search.spread
    return search


cdef inline double least_gain(const Search* search) noexcept nogil:
    """The user's threshold, or the gain that rounding alone could fake in this node."""
    cdef double slope = search.slope
    cdef double noise = 8 * (1 + slope * slope) * search.total.count / search.spread
    return max(search.limits.min_gain, noise)
