# The histogram of all of a shard's sparse rows, counted by column.
#
# By row, every batch would scatter over all features' cells and flush them all. By column, one
# feature's cells stay in the cache and are seldom flushed twice.

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.boosting.histogram.builder cimport (
    Builder, Sink, flush, sink_into
)
from fastmargin._kernels.boosting.histogram.cells cimport Cell, fitting_prefix, sums_safely, unpack
from fastmargin._kernels.boosting.histogram.counting cimport AHEAD
from fastmargin._kernels.boosting.types cimport Sums, minus, plus, sums_at
from fastmargin._kernels.runtime.system cimport prefetch
from fastmargin._kernels.runtime.team cimport Member, interrupted
from fastmargin._kernels.tree.features cimport Feature, first_listed


cdef inline void count_entries(
    const Builder* builder, const Feature* feature, int64_t first, Py_ssize_t count
) noexcept nogil:
    cdef const uint16_t* codes = <const uint16_t*>feature.codes + first
    cdef const int32_t* rows = feature.rows + first
    cdef const Cell* cell_of_row = builder.cell_of_row
    cdef Cell* cells = builder.cells
    cdef Cell* table = builder.table
    cdef Cell cell
    cdef Py_ssize_t i
    for i in range(count):
        prefetch(cell_of_row + rows[min(i + AHEAD, count - 1)])
        cell = cells[i] = cell_of_row[rows[i]]
        table[codes[i]] += cell


cdef inline void count_column(
    const Builder* builder, Py_ssize_t f, int32_t first_row, int32_t n_rows, int32_t* histogram
) noexcept nogil:
    cdef const Feature* feature = &builder.features[f]
    cdef Sink sink = sink_into(histogram)
    cdef int64_t entry = first_listed(feature, first_row)
    cdef int64_t stop = first_listed(feature, first_row + n_rows)
    cdef Py_ssize_t count, most = (1 << builder.packing.hessian_shift) - 1
    while entry < stop or not sink.adds:
        count = min(stop - entry, most)
        count_entries(builder, feature, entry, count)
        if not sums_safely(builder.cells, count, &builder.packing):
            memset(builder.table, 0, feature.padded_size * sizeof(Cell))
            count = fitting_prefix(builder.cells, count, &builder.packing)
            count_entries(builder, feature, entry, count)
        flush(builder, &sink, builder.table, f)
        sink.adds, entry = True, entry + count


cdef inline void add_default_bin(
    const Feature* feature, Sums total, int32_t* planes
) noexcept nogil:
    cdef Py_ssize_t b, size = feature.padded_size
    cdef Sums unlisted = minus(total, sums_at(planes, size, size - 1))
    for b in range(feature.default_code, size):
        planes[b] += unlisted.gradient
        planes[size + b] += unlisted.hessian
        planes[2 * size + b] += unlisted.count


cdef inline void build_sparse_root(
    const Builder* builder, int32_t first_row, int32_t n_rows, int32_t* histogram, Member* member
) noexcept nogil:
    cdef Sums total = Sums(0, 0, 0)
    cdef Py_ssize_t row, f, place
    for row in range(first_row, first_row + n_rows):
        total = plus(total, unpack(builder.cell_of_row[row], &builder.packing))
    for f in range(builder.block.first_feature, builder.block.stop_feature):
        if f % 64 == 0 and interrupted(member):
            return
        if not builder.is_used[f]:
            continue
        count_column(builder, f, first_row, n_rows, histogram)
        place = 3 * (builder.features[f].first_bin - builder.block.first_bin)
        add_default_bin(&builder.features[f], total, histogram + place)
