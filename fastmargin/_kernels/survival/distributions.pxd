# The chance that a standard variable lies in an interval, in forms that hold far into the tails.
# An interval without width stands for the density there.

from libc.math cimport fabs

from fastmargin._kernels.runtime.blocks cimport BLOCK
from fastmargin._kernels.runtime.elementary cimport at_least, at_most, exp, log, log1p


cdef struct Intervals:
    double low[BLOCK]  # the ends are finite, at most 1e150 in size
    double high[BLOCK]
    double width[BLOCK]  # which their difference would give less exactly
    # Minus the logarithm of the chance, and its derivatives as the distribution moves up.
    double loss[BLOCK]
    double slope[BLOCK]
    double curvature[BLOCK]


cdef inline double decay(double x) noexcept nogil:
    """exp(-x), without the subnormal numbers that slow some processors down."""
    cdef double small = exp(-at_most(x, 300))
    return 0.0 if x > 300 else small


cdef inline double mean_decay(double x) noexcept nogil:
    """(1 - exp(-x)) / x, which is 1 at 0."""
    cdef double near = 1 - x * (1 / 2. - x * (1 / 6. - x * (1 / 24. - x * (1 / 120.))))
    cdef double far = (1 - decay(x)) / at_least(x, 0.005)
    return near if x < 0.005 else far


cdef inline double log_width(double width) noexcept nogil:
    """What the logarithm of a chance has beyond that of the mean density."""
    return log(width if width > 0 else 1.0)


cdef inline void logistic(Intervals* z, int count, bint with_loss) noexcept nogil:
    """The chance is F(high) (1 - F(low)) (1 - exp(-width))."""
    cdef Py_ssize_t i
    cdef double low_odds, high_odds, low_share, high_share
    for i in range(count * with_loss):
        z.loss[i] = (
            at_least(z.low[i], 0) + log1p(decay(fabs(z.low[i])))
            + at_least(-z.high[i], 0) + log1p(decay(fabs(z.high[i])))
            - log_width(z.width[i] * mean_decay(z.width[i]))
        )
    for i in range(0 if with_loss else count):
        low_odds, high_odds = decay(fabs(z.low[i])), decay(fabs(z.high[i]))
        low_share, high_share = 1 / (1 + low_odds), 1 / (1 + high_odds)
        z.slope[i] = (
            high_share * (high_odds if z.high[i] > 0 else 1.0)
            - low_share * (low_odds if z.low[i] < 0 else 1.0)
        )
        z.curvature[i] = low_odds * low_share * low_share + high_odds * high_share * high_share


cdef inline void extreme(Intervals* z, int count, bint with_loss) noexcept nogil:
    """Of a minimum: the chance is exp(-before) (1 - exp(-within)), from the hazard exp(z)."""
    cdef Py_ssize_t i
    cdef double before, within, part, pull, log_within
    for i in range(count * with_loss):
        part = z.width[i] * mean_decay(z.width[i])
        log_within = at_most(z.high[i] + log_width(part), 10) if part > 0 else z.high[i]
        within = decay(-log_within) if part > 0 else 0.0
        z.loss[i] = decay(-at_most(z.low[i], 600)) - log_within - log(mean_decay(within))
    for i in range(0 if with_loss else count):
        before = decay(-at_most(z.low[i], 30))  # beyond this, Newton's step is 1 all the same
        within = decay(-at_most(z.high[i], 100)) * z.width[i] * mean_decay(z.width[i])
        pull = decay(within) / mean_decay(within)
        z.slope[i] = pull - before
        z.curvature[i] = before + at_least(pull * (pull - 1 + within), 0)


cdef inline void fill_mills_ratios(const double* x, double* out, int count) noexcept nogil:
    """The normal tail beyond |x| over the density there, within a relative 3e-14.

    Times |x| + 5, it is interpolated at Chebyshev's points of (|x| - 5) / (|x| + 5).
    """
    cdef double[19] terms = [
        -8.406488249372494e-08, 4.646081881793706e-08, 9.332269607847068e-07,
        -7.539024648538454e-07, -6.7813999569472414e-06, 9.893678015702647e-06,
        4.171230148729496e-05, -0.00012468597355271078, -0.00014879376669197977,
        0.001365840342206887, -0.0019999709346030002, -0.007503278577182096, 0.05212550352990933,
        -0.17325473461005536, 0.41364471566831407, -0.7859110755170696, 1.241547061575017,
        -1.6678665951894487, 1.9280810471531566,
    ]
    cdef double share[BLOCK]
    cdef double place[BLOCK]
    cdef Py_ssize_t i, k
    for i in range(count):
        share[i] = 1 / (fabs(x[i]) + 5)
        place[i], out[i] = 1 - 10 * share[i], terms[0]
    for k in range(1, 19, 2):
        for i in range(count):
            out[i] = (out[i] * place[i] + terms[k]) * place[i] + terms[k + 1]
    for i in range(count):
        out[i] *= share[i]


cdef inline void normal(Intervals* z, int count, bint with_loss) noexcept nogil:
    """Each interval is mirrored so that its high end is the further from 0."""
    cdef double sign[BLOCK]
    cdef double near_tail[BLOCK]
    cdef double far_tail[BLOCK]
    cdef double near, far, middle, fall, density, chance, mean, curvature
    cdef double log_root = 0.9189385332046728  # of 2π
    cdef Py_ssize_t i
    for i in range(count):
        sign[i] = -1.0 if z.low[i] + z.high[i] < 0 else 1.0
        near, far = z.low[i] * sign[i], z.high[i] * sign[i]
        z.low[i], z.high[i] = at_most(near, far), at_least(near, far)
    fill_mills_ratios(z.low, near_tail, count)
    fill_mills_ratios(z.high, far_tail, count)
    # Beside 0 the chance is kept over the density at the near end, so that it cannot underflow.
    for i in range(count * with_loss):
        near, middle = z.low[i], 0.5 * (z.low[i] + z.high[i])
        fall, density = decay(z.width[i] * middle), decay(0.5 * near * near + log_root)
        chance = normal_chance(near, near_tail[i], fall * far_tail[i], density)
        chance = z.width[i] if is_narrow(z, i) else chance
        near = middle if is_narrow(z, i) else near
        z.loss[i] = 0.5 * near * near + log_root
        z.loss[i] = (z.loss[i] if near >= 0 else 0.0) - log_width(chance)
    for i in range(0 if with_loss else count):
        near, middle = z.low[i], 0.5 * (z.low[i] + z.high[i])
        fall, density = decay(z.width[i] * middle), decay(0.5 * near * near + log_root)
        chance = normal_chance(near, near_tail[i], fall * far_tail[i], density)
        density = (density if near < 0 else 1.0) / at_least(chance, 1e-300)
        mean = density * (1 - fall)
        curvature = at_most(at_least(mean * mean - density * (near - z.high[i] * fall), 0), 1)
        curvature = 1.0 if near > 1000 else curvature
        z.slope[i] = -sign[i] * (middle if is_narrow(z, i) else mean)
        z.curvature[i] = 1.0 if is_narrow(z, i) else curvature


cdef inline double normal_chance(
    double near, double near_tail, double far_tail, double density
) noexcept nogil:
    cdef double around_zero = 1 - density * (near_tail + far_tail)
    return around_zero if near < 0 else near_tail - far_tail


cdef inline bint is_narrow(const Intervals* z, Py_ssize_t i) noexcept nogil:
    """Its tails would cancel, and the density at its middle serves."""
    return z.width[i] * (1 + z.high[i]) < 1e-4
