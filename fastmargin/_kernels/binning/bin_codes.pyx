"""Replace each value of a table by the number of its bin."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from fastmargin._kernels.binning.columns cimport Column, Columns, read_values
from fastmargin._kernels.binning.compressed cimport (
    Compressed, Lines, count_parts, entry_column, entry_row, entry_value, first_line, line_start
)
from fastmargin._kernels.binning.missing cimport NAN_ALONE, ZERO_TOO, Missing, is_zero, missing_of
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted

cdef enum:
    LANES = 8  # searches that run side by side, to hide each other's latency
    TILE = 512  # rows of one task, a multiple of LANES
    TILE_FEATURES = 32
    VALUES_PER_THREAD = 10000


cdef struct Features:
    Py_ssize_t count
    const int32_t* columns
    const uint8_t* is_categorical
    const int64_t* offsets
    const double* edges
    Missing missing
    bint has_rare_levels


cdef Features read_bins(bins, Py_ssize_t n_columns) except *:
    """Valid for as long as `bins` lives."""
    cdef const int32_t[::1] columns = bins.columns
    cdef const uint8_t[::1] is_categorical = bins.is_categorical.view(np.uint8)
    cdef const int64_t[::1] offsets = bins.offsets
    cdef const double[::1] edges = bins.upper_edges
    cdef Py_ssize_t f, count = columns.shape[0]
    cdef bint valid = is_categorical.shape[0] == count and offsets.shape[0] == count + 1
    valid = valid and offsets[0] == 0 and offsets[count] == edges.shape[0]
    for f in range(count * valid):
        valid &= 0 <= columns[f] < n_columns and 2 <= offsets[f + 1] - offsets[f] <= 65536
    if not valid:
        raise ValueError("The bins do not fit the table.")
    return Features(
        count, &columns[0], &is_categorical[0], &offsets[0], &edges[0], missing_of(bins),
        np.isnan(bins.upper_edges).any(),
    )


cdef inline Py_ssize_t value_bins(const Features* features, Py_ssize_t f) noexcept nogil:
    return features.offsets[f + 1] - features.offsets[f] - 1


cdef inline uint16_t level_bin(double code, Py_ssize_t n_levels) noexcept nogil:
    return <uint16_t>(<int>code + 1) if 0 <= code < n_levels else 0


cdef inline uint16_t unless_rare(const double* edges, uint16_t code) noexcept nogil:
    return code if edges[code] == edges[code] else 0


cdef inline double as_read(double value, Missing missing) noexcept nogil:
    if missing == ZERO_TOO:
        return NAN if is_zero(value) else value
    return value if missing == NAN_ALONE or value == value else 0


cdef inline uint16_t bin_of(const Features* features, Py_ssize_t f, double value) noexcept nogil:
    cdef const double* edges = features.edges + features.offsets[f]
    cdef Py_ssize_t half, below = 0, length = value_bins(features, f)
    if features.is_categorical[f]:
        return unless_rare(edges, level_bin(value, length))
    value = as_read(value, features.missing)
    while length > 1:
        half = length >> 1
        below += half * (value > edges[below + half])
        length -= half
    return <uint16_t>(below + (value == value))


cdef inline void search_lanes(
    const double* edges, Py_ssize_t length, const double* values, uint16_t* out
) noexcept nogil:
    cdef Py_ssize_t below[LANES]
    cdef Py_ssize_t k, half, further
    for k in range(LANES):
        below[k] = 0
    while length > 1:
        half = length >> 1
        for k in range(LANES):
            further = below[k] + half
            below[k] = further if values[k] > edges[further] else below[k]
        length -= half
    for k in range(LANES):
        out[k] = <uint16_t>(below[k] + (values[k] == values[k]))


cdef struct DenseJob:
    Features features
    const Column* columns
    Py_ssize_t n_rows
    const size_t* addresses  # of each feature's codes


cdef void code_tile(const DenseJob* job, Py_ssize_t f, Py_ssize_t row) noexcept nogil:
    cdef double values[TILE]
    cdef uint16_t codes[TILE]
    cdef Py_ssize_t i, count = min(job.n_rows - row, <Py_ssize_t>TILE)
    cdef Py_ssize_t length = value_bins(&job.features, f), whole = count - count % LANES
    cdef const double* edges = job.features.edges + job.features.offsets[f]
    cdef uint8_t* narrow = <uint8_t*>job.addresses[f]
    cdef uint16_t* wide = <uint16_t*>job.addresses[f]
    read_values(&job.columns[job.features.columns[f]], row, count, values)
    if job.features.is_categorical[f]:
        for i in range(count):
            codes[i] = level_bin(values[i], length)
        for i in range(count * job.features.has_rare_levels):
            codes[i] = unless_rare(edges, codes[i])
    else:
        for i in range(whole * (job.features.missing != NAN_ALONE)):
            values[i] = as_read(values[i], job.features.missing)
        for i in range(whole // LANES):
            search_lanes(edges, length, &values[i * LANES], &codes[i * LANES])
        for i in range(whole, count):
            codes[i] = bin_of(&job.features, f, values[i])
    if length < 256:
        for i in range(count):
            narrow[row + i] = <uint8_t>codes[i]
    else:
        for i in range(count):
            wide[row + i] = codes[i]


cdef void code_tiles(void* context, Py_ssize_t task, Member* member) noexcept nogil:
    cdef const DenseJob* job = <DenseJob*>context
    cdef Py_ssize_t n_tiles = (job.n_rows + TILE - 1) // TILE
    cdef Py_ssize_t f, first = task // n_tiles * TILE_FEATURES
    for f in range(first, min(first + TILE_FEATURES, job.features.count)):
        code_tile(job, f, task % n_tiles * TILE)


def code_dense(Columns table not None, bins, Team team not None):
    """A contiguous array for each feature: uint8 up to 256 bins, else uint16."""
    cdef Features features = read_bins(bins, table.n_columns)
    cdef size_t[::1] addresses = np.empty(features.count, np.uintp)
    cdef uint8_t[::1] raw
    cdef Py_ssize_t f
    codes = []
    for f in range(features.count):
        dtype = np.uint8 if value_bins(&features, f) < 256 else np.uint16
        codes.append(np.empty(table.n_rows, dtype))
        raw = codes[f].view(np.uint8)
        addresses[f] = <size_t>&raw[0]
    cdef DenseJob job = DenseJob(features, table.at, table.n_rows, &addresses[0])
    n_tasks = len(range(0, table.n_rows, TILE)) * len(range(0, features.count, TILE_FEATURES))
    team.run_tasks(code_tiles, &job, n_tasks, table.n_rows * features.count // VALUES_PER_THREAD)
    return codes


cdef struct SparseJob:
    Features features
    Lines lines
    const int32_t* feature_of  # for each column, or -1
    const uint16_t* defaults
    uint16_t* entry_codes  # in the order of the matrix
    int parts
    int64_t* cursors  # for each part of the lines and each feature
    int32_t* rows
    uint16_t* codes


cdef void code_entries(void* context, Py_ssize_t part, Member* member) noexcept nogil:
    """The cursors count the entries outside the default bins."""
    cdef SparseJob job = (<SparseJob*>context)[0]
    cdef int64_t* counts = job.cursors + part * job.features.count
    cdef Py_ssize_t line, f, stop = first_line(&job.lines, part + 1, job.parts)
    cdef int64_t entry
    for line in range(first_line(&job.lines, part, job.parts), stop):
        if line % 64 == 0 and interrupted(member):
            return
        for entry in range(line_start(&job.lines, line), line_start(&job.lines, line + 1)):
            f = job.feature_of[entry_column(&job.lines, line, entry)]
            if f >= 0:
                job.entry_codes[entry] = bin_of(&job.features, f, entry_value(&job.lines, entry))
                counts[f] += job.entry_codes[entry] != job.defaults[f]


cdef void place_entries(void* context, Py_ssize_t part, Member* member) noexcept nogil:
    """Move those entries to their cursors."""
    cdef SparseJob job = (<SparseJob*>context)[0]
    cdef int64_t* cursors = job.cursors + part * job.features.count
    cdef Py_ssize_t line, f, stop = first_line(&job.lines, part + 1, job.parts)
    cdef int64_t entry
    for line in range(first_line(&job.lines, part, job.parts), stop):
        if line % 64 == 0 and interrupted(member):
            return
        for entry in range(line_start(&job.lines, line), line_start(&job.lines, line + 1)):
            f = job.feature_of[entry_column(&job.lines, line, entry)]
            if f >= 0 and job.entry_codes[entry] != job.defaults[f]:
                job.rows[cursors[f]] = <int32_t>entry_row(&job.lines, line, entry)
                job.codes[cursors[f]] = job.entry_codes[entry]
                cursors[f] += 1


def code_sparse(Compressed table not None, bins, bint absent_is_missing, Team team not None):
    """The starts, rows, codes and default codes of `SparseCodes`."""
    cdef Features features = read_bins(bins, table.n_columns)
    cdef int32_t[::1] feature_of = np.full(table.n_columns, -1, np.int32)
    cdef uint16_t[::1] defaults = np.zeros(features.count, np.uint16)
    cdef uint16_t[::1] entry_codes = np.empty(table.n_entries, np.uint16)
    cdef int part, parts = count_parts(table, team.active)
    cdef int64_t[:, ::1] cursors = np.zeros((parts, features.count), np.int64)
    cdef int64_t[::1] starts = np.zeros(features.count + 1, np.int64)
    cdef int64_t place = 0
    cdef Py_ssize_t f
    for f in range(features.count):
        feature_of[features.columns[f]] = f
        defaults[f] = bin_of(&features, f, NAN if absent_is_missing else 0)
    cdef SparseJob job = SparseJob(
        features, table.lines, &feature_of[0], &defaults[0], &entry_codes[0], parts,
        &cursors[0, 0], NULL, NULL,
    )
    team.run_tasks(code_entries, &job, parts, parts)

    for f in range(features.count):
        for part in range(parts):
            cursors[part, f], place = place, place + cursors[part, f]
        starts[f + 1] = place
    rows = np.empty(place, np.int32)
    codes = np.empty(len(rows), np.uint16)
    cdef int32_t[::1] row_view = rows
    cdef uint16_t[::1] code_view = codes
    job.rows, job.codes = &row_view[0], &code_view[0]
    team.run_tasks(place_entries, &job, parts, parts)
    return starts.base, rows, codes, np.asarray(defaults)
