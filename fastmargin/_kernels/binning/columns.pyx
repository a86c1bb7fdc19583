"""Let kernels read a matrix or a list of columns in place, whatever the dtypes and strides."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.string cimport strchr


cdef class Columns:
    """A 2-D array, or a list of equally long 1-D ones: native, aligned floats or integers."""

    def __cinit__(self, source):
        cdef Py_buffer* view
        cdef Py_ssize_t j
        cdef Kind kind
        cdef bint listed = isinstance(source, list)
        self.n_columns = len(source) if listed else source.shape[1]
        self.at = <Column*>PyMem_Calloc(self.n_columns + 1, sizeof(Column))
        self.buffers = <Py_buffer*>PyMem_Calloc(listed * self.n_columns + 1, sizeof(Py_buffer))
        if self.at == NULL or self.buffers == NULL:
            raise MemoryError
        if listed:
            for j in range(self.n_columns):
                view = self.borrow(source[j], 1)
                self.at[j] = Column(<char*>view.buf, view.strides[0], kind_of(view))
        else:
            view = self.borrow(source, 2)
            kind = kind_of(view)
            for j in range(self.n_columns):
                self.at[j] = Column(<char*>view.buf + j * view.strides[1], view.strides[0], kind)

    def __dealloc__(self):
        cdef Py_ssize_t j
        for j in range(self.n_buffers):
            PyBuffer_Release(&self.buffers[j])
        PyMem_Free(self.buffers)
        PyMem_Free(self.at)

    cdef Py_buffer* borrow(self, array, int dimensions) except NULL:
        cdef Py_buffer* view = &self.buffers[self.n_buffers]
        PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO)
        self.n_buffers += 1
        if view.ndim != dimensions or (self.n_buffers > 1 and view.shape[0] != self.n_rows):
            raise ValueError("Expected one matrix, or 1-D columns of one length.")
        self.n_rows = view.shape[0]
        return view


cdef Kind kind_of(const Py_buffer* view) except *:
    cdef char code = view.format[0]
    cdef int width = (view.itemsize > 1) + (view.itemsize > 2) + (view.itemsize > 4)
    if view.format[1] == 0:  # a prefix marks a foreign byte order or unaligned data
        if strchr("fd", code):
            return FLOAT32 if view.itemsize == 4 else FLOAT64
        if strchr("bhilq", code):
            return <Kind>(<int>INT8 + width)
        if strchr("?BHILQ", code):
            return <Kind>(<int>UINT8 + width)
    raise TypeError(f"Kernels cannot read the buffer format {view.format.decode()!r}.")
