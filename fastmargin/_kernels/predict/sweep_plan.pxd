from libc.stdint cimport int32_t, uint8_t, uint32_t

from fastmargin._kernels.predict.routes cimport Routes
from fastmargin._kernels.predict.scales cimport ROWS, Scale
from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    PITCH = ROWS + 8  # between the slots of a block of values, which so share no cache set
    WINDOW = 255  # the cuts that a byte can tell apart


cdef struct Lanes:  # of one slot. A lane is a byte for each row of a block, derived from its ranks
    Py_ssize_t first
    Py_ssize_t count  # two for each window of cuts, with missing lowest and highest; or of bits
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
    Lanes* lanes  # of each slot
    Py_ssize_t n_lanes
    Test* tests  # one for each split
    uint8_t* masked  # for each tree: whether any of its masks matters
    double* values  # by label; a tree's start at (first split + tree) * width
    Formulas* formulas  # for each tree; NULL if no leaf is linear


cdef class SweepPlan:
    cdef Layout layout
    cdef Arena arena
    cdef readonly Routes routes
