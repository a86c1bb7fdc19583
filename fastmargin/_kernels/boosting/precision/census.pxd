# Finer scales for a node, from how many of its gradients and Hessians have each binary exponent.
#
# Its own sums may be enough. If heavy rows are still in the node, they are damped by one power of
# two: they outweigh the others as before, and those that cancel still do, but they take few bits.

from libc.math cimport ldexp
from libc.stdint cimport int64_t

from fastmargin._kernels.boosting.histogram.cells cimport exponent_above, power_of_two_below
from fastmargin._kernels.boosting.precision.scales cimport fit_rounding
from fastmargin._kernels.boosting.types cimport EXPONENTS, Rounding, Settings

cdef enum:
    FAINT = 16  # rows whose mean is fewer integer units than this have lost their precision
    TIER = 10  # the exponents that are damped at one go
    LIGHT_SHARE = 8  # heavy rows are damped for the sake of one row in this many, at least
    DOMINANCE = 16  # of all damped rows over all others
    MOST_RATIO = 1 << 16  # of one damped row to an average other one


cdef struct Tier:  # the rows with exponents in some range
    int64_t count
    double total  # bounds on the sum of their magnitudes, and on each
    double largest
    int top  # the greatest exponent that occurs


cdef inline Tier tier_of(const int64_t* counts, int first, int stop) noexcept nogil:
    cdef Tier tier = Tier(0, 0, 0, 0)
    cdef int exponent
    for exponent in range(first, stop):
        if counts[exponent]:
            tier.top, tier.largest = exponent, ldexp(1, exponent_above(exponent << 23))
            tier.count += counts[exponent]
            tier.total += counts[exponent] * tier.largest
    return tier


cdef inline Tier nonzero_below(const int64_t* counts, int stop) noexcept nogil:
    return tier_of(counts, 1, stop)


cdef inline bint is_faint(Tier tier, double scale) noexcept nogil:
    return tier.total * scale < FAINT * tier.count


cdef inline void fit_to_census(
    Rounding* rounding, const int64_t* census, const Settings* settings
) noexcept nogil:
    cdef double totals[2]
    cdef int exponents[2]
    cdef Tier light, heavy
    cdef int k
    for k in range(2):
        light = tier_of(census + k * EXPONENTS, 0, rounding.heavy_from[k])
        heavy = tier_of(census + k * EXPONENTS, rounding.heavy_from[k], EXPONENTS)
        totals[k] = light.total + heavy.total * rounding.damping[k]
        exponents[k] = exponent_above(0)
        while ldexp(1, exponents[k]) < max(light.largest, heavy.largest * rounding.damping[k]):
            exponents[k] += 1
        totals[k] = max(totals[k], ldexp(1, exponents[k]))
    fit_rounding(rounding, totals, exponents, light.count + heavy.count, settings)


cdef inline bint use_own_scales(
    Rounding* rounding, const int64_t* census, const Settings* settings
) noexcept nogil:
    """False, and no change, unless they are much finer for rows that need it."""
    cdef Rounding own = rounding[0]
    cdef int k
    fit_to_census(&own, census, settings)
    for k in range(2):
        if own.scales[k] >= 4 * rounding.scales[k] and is_faint(
            nonzero_below(census + k * EXPONENTS, rounding.heavy_from[k]), rounding.scales[k]
        ):
            rounding[0] = own
            return True
    return False


cdef inline bint damp_next_tier(
    Rounding* rounding, const int64_t* census, int k, int64_t least_rows
) noexcept nogil:
    """Damp more rows by their gradients (k = 0) or Hessians, if that helps enough faint ones."""
    cdef const int64_t* counts = census + k * EXPONENTS
    cdef Tier heavy, light = nonzero_below(counts, rounding.heavy_from[k])
    cdef double damping
    least_rows = max(least_rows, tier_of(counts, 0, EXPONENTS).count // LIGHT_SHARE, 2)
    while True:
        light = nonzero_below(counts, light.top + 1 - TIER)
        if light.count < least_rows:
            return False
        heavy = tier_of(counts, light.top + 1, EXPONENTS)
        damping = light.total * min(
            DOMINANCE / heavy.total, MOST_RATIO / (light.count * heavy.largest)
        )
        if is_faint(light, rounding.scales[k]) and 4 * damping <= rounding.damping[k]:
            rounding.heavy_from[k], rounding.damping[k] = light.top + 1, power_of_two_below(damping)
            return True
