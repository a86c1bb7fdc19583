# What a leaf is worth, and what a split gains, under the penalties and bounds.

from libc.math cimport copysign, fabs, sqrt
from libc.stdint cimport int32_t, uint64_t

from fastmargin._kernels.boosting.types cimport Node, Settings, Sums, minus


cdef struct Limits:  # the settings in one node's integer units
    const Settings* settings
    double step_unit  # its steps and gains in the root's first units, which the tree is kept in
    double gain_unit
    double l1
    double l2
    double min_gain
    double max_step
    double path_smoothing
    double row_hessian
    double unit_hessian
    double row_noise[2]  # what rounding adds to the square of a sum, for each row in it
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
    double least_gain
    double factor  # on the gains of the feature that is being scanned
    double anchor  # the node's own step, which path smoothing draws its children's to
    double rows_per_count  # the rows that path smoothing counts are a mix of these two
    double rows_per_hessian
    uint64_t cut_key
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


cdef inline double smoothed(
    double step, double rows, double anchor, double smoothing
) noexcept nogil:
    return step + (anchor - step) * (smoothing / (rows + smoothing))


cdef inline double step_of(Sums sums, double l2, const Search* search, bint smooths) noexcept nogil:
    if not smooths:
        return best_step(sums.gradient, sums.hessian, l2, search)
    cdef const Limits* limits = search.limits
    cdef double rows = sums.count * search.rows_per_count + sums.hessian * search.rows_per_hessian
    cdef double step = -shrunk(sums.gradient, limits.l1) / max(sums.hessian + l2, 1e-9)
    step = min(max(step, -limits.max_step), limits.max_step)
    step = smoothed(step, rows, search.anchor, limits.path_smoothing)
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


cdef inline double gain_with(
    Sums left, double l2, int trend, const Search* search, bint smooths
) noexcept nogil:
    """The gain under every constraint, or 0 where one is broken."""
    cdef Sums right = minus(search.total, left)
    cdef double left_step = step_of(left, l2, search, smooths)
    cdef double right_step = step_of(right, l2, search, smooths)
    cdef double gain = (
        score_of_step(left_step, left.gradient, left.hessian, l2, search)
        + score_of_step(right_step, right.gradient, right.hessian, l2, search)
        - search.parent_score
    )
    cdef bint in_order = trend * (right_step - left_step) >= 0
    return gain if large_enough(left, right, search) & in_order else 0


cdef inline double gain_of(Sums left, double l2, int trend, const Search* search) noexcept nogil:
    return gain_with(left, l2, trend, search, search.limits.path_smoothing > 0)


cdef inline bint may_exceed(Sums left, double l2, double gain, const Search* search) noexcept nogil:
    """A test without divisions, by the gain that the split would have without constraints."""
    cdef double a = left.hessian + l2, b = search.total.hessian - left.hessian + l2
    cdef double g = left.gradient, rest = search.total.gradient - g
    cdef double score = gain + search.parent_score
    return not 1.000001 * (g * g * b + rest * rest * a) < score * a * b


cdef inline double merit_of(double gain, const Search* search) noexcept nogil:
    """What splits compete by. The least gain applies before the feature's factor."""
    return gain * search.factor if gain > search.least_gain else 0


cdef inline double gain_to_beat(double merit, const Search* search) noexcept nogil:
    return max(merit if search.factor == 1 else merit / search.factor, search.least_gain)


cdef inline int32_t hessian_of_least_rows(Sums total, int32_t min_count) noexcept nogil:
    """The least sum that LightGBM rounds to so many average rows, less our own rounding of them."""
    cdef double hessian = total.hessian * (min_count - 0.5) / total.count
    return <int32_t>(hessian - min(3 * sqrt(min_count), hessian / 16))


cdef inline double least_gain(const Search* search) noexcept nogil:
    """The user's threshold, or the gain that rounding alone could fake in this node."""
    cdef double slope = search.slope
    cdef double row = search.limits.row_noise[0] + slope * slope * search.limits.row_noise[1]
    cdef double noise = 8 * row * search.total.count / search.spread
    cdef double scores = max(fabs(search.parent_score), search.total.gradient * slope)
    return max(search.limits.min_gain, noise, scores * 2.0 ** -48)  # a gain is their difference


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
    search.anchor = step = best_step(gradient, total.hessian, limits.l2, &search)
    search.parent_score = score_of_step(step, gradient, total.hessian, limits.l2, &search)
    search.spread = max(total.hessian + 2 * limits.l2, 1.0)
    search.slope = gradient / search.spread
    search.shift = -search.parent_score * limits.l2 / search.spread
    search.least_gain, search.factor = least_gain(&search), 1
    return search


cdef inline Search search_of(const Node* node, Sums total, const Limits* limits) noexcept nogil:
    """Under path smoothing, a split has to beat the node's own step smoothed once more."""
    cdef Search search = begin_search(total, node.lowest, node.highest, limits)
    cdef bint by_hessian = limits.counts_by_hessian and total.hessian > 0
    cdef double step
    search.rows_per_count, search.rows_per_hessian = not by_hessian, 0
    if limits.path_smoothing > 0:
        if by_hessian:
            search.rows_per_hessian = <double>total.count / total.hessian
        if node.depth:
            search.anchor = node.value / limits.step_unit
        step = step_of(total, limits.l2, &search, True)
        search.parent_score = score_of_step(step, total.gradient, total.hessian, limits.l2, &search)
    return search
