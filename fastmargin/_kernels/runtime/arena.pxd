cdef class Arena:
    cdef list blocks

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef int extend(self, void* pointer, Py_ssize_t kept, Py_ssize_t count, size_t size) except -1
