# Find the rows whose level is in a rule's set, 64 at a time.
#
# A shuffle tests bytes against any set of bytes. A 16-bit code is tested by its low byte and by a
# hash, which together leave about one row in a hundred in doubt.

from libc.stdint cimport int8_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.types cimport WORD, Rule, levels_of
from fastmargin._kernels.tree.features cimport Code


cdef extern from "boosting/masks.h" nogil:
    const bint TESTS_SETS "FM_TESTS_SETS"
    uint64_t among "fm_among" (const uint8_t* codes, const uint8_t* set) noexcept


cdef struct Sieve:  # two sets, as `among` reads them
    uint8_t low_bytes[32]
    uint8_t hashes[32]


cdef inline uint8_t hash_of(uint16_t code) noexcept nogil:
    return <uint16_t>(code * 40503U) >> 8


cdef inline void admit(uint8_t* members, uint8_t byte) noexcept nogil:
    members[byte >> 7 << 4 | byte & 15] |= 1 << (byte >> 4 & 7)


cdef inline void make_sieve(const Rule* rule, const uint16_t* sets, Sieve* out) noexcept nogil:
    cdef const uint16_t* levels = levels_of(rule, sets)
    cdef int i
    memset(out, 0, sizeof(Sieve))
    out.low_bytes[0] = out.hashes[0] = rule.missing_left
    for i in range(rule.n_levels):
        admit(out.low_bytes, <uint8_t>levels[i])
        admit(out.hashes, hash_of(levels[i]))


cdef inline uint64_t may_go_left(const Code* codes, const Sieve* sieve) noexcept nogil:
    """Which of 64 codes pass. That is exact for bytes, where the processor can test sets."""
    cdef uint8_t low_bytes[WORD]
    cdef uint8_t hashes[WORD]
    cdef Py_ssize_t k
    if not TESTS_SETS:
        return ~<uint64_t>0
    if Code is uint8_t:
        return among(codes, sieve.low_bytes)
    else:
        for k in range(WORD):
            low_bytes[k], hashes[k] = <uint8_t>codes[k], hash_of(codes[k])
        return among(low_bytes, sieve.low_bytes) & among(hashes, sieve.hashes)


cdef inline Py_ssize_t keep_left_rows(
    const Code* codes, const int8_t* goes_right, uint32_t* rows, Py_ssize_t count
) noexcept nogil:
    """Settle the doubt about the rows that passed, in place. Returns how many stay."""
    cdef Py_ssize_t i, n_left = 0
    cdef uint32_t row
    for i in range(count):
        rows[n_left] = row = rows[i]
        n_left += 1 + goes_right[codes[row]]
    return n_left
