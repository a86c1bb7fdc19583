"""Sets of codes that a file holds as runs of 32-bit words."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t

from fastmargin._kernels.runtime.bits cimport lowest_set_bit, set_bits


def set_members(const int64_t[::1] words, const int64_t[::1] sizes):
    """How many codes each set has, and all those codes. `sizes` counts each set's words."""
    cdef Py_ssize_t i, k, place = 0, total = 0
    cdef uint32_t word
    cdef int64_t[::1] counts = np.zeros(sizes.shape[0], np.int64)
    for i in range(sizes.shape[0]):
        if not 0 <= sizes[i] <= min(words.shape[0] - place, 1 << 26):
            raise ValueError("The sizes do not divide the words among the sets.")
        for k in range(sizes[i]):
            counts[i] += set_bits(<uint32_t>words[place + k])
        place, total = place + sizes[i], total + counts[i]
    cdef int32_t[::1] members = np.empty(total, np.int32)
    place = total = 0
    for i in range(sizes.shape[0]):
        for k in range(sizes[i]):
            word = <uint32_t>words[place + k]
            while word:
                members[total] = 32 * k + lowest_set_bit(word)
                word, total = word & (word - 1), total + 1
        place += sizes[i]
    return np.asarray(counts), np.asarray(members)


def set_words(const int64_t[::1] members, const int64_t[::1] counts, least_sizes):
    """The reverse: all the words, and how many each set has. Negative members are left out."""
    cdef Py_ssize_t i, k, place = 0, total = 0
    cdef int64_t[::1] sizes = np.maximum(least_sizes, np.ones(counts.shape[0], np.int64))
    for i in range(counts.shape[0]):
        if not 0 <= counts[i] <= members.shape[0] - place:
            raise ValueError("The counts do not divide the members among the sets.")
        for k in range(place, place + counts[i]):
            sizes[i] = max(sizes[i], (members[k] >> 5) + 1)
        place, total = place + counts[i], total + sizes[i]
    cdef int64_t[::1] words = np.zeros(total, np.int64)
    place = total = 0
    for i in range(counts.shape[0]):
        for k in range(place, place + counts[i]):
            if members[k] >= 0:
                words[total + (members[k] >> 5)] |= <int64_t>1 << (members[k] & 31)
        place, total = place + counts[i], total + sizes[i]
    return np.asarray(words), np.asarray(sizes)
