"""A margin loss as the kernels see it: a family, a width and perhaps a table of cubics."""

import numpy as np

from libc.stdint cimport uint64_t

from fastmargin._kernels.runtime.elementary cimport bits_of, real_of

CELLS_PER_DOUBLING = 1 << CELL_BITS
MOST_CELLS = 64 << CELL_BITS


cdef class Curve:
    def __cinit__(self, Family family, double width=1, cubics=None, double scale=1):
        cdef const double[:, :, ::1] table
        self.shape = Shape(family, width, 1 / width, NULL, 1 / width / scale, 1, 0)
        if not LOGISTIC <= family <= TABLE:
            raise ValueError(f"There is no family of losses numbered {<int>family}.")
        if family != TABLE:
            return
        table = self.cubics = np.array(cubics, np.float64, order="C")
        if not 1 < table.shape[0] <= MOST_CELLS + 1 or self.cubics.shape[1:] != (PIECES, 4):
            raise ValueError(f"A table of cubics cannot have the shape {self.cubics.shape}.")
        self.shape.cubics = &table[0, 0, 0]
        self.shape.cells = table.shape[0] - 1
        self.shape.table_end = knot(self.shape.cells)


cdef double knot(uint64_t index) noexcept:
    return real_of(bits_of(1) + (index << (52 - CELL_BITS)))


def knots(Py_ssize_t cells):
    """Where a table's cells start and end, in units of its scale."""
    return np.array([knot(index) - 1 for index in range(cells + 1)])
