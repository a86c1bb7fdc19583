# Which bins a node's rows occupy, so that small nodes cost in proportion to their rows.

from libc.stdint cimport uint16_t, uint64_t

from fastmargin._kernels.runtime.bits cimport lowest_set_bit, set_bits

cdef enum:
    NARROW = 256  # bins whose flags fit in a vector register
    LISTED_AT_ONCE = 4  # a list of bins needs this much room to spare


cdef extern from "forest/occupancy.h" nogil:
    ctypedef struct Flags "fm_flags":  # a bit for each of NARROW bins
        pass
    Flags no_flags "fm_no_flags" () noexcept
    Flags with_flag "fm_with_flag" (Flags flags, size_t b) noexcept
    void store_flags "fm_store_flags" (Flags flags, uint64_t* words) noexcept


cdef inline void occupy(uint64_t* occupied, size_t b) noexcept nogil:
    occupied[b >> 6] |= <uint64_t>1 << (b & 63)


cdef inline Py_ssize_t list_occupied(
    uint64_t* occupied, Py_ssize_t n_bins, uint16_t* bins
) noexcept nogil:
    """Clears the flags, and returns their number."""
    cdef Py_ssize_t word, count = 0
    for word in range((n_bins + 63) >> 6):
        if n_bins <= NARROW or occupied[word]:
            count += list_word(occupied[word], 64 * word, bins + count)
            occupied[word] = 0
    return count


cdef inline int list_word(uint64_t flags, Py_ssize_t first, uint16_t* bins) noexcept nogil:
    """Writing a few too many costs less than a mispredicted branch."""
    cdef int k, count = set_bits(flags)
    while True:
        for k in range(LISTED_AT_ONCE):
            bins[k] = first + lowest_set_bit(flags | <uint64_t>1 << 63)
            flags &= flags - 1
        if flags == 0:
            return count
        bins += LISTED_AT_ONCE
