"""Fit the terms of one tree's leaves, and add them to the rows' scores.

Rows are cut into blocks whose size depends only on the numbers of rows and leaves. A thread sorts a
block by leaf and sums each leaf's part of it, and the parts are merged in order. So the result is
the same on any threads.
"""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.binning.columns cimport Columns
from fastmargin._kernels.binning.compressed cimport Compressed
from fastmargin._kernels.linear_leaves.gather cimport CHUNK, PITCH, Chunk, Source, gather
from fastmargin._kernels.linear_leaves.moments cimport (
    Moments, add_rows, merge, moments_at, moments_size
)
from fastmargin._kernels.linear_leaves.ridge cimport Ridge, solve
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, share_start

cdef enum:
    BLOCK_ROWS = 4096
    BLOCK_ROWS_PER_LEAF = 64
    SOLVING_PER_THREAD = 1 << 13  # sums


cdef struct Job:
    Source source
    Py_ssize_t n_rows
    int n_blocks
    Py_ssize_t n_leaves
    const uint16_t* leaf_of_row
    uint32_t* order  # the rows of each block, by leaf
    uint32_t* bounds  # for each block: where each leaf's rows start in `order`, and three more
    Chunk* chunks  # for each thread
    const double* values
    const int64_t* starts
    const int32_t* columns
    double* coefficients
    double* means
    const float* derivatives
    double* sums  # the moments of each block and leaf
    Py_ssize_t* places  # of each leaf's moments within a block's, and one more
    Ridge ridge
    double* scores
    double factor


def compiled_path():
    return COMPILED_PATH.decode()


