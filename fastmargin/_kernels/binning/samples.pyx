"""What binning needs to know of a table: each column's extremes, and its values in a sample."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastmargin._kernels.binning.bin_edges cimport (
    HAS_MINUS_INFINITY, HAS_NAN, HAS_PLUS_INFINITY, HIGH, N_EXTREMES, NEGATED_LOW
)
from fastmargin._kernels.binning.columns cimport FLOAT32, FLOAT64, Column, Columns, read_values
from fastmargin._kernels.binning.compressed cimport (
    Compressed, Lines, count_parts, entry_column, entry_index, entry_row, entry_value, first_line,
    line_start
)
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.team cimport Member, Team, call_python, interrupted, share_start

cdef enum:
    TILE = 256  # rows read at a time, so that neighbouring columns find theirs in the cache
    VALUES_PER_THREAD = 50000
    SAMPLE_KEY = 0x62696E73


def draw_rows(Py_ssize_t n_rows, const uint32_t[::1] row_ids, uint64_t chance):
    """Draw each row by its global number, with a probability of `chance` in 2 ** 32."""
    cdef uint8_t[::1] is_drawn = np.empty(n_rows, np.uint8)
    cdef bint renumbered = row_ids is not None
    cdef Py_ssize_t row
    if renumbered and row_ids.shape[0] != n_rows:
        raise ValueError(f"There are {row_ids.shape[0]} row numbers for {n_rows} rows.")
    with nogil:
        for row in range(n_rows):
            is_drawn[row] = (
                derive_key(SAMPLE_KEY, row_ids[row] if renumbered else row) >> 32 < chance
            )
    return np.flatnonzero(is_drawn.base.view(bool)).astype(np.int32)


def run_tasks(function, Py_ssize_t count, Team team not None):
    """Call `function(task)` on the team's threads. It should release the GIL for its work."""
    team.run_tasks(call_python, <void*>function, count, count)


cdef inline void note(double* extremes, double value) noexcept nogil:
    if -INFINITY < value < INFINITY:
        extremes[<int>NEGATED_LOW] = max(extremes[<int>NEGATED_LOW], -value)
        extremes[<int>HIGH] = max(extremes[<int>HIGH], value)
    elif value != value:
        extremes[<int>HAS_NAN] = 1
    else:
        extremes[HAS_PLUS_INFINITY if value > 0 else HAS_MINUS_INFINITY] = 1


cdef inline void note_tile(double* extremes, const double* values, int count) noexcept nogil:
    # Few tiles hold news, and counting those values vectorises where a running maximum does not.
    cdef double low = -extremes[<int>NEGATED_LOW], high = extremes[<int>HIGH]
    cdef int64_t inside = 0, missing = 0
    cdef int i
    for i in range(count):
        inside += (values[i] >= low) & (values[i] <= high)
    if inside < count and extremes[<int>HAS_NAN]:
        for i in range(count):
            missing += values[i] != values[i]
    if inside + missing < count:
        for i in range(count):
            note(extremes, values[i])


cdef object no_extremes(shape):
    extremes = np.zeros((*shape, N_EXTREMES))
    extremes[..., NEGATED_LOW] = extremes[..., HIGH] = -np.inf
    return extremes


cdef struct DenseScan:
    const Column* columns
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    double* extremes  # for each thread and column


cdef void dense_extremes_job(void* context, Member* member) noexcept nogil:
    cdef DenseScan* scan = <DenseScan*>context
    cdef double* extremes = scan.extremes + member.rank * scan.n_columns * N_EXTREMES
    cdef Py_ssize_t j, row = share_start(scan.n_rows, member.rank, member.size)
    cdef Py_ssize_t stop = share_start(scan.n_rows, member.rank + 1, member.size)
    cdef double values[TILE]
    cdef int count
    while row < stop and not interrupted(member):
        count = min(stop - row, <Py_ssize_t>TILE)
        for j in range(scan.n_columns):
            read_values(&scan.columns[j], row, count, values)
            note_tile(extremes + j * N_EXTREMES, values, count)
        row += count


