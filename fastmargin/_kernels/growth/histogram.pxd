# Histograms of a node's rows.
#
# A feature's histogram is three planes of 32-bit running sums: gradient, Hessian and count, each
# over its padded bins. Running sums subtract and merge like plain ones, and a scan reads any
# threshold's left side directly.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.growth.cells cimport fitting_prefix, make_cells
from fastmargin._kernels.growth.features cimport SLAB_STRIDE, Block, Slab
from fastmargin._kernels.growth.types cimport PADDING, Cell, ConstPlane, Feature, Packing, Plane
from fastmargin._kernels.system cimport prefetch
from fastmargin._kernels.team cimport Member, interrupted


cdef extern from "growth_vectors.h" nogil:
    ctypedef struct Carry "fm_carry":
        pass
    Carry no_carry "fm_no_carry" () noexcept
    void run_eight "fm_run_eight" (Cell* cells, Carry* carry, uint32_t* low, uint32_t* high) noexcept

cdef enum:
    AHEAD = 24  # rows between a prefetch and its use
    DRAINED = 256  # cells at a time


cdef struct Builder:
    const Feature* features
    const Block* block
    Cell* cells  # one batch of rows
    Cell* table  # a cell for each bin being counted; all 0 between batches


cdef inline void count_slab_of(
    const Slab* slab, const uint32_t* rows, const Cell* cells, Py_ssize_t count, Cell* table,
    const int width,
) noexcept nogil:
    cdef const uint8_t* codes = slab.codes
    cdef size_t stride = slab.stride
    cdef uint64_t bins
    cdef Cell cell
    cdef Py_ssize_t i
    cdef int k
    for i in range(count):
        prefetch(codes + rows[i + AHEAD] * stride)
        memcpy(&bins, codes + rows[i] * stride, sizeof(bins))
        cell = cells[i]
        for k in range(width):
            table[k * SLAB_STRIDE + <uint8_t>(bins >> 8 * k)] += cell


cdef inline void count_slab(
    const Slab* slab, const uint32_t* rows, const Cell* cells, Py_ssize_t count, Cell* table
) noexcept nogil:
    # A constant width lets the compiler unroll the loop over the features.
    if slab.width == 8:
        count_slab_of(slab, rows, cells, count, table, 8)
    elif slab.width == 7:
        count_slab_of(slab, rows, cells, count, table, 7)
    elif slab.width == 6:
        count_slab_of(slab, rows, cells, count, table, 6)
    elif slab.width == 5:
        count_slab_of(slab, rows, cells, count, table, 5)
    elif slab.width == 4:
        count_slab_of(slab, rows, cells, count, table, 4)
    elif slab.width == 3:
        count_slab_of(slab, rows, cells, count, table, 3)
    elif slab.width == 2:
        count_slab_of(slab, rows, cells, count, table, 2)
    else:
        count_slab_of(slab, rows, cells, count, table, 1)


