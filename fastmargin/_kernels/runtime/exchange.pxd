# How a kernel hands its own memory to `Cluster.combine`.

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory

cdef enum Exchange:
    SUM_INT32, SUM_INT64, MAX_INT64, MAX_UINT64


cdef inline int combine_across(cluster, void* data, Py_ssize_t count, Exchange how) except -1:
    """Replace this machine's integers by those of all machines, combined."""
    view = PyMemoryView_FromMemory(<char*>data, count * (4 if how == SUM_INT32 else 8), PyBUF_WRITE)
    code = "i" if how == SUM_INT32 else "Q" if how == MAX_UINT64 else "q"
    if count:  # an empty view cannot be cast
        cluster.combine(view.cast(code), "max" if how in (MAX_INT64, MAX_UINT64) else "sum")
    return 0
