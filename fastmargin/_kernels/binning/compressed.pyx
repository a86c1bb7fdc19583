"""Let kernels read a CSR or CSC matrix in place, whatever the widths of its arrays."""

import numpy as np

from fastmargin._kernels.binning.columns cimport FLOAT32, FLOAT64, INT32, INT64, Column, Columns


cdef class Compressed:
    """Checking the indices takes a pass over them. A reader that bounds each one may skip that."""

    def __cinit__(self, matrix, bint check_indices=True):
        if matrix.format not in ("csr", "csc"):
            raise TypeError("Expected a CSR or CSC matrix.")
        parts = (matrix.indptr, matrix.indices, matrix.data)
        self.borrowed = [Columns([np.require(part, requirements="CA")]) for part in parts]
        cdef Column starts = (<Columns>self.borrowed[0]).at[0]
        cdef Column indices = (<Columns>self.borrowed[1]).at[0]
        cdef Column values = (<Columns>self.borrowed[2]).at[0]
        if {starts.kind, indices.kind} - {INT32, INT64} or values.kind not in (FLOAT32, FLOAT64):
            raise TypeError("A sparse table needs float values and 32- or 64-bit indices.")
        self.n_rows, self.n_columns = matrix.shape
        are_rows = matrix.format == "csr"
        count, length = matrix.shape if are_rows else matrix.shape[::-1]
        self.lines = Lines(
            count, starts.data, indices.data, values.data, are_rows,
            starts.kind == INT64, indices.kind == INT64, values.kind == FLOAT64,
        )
        fits = len(matrix.indptr) == count + 1
        self.n_entries = line_start(&self.lines, count) if fits else 0
        fits &= 0 <= self.n_entries <= min(len(matrix.indices), len(matrix.data))
        if fits and check_indices:
            used = matrix.indices[:self.n_entries]
            fits = matrix.indptr[0] == 0 and (matrix.indptr[1:] >= matrix.indptr[:count]).all()
            fits &= not len(used) or 0 <= used.min() <= used.max() < length
        if not fits:
            raise ValueError("The arrays of the sparse matrix do not fit its shape.")
