from libc.stdint cimport int32_t, uint16_t

from fastmargin._kernels.predict.routes cimport Map
from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    ROWS = 256  # that are ranked at once
    BUCKET = 16  # cuts
    MISSING = 0xFFFF  # as a numeric rank

# A value's rank is the number of its column's cuts below it. A level's rank is 1 + its code, with 0
# for missing and `size` - 1 for every code that no set holds.


cdef struct Scale:  # how the values of one slot become ranks
    Py_ssize_t size  # the number of cuts, or of level ranks
    double* cuts  # NULL for levels; else increasing, then infinite past the last full bucket
    double* pivots  # the last cut of each bucket, then infinite to a multiple of 4
    float* cuts32  # both rounded down, which decides the same for a float32
    float* pivots32
    double least_code  # as in the Map


cdef bint find_scales(const Map* map, Scale* scales, uint16_t* ranks, Arena arena) except -1


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline uint16_t level_rank(const Scale* scale, double value) noexcept nogil:
    cdef double beyond = scale.size - 2
    value = value if value >= scale.least_code else -1
    return <int32_t>(value if value < beyond else beyond) + 1
