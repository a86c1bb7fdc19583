"""A sum that changes with any value or its place, and not with where the rows are cut."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.binning.columns cimport Columns, read_values
from fastmargin._kernels.binning.compressed cimport (
    Compressed, Lines, entry_column, entry_row, entry_value, line_start
)
from fastmargin._kernels.runtime.hashing cimport derive_key

cdef enum:
    TILE = 256
    ROW_KEY = 0x726F7773
    COLUMN_KEY = 0x636F6C73

cdef double MISSING = -1.2345678987654321e-301  # stands for NaN, whose own bits vary


cdef inline uint64_t odd_key(uint64_t key, uint64_t counter) noexcept nogil:
    return derive_key(key, counter) | 0x100000001ULL  # in both halves


cdef inline uint64_t term(double value, uint64_t key) noexcept nogil:
    """Zero for either zero, so that an absent entry needs none, and the same for every NaN.

    Products of 32-bit halves vectorise on every CPU.
    """
    cdef uint64_t bits
    value = value + 0.0 if value == value else MISSING
    memcpy(&bits, &value, sizeof(bits))
    return <uint64_t><uint32_t>bits * <uint32_t>key + (bits >> 32) * (key >> 32)


def dense_fingerprint(Columns table not None, int64_t first_row):
    """The sum, modulo 2 ** 64, of each value's bits times the keys of its row and its column."""
    cdef uint64_t keys[TILE]
    cdef double values[TILE]
    cdef uint64_t of_column, total = 0
    cdef Py_ssize_t i, j, count, row = 0
    with nogil:
        while row < table.n_rows:
            count = min(table.n_rows - row, <Py_ssize_t>TILE)
            for i in range(count):
                keys[i] = odd_key(ROW_KEY, first_row + row + i)
            for j in range(table.n_columns):
                read_values(&table.at[j], row, count, values)
                of_column = 0
                for i in range(count):
                    of_column += term(values[i], keys[i])
                total += of_column * odd_key(COLUMN_KEY, j)
            row += count
    return total


def sparse_fingerprint(Compressed table not None, int64_t first_row):
    cdef Lines lines = table.lines
    cdef uint64_t key, column_key, total = 0
    cdef Py_ssize_t line
    cdef int64_t entry
    with nogil:
        for line in range(lines.count):
            for entry in range(line_start(&lines, line), line_start(&lines, line + 1)):
                key = odd_key(ROW_KEY, first_row + entry_row(&lines, line, entry))
                column_key = odd_key(COLUMN_KEY, entry_column(&lines, line, entry))
                total += term(entry_value(&lines, entry), key) * column_key
    return total
