"""Let kernels read a CSR or CSC matrix in place, whatever the widths of its arrays."""

import numpy as np


cdef class Compressed:
    def __cinit__(self, matrix):
        if matrix.format not in ("csr", "csc") or matrix.dtype not in (np.float32, np.float64):
            raise TypeError("Expected a CSR or CSC matrix of float32 or float64.")
        self.arrays = [
            np.ascontiguousarray(part) for part in (matrix.indptr, matrix.indices, matrix.data)
        ]
        starts, indices, values = self.arrays
        self.n_rows, self.n_columns = matrix.shape
        self.n_entries = starts[len(starts) - 1]
        are_rows = matrix.format == "csr"
        count, length = matrix.shape if are_rows else matrix.shape[::-1]
        used = indices[:self.n_entries]
        if (
            len(starts) != count + 1
            or starts[0] != 0
            or (starts[1:] < starts[:count]).any()
            or min(len(indices), len(values)) < self.n_entries
            or min(starts.itemsize, indices.itemsize) < 4
            or (self.n_entries and not 0 <= used.min() <= used.max() < length)
        ):
            raise ValueError("The arrays of the sparse matrix do not fit its shape.")
        self.lines = Lines(
            count,
            address(starts),
            address(indices),
            address(values),
            are_rows,
            starts.itemsize == 8,
            indices.itemsize == 8,
            values.itemsize == 8,
        )


cdef const void* address(array) except? NULL:
    return <const void*><size_t>array.ctypes.data
