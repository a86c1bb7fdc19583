# Histograms of a node whose sums may outgrow 32 bits.
#
# Its rows are counted as usual, in runs whose sums fit. The runs are added up in two halves, the
# low 16 bits and the rest, which threads and machines can merge like any other 32-bit sums.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.boosting.histogram.builder cimport Builder, build_histogram, sink_into
from fastmargin._kernels.boosting.histogram.cells cimport add_magnitudes
from fastmargin._kernels.boosting.histogram.sparse_root cimport build_sparse_root
from fastmargin._kernels.boosting.types cimport ConstPlane, Plane
from fastmargin._kernels.runtime.team cimport Member, interrupted
from fastmargin._kernels.tree.features cimport PADDING

cdef enum:
    LOW_BITS = 16
    LOW_MASK = (1 << LOW_BITS) - 1
    FIRST_RUN = 1 << 17  # rows
    LONGEST_RUN = 1 << 19


cdef inline Py_ssize_t half_size(const Builder* builder) noexcept nogil:
    """A half is the block's histogram, and then the summed magnitudes of the rows."""
    return 3 * builder.block.n_bins + PADDING


cdef inline int64_t joined(int32_t low, int32_t high) noexcept nogil:
    return <int64_t>high * (1 << LOW_BITS) + low


cdef inline void add_run(Plane lows, Plane highs, ConstPlane run, Py_ssize_t size) noexcept nogil:
    cdef int32_t low
    cdef Py_ssize_t i
    for i in range(size):
        low = lows[i] + (run[i] & LOW_MASK)
        highs[i] += (run[i] >> LOW_BITS) + (low >> LOW_BITS)
        lows[i] = low & LOW_MASK


cdef inline int64_t count_run(
    Builder* builder, const uint32_t* rows, Py_ssize_t first_row, Py_ssize_t count, Member* member
) noexcept nogil:
    """Returns the greater of the run's two magnitudes. Its sums have wrapped unless that fits."""
    cdef int32_t* run = builder.run
    cdef int64_t[2] magnitudes = [0, 0]
    cdef int k
    if rows == NULL and builder.block.row_starts != NULL:
        add_magnitudes(builder.cell_of_row + first_row, count, &builder.packing, magnitudes)
        if max(magnitudes[0], magnitudes[1]) <= INT32_MAX:
            build_sparse_root(builder, first_row, count, run, member)
    else:
        builder.magnitudes = magnitudes
        build_histogram(builder, rows, first_row, count, sink_into(run), member)
        builder.magnitudes = NULL
    for k in range(2):
        run[3 * builder.block.n_bins + k] = <int32_t>magnitudes[k]
    return max(magnitudes[0], magnitudes[1])


cdef inline void build_halves(
    Builder* builder, const uint32_t* rows, Py_ssize_t first_row, Py_ssize_t n_rows,
    int32_t* halves, Member* member,
) noexcept nogil:
    """Each run aims at half of what fits, by the one before it. One that wrapped is repeated."""
    cdef Py_ssize_t start = 0, count = FIRST_RUN, size = half_size(builder)
    cdef int64_t magnitude
    memset(halves, 0, 2 * size * sizeof(int32_t))
    while start < n_rows and not interrupted(member):
        count = min(count, n_rows - start)
        magnitude = count_run(
            builder, rows if rows == NULL else rows + start, first_row + start, count, member
        )
        if magnitude <= INT32_MAX:
            add_run(halves, halves + size, builder.run, size)
            start += count
        count = min((<int64_t>count << 30) // (magnitude + 1) + 1, 2 * count, LONGEST_RUN)
