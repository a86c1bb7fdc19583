# What the cuts of an ordered list of bins gain, summed over the outputs.
#
# With a and b the two sides' shares of their damped Hessians, an output of a plain split gains
# (left gradient * b - right gradient * a)² / (a * b) * worth + shift. Little in that cancels.
# A block of outputs keeps its running sums in registers while it passes over the bins.

from libc.math cimport INFINITY, fabs, ldexp
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.types cimport Settings
from fastmargin._kernels.runtime.system cimport Inlined
from fastmargin._kernels.vector_leaves.types cimport (
    BLOCK, COUNT, GRADIENTS, Candidate, Lane, Scratch, hessian_lane, in_blocks, value_of
)

ctypedef fused Real:
    float
    double

cdef enum:  # where each output's plain factors lie among those of its block
    INVERSE = 0
    DAMPING = BLOCK
    WORTH = 2 * BLOCK

cdef enum:  # and its general ones
    GRADIENT_UNIT = 0
    HESSIAN_UNIT = BLOCK
    PENALTY = 2 * BLOCK
    PARENT = 3 * BLOCK
    FACTORS = 4 * BLOCK


cdef struct Cuts:  # each sends the bins of the order up to its own to the left
    const uint16_t* order
    Py_ssize_t count
    double extra_l2


cdef inline Py_ssize_t factors_of(Py_ssize_t output) noexcept nogil:
    return output // BLOCK * FACTORS + output % BLOCK


cdef inline double leaf_score(
    double gradient, double hessian, double l1, double max_step
) noexcept nogil:
    """Twice the fall in the penalised loss, for a Hessian that is already damped."""
    cdef double pull = max(fabs(gradient) - l1, 0.0), step = min(pull / hessian, max_step)
    return step * (2 * pull - hessian * step)


cdef inline void set_factors(
    Candidate* node, const Lane* total, const Settings* settings, const double* units, Real* plain
) noexcept nogil:
    """Everything about the node that scoring its cuts needs."""
    cdef Py_ssize_t k, size = in_blocks(node.n_outputs) // BLOCK * FACTORS
    cdef const double* scales = node.cells.scales
    cdef double* general = <double*>memset(node.general_factors, 0, size * sizeof(double))
    cdef double* worths = general + size
    cdef double gradient, hessian, penalty, l2, spread, slope, score, parent_score = 0
    cdef double count = total[COUNT], rounding = 8 * count if Lane is uint32_t else count * count
    cdef Py_ssize_t at
    node.l1, node.max_step = settings.l1 / units[0], settings.max_step / units[0] * units[1]
    node.unit = node.shift = node.noise = 0
    for k in range(in_blocks(node.n_outputs)):
        at = factors_of(k)
        plain[at + INVERSE], plain[at + DAMPING], general[at + PENALTY], worths[k] = 0, 0.5, 1, 0
        if k >= node.n_outputs or (total[hessian_lane(node, k)] == 0 and settings.l2 == 0):
            continue
        gradient, hessian = value_of(total[GRADIENTS + k]), value_of(total[hessian_lane(node, k)])
        penalty = min(settings.l2 / units[1] * scales[2 * k + 1], 1e100)
        l2 = max(penalty, 1.0)  # for a side with no Hessian; only the real penalty is charged
        spread = hessian + 2 * l2
        slope, worths[k] = gradient / spread, scales[2 * k + 1] / scales[2 * k] ** 2 / spread
        plain[at + INVERSE], plain[at + DAMPING] = 1 / spread, l2 / spread
        general[at + GRADIENT_UNIT] = 1 / scales[2 * k]
        general[at + HESSIAN_UNIT] = 1 / scales[2 * k + 1]
        general[at + PENALTY] = l2 / scales[2 * k + 1]
        general[at + PARENT] = leaf_score(
            gradient / scales[2 * k], (hessian + l2) / scales[2 * k + 1], node.l1, node.max_step
        )
        score = worths[k] * gradient * gradient
        parent_score += score
        node.unit = max(node.unit, worths[k])
        node.shift -= score * penalty / (hessian + l2)
        node.noise += worths[k] * rounding * (1 + slope * slope)
    for k in range(in_blocks(node.n_outputs)):
        plain[factors_of(k) + WORTH] = worths[k] / node.unit if worths[k] else 0
    node.noise += ldexp(parent_score, -96 if Lane is uint64_t and is_plain(node) else -44)


