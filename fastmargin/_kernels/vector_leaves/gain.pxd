# What the cuts of an ordered list of bins gain, summed over the outputs.
#
# With a and b the two sides' shares of their damped Hessians, an output of a plain split gains
# (left gradient * b - right gradient * a)² / (a * b) * worth + shift. Little in that cancels.
# The bins' running sums are laid out as a plane for each lane, so vectors run along the cuts.

from libc.math cimport INFINITY, fabs, ldexp
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.types cimport Settings
from fastmargin._kernels.vector_leaves.types cimport (
    BLOCK, COUNT, GRADIENTS, TRANSPOSES, Candidate, Factors, Lane, Scratch, hessian_lane, in_blocks,
    run_eight, value_of,
)

ctypedef fused Real:
    float
    double


cdef struct Cuts:  # each sends the bins of the order up to its own to the left
    const uint16_t* order
    Py_ssize_t count
    double extra_l2


cdef inline double leaf_score(
    double gradient, double hessian, double l1, double max_step
) noexcept nogil:
    """Twice the fall in the penalised loss, for a Hessian that is already damped."""
    cdef double pull = max(fabs(gradient) - l1, 0.0), step = min(pull / hessian, max_step)
    return step * (2 * pull - hessian * step)


cdef inline bint is_plain(const Candidate* node) noexcept nogil:
    return node.l1 == 0 and node.max_step == INFINITY


cdef inline void set_factors(
    Candidate* node, const Lane* total, const Settings* settings, const double* units
) noexcept nogil:
    """Everything about the node that scoring its cuts needs."""
    cdef const double* scales = node.cells.scales
    cdef double gradient, hessian, penalty, l2, slope, score, parent_score = 0
    cdef double count = total[COUNT], rounding = 8 * count if Lane is uint32_t else count * count
    cdef Factors* own
    cdef Py_ssize_t k
    node.l1, node.max_step = settings.l1 / units[0], settings.max_step / units[0] * units[1]
    node.unit = node.shift = node.noise = 0
    for k in range(node.n_outputs):
        own = <Factors*>memset(node.factors + k, 0, sizeof(Factors))
        gradient, hessian = value_of(total[GRADIENTS + k]), value_of(total[hessian_lane(node, k)])
        if hessian == 0 and settings.l2 == 0:
            continue
        penalty = min(settings.l2 / units[1] * scales[2 * k + 1], 1e100)
        l2 = max(penalty, 1.0)  # for a side with no Hessian; only the real penalty is charged
        own.gradient_unit, own.hessian_unit = 1 / scales[2 * k], 1 / scales[2 * k + 1]
        own.inverse = 1 / (hessian + 2 * l2)
        own.damping, own.l2 = l2 * own.inverse, l2 * own.hessian_unit
        own.worth = scales[2 * k + 1] * own.gradient_unit * own.gradient_unit * own.inverse
        own.parent_score = leaf_score(
            gradient * own.gradient_unit, (hessian + l2) * own.hessian_unit, node.l1, node.max_step
        )
        slope, score = gradient * own.inverse, own.worth * gradient * gradient
        parent_score += score
        node.unit = max(node.unit, own.worth)
        node.shift -= score * penalty / (hessian + l2)
        node.noise += own.worth * rounding * (1 + slope * slope)
    for k in range(node.n_outputs if node.unit else 0):
        node.factors[k].worth /= node.unit
    node.noise += ldexp(parent_score, -96 if Lane is uint64_t and is_plain(node) else -44)


