# From float derivatives to integer cells.
#
# A tree's scale comes from the sum of the magnitudes, not from the largest. So one outlier takes
# many bits instead of rounding the other rows to zero, and on small data any sum fits 32 bits.

from libc.math cimport fabsf, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport abs

from fastmargin._kernels.boosting.types cimport Settings, Sums
from fastmargin._kernels.runtime.hashing cimport row_noise

cdef enum:
    BATCH = 4096  # the most rows in one set of cells
    MAGNITUDE_BITS = 30
    WIDE_BITS = 12  # a row that is so many below the largest may be rounded away
    LEAST_EXPONENT = -90  # keeps every scale within float32

ctypedef uint64_t Cell  # gradient, Hessian and count in one word, so a row costs one add


cdef struct Packing:  # how derivatives become cells
    float gradient_scale
    float hessian_scale
    int hessian_shift
    int gradient_shift
    int32_t safe_count  # of rows whose sum cannot overflow a field
    uint32_t key
    const uint32_t* row_ids  # global row numbers, or NULL where they are the local ones


cdef inline void largest_magnitudes(
    const float* pairs, Py_ssize_t n_rows, int64_t* out
) noexcept nogil:
    """The bits of the largest |gradient| and Hessian: floats of one sign order as their bits.

    Then whether any Hessian has more than eight significant bits.
    """
    cdef const int32_t* bits = <const int32_t*>pairs
    cdef int32_t gradient = 0, hessian = 0, any_hessian = 0
    cdef Py_ssize_t i
    for i in range(n_rows):
        gradient = max(gradient, <int32_t>(bits[2 * i] & 0x7FFFFFFF))
        hessian = max(hessian, <int32_t>(bits[2 * i + 1] & 0x7FFFFFFF))
        any_hessian |= bits[2 * i + 1]
    out[0], out[1], out[2] = gradient, hessian, any_hessian & 0xFFFF != 0


cdef inline int exponent_above(int64_t float_bits) noexcept nogil:
    return max(<int>(float_bits >> 23) - 126, <int>LEAST_EXPONENT)


cdef inline void summed_magnitudes(
    const float* pairs, Py_ssize_t n_rows, const int* exponents, int64_t* out
) noexcept nogil:
    """Upper bounds on the sums, in units of 2 ** (exponent - MAGNITUDE_BITS).

    Then how many gradients, and how many Hessians, are far below the largest but not zero.
    """
    cdef float gradient_scale = ldexp(1, MAGNITUDE_BITS - exponents[0])
    cdef float hessian_scale = ldexp(1, MAGNITUDE_BITS - exponents[1])
    cdef uint64_t gradient = n_rows, hessian = n_rows
    cdef uint32_t n_small_gradients = 0, n_small_hessians = 0
    cdef float scaled, small = 1 << MAGNITUDE_BITS - WIDE_BITS
    cdef Py_ssize_t i
    for i in range(n_rows):
        scaled = fabsf(pairs[2 * i]) * gradient_scale
        gradient += <uint32_t><int32_t>scaled
        n_small_gradients += (scaled > 0) & (scaled < small)
        scaled = fabsf(pairs[2 * i + 1]) * hessian_scale
        hessian += <uint32_t><int32_t>scaled
        n_small_hessians += (scaled > 0) & (scaled < small)
    out[0], out[1], out[2], out[3] = gradient, hessian, n_small_gradients, n_small_hessians


cdef inline double power_of_two_below(double value) noexcept nogil:
    cdef int exponent
    frexp(value, &exponent)
    return ldexp(0.5, exponent)


cdef inline double choose_scale(
    double total, int exponent, int64_t n_rows, int field_bits, const Settings* settings
) noexcept nogil:
    """The largest scale at which any row fits its field, and a full batch of average rows does.
    The sum of all rows fits a plane too, unless that would leave them too few units."""
    cdef double field = ldexp(1, field_bits)
    cdef double batches = max(1.0, ldexp(n_rows, -settings.count_bits))
    cdef double budget = max(settings.most_sum - n_rows, settings.row_units * n_rows)
    budget = min(budget, 0.75 * field * batches)
    return power_of_two_below(min(budget / total, ldexp(field, -1 - exponent)))