def dense_extremes(Columns table not None, Team team not None):
    """A row for each column, laid out as in bin_edges.pxd."""
    cdef Py_ssize_t useful = min(
        table.n_rows // TILE, table.n_rows * table.n_columns // VALUES_PER_THREAD
    )
    cdef int n_threads = max(1, min(team.size, useful))
    extremes = no_extremes((n_threads, table.n_columns))
    cdef double[:, :, ::1] out = extremes
    cdef DenseScan scan = DenseScan(table.at, table.n_rows, table.n_columns, &out[0, 0, 0])
    team.run(dense_extremes_job, &scan, n_threads)
    return extremes.max(axis=0)


cdef struct SparseScan:
    Lines lines
    Py_ssize_t n_columns
    int parts
    int64_t* counts  # for each part of the lines and each column
    double* extremes  # likewise, or NULL
    const uint8_t* sampled  # by row


cdef void scan_entries(void* context, Py_ssize_t part, Member* member) noexcept nogil:
    cdef SparseScan scan = (<SparseScan*>context)[0]
    cdef Lines* lines = &scan.lines
    cdef Py_ssize_t line, cell, stop = first_line(lines, part + 1, scan.parts)
    cdef int64_t entry
    for line in range(first_line(lines, part, scan.parts), stop):
        if line % 64 == 0 and interrupted(member):
            return
        if lines.are_rows and not scan.sampled[line]:
            continue
        for entry in range(line_start(lines, line), line_start(lines, line + 1)):
            cell = part * scan.n_columns + entry_column(lines, line, entry)
            scan.counts[cell] += scan.sampled[entry_row(lines, line, entry)]
            if scan.extremes:
                note(scan.extremes + cell * N_EXTREMES, entry_value(lines, entry))


cdef object scan_sparse(Compressed table, rows, int parts, double* extremes, Team team):
    cdef int64_t[:, ::1] counts = np.zeros((parts, table.n_columns), np.int64)
    cdef const uint8_t[::1] sampled = row_mask(table, rows)
    cdef SparseScan scan = SparseScan(
        table.lines, table.n_columns, parts, &counts[0, 0], extremes, &sampled[0]
    )
    team.run_tasks(scan_entries, &scan, parts, parts)
    return counts.base.sum(axis=0)


def count_entries(Compressed table not None, rows, Team team not None):
    """Each column's stored entries among `rows` (None for all)."""
    return scan_sparse(table, rows, count_parts(table, team.active), NULL, team)


def sparse_extremes(Compressed table not None, bint absent_is_missing, Team team not None):
    cdef int parts = count_parts(table, team.active)
    cdef double[:, :, ::1] out = no_extremes((parts, table.n_columns))
    cdef const int64_t[::1] counts = scan_sparse(table, None, parts, &out[0, 0, 0], team)
    cdef double absent = np.nan if absent_is_missing else 0.0
    cdef Py_ssize_t j
    for j in range(table.n_columns):
        if counts[j] < table.n_rows:
            note(&out[0, j, 0], absent)
    return out.base.max(axis=0)


cdef int check_within(indices, Py_ssize_t limit) except -1:
    if indices is not None and len(indices) and not 0 <= indices.min() <= indices.max() < limit:
        raise ValueError("A row or column is outside the table.")
    return 0


cdef inline double value_at(const Column* column, Py_ssize_t row) noexcept nogil:
    cdef double value
    if column.kind == FLOAT32:
        return (<const float*>(column.data + row * column.stride))[0]
    if column.kind == FLOAT64:
        return (<const double*>(column.data + row * column.stride))[0]
    read_values(column, row, 1, &value)
    return value


