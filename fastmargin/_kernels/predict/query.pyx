"""One call's question to a model: which rows, and which of its trees."""

import numpy as np

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
)
from libc.math cimport NAN

cdef type ndarray = np.ndarray


cdef class Query:
    """The rows of a table, read in place, for the trees from `start` to `stop`. Use it once."""

    def __cinit__(
        self, Routes routes not None, table, Py_ssize_t start, Py_ssize_t stop,
        bint absent_is_missing, bint single=False,
    ):
        routes.check_range(start, stop)
        self.routes, self.arena = routes, Arena.__new__(Arena)
        self.rows.map, self.rows.first_tree, self.rows.stop_tree = &routes.map, start, stop
        self.rows.absent, self.rows.single = NAN if absent_is_missing else 0, single
        if isinstance(table, (ndarray, list)):
            self.columns = Columns.__new__(Columns, table)
            self.rows.dense, self.n_rows = self.columns.at, self.columns.n_rows
            n_columns = self.columns.n_columns
        else:
            self.compressed = Compressed(table.tocsr(), check_indices=False)
            self.rows.lines, self.rows.n_entries = self.compressed.lines, self.compressed.n_entries
            self.n_rows, n_columns = self.compressed.n_rows, self.compressed.n_columns
        if n_columns != routes.n_columns:
            raise ValueError(f"The model reads {routes.n_columns} columns, but got {n_columns}.")
        self.rows.count = self.n_rows
        self.find_wanted()

    def __dealloc__(self):
        PyBuffer_Release(&self.result)
        PyBuffer_Release(&self.base)

    cdef int find_wanted(self) except -1:
        cdef Rows* rows = &self.rows
        cdef const Map* map = rows.map
        cdef Py_ssize_t i
        cdef bint every = rows.stop_tree - rows.first_tree == map.n_trees
        rows.wanted = <int32_t*>self.arena.zeros(map.n_slots, sizeof(int32_t))
        if not every:
            for i in range(map.first_split[rows.first_tree], map.first_split[rows.stop_tree]):
                rows.wanted[map.splits[i].slot] = True
        if not every and map.terms.starts != NULL:
            for i in range(
                map.terms.starts[map.first_node[rows.first_tree]],
                map.terms.starts[map.first_node[rows.stop_tree]],
            ):
                if map.terms.slots[i] >= 0:
                    rows.wanted[map.terms.slots[i]] = True
        for i in range(map.n_slots):
            if every or rows.wanted[i]:
                rows.wanted[rows.n_wanted] = i
                rows.n_wanted += 1
        return 0

    cdef void* writable(self, array, bint floats, tuple row_shape) except? NULL:
        """The memory of the array for the answer: float64 if `floats`, or else int32."""
        cdef Py_buffer* view = &self.result
        cdef Py_ssize_t i
        PyBuffer_Release(view)
        PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | PyBUF_WRITABLE)
        cdef bint fits = (
            view.ndim == len(row_shape) + 1
            and view.shape[0] == self.n_rows
            and view.itemsize == (8 if floats else 4)
            and (view.format[0] == b"d" if floats else view.format[0] in b"il")
        )
        for i in range(len(row_shape)):
            fits = fits and view.shape[i + 1] == row_shape[i]
        if not fits:
            dtype = "float64" if floats else "int32"
            raise ValueError(f"Expected a {dtype} array of shape {(self.n_rows, *row_shape)}.")
        return view.buf

    cdef const double* base_scores(self, base) except? NULL:
        """One float64 for each output, or NULL for None."""
        if base is None:
            return NULL
        PyBuffer_Release(&self.base)
        PyObject_GetBuffer(base, &self.base, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
        if self.base.format[0] != b"d" or self.base.len != 8 * self.rows.map.n_outputs:
            raise ValueError(f"Expected {self.rows.map.n_outputs} float64 base scores.")
        return <const double*>self.base.buf