cdef inline bint is_plain(const Candidate* node) noexcept nogil:
    return node.l1 == 0 and node.max_step == INFINITY


cdef inline Real real_of(Lane lane, const Real* _kind) noexcept nogil:
    if Lane is uint32_t:
        return <Real><int32_t>lane
    else:
        return <Real><int64_t>lane


cdef inline Inlined add_terms(
    const Lane* table, Cuts cuts, const Candidate* node, Py_ssize_t output, const Real* given,
    Real* terms, const bint plain, const Py_ssize_t hessian_step,
) noexcept nogil:
    """Add what the block that starts at this output gains by each cut."""
    cdef Py_ssize_t i, k, stride = node.cells.stride
    cdef Py_ssize_t gradients_at = GRADIENTS + output, hessians_at = hessian_lane(node, output)
    cdef const Lane* total = <const Lane*>node.total
    cdef const Lane* cell
    cdef Lane[BLOCK] gradients, hessians, all_gradients, all_hessians
    cdef Real factors[FACTORS]
    cdef Real gains[BLOCK]
    cdef Real left, right, a, b, excess
    cdef double l1 = node.l1, max_step = node.max_step
    memcpy(factors, given + factors_of(output), sizeof(factors))
    for k in range(BLOCK):
        gradients[k] = hessians[k] = 0
        all_gradients[k] = total[gradients_at + k]
        all_hessians[k] = total[hessians_at + k * hessian_step]
        if not plain:
            factors[PENALTY + k] += cuts.extra_l2
    for i in range(cuts.count):
        cell = table + cuts.order[i] * stride
        for k in range(BLOCK):
            gradients[k] += cell[gradients_at + k]
            hessians[k] += cell[hessians_at + k * hessian_step]
            left = real_of(gradients[k], terms)
            right = real_of(<Lane>(all_gradients[k] - gradients[k]), terms)
            a = real_of(hessians[k], terms)
            b = real_of(<Lane>(all_hessians[k] - hessians[k]), terms)
            if plain:
                a = a * factors[INVERSE + k] + factors[DAMPING + k]
                b = b * factors[INVERSE + k] + factors[DAMPING + k]
                excess = left * b - right * a
                gains[k] = excess * excess / (a * b) * factors[WORTH + k]
            else:
                a = a * factors[HESSIAN_UNIT + k] + factors[PENALTY + k]
                b = b * factors[HESSIAN_UNIT + k] + factors[PENALTY + k]
                gains[k] = (
                    leaf_score(left * factors[GRADIENT_UNIT + k], a, l1, max_step)
                    + leaf_score(right * factors[GRADIENT_UNIT + k], b, l1, max_step)
                    - factors[PARENT + k]
                )
        for k in range(BLOCK):
            terms[BLOCK * i + k] += gains[k]


cdef inline Inlined sum_terms(
    const Lane* table, Cuts cuts, const Candidate* node, const Real* factors, Real* terms,
    double* gains, const bint plain,
) noexcept nogil:
    cdef double unit = node.unit if plain else 1, shift = node.shift if plain else 0
    cdef Py_ssize_t i, block
    cdef const Real* t
    memset(terms, 0, cuts.count * BLOCK * sizeof(Real))
    for block in range(in_blocks(node.n_outputs) // BLOCK):
        if node.cells.shares_hessians:
            add_terms(table, cuts, node, BLOCK * block, factors, terms, plain, 0)
        else:
            add_terms(table, cuts, node, BLOCK * block, factors, terms, plain, 1)
    for i in range(cuts.count):
        t = terms + BLOCK * i
        gains[i] = (((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]))) * unit + shift


cdef inline const double* gains_of(
    const Lane* table, Cuts cuts, const Candidate* node, const Scratch* scratch
) noexcept nogil:
    """Of every cut, whether or not its sides are large enough. They last until the next call."""
    cdef double* gains = scratch.scores
    cdef double* terms = <double*>scratch.terms
    if cuts.extra_l2 or not is_plain(node):
        sum_terms(table, cuts, node, <const double*>node.general_factors, terms, gains, False)
    elif Lane is uint32_t:
        sum_terms(table, cuts, node, <const float*>node.plain_factors, <float*>terms, gains, True)
    else:
        sum_terms(table, cuts, node, <const double*>node.plain_factors, terms, gains, True)
    return gains
