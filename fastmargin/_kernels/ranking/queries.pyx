"""The rows of each query, and the batches of queries that threads take in turn."""

import numpy as np

from libc.stdlib cimport free, malloc

cdef enum:
    ROWS_PER_THREAD = 512
    CACHE_LINE = 64


cdef struct Pass:
    const int32_t* rows
    const uint32_t* ids
    const int64_t* starts
    const int64_t* batch_starts
    BatchStep step
    void* context
    size_t row_bytes
    bint lacks_memory


cdef class Queries:
    """Query q has `rows[starts[q]:starts[q + 1]]`. No query may be longer than the one before."""

    def __cinit__(
        self, const int32_t[::1] rows not None, const int64_t[::1] starts not None,
        const uint32_t[::1] ids=None,
    ):
        listed, sizes = np.asarray(rows), np.diff(starts)
        if not len(starts) or starts[0] or sizes.sum() != len(listed) or (sizes < 1).any():
            raise ValueError("The queries must divide the rows among them, and none may be empty.")
        if (np.diff(sizes) > 0).any() or ((listed < 0) | (listed >= len(listed))).any():
            raise ValueError("The queries must be in falling order of size, and list real rows.")
        if ids is not None and len(ids) != len(listed):
            raise ValueError("There must be an id for each row.")
        self.ids = ids
        self.rows, self.starts, self.n_rows, self.n_queries = rows, starts, len(listed), len(sizes)
        self.batch_starts = np.zeros(self.n_queries + 1, np.int64)
        cdef Py_ssize_t n_batches = 0, first = 0
        while first < self.n_queries:
            first += batch_size(&starts[first], self.n_queries - first)
            n_batches += 1
            self.batch_starts[n_batches] = first
        self.batch_starts = self.batch_starts[:n_batches + 1]

    cdef int run(self, Team team, BatchStep step, void* context, size_t row_bytes) except -1:
        """Each batch may take `row_bytes` for each row, as if all its queries were the longest."""
        cdef Pass work = Pass(
            &self.rows[0], NULL, &self.starts[0], &self.batch_starts[0], step, context, row_bytes,
            False,
        )
        if self.ids is not None:
            work.ids = &self.ids[0]
        cdef Py_ssize_t n_batches = self.batch_starts.shape[0] - 1
        team.run_tasks(run_batch, &work, n_batches, 1 + self.n_rows // ROWS_PER_THREAD)
        if work.lacks_memory:
            raise MemoryError
        return 0

    cdef const double* by_row(self, const double[::1] values) except NULL:
        if values is None or values.shape[0] != self.n_rows:
            raise ValueError(f"The queries need a value for each of their {self.n_rows} rows.")
        return &values[0]


cdef int batch_size(const int64_t* starts, Py_ssize_t n_left) noexcept:
    cdef int64_t longest = starts[1] - starts[0]
    cdef int count = 1
    while count < min(n_left, <int>LANES) and 2 * (starts[count + 1] - starts[count]) >= longest:
        count += 1
    return count if longest <= LONGEST_IN_BATCH else 1


cdef void run_batch(void* context, Py_ssize_t index, Member* member) noexcept nogil:
    cdef Pass* work = <Pass*>context
    cdef Batch batch
    cdef Py_ssize_t number, start, first = work.batch_starts[index]
    batch.count, batch.member = <int>(work.batch_starts[index + 1] - first), member
    for number in range(first, first + batch.count):
        start = work.starts[number]
        batch.queries[number - first] = Query(
            number, start, work.starts[number + 1] - start, work.rows + start, work.ids
        )
    cdef size_t n_rows = padded(batch.queries[0].size) * (LANES if has_one_lane(&batch) else 1)
    cdef char* memory = <char*>malloc(n_rows * work.row_bytes + CACHE_LINE)
    if memory == NULL:
        work.lacks_memory = True
        return
    batch.free = memory + (CACHE_LINE - <size_t>memory % CACHE_LINE)
    work.step(work.context, &batch)
    free(memory)
