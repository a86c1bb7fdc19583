from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    NO_FEATURE = -1
    PADDING = 8  # a feature's bins are padded to a multiple of this, for the vector loops

ctypedef fused Code:
    uint8_t
    uint16_t


cdef struct Feature:
    const void* codes  # of every row, or of the listed rows of a sparse feature
    const int32_t* rows  # NULL unless sparse
    int64_t n_listed
    int64_t first_bin  # the padded sizes of the features before it, added up
    int32_t size
    int32_t padded_size
    uint16_t default_code
    bint is_wide  # its codes have 16 bits, as all sparse ones do
    bint is_categorical


cdef class Features:
    cdef Feature* at
    cdef readonly int32_t count
    cdef readonly int32_t n_rows
    cdef readonly bint is_sparse
    cdef int32_t largest_size
    cdef object codes
    cdef Arena arena


cdef inline int64_t first_listed(const Feature* feature, int32_t row) noexcept nogil:
    """The first entry of a sparse feature at or after the row."""
    cdef int64_t low = 0, high = feature.n_listed, middle
    if high == 0 or row <= feature.rows[0]:  # as for a shard of all rows
        return 0
    if row > feature.rows[high - 1]:
        return high
    while low < high:
        middle = (low + high) // 2
        if feature.rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low