cdef inline void count_wide(
    const uint16_t* codes, const uint32_t* rows, const Cell* cells, Py_ssize_t count, Cell* table
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        table[codes[rows[i]]] += cells[i]


cdef inline Cell count_sparse(
    const Block* block, const uint32_t* rows, const Cell* cells, Py_ssize_t count, Cell* table
) noexcept nogil:
    """Count the listed entries, and return the sum of the rows."""
    cdef const int64_t* starts = block.row_starts
    cdef const uint32_t* bins = block.row_bins
    cdef Cell cell, total = 0
    cdef Py_ssize_t i
    cdef int64_t entry
    for i in range(count):
        prefetch(starts + rows[i + AHEAD])
        prefetch(bins + starts[rows[i + AHEAD // 3]])
        cell = cells[i]
        total += cell
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            table[bins[entry]] += cell
    return total


cdef inline void drain_to(
    Cell* table, Py_ssize_t size, const Packing* packing, const bint add,
    Plane gradients, Plane hessians, Plane counts,
) noexcept nogil:
    cdef int hessian_shift = packing.hessian_shift, top_shift = packing.gradient_shift - 32
    cdef uint32_t count_mask = (1U << hessian_shift) - 1, top_mask = (1U << top_shift) - 1
    cdef uint32_t low[DRAINED]
    cdef uint32_t high[DRAINED]
    cdef Carry carry = no_carry()
    cdef Py_ssize_t b, count
    while size > 0:
        count = min(size, <Py_ssize_t>DRAINED) & -<Py_ssize_t>PADDING
        for b in range(count // PADDING):
            run_eight(table + PADDING * b, &carry, low + PADDING * b, high + PADDING * b)
        for b in range(count):
            gradients[b] = (gradients[b] if add else 0) + (<int32_t>high[b] >> top_shift)
            hessians[b] = (hessians[b] if add else 0) + <int32_t>(
                low[b] >> hessian_shift | (high[b] & top_mask) << (32 - hessian_shift)
            )
            counts[b] = (counts[b] if add else 0) + <int32_t>(low[b] & count_mask)
        table, size = table + count, size - count
        gradients, hessians, counts = gradients + count, hessians + count, counts + count


cdef inline void drain(
    Cell* table, Py_ssize_t size, const Packing* packing, bint add, int32_t* planes
) noexcept nogil:
    """Move one feature's cells into its planes as running sums, and clear them."""
    if add:
        drain_to(table, size, packing, True, planes, planes + size, planes + 2 * size)
    else:
        drain_to(table, size, packing, False, planes, planes + size, planes + 2 * size)


cdef inline void add_batch(
    const Builder* builder, const uint32_t* rows, const Cell* cells, Py_ssize_t count,
    const Packing* packing, bint add, int32_t* histogram,
) noexcept nogil:
    cdef const Block* block = builder.block
    cdef const Feature* feature
    cdef Cell* table = builder.table
    cdef Cell total, listed
    cdef Py_ssize_t s, k, first_bin
    for s in range(block.n_slabs):
        count_slab(&block.slabs[s], rows, cells, count, table)
        for k in range(block.slabs[s].width):
            feature = &builder.features[block.slabs[s].features[k]]
            first_bin = feature.first_bin - block.first_bin
            drain(
                table + k * SLAB_STRIDE, feature.padded_size, packing, add,
                histogram + 3 * first_bin,
            )
    for s in range(block.n_wide):
        feature = &builder.features[block.wide[s]]
        first_bin = feature.first_bin - block.first_bin
        count_wide(<const uint16_t*>feature.codes, rows, cells, count, table)
        drain(table, feature.padded_size, packing, add, histogram + 3 * first_bin)
    if block.row_starts == NULL:
        return
    total = count_sparse(block, rows, cells, count, table)
    for s in range(block.first_feature, block.stop_feature):
        feature = &builder.features[s]
        first_bin = feature.first_bin - block.first_bin
        listed = 0
        for k in range(feature.padded_size & -<Py_ssize_t>PADDING):
            listed += table[first_bin + k]
        table[first_bin + feature.default_code] += total - listed
        drain(table + first_bin, feature.padded_size, packing, add, histogram + 3 * first_bin)


cdef inline void build_histogram(
    const Builder* builder, const float* pairs, const uint32_t* rows, Py_ssize_t n_rows,
    const Packing* packing, int32_t* histogram, Member* member,
) noexcept nogil:
    """Overwrite the block's histogram with the sums of `rows`."""
    cdef Py_ssize_t most = (1 << packing.hessian_shift) - 1
    cdef Py_ssize_t n_batches = (n_rows + most - 1) // most
    cdef Py_ssize_t start = 0, count, done, piece
    cdef bint safe
    if n_rows == 0:
        memset(histogram, 0, 3 * builder.block.n_bins * sizeof(int32_t))
    while n_batches and not (start and interrupted(member)):
        count = (n_rows - start) // n_batches
        safe = make_cells(pairs, rows + start, count, packing, builder.cells)
        done = 0
        while done < count:
            piece = count if safe else fitting_prefix(builder.cells + done, count - done, packing)
            add_batch(
                builder, rows + start + done, builder.cells + done, piece, packing,
                start + done > 0, histogram,
            )
            done += piece
        start += count
        n_batches -= 1


cdef inline void add_planes(Plane total, ConstPlane part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size & -<Py_ssize_t>PADDING):
        total[i] += part[i]


cdef inline void subtract_planes(Plane total, ConstPlane part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size & -<Py_ssize_t>PADDING):
        total[i] -= part[i]