def copy_dense(
    Columns table not None, rows, columns, const int64_t[::1] bounds, floating[::1] out
):
    """Write the `rows` (None for all) of each of `columns` to `out`, from its bound on."""
    cdef const int32_t[::1] row_at = rows, column_at = columns
    cdef Py_ssize_t n_rows = table.n_rows if rows is None else len(rows)
    cdef Py_ssize_t i, j, count, start = 0
    cdef bint every_row = rows is None
    cdef double values[TILE]
    cdef Column column
    cdef floating* target
    check_within(rows, table.n_rows)
    check_within(columns, table.n_columns)
    check_bounds(bounds, column_at.shape[0], out.shape[0], n_rows)
    with nogil:
        while start < n_rows:
            count = min(n_rows - start, <Py_ssize_t>TILE)
            for j in range(column_at.shape[0]):
                column, target = table.at[column_at[j]], &out[bounds[j] + start]
                if every_row:
                    read_values(&column, start, count, values)
                    for i in range(count):
                        target[i] = <floating>values[i]
                else:
                    for i in range(count):
                        target[i] = <floating>value_at(&column, row_at[start + i])
            start += count


cdef int check_bounds(
    const int64_t[::1] bounds, Py_ssize_t count, Py_ssize_t size, Py_ssize_t least_length
) except -1:
    cdef Py_ssize_t j
    cdef bint valid = bounds.shape[0] == count + 1 and bounds[0] >= 0 and bounds[count] <= size
    for j in range(count * valid):
        valid &= bounds[j + 1] - bounds[j] >= least_length
    if not valid:
        raise ValueError("The bounds do not fit the sample.")
    return 0


cdef object row_mask(Compressed table, rows):
    check_within(rows, table.n_rows)
    mask = np.full(table.n_rows, rows is None, np.uint8)
    if rows is not None:
        mask[rows] = 1
    return mask


cdef inline int64_t first_entry(const Lines* lines, Py_ssize_t line, int64_t index) noexcept nogil:
    """The line's first entry at or after `index`, or its end."""
    cdef int64_t half, entry = line_start(lines, line)
    cdef int64_t length = line_start(lines, line + 1) - entry
    while length > 1:
        half = length // 2
        entry += half * (entry_index(lines, entry + half - 1) < index)
        length -= half
    return entry + <int>(length > 0 and entry_index(lines, entry) < index)


def copy_sparse(
    Compressed table not None, rows, columns, const int64_t[::1] bounds, floating[::1] out
):
    """As `copy_dense`, for the stored entries of increasing `columns`."""
    check_within(columns, table.n_columns)
    check_bounds(bounds, len(columns), out.shape[0], 0)
    if not len(columns):
        return
    cdef Py_ssize_t line, first = columns.min(), last = columns.max()
    cursors, ends = np.zeros((2, last + 1 - first), np.int64)  # equal where a column is unwanted
    cursors[columns - first], ends[columns - first] = bounds[:len(columns)], bounds[1:]
    cdef int64_t[::1] cursor = cursors, end = ends
    cdef const uint8_t[::1] sampled = row_mask(table, rows)
    cdef Lines lines = table.lines
    cdef int64_t entry, j
    with nogil:
        if lines.are_rows:
            for line in range(lines.count):
                if not sampled[line]:
                    continue
                for entry in range(first_entry(&lines, line, first), line_start(&lines, line + 1)):
                    j = entry_index(&lines, entry) - first
                    if <uint64_t>j > <uint64_t>(last - first):
                        break
                    if cursor[j] < end[j]:
                        out[cursor[j]] = <floating>entry_value(&lines, entry)
                        cursor[j] += 1
        else:
            for j in range(last + 1 - first):
                line = first + j
                for entry in range(line_start(&lines, line), line_start(&lines, line + 1)):
                    if sampled[entry_index(&lines, entry)] and cursor[j] < end[j]:
                        out[cursor[j]] = <floating>entry_value(&lines, entry)
                        cursor[j] += 1
