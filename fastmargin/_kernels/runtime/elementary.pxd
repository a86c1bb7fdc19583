# Our own exp and log: libm's are not vectorised, and their last bits differ between systems.
# They are free of branches and of integer conversions, so loops over them vectorise on any path.

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint32_t, uint64_t


cdef union Word:
    double real
    uint64_t bits


cdef union ShortWord:
    float real
    uint32_t bits


cdef inline uint64_t bits_of(double real) noexcept nogil:
    cdef Word word
    word.real = real
    return word.bits


cdef inline double real_of(uint64_t bits) noexcept nogil:
    cdef Word word
    word.bits = bits
    return word.real


cdef inline double at_least(double x, double low) noexcept nogil:
    return low if x < low else x


cdef inline double at_most(double x, double high) noexcept nogil:
    return high if x > high else x


cdef inline double clip(double x, double limit) noexcept nogil:
    return at_most(at_least(x, -limit), limit)


cdef inline double shifted(double x) noexcept nogil:
    """Adding 1.5 * 2**52 rounds x to an integer and leaves that in the lowest bits."""
    return x + 6755399441055744.0


cdef inline double nearest(double x) noexcept nogil:
    return shifted(x) - 6755399441055744.0


cdef inline double two_to(double whole) noexcept nogil:
    return real_of((bits_of(shifted(whole)) + 1023) << 52)


cdef inline double exp(double x) noexcept nogil:
    """Within two units in the last place, subnormal results included."""
    x = clip(x, 750.0)
    cdef double k = nearest(x * 1.4426950408889634), half = nearest(0.5 * k)
    cdef double r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10
    cdef double r2 = r * r, r4 = r2 * r2
    cdef double low = 1 / 2. + r * (1 / 6.) + r2 * (1 / 24. + r * (1 / 120.))
    cdef double middle = 1 / 720. + r * (1 / 5040.) + r2 * (1 / 40320. + r * (1 / 362880.))
    cdef double high = (
        1 / 3628800. + r * (1 / 39916800.) + r2 * (1 / 479001600. + r * (1 / 6227020800.))
    )
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * two_to(half) * two_to(k - half)


cdef inline float rough_exp2(float x) noexcept nogil:
    """2**x for x <= 0, within a relative 3e-7. What would be subnormal in float32 is near 0."""
    cdef ShortWord word
    x = <float>-127 if x < <float>-127 else x
    word.real = x + <float>12582912  # rounds to an integer, as `shifted` does
    cdef float r = x - (word.real - <float>12582912), r2 = r * r
    cdef float low = <float>0.69314718 + r * <float>0.24022651
    cdef float middle = <float>0.055504109 + r * <float>0.0096181291
    cdef float high = <float>0.0013333558 + r * <float>0.00015403530
    word.bits = (word.bits + 127) << 23
    return (<float>1 + r * (low + r2 * (middle + r2 * high))) * word.real


cdef inline double log_of_normal(double x, double doublings) noexcept nogil:
    """log(x / 2**doublings) for a positive, finite x that is not subnormal."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL
    cdef uint64_t biased = (bits_of(x) + (one - root_half)) >> 52
    cdef double k = real_of(bits_of(shifted(0)) + biased) - shifted(1023) - doublings
    cdef double f = real_of(bits_of(x) - (biased << 52) + one) - 1
    cdef double s = f / (2 + f), z = s * s, z2 = z * z, z4 = z2 * z2
    # log(1 + f) = 2 atanh(s), and 2s = f - sf.
    cdef double low = 2 / 3. + z * (2 / 5.) + z2 * (2 / 7. + z * (2 / 9.))
    cdef double middle = 2 / 11. + z * (2 / 13.) + z2 * (2 / 15. + z * (2 / 17.))
    cdef double series = z * (low + z4 * (middle + z4 * (2 / 19. + z * (2 / 21.))))
    return k * 0.6931471803691238 + (f - (s * (f - series) - k * 1.9082149292705877e-10))


cdef inline double log(double x) noexcept nogil:
    cdef double lift = 64.0 if x < 1e-300 else 0.0
    cdef double result = log_of_normal(x * two_to(lift), lift)
    result = result if x < INFINITY else x
    result = -INFINITY if x == 0 else result
    return NAN if x < 0 else result


cdef inline double log1p(double x) noexcept nogil:
    """For finite x >= 0."""
    cdef double rounded = 1 + x
    return log_of_normal(rounded, 0) + (x - (rounded - 1)) / rounded
