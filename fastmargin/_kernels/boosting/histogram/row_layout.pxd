from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.tree.features cimport Features

cdef enum:
    SLAB = 16  # lanes counted in one pass, whose cells fit the L1 cache
    SLAB_STRIDE = 264  # cells from one lane to the next; 256 would alias in the cache
    WIDE_TILE = 8  # features with 16-bit codes that lie side by side
    MOVED = 4  # joint codes in one move
    MOVE_BITS = 9  # for each; the code 256 has no rows, and fills a move up


cdef struct Lane:  # one byte of every row: a narrow feature, or a bundle of them
    const uint8_t* column  # read only while the slabs are filled
    int32_t n_members
    int32_t n_codes
    int32_t n_moves
    const int32_t* members  # pairs: a feature and its default bin
    # Joint codes that share one of a member's other bins, and above them that bin, counted over
    # the members.
    const uint64_t* moves


cdef struct Slab:  # up to SLAB lanes, side by side in every row
    const uint8_t* codes
    Py_ssize_t stride
    int32_t width
    uint8_t places[SLAB]  # of each lane in a row, once some are dropped
    Lane lanes[SLAB]


cdef struct Block:  # the features whose histograms one thread builds, laid out by row
    int32_t first_feature
    int32_t stop_feature
    int64_t first_bin
    int64_t n_bins
    Slab* slabs
    int32_t n_slabs
    int32_t* wide
    int32_t n_wide
    uint16_t** wide_tiles  # their codes by row; the last tile may be narrower
    int64_t n_cells  # that counting it needs
    const int64_t* row_starts  # NULL unless sparse
    const uint32_t* row_bins  # counted from first_bin


cdef class RowLayout:
    cdef readonly Features features
    cdef Block* blocks
    cdef readonly int n_blocks
    cdef Arena arena
