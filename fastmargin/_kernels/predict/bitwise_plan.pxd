from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from fastmargin._kernels.predict.query cimport Query
from fastmargin._kernels.predict.routes cimport Routes
from fastmargin._kernels.predict.scales cimport Scale
from fastmargin._kernels.runtime.arena cimport Arena

cdef enum:
    WORDS = 8  # in a mask, which has a bit for each row of a block
    BLOCK_ROWS = 64 * WORDS
    PLANES = 16  # the bits of a label

# The places of masks are counted in words. A thread's table starts with a mask of no rows, and with
# one for each set of a tree. Then each slot has a mask of its missing rows, and one for each rank.
# Its stack has a mask for each plane, one of all rows, one of none, and one for each depth.

cdef enum:
    NO_ROWS = 0
    FIRST_SET = WORDS
    ALL_LEAVES = PLANES * WORDS
    NO_LEAVES = ALL_LEAVES + WORDS
    ROOT = NO_LEAVES + WORDS


cdef struct Step:  # a split
    uint32_t left  # in the table: the rows that it sends left
    uint32_t missing  # and those that it sends there besides
    uint16_t first  # on the stack: the rows that end at its first leaf or beyond
    uint16_t beyond  # those that end beyond its last leaf
    uint16_t own  # and its result, those that end at its right child's first leaf or beyond
    uint16_t plane


cdef struct SetStep:
    const int32_t* levels
    int32_t count
    uint32_t first_level  # in the table


cdef struct Program:  # a BitwisePlan as threads see it
    Scale* scales
    int64_t* first_mask  # of each slot, and one more
    Step* steps  # each tree's in preorder
    SetStep* sets
    int32_t* first_set  # of each tree, and one more
    int32_t* leaves  # ~node, by label
    double* values  # likewise; NULL if the leaves are wide or linear
    int64_t* first_leaf  # of each tree, and one more
    Py_ssize_t stack_words


cdef class BitwisePlan:
    cdef Program program
    cdef Arena arena
    cdef readonly Routes routes

    cdef double work(self, Query query) except -1