cdef class LeafRows:
    """The rows of a table, which it reads in place, grouped by the leaves of one tree at a time."""

    cdef Job job
    cdef Team team
    cdef Arena arena
    cdef object table, bounds
    cdef Py_ssize_t n_columns, most_terms

    def __cinit__(self, table, bint absent_is_missing, Team team not None):
        cdef Py_ssize_t i
        self.team, self.arena = team, Arena()
        if isinstance(table, (np.ndarray, list)):
            self.table = Columns(table)
            self.job.source.dense = (<Columns>self.table).at
        else:
            self.table = Compressed(table.tocsr())
            self.job.source.lines = (<Compressed>self.table).lines
            self.job.source.absent = NAN if absent_is_missing else 0
        self.job.n_rows, self.n_columns = self.table.n_rows, self.table.n_columns
        self.job.order = <uint32_t*>self.arena.take(self.job.n_rows, sizeof(uint32_t))
        self.job.chunks = <Chunk*>self.arena.zeros(team.size, sizeof(Chunk))
        for i in range(team.size if self.job.source.dense == NULL else 0):
            self.job.chunks[i].term_of = <int32_t*>self.arena.zeros(self.n_columns, sizeof(int32_t))

    def group(self, leaf_of_row, Py_ssize_t n_leaves):
        """Take each row's leaf, as uint16. Rows with a number past the last leaf are left out."""
        cdef const uint16_t[::1] leaves = leaf_of_row
        cdef Job* job = &self.job
        cdef Py_ssize_t size = max(BLOCK_ROWS, BLOCK_ROWS_PER_LEAF * n_leaves)
        if leaves.shape[0] != job.n_rows or n_leaves < 1:
            raise ValueError("Expected a leaf for each row.")
        job.n_leaves, job.n_blocks = 0, max(1, (job.n_rows + size - 1) // size)
        self.bounds = np.zeros((job.n_blocks, n_leaves + 3), np.uint32)
        cdef uint32_t[:, ::1] bounds = self.bounds
        job.n_leaves, job.leaf_of_row, job.bounds = n_leaves, &leaves[0], &bounds[0, 0]
        self.team.run_tasks(sort_block, job, job.n_blocks, self.team.size)

    @property
    def n_left_out(self):
        cdef Py_ssize_t block, count = self.job.n_rows
        for block in range(self.job.n_blocks if self.job.n_leaves else 0):
            count -= bounds_of(&self.job, block)[self.job.n_leaves] - bounds_of(&self.job, block)[0]
        return count

    def fit(self, terms, const float[:, ::1] derivatives, double l2, double rate, bint own_level):
        """Write the coefficients and means of `terms`, from a gradient and Hessian for each row.

        `l2` and `rate` allow for the units of those. At its means a leaf gives its value or, with
        `own_level`, the plain Newton step of the rows that have all of its columns.
        """
        cdef Job* job = &self.job
        cdef Arena arena = Arena()
        cdef Py_ssize_t leaf, size = 0
        self.take_terms(terms)
        if derivatives.shape[0] != job.n_rows or derivatives.shape[1] != 2:
            raise ValueError("Expected a gradient and a Hessian for each row.")
        job.places = <Py_ssize_t*>arena.take(job.n_leaves + 1, sizeof(Py_ssize_t))
        for leaf in range(job.n_leaves):
            job.places[leaf] = size
            size += moments_size(job.starts[leaf + 1] - job.starts[leaf])
        job.places[job.n_leaves] = size
        job.sums = <double*>arena.take(job.n_blocks, size * sizeof(double))
        job.derivatives, job.ridge = &derivatives[0, 0], Ridge(l2, rate, own_level)
        self.team.run_tasks(sum_block, job, job.n_blocks, self.team.size)
        size = min(self.team.size, 1 + size * job.n_blocks // SOLVING_PER_THREAD)
        self.team.run_tasks(solve_leaf, job, job.n_leaves, size)

    def add(self, terms, double[::1] scores not None, double factor=1):
        """Add what the leaves give their rows, times a factor."""
        self.take_terms(terms)
        if scores.shape[0] != self.job.n_rows:
            raise ValueError("Expected a score for each row.")
        self.job.scores, self.job.factor = &scores[0], factor
        self.team.run_tasks(add_block, &self.job, self.job.n_blocks, self.team.size)

    cdef int take_terms(self, terms) except -1:
        cdef const double[::1] values = terms.values
        cdef const int64_t[::1] starts = terms.starts
        cdef const int32_t[::1] columns = terms.columns
        cdef double[::1] coefficients = terms.coefficients, means = terms.means
        cdef Job* job = &self.job
        cdef Py_ssize_t leaf, k, n_terms = columns.shape[0], most = 1
        if not values.shape[0] == starts.shape[0] - 1 == job.n_leaves > 0:
            raise ValueError("The terms are not for the leaves that the rows are grouped by.")
        cdef bint fits = coefficients.shape[0] == means.shape[0] == n_terms
        for leaf in range(job.n_leaves):
            fits = fits and 0 <= starts[leaf] <= starts[leaf + 1] <= n_terms
            most = max(most, starts[leaf + 1] - starts[leaf])
            for k in range(starts[leaf] + 1, starts[leaf + 1] if fits else 0):
                fits = fits and 0 <= columns[k] < self.n_columns
        if not fits:
            raise ValueError("The terms do not fit the table.")
        if most > self.most_terms:
            for k in range(self.team.size):
                job.chunks[k].x = <double*>self.arena.zeros(2 * most, PITCH * sizeof(double))
            self.most_terms = 2 * most
        job.values, job.starts, job.columns = &values[0], &starts[0], &columns[0]
        job.coefficients, job.means = &coefficients[0], &means[0]
        return 0


cdef inline uint32_t* bounds_of(const Job* job, Py_ssize_t block) noexcept nogil:
    return job.bounds + block * (job.n_leaves + 3)


cdef inline Moments sums_of(const Job* job, Py_ssize_t block, Py_ssize_t leaf) noexcept nogil:
    cdef double* memory = job.sums + block * job.places[job.n_leaves] + job.places[leaf]
    return moments_at(memory, job.starts[leaf + 1] - job.starts[leaf])


cdef void sort_block(void* context, Py_ssize_t block, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = share_start(job.n_rows, block, job.n_blocks), row, leaf
    cdef Py_ssize_t stop = share_start(job.n_rows, block + 1, job.n_blocks), last = job.n_leaves
    cdef const uint16_t* leaves = job.leaf_of_row
    cdef uint32_t* bounds = bounds_of(job, block)
    cdef uint32_t* order = job.order
    cdef uint32_t place
    for row in range(first, stop):
        bounds[min(<Py_ssize_t>leaves[row], last) + 2] += 1
    bounds[0] = bounds[1] = first
    for leaf in range(last):
        bounds[leaf + 2] += bounds[leaf + 1]
    for row in range(first, stop):
        leaf = min(<Py_ssize_t>leaves[row], last)
        place = bounds[leaf + 1]
        bounds[leaf + 1], order[place] = place + 1, row


cdef void sum_block(void* context, Py_ssize_t block, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const uint32_t* bounds = bounds_of(job, block)
    cdef Chunk chunk = job.chunks[member.rank]
    cdef Py_ssize_t leaf, first, n_terms, at, count
    memset(sums_of(job, block, 0).count, 0, job.places[job.n_leaves] * sizeof(double))
    for leaf in range(job.n_leaves):
        first, n_terms = job.starts[leaf], job.starts[leaf + 1] - job.starts[leaf]
        if n_terms > 32 and interrupted(member):
            return
        at = bounds[leaf]
        while n_terms and at < bounds[leaf + 1]:
            count = min(CHUNK, bounds[leaf + 1] - at)
            gather(&job.source, job.columns + first, n_terms, job.order + at, count, chunk)
            add_rows(
                sums_of(job, block, leaf), n_terms, chunk.x, job.derivatives, job.order + at, count
            )
            at += count


cdef void solve_leaf(void* context, Py_ssize_t leaf, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = job.starts[leaf], n_terms = job.starts[leaf + 1] - first, block
    cdef Moments sums = sums_of(job, 0, leaf)
    if n_terms == 0:
        return
    for block in range(1, job.n_blocks):
        merge(sums, sums_of(job, block, leaf), n_terms)
    solve(sums, n_terms, job.ridge, job.values[leaf], job.coefficients + first, job.means + first)


cdef void add_block(void* context, Py_ssize_t block, Member* member) noexcept nogil:
    """Each row's sum has the order that it has in a prediction."""
    cdef const Job* job = <Job*>context
    cdef const uint32_t* bounds = bounds_of(job, block)
    cdef Chunk chunk = job.chunks[member.rank]
    cdef double totals[CHUNK]
    cdef Py_ssize_t leaf, first, n_terms, at, count, k, i
    cdef const uint32_t* rows
    cdef double* scores = job.scores
    cdef double value, coefficient, factor = job.factor
    for leaf in range(job.n_leaves):
        first, n_terms = job.starts[leaf], job.starts[leaf + 1] - job.starts[leaf]
        at, value = bounds[leaf], job.values[leaf]
        while at < bounds[leaf + 1]:
            rows, count = job.order + at, min(CHUNK, bounds[leaf + 1] - at)
            gather(&job.source, job.columns + first, n_terms, rows, count, chunk)
            coefficient = job.coefficients[first] if n_terms else value
            for i in range(count):
                totals[i] = coefficient
            for k in range(1, n_terms):
                coefficient = job.coefficients[first + k]
                for i in range(count):
                    totals[i] += coefficient * chunk.x[k * PITCH + i]
            for i in range(count):
                totals[i] = factor * (totals[i] if totals[i] - totals[i] == 0 else value)
            for i in range(count):
                scores[rows[i]] += totals[i]
            at += count
