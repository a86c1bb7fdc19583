# An exact sum of doubles: a fixed-point number wide enough for all of them, as 32-bit digits held
# in int64. Each digit has room for 2**31 terms between carries. Order cannot change the result.

from libc.stdint cimport int64_t, uint64_t

from fastmargin._kernels.runtime.elementary cimport bits_of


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