cdef inline int32_t round_at_random(float magnitude, uint32_t noise) noexcept nogil:
    """Round up or down so that the mean is kept. `noise` has 16 bits."""
    return <int32_t>(magnitude + <float><int32_t>noise * <float>(1.0 / 65536))


cdef inline Sums unpack(Cell cell, const Packing* packing) noexcept nogil:
    cdef Cell below_gradient = cell & ((<Cell>1 << packing.gradient_shift) - 1)
    return Sums(
        <int32_t>(<int64_t>cell >> packing.gradient_shift),
        <int32_t>(below_gradient >> packing.hessian_shift),
        <int32_t>(cell & ((<Cell>1 << packing.hessian_shift) - 1)),
    )


cdef inline bint fits(int64_t gradient, int64_t hessian, const Packing* packing) noexcept nogil:
    return (
        gradient >> (63 - packing.gradient_shift) == 0
        and hessian >> (packing.gradient_shift - packing.hessian_shift) == 0
    )


cdef inline void make_cells(
    const float* pairs, uint32_t first_row, Py_ssize_t count, const Packing* packing, Cell* cells
) noexcept nogil:
    """Pack `count` rows. `pairs` and `cells` start at the first."""
    cdef const uint32_t* ids = packing.row_ids
    cdef uint32_t* halves = <uint32_t*>cells  # 32-bit lanes do twice the rows; little-endian
    cdef float gradient_scale = packing.gradient_scale, hessian_scale = packing.hessian_scale
    cdef int hessian_shift = packing.hessian_shift, top_shift = packing.gradient_shift - 32
    cdef uint32_t noise, hessian, key = packing.key, row = first_row
    cdef int32_t gradient
    cdef Py_ssize_t i
    for i in range(count):
        noise = row_noise(key, row if ids == NULL else ids[first_row + i])
        gradient = round_at_random(fabsf(pairs[2 * i]) * gradient_scale, noise >> 16)
        hessian = round_at_random(fabsf(pairs[2 * i + 1]) * hessian_scale, noise & 0xFFFF)
        gradient = -gradient if pairs[2 * i] < 0 else gradient
        halves[2 * i] = hessian << hessian_shift | 1U
        halves[2 * i + 1] = <uint32_t>gradient << top_shift | hessian >> (32 - hessian_shift)
        row += 1


cdef inline void gather_cells(
    const Cell* of_row, const uint32_t* rows, Py_ssize_t count, Cell* cells
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        cells[i] = of_row[rows[i]]


cdef inline void add_magnitudes(
    const Cell* cells, Py_ssize_t count, const Packing* packing, int64_t* magnitudes
) noexcept nogil:
    cdef const int32_t* halves = <const int32_t*>cells
    cdef int top_shift = packing.gradient_shift - 32
    cdef Cell below_gradient = (<Cell>1 << packing.gradient_shift) - 1, rest = 0, gradient = 0
    cdef Py_ssize_t i
    for i in range(count):
        gradient += <uint32_t>abs(halves[2 * i + 1] >> top_shift)
        rest += cells[i] & below_gradient
    magnitudes[0] += gradient
    magnitudes[1] += (rest - count) >> packing.hessian_shift


cdef inline bint sums_safely(
    const Cell* cells, Py_ssize_t count, const Packing* packing
) noexcept nogil:
    """Whether no sum of a batch's cells can overflow a field."""
    cdef int64_t[2] magnitudes = [0, 0]
    if count > packing.safe_count:
        add_magnitudes(cells, count, packing, magnitudes)
    return fits(magnitudes[0], magnitudes[1], packing)


cdef inline Py_ssize_t fitting_prefix(
    const Cell* cells, Py_ssize_t count, const Packing* packing
) noexcept nogil:
    """How many of the cells can be added up safely: at least one."""
    cdef int64_t gradient = 0, hessian = 0
    cdef Sums row
    cdef Py_ssize_t i
    for i in range(count):
        row = unpack(cells[i], packing)
        gradient += max(row.gradient, -row.gradient)
        hessian += row.hessian
        if not fits(gradient, hessian, packing):
            return max(i, 1)
    return count
