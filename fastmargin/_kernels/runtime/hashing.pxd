# Random numbers as pure functions of a key and a counter, so that no sharding can change them.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef inline uint64_t derive_key(uint64_t key, uint64_t counter) noexcept nogil:
    """SplitMix64: 64 random bits, fit to be the key of another stream."""
    cdef uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint32_t row_noise(uint32_t key, uint32_t row) noexcept nogil:
    """32 random bits from 32-bit multiplies alone, which vectorise."""
    cdef uint32_t bits = (row + key) * 0x9E3779B1U
    bits = (bits ^ (bits >> 15)) * 0x85EBCA6BU
    return bits ^ (bits >> 13)


cdef inline uint32_t random_below(uint64_t key, uint64_t counter, uint32_t limit) noexcept nogil:
    return <uint32_t>(((derive_key(key, counter) >> 32) * limit) >> 32)


cdef inline int32_t draw_next(int32_t* items, int32_t i, int32_t n, uint64_t key) noexcept nogil:
    """Step i of a Fisher-Yates shuffle of n items. Returns where the drawn one came from."""
    cdef int32_t other = i + random_below(key, i, n - i)
    items[i], items[other] = items[other], items[i]
    return other