cdef inline void run_sums(
    const Lane* table, Cuts cuts, Py_ssize_t stride, Lane* planes, Py_ssize_t plane_size
) noexcept nogil:
    """For whole blocks of cuts. Those past the last one count its bin again, and mean nothing."""
    cdef Lane* sums = <Lane*>memset(planes + stride * plane_size, 0, stride * sizeof(Lane))
    cdef Py_ssize_t cells[BLOCK]
    cdef Py_ssize_t block, first, i, k
    for block in range(in_blocks(cuts.count) // BLOCK):
        first = BLOCK * block
        for i in range(BLOCK):
            cells[i] = cuts.order[min(first + i, cuts.count - 1)] * stride
        if Lane is uint32_t:
            if TRANSPOSES:
                for k in range(stride // BLOCK):
                    run_eight(
                        table + BLOCK * k, cells, sums + BLOCK * k,
                        planes + BLOCK * k * plane_size + first, plane_size,
                    )
                continue
        for k in range(stride):
            for i in range(BLOCK):
                sums[k] += table[cells[i] + k]
                planes[k * plane_size + first + i] = sums[k]


cdef inline Real real_of(Lane lane, const Real* _kind) noexcept nogil:
    if Lane is uint32_t:
        return <Real><int32_t>lane
    else:
        return <Real><int64_t>lane


cdef inline void add_plain_gains(
    const Lane* planes, Py_ssize_t plane_size, Py_ssize_t count, const Candidate* node, Real* gains
) noexcept nogil:
    cdef const Lane* total = <const Lane*>node.total
    cdef const Lane* gradients
    cdef const Lane* hessians
    cdef Lane gradient, hessian
    cdef Real inverse, damping, worth, a, b, excess
    cdef Py_ssize_t i, k
    for k in range(node.n_outputs):
        if not node.factors[k].worth:
            continue
        inverse, damping = node.factors[k].inverse, node.factors[k].damping
        worth = node.factors[k].worth
        gradient, gradients = total[GRADIENTS + k], planes + (GRADIENTS + k) * plane_size
        hessian = total[hessian_lane(node, k)]
        hessians = planes + hessian_lane(node, k) * plane_size
        for i in range(count):
            a = real_of(hessians[i], gains) * inverse + damping
            b = real_of(<Lane>(hessian - hessians[i]), gains) * inverse + damping
            excess = real_of(gradients[i], gains) * b
            excess -= real_of(<Lane>(gradient - gradients[i]), gains) * a
            gains[i] += excess * excess / (a * b) * worth


cdef inline void add_general_gains(
    const Lane* planes, Py_ssize_t plane_size, Cuts cuts, const Candidate* node, double* gains
) noexcept nogil:
    cdef const Lane* total = <const Lane*>node.total
    cdef const Lane* gradients
    cdef const Lane* hessians
    cdef Lane gradient, hessian
    cdef double left, right, a, b, l1 = node.l1, max_step = node.max_step
    cdef Factors own
    cdef Py_ssize_t i, k
    for k in range(node.n_outputs):
        own = node.factors[k]
        if not own.worth:
            continue
        own.l2 += cuts.extra_l2
        gradient, gradients = total[GRADIENTS + k], planes + (GRADIENTS + k) * plane_size
        hessian = total[hessian_lane(node, k)]
        hessians = planes + hessian_lane(node, k) * plane_size
        for i in range(in_blocks(cuts.count)):
            left = value_of(gradients[i]) * own.gradient_unit
            right = value_of(<Lane>(gradient - gradients[i])) * own.gradient_unit
            a = value_of(hessians[i]) * own.hessian_unit + own.l2
            b = value_of(<Lane>(hessian - hessians[i])) * own.hessian_unit + own.l2
            gains[i] += (
                leaf_score(left, a, l1, max_step) + leaf_score(right, b, l1, max_step)
                - own.parent_score
            )


cdef inline const double* gains_of(
    const Lane* table, Cuts cuts, const Candidate* node, const Scratch* scratch
) noexcept nogil:
    """Of every cut, whether or not its sides are large enough. They last until the next call."""
    cdef Py_ssize_t i, count = in_blocks(cuts.count), plane_size = count | BLOCK  # no power of two
    cdef double unit = node.unit, shift = node.shift
    cdef double* gains = scratch.gains
    cdef float* plain = scratch.plain_gains
    cdef Lane* planes = <Lane*>scratch.planes
    run_sums(table, cuts, node.cells.stride, planes, plane_size)
    if cuts.extra_l2 or not is_plain(node):
        memset(gains, 0, count * sizeof(double))
        add_general_gains(planes, plane_size, cuts, node, gains)
    elif Lane is uint32_t:
        memset(plain, 0, count * sizeof(float))
        add_plain_gains(planes, plane_size, count, node, plain)
        for i in range(count):
            gains[i] = plain[i] * unit + shift
    else:
        memset(gains, 0, count * sizeof(double))
        add_plain_gains(planes, plane_size, count, node, gains)
        for i in range(count):
            gains[i] = gains[i] * unit + shift
    return gains
