"""Exact conversions between numbers and decimal text, whatever the locale.

A float is scaled by the leading 64 bits of a power of ten. The product is at most two units too
small, in eleven or ten more bits than a float has. The few cases which that leaves in doubt, and
the ends of the range, go to Python's own conversions, which are several times slower.
"""

from libc.math cimport copysign, fabs, ldexp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.runtime.bits cimport lowest_set_bit

cdef enum:
    REACH = 280  # the powers of ten up to this one, in both directions, keep floats normal
    EXACT = 22  # and a float holds those up to this one
    DIGITS = 17  # tell any two floats apart

cdef uint64_t SIGNIFICANDS[2 * REACH + 1]
cdef int EXPONENTS[2 * REACH + 1]
cdef double POWERS[EXACT + 1]


def _fill_tables():
    for power in list(range(-REACH, REACH + 1)):
        scaled = (1 << <object>1024) * int("1" + "0" * (REACH + power)) // int("1" + "0" * REACH)
        spare = scaled.bit_length() - 64
        SIGNIFICANDS[REACH + power], EXPONENTS[REACH + power] = scaled >> spare, spare - 1024
    for power in list(range(EXACT + 1)):
        POWERS[power] = float(f"1e{power}")


_fill_tables()


cdef inline uint64_t high_product(uint64_t a, uint64_t b) noexcept:
    cdef uint64_t mask = 0xFFFFFFFFULL
    cdef uint64_t first = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32)
    cdef uint64_t second = (a & mask) * (b >> 32) + (first & mask)
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)


cdef inline const char* read_digits(const char* at, const char* end, uint64_t* total) noexcept:
    """Stops before the total could overflow."""
    cdef uint64_t value = total[0]
    while at < end and c"0" <= at[0] <= c"9" and value < 900000000000000000ULL:
        value = 10 * value + (at[0] - c"0")
        at += 1
    total[0] = value
    return at


cdef bint read_integer(const char* at, const char* end, int64_t* result) noexcept:
    cdef uint64_t size = 0
    cdef bint negative = at < end and at[0] == c"-"
    at += negative or (at < end and at[0] == c"+")
    if at == end or read_digits(at, end, &size) != end:
        return False
    result[0] = -<int64_t>size if negative else <int64_t>size
    return True


cdef bint read_float(const char* at, const char* end, double* result) except -1:
    cdef uint64_t digits = 0
    cdef int64_t power = 0, exponent = 0
    cdef bint negative = at < end and at[0] == c"-"
    cdef const char* point = read_digits(at + negative, end, &digits)
    cdef const char* rest = point
    if point < end and point[0] == c".":
        rest = read_digits(point + 1, end, &digits)
        power = point + 1 - rest
    if rest < end and rest[0] == c"e" and read_integer(rest + 1, end, &exponent):
        rest, power = end, power + exponent
    if rest == end and point > at + negative and scale(digits, power, result):
        result[0] = -result[0] if negative else result[0]
        return True
    word = at[: end - at]
    try:
        result[0] = float(word)
    except ValueError:
        return False
    return b"_" not in word


cdef inline bint scale(uint64_t digits, int64_t power, double* result) noexcept:
    """The float nearest to digits * 10 ** power, unless that is in doubt."""
    cdef int step = 32, shift = 0, spare
    cdef uint64_t product, rest, half
    if digits >> 53 == 0 and -EXACT <= power <= EXACT:
        result[0] = digits * POWERS[power] if power >= 0 else digits / POWERS[-power]
        return True
    if digits == 0 or not -REACH <= power <= REACH:
        return False
    while step:
        if digits >> (64 - step) == 0:
            digits, shift = digits << step, shift + step
        step >>= 1
    product = high_product(digits, SIGNIFICANDS[REACH + power])
    spare = 10 + <int>(product >> 63)
    half = <uint64_t>1 << (spare - 1)
    rest = product & (2 * half - 1)
    product = (product >> spare) + (rest > half)
    result[0] = ldexp(<int64_t>product, EXPONENTS[REACH + power] + 64 + spare - shift)
    return not half - 2 < rest <= half


cdef inline uint64_t eight_digits(uint64_t value) noexcept:
    """The digits of a number below 10 ** 8, one in each byte, with the first in the lowest."""
    cdef uint64_t fours = value // 10000 | value % 10000 << 32
    cdef uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007FULL
    cdef uint64_t twos = hundreds | fours - 100 * hundreds << 16
    cdef uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000FULL
    return tens | twos - 10 * tens << 8


cdef inline char* write_digits(char* at, uint64_t value, bint is_leading) noexcept:
    """Up to eight, and all eight unless they lead. A leading value is not zero."""
    cdef uint64_t digits = eight_digits(value)
    cdef int n_zeros = lowest_set_bit(digits) // 8 if is_leading else 0
    digits = (digits | 0x3030303030303030ULL) >> 8 * n_zeros
    memcpy(at, &digits, 8)
    return at + 8 - n_zeros


cdef char* write_integer(char* at, int64_t value) noexcept:
    cdef uint64_t size = 0 - <uint64_t>value if value < 0 else <uint64_t>value
    cdef uint64_t eight = 100000000
    at[0] = c"-"
    at += value < 0
    if size < 10:
        at[0] = c"0" + size
        return at + 1
    if size >= eight * eight:
        at = write_digits(at, size // (eight * eight), True)
    if size >= eight:
        at = write_digits(at, size // eight % eight, size < eight * eight)
    return write_digits(at, size % eight, size < eight)


cdef char* write_float(char* at, double value) except NULL:
    """Up to 17 digits, from which the same float is read."""
    cdef bytes word
    cdef int binary, power
    cdef uint64_t fraction, digits
    if not 1e-260 < fabs(value) < 1e260 and value != 0:
        word = repr(value).encode()
        memcpy(at, <const char*>word, len(word))
        return at + len(word)
    at[0] = c"-"
    at += copysign(1, value) < 0
    if fabs(value) < 1e15 and value == <int64_t>value:
        return write_integer(at, <int64_t>fabs(value))
    memcpy(&fraction, &value, sizeof(fraction))
    binary, fraction = <int>(fraction >> 52 & 0x7FF) - 1022, fraction << 11 | <uint64_t>1 << 63
    # The power of the first digit, or one less. A positive number is truncated downwards.
    power = <int>((binary - 1) * 0.30102999566398120 + 400) - 400
    digits = leading_digits(fraction, binary, power)
    if digits >= 100000000000000000ULL:
        power += 1
        digits = leading_digits(fraction, binary, power)
    return write_with_point(at, digits, power)


cdef inline uint64_t leading_digits(uint64_t fraction, int binary, int power) noexcept:
    cdef int entry = REACH + DIGITS - 1 - power
    cdef uint64_t product = high_product(fraction, SIGNIFICANDS[entry])
    return ((product >> (-binary - EXPONENTS[entry] - 1)) + 1) >> 1


cdef inline char* write_with_point(char* at, uint64_t digits, int power) noexcept:
    cdef bint is_plain = -5 < power < DIGITS
    cdef int n_whole = power + 1 if is_plain else 1, i
    cdef char* end
    if n_whole <= 0:
        memcpy(at, b"0.000", 2 - n_whole)
        end = write_integer(at + 2 - n_whole, digits)
    else:
        end = write_integer(at + 1, digits)
        for i in range(n_whole):
            at[i] = at[i + 1]
        at[n_whole] = c"."
    while (end - 1)[0] == c"0":
        end -= 1
    end -= (end - 1)[0] == c"."
    if is_plain:
        return end
    end[0] = c"e"
    return write_integer(end + 1, power)
