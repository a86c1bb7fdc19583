# Histograms of a node's rows.
#
# A feature's histogram is three planes of 32-bit running sums: gradient, Hessian and count, each
# over its padded bins. Running sums subtract and merge like plain ones, and a scan reads any
# threshold's left side directly.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.growth.cells cimport fitting_prefix, make_cells
from fastmargin._kernels.growth.features cimport SLAB, SLAB_STRIDE, Block, Lane, Slab
from fastmargin._kernels.growth.types cimport PADDING, Cell, ConstPlane, Feature, Packing, Plane
from fastmargin._kernels.system cimport prefetch
from fastmargin._kernels.team cimport Member, interrupted


cdef extern from "growth_vectors.h" nogil:
    ctypedef struct Carry "fm_carry":
        pass
    Carry no_carry "fm_no_carry" () noexcept
    void run_eight "fm_run_eight" (
        Cell* cells, Carry* carry, uint32_t* low, uint32_t* high
    ) noexcept

cdef enum:
    AHEAD = 24  # rows between a prefetch and its use
    DRAINED = 256  # cells at a time


cdef struct Builder:
    const Feature* features
    const Block* block
    Cell* cells  # one batch of rows
    Cell* table  # a cell for each bin being counted; all 0 between batches


cdef struct Sink:  # where counted cells go
    const Builder* builder
    const Packing* packing
    int32_t* histogram
    bint adds  # to earlier batches, rather than overwrite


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
    # A constant width lets the compiler unroll the loop over the lanes.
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
            prefetch(counts + size + 3 * PADDING * b)  # the next feature's planes
            prefetch(counts + size + 3 * PADDING * b + 12)
        for b in range(count):
            gradients[b] = (gradients[b] if add else 0) + (<int32_t>high[b] >> top_shift)
            hessians[b] = (hessians[b] if add else 0) + <int32_t>(
                low[b] >> hessian_shift | (high[b] & top_mask) << (32 - hessian_shift)
            )
            counts[b] = (counts[b] if add else 0) + <int32_t>(low[b] & count_mask)
        table, size = table + count, size - count
        gradients, hessians, counts = gradients + count, hessians + count, counts + count


cdef inline void drain(const Sink* sink, Cell* cells, Py_ssize_t f) noexcept nogil:
    """Move one feature's cells into its planes as running sums, and clear them."""
    cdef const Feature* feature = &sink.builder.features[f]
    cdef Py_ssize_t size = feature.padded_size
    cdef int32_t* planes = sink.histogram + 3 * (feature.first_bin - sink.builder.block.first_bin)
    if sink.adds:
        drain_to(cells, size, sink.packing, True, planes, planes + size, planes + 2 * size)
    else:
        drain_to(cells, size, sink.packing, False, planes, planes + size, planes + 2 * size)


cdef inline Cell sum_of(const Cell* cells, Py_ssize_t count) noexcept nogil:
    cdef Cell total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += cells[i]
    return total


cdef inline Cell* drain_with_default(
    const Sink* sink, Cell* cells, Py_ssize_t f, Py_ssize_t default_bin, Cell total
) noexcept nogil:
    """Drain a feature whose default bin was not counted. Returns the end of its cells."""
    cdef Py_ssize_t size = sink.builder.features[f].padded_size & -<Py_ssize_t>PADDING
    cells[default_bin] += total - sum_of(cells, size)
    drain(sink, cells, f)
    return cells + size


cdef inline void drain_bundle(const Sink* sink, Cell* joint, const Lane* lane) noexcept nogil:
    cdef Cell* cells = sink.builder.table + SLAB * SLAB_STRIDE
    cdef Cell total = sum_of(joint, lane.n_codes)
    cdef const int32_t* moves = lane.moves
    cdef Py_ssize_t i, n_moves = lane.n_moves
    for i in range(n_moves):
        cells[moves[2 * i + 1]] += joint[moves[2 * i]]
    memset(joint, 0, lane.n_codes * sizeof(Cell))
    for i in range(lane.n_members):
        cells = drain_with_default(sink, cells, lane.members[2 * i], lane.members[2 * i + 1], total)


cdef inline void add_batch(
    const Sink* sink, const uint32_t* rows, const Cell* cells, Py_ssize_t count
) noexcept nogil:
    cdef const Feature* features = sink.builder.features
    cdef const Block* block = sink.builder.block
    cdef const Lane* lane
    cdef Cell* table = sink.builder.table
    cdef Cell total
    cdef Py_ssize_t i, k
    for i in range(block.n_slabs):
        count_slab(&block.slabs[i], rows, cells, count, table)
        for k in range(block.slabs[i].width):
            lane = &block.slabs[i].lanes[k]
            if lane.n_members == 1:
                drain(sink, table + k * SLAB_STRIDE, lane.members[0])
            else:
                drain_bundle(sink, table + k * SLAB_STRIDE, lane)
    for i in range(block.n_wide):
        count_wide(<const uint16_t*>features[block.wide[i]].codes, rows, cells, count, table)
        drain(sink, table, block.wide[i])
    if block.row_starts != NULL:
        total = count_sparse(block, rows, cells, count, table)
        for i in range(block.first_feature, block.stop_feature):
            table = drain_with_default(sink, table, i, features[i].default_code, total)


cdef inline void build_histogram(
    const Builder* builder, const float* pairs, const uint32_t* rows, Py_ssize_t n_rows,
    const Packing* packing, int32_t* histogram, Member* member,
) noexcept nogil:
    """Overwrite the block's histogram with the sums of `rows`."""
    cdef Py_ssize_t most = (1 << packing.hessian_shift) - 1
    cdef Py_ssize_t n_batches = (n_rows + most - 1) // most
    cdef Py_ssize_t start = 0, count, done, piece
    cdef Sink sink = Sink(builder, packing, histogram, False)
    cdef bint safe
    if n_rows == 0:
        memset(histogram, 0, 3 * builder.block.n_bins * sizeof(int32_t))
    while n_batches and not (start and interrupted(member)):
        count = (n_rows - start) // n_batches
        safe = make_cells(pairs, rows + start, count, packing, builder.cells)
        done = 0
        while done < count:
            piece = count if safe else fitting_prefix(builder.cells + done, count - done, packing)
            add_batch(&sink, rows + start + done, builder.cells + done, piece)
            sink.adds = True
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
