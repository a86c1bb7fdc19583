# From a large node's exact 64-bit sums to the 32-bit planes that a scan reads.
#
# Rows keep their units at any size of data. Only finished sums are rounded, once each, so their
# error is one part in 2 ** 31 of the node's largest sum, however many rows they hold.

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport llabs

from fastmargin._kernels.boosting.types cimport Rounding, Settings


cdef inline bint is_large(const Rounding* rounding, const Settings* settings) noexcept nogil:
    return max(rounding.magnitudes[0], rounding.magnitudes[1]) > settings.most_sum


cdef inline bint may_be_large(const Settings* settings) noexcept nogil:
    """Whether any node of the fit can be."""
    return settings.total_rows * (settings.row_units + 1) > settings.most_sum


cdef inline int64_t summed_bins(const int64_t* running, Py_ssize_t size) noexcept nogil:
    """A bound on the sum of any of a plane's bins. Most gradients have cancelled within theirs."""
    cdef int64_t total = llabs(running[0])
    cdef Py_ssize_t b
    for b in range(1, size):
        total += llabs(running[b] - running[b - 1])
    return total


cdef inline int shift_for(int64_t bound, const Settings* settings) noexcept nogil:
    """It leaves room for a set of levels whose sums were all rounded one way."""
    cdef int shift = 0
    while bound >> shift > settings.most_sum - (settings.most_sum >> 10):
        shift += 1
    return shift


cdef inline int32_t narrowed(int64_t exact, int shift) noexcept nogil:
    return <int32_t>((exact + (<int64_t>1 << shift >> 1)) >> shift)


cdef inline void narrow_planes(
    const int64_t* exact, Py_ssize_t size, const int32_t* shifts, int32_t* planes
) noexcept nogil:
    cdef Py_ssize_t k, b
    cdef int shift
    for k in range(3):
        shift = shifts[k] if k < 2 else 0
        for b in range(k * size, (k + 1) * size):
            planes[b] = narrowed(exact[b], shift)


cdef inline void keep_sides_of_limit(
    const int64_t* exact, Py_ssize_t size, int64_t exact_limit, int32_t limit, int32_t* hessians
) noexcept nogil:
    """Move a narrowed Hessian by a unit if it alone would let a child pass the limit, or fail."""
    cdef int32_t most = hessians[size - 1] - limit, sum
    cdef int64_t exact_most = exact[size - 1] - exact_limit
    cdef Py_ssize_t b
    for b in range(size if 0 < limit <= most else 0):
        sum = hessians[b]
        sum = min(sum, limit - 1) if exact[b] < exact_limit else max(sum, limit)
        hessians[b] = max(sum, most + 1) if exact[b] > exact_most else min(sum, most)
