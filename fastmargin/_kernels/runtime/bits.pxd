from libc.stdint cimport uint64_t


cdef extern from "runtime/bits.h" nogil:
    int set_bits "fm_set_bits" (uint64_t word) noexcept
    int lowest_set_bit "fm_lowest_set_bit" (uint64_t word) noexcept
