# A node with far fewer rows than a feature has bins flushes and scans only the bins that it holds.
#
# Such compact planes are shorter than the feature's own. A fourth plane holds their bins.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.histogram.cells cimport Cell
from fastmargin._kernels.boosting.histogram.counting cimport Batch
from fastmargin._kernels.boosting.masks cimport list_mask, within
from fastmargin._kernels.boosting.types cimport WORD
from fastmargin._kernels.runtime.bits cimport set_bits
from fastmargin._kernels.tree.features cimport PADDING, Feature

cdef enum:
    BYTE_CODES = 256
    N_WORDS = BYTE_CODES // WORD
    SPARSENESS = 4  # bins for each row, from which it pays


cdef inline bint is_mostly_empty(const Feature* feature, Py_ssize_t n_rows) noexcept nogil:
    return SPARSENESS * (n_rows + PADDING) <= feature.size and not feature.is_categorical


cdef inline Py_ssize_t compact_cells(
    const uint8_t* codes, size_t stride, Batch batch, Cell* cells, int32_t* planes
) noexcept nogil:
    """Move the missing bin's cell and the batch's to the front, and return a plane's size."""
    cdef uint8_t flags[BYTE_CODES]
    cdef uint64_t mask[N_WORDS]
    cdef Py_ssize_t i, count = 0
    cdef Cell cell
    memset(flags, 0, sizeof(flags))
    flags[0] = 1
    for i in range(batch.count):
        flags[codes[batch.rows[i] * stride]] = 1
    for i in range(N_WORDS):
        mask[i] = within(flags + WORD * i, 1, 0)
        count += set_bits(mask[i])
    cdef Py_ssize_t size = (count + PADDING - 1) & -<Py_ssize_t>PADDING
    cdef uint32_t* bins = <uint32_t*>planes + 3 * size
    list_mask(mask, N_WORDS, 0, count, bins)
    for i in range(count):
        cell, cells[bins[i]] = cells[bins[i]], 0
        cells[i] = cell
    return size
