from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from fastmargin._kernels.predict.routes cimport Routes
from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    ROWS = 256  # in a block
    PITCH = ROWS + 8  # between the slots of a block of values, which so share no cache set
    BUCKET = 16  # cuts
    WINDOW = 255  # the cuts that a byte can tell apart
    MISSING = 0xFFFF  # as a numeric rank

# A value's rank is the number of its column's cuts below it. A level's rank is 1 + its code, with 0
# for missing and `size` - 1 for every code that no set holds. A lane is one byte for each row of a
# block, derived from the ranks of one column.


cdef struct Scale:  # how the values of one slot become lanes
    Py_ssize_t size  # the number of cuts, or of level ranks
    Py_ssize_t first_lane
    Py_ssize_t n_lanes  # two for each window of cuts, with missing lowest and highest; or of bits
    double* cuts  # increasing, then infinite to the end of the bucket after the last full one
    double* pivots  # the last cut of each bucket, then infinite to a multiple of 4
    float* cuts32  # both rounded down, which decides the same for a float32
    float* pivots32
    uint8_t* bits  # NULL if numeric; else for each rank, a bit for each split, in 8-byte words


cdef struct Test:  # a split, with each byte written four times so that a load repeats it
    int32_t lane
    uint32_t mask
    uint32_t limit  # rows whose masked lane exceeds it, as a signed byte, go right
    uint32_t label  # of the rows here. Left keeps it; right of a tree's nth split is labelled n


cdef struct Term:
    double coefficient
    Py_ssize_t place  # of its slot in a block of values, which ends with a slot of zeros


cdef struct Formulas:  # a tree's leaves by label, each padded with zeros to as many terms
    Term* terms
    Py_ssize_t size


cdef struct Layout:  # a SweepPlan as threads see it
    Scale* scales
    Py_ssize_t n_lanes
    Test* tests  # one for each split
    uint8_t* masked  # for each tree: whether any of its masks matters
    double* values  # by label; a tree's start at (first split + tree) * width
    Formulas* formulas  # for each tree; NULL if no leaf is linear


cdef class SweepPlan:
    cdef Layout layout
    cdef Arena arena
    cdef readonly Routes routes


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline uint16_t level_rank(const Scale* scale, double value) noexcept nogil:
    cdef double beyond = scale.size - 2
    value = value if value >= 0 else -1
    return <int32_t>(value if value < beyond else beyond) + 1
