"""Code several columns with few bins as one byte, which numbers their observed combinations.

A row then costs one add for the whole bundle, and each column's histogram is summed out of the
joint one exactly. One-hot groups and related columns have few combinations, so they pack tightest.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int16_t, uint8_t, uint16_t
from libc.string cimport memset

cdef enum:
    MOST_BINS = 128
    MOST_COMBINATIONS = 256
    ROWS_PER_COMBINATION = 64  # with fewer, summing out costs more than the adds that it saves
    OPEN_BUNDLES = 3  # a column tries only the latest ones, so that packing stays linear


class Bundle:
    """`combinations[codes[row], k]` is the row's bin in `features[k]`."""

    def __init__(self, features, codes, combinations):
        self.features, self.codes, self.combinations = features, codes, combinations


def pack(features, columns, sizes):
    """Bundles, many of them of one feature, that hold each of the byte columns once."""
    alone, packed = [], []
    for feature, codes, size in zip(features, columns, sizes):
        PyErr_CheckSignals()
        single = Bundle([feature], codes, np.arange(size).reshape(-1, 1))
        if size > MOST_BINS:
            alone.append(single)
        elif not any(absorb(bundle, single) for bundle in reversed(packed[-OPEN_BUNDLES:])):
            packed.append(single)
    return alone + packed


def absorb(bundle, single):
    """Add the feature to the bundle, if together they have few enough combinations."""
    cdef const uint8_t[::1] first = bundle.codes, second = single.codes
    cdef Py_ssize_t n_rows = len(first), size = len(single.combinations), count
    cdef Py_ssize_t most = min(<Py_ssize_t>MOST_COMBINATIONS, n_rows // ROWS_PER_COMBINATION)
    cdef uint8_t[::1] joint = np.empty(n_rows, np.uint8)
    cdef uint16_t[::1] pairs = np.empty(MOST_COMBINATIONS, np.uint16)
    with nogil:
        count = number_pairs(&first[0], &second[0], n_rows, size, most, &joint[0], &pairs[0])
    if count:
        earlier, added = np.divmod(np.asarray(pairs[:count]), size)
        bundle.combinations = np.column_stack([bundle.combinations[earlier], added])
        bundle.features, bundle.codes = bundle.features + single.features, np.asarray(joint)
    return count > 0


cdef Py_ssize_t number_pairs(
    const uint8_t* first, const uint8_t* second, Py_ssize_t n_rows, Py_ssize_t size,
    Py_ssize_t most, uint8_t* joint, uint16_t* pairs,
) noexcept nogil:
    """Returns how many distinct pairs there are, or 0 if they are too many."""
    cdef int16_t number_of[MOST_COMBINATIONS * MOST_BINS]
    cdef Py_ssize_t row, pair, count = 0
    memset(number_of, -1, MOST_COMBINATIONS * size * sizeof(int16_t))
    for row in range(n_rows):
        pair = first[row] * size + second[row]
        if number_of[pair] < 0:
            if count == most:
                return 0
            number_of[pair], pairs[count] = count, pair
            count += 1
        joint[row] = <uint8_t>number_of[pair]
    return count
