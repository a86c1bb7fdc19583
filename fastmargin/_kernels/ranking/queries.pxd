from libc.stdint cimport int32_t, int64_t, uint32_t

from fastmargin._kernels.runtime.team cimport Member, Team


cdef enum:
    LANES = 16  # queries in a batch, and floats in the widest vector
    LONGEST_IN_BATCH = 512


cdef struct Query:
    Py_ssize_t number
    Py_ssize_t start  # of its part of any array that is in the queries' order
    Py_ssize_t size
    const int32_t* rows
    const uint32_t* ids  # by row, or NULL


cdef struct Batch:  # one query, or several short ones of like size with the longest first
    Query queries[LANES]
    int count
    char* free  # the batch's scratch memory, from where it is not yet taken
    Member* member

ctypedef void (*BatchStep)(void* context, Batch* batch) noexcept nogil


cdef class Queries:
    cdef readonly Py_ssize_t n_rows, n_queries
    cdef const int32_t[::1] rows
    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] ids
    cdef int64_t[::1] batch_starts

    cdef int run(self, Team team, BatchStep step, void* context, size_t row_bytes) except -1
    cdef const double* by_row(self, const double[::1] values) except NULL


cdef inline uint32_t id_at(const Query* query, Py_ssize_t place) noexcept nogil:
    """The number that keys a row's random draws, on whichever machine it is."""
    return query.rows[place] if query.ids == NULL else query.ids[query.rows[place]]


cdef inline bint has_one_lane(const Batch* batch) noexcept nogil:
    """For each query. Its own size alone decides, since this fixes the order of its sums."""
    return batch.queries[0].size <= LONGEST_IN_BATCH


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    return (size + LANES - 1) // LANES * LANES


cdef inline void* take(Batch* batch, Py_ssize_t rows, size_t row_bytes) noexcept nogil:
    """Scratch memory for whole vectors of so many rows."""
    cdef char* taken = batch.free
    batch.free += padded(rows) * row_bytes
    return taken
