# An exact sum of doubles: a fixed-point number wide enough for all of them, as 32-bit digits held
# in int64. Each digit has room for 2**31 terms between carries. Order cannot change the result.

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastmargin._kernels.runtime.elementary cimport bits_of, real_of


cdef enum:
    DIGITS = 68  # digit i is worth 2**(32 i - 1074)
    PLUS_INFINITIES = 68
    MINUS_INFINITIES = 69
    NANS = 70
    ACCUMULATOR = 72  # whole cache lines


cdef inline void accumulate(int64_t* total, double term) noexcept nogil:
    cdef uint64_t bits = bits_of(term), digit = 0xFFFFFFFFULL
    cdef int exponent = (bits >> 52) & 2047, normal = exponent != 0
    if exponent == 2047:
        total[NANS if term != term else PLUS_INFINITIES + <int>(bits >> 63)] += 1
        return
    cdef uint64_t mantissa = bits << 12 >> 12 | <uint64_t>normal << 52
    cdef int shift = (exponent - normal) & 31
    cdef int64_t sign = 1 - 2 * <int64_t>(bits >> 63)
    total += (exponent - normal) >> 5
    total[0] += sign * <int64_t>(mantissa << shift & digit)
    total[1] += sign * <int64_t>(mantissa >> (32 - shift) & digit)
    total[2] += sign * <int64_t>(mantissa >> (32 - shift) >> 32)


cdef inline void accumulate_all(int64_t* total, const double* terms, int count) noexcept nogil:
    """The same for up to 2,048 terms, in vectors.

    Adding a large number rounds a term to whole units, which its low bits then count. Two such
    steps leave nothing of a term that is within 2**49 of the largest.
    """
    cdef int32_t top = 0
    cdef Py_ssize_t i
    for i in range(count):
        top = max(top, <int32_t>(bits_of(terms[i]) >> 52) & 2047)
    if not 200 < top < 2000:  # the units would not be normal numbers, or a term is not finite
        for i in range(count):
            accumulate(total, terms[i])
        return
    cdef double coarse = real_of(<uint64_t>(top + 2) << 52 | 1ULL << 51), rest
    cdef double fine = real_of(<uint64_t>(top - 50) << 52 | 1ULL << 51)
    cdef uint64_t n_coarse = 0, n_fine = 0, left_over = 0
    for i in range(count):
        rest = beyond_units(terms[i], coarse)
        n_coarse += bits_of(coarse + terms[i]) - bits_of(coarse)
        n_fine += bits_of(fine + rest) - bits_of(fine)
        left_over |= bits_of(beyond_units(rest, fine))
    accumulate_units(total, <int64_t>n_coarse, real_of(<uint64_t>(top - 50) << 52))
    accumulate_units(total, <int64_t>n_fine, real_of(<uint64_t>(top - 102) << 52))
    for i in range(count if left_over << 1 else 0):
        rest = beyond_units(beyond_units(terms[i], coarse), fine)
        if rest != 0:
            accumulate(total, rest)


cdef inline double beyond_units(double term, double large) noexcept nogil:
    """Exactly what is lost when the term is added to the large number."""
    return term - ((large + term) - large)


cdef inline void accumulate_units(int64_t* total, int64_t count, double unit) noexcept nogil:
    cdef int64_t low = count & 0xFFFFFF
    accumulate(total, low * unit)
    accumulate(total, (count - low) * unit)
