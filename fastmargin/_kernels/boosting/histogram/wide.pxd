# Count the dense features whose codes have 16 bits.
#
# They may have more bins than a batch has rows, so flushing each batch would cost more than
# counting it. Their sums are unpacked instead, and so have room for a whole node.

from libc.stdint cimport int32_t, uint8_t, uint16_t

from fastmargin._kernels.boosting.histogram.cells cimport Packing, unpack
from fastmargin._kernels.boosting.histogram.counting cimport AHEAD, Batch
from fastmargin._kernels.boosting.histogram.row_layout cimport WIDE_TILE, Block
from fastmargin._kernels.boosting.types cimport Sums
from fastmargin._kernels.runtime.system cimport Inlined, prefetch
from fastmargin._kernels.tree.features cimport Feature


cdef extern from "boosting/histogram/wide.h" nogil:
    ctypedef struct Quad "fm_quad":
        pass
    Quad quad_of "fm_quad_of" (int32_t gradient, int32_t hessian, int32_t count) noexcept
    void add_quad "fm_add_quad" (Quad* bin, Quad row) noexcept
    void flush_quads "fm_flush_quads" (Quad* bins, Py_ssize_t size, int32_t* planes) noexcept


cdef struct WidePass:  # over the used features of one tile
    const uint16_t* codes
    size_t stride
    int width
    size_t places[WIDE_TILE]  # of each in a row
    Quad* bins[WIDE_TILE]


cdef inline Inlined count_pass(
    WidePass tile, Batch batch, Packing packing, const int width
) noexcept nogil:
    cdef const uint16_t* codes
    cdef Py_ssize_t i, k
    cdef Sums row
    cdef Quad quad
    for i in range(batch.count):
        if batch.rows == NULL:
            codes = tile.codes + (batch.first_row + i) * tile.stride
        else:
            prefetch(tile.codes + batch.rows[i + AHEAD] * tile.stride)
            codes = tile.codes + batch.rows[i] * tile.stride
        row = unpack(batch.cells[i], &packing)
        quad = quad_of(row.gradient, row.hessian, 1)
        for k in range(width):
            add_quad(tile.bins[k] + codes[tile.places[k]], quad)


cdef inline void count_wide(
    const Block* block, const Feature* features, const uint8_t* is_used, Batch batch,
    const Packing* packing, Quad* bins,
) noexcept nogil:
    """Add to `bins`, which has those of the whole block."""
    cdef Py_ssize_t index, place, f
    cdef WidePass tile
    for index in range((block.n_wide + WIDE_TILE - 1) // WIDE_TILE):
        tile.codes, tile.width = block.wide_tiles[index], 0
        tile.stride = min(<Py_ssize_t>WIDE_TILE, block.n_wide - WIDE_TILE * index)
        for place in range(<Py_ssize_t>tile.stride):
            f = block.wide[WIDE_TILE * index + place]
            tile.places[tile.width] = place
            tile.bins[tile.width] = bins + features[f].first_bin - block.first_bin
            tile.width += is_used[f]
        if tile.width == 1:
            count_pass(tile, batch, packing[0], 1)
        elif tile.width:
            count_pass(tile, batch, packing[0], tile.width)
