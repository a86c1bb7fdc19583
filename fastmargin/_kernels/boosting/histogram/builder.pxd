# Histograms of a node's rows.
#
# A feature's histogram is three planes of 32-bit running sums: gradient, Hessian and count, each
# over its padded bins. Running sums subtract and merge like plain ones, and a scan reads any
# threshold's left side directly.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.histogram.cells cimport (
    Cell, Packing, add_magnitudes, fitting_prefix, gather_cells, sums_safely
)
from fastmargin._kernels.boosting.histogram.counting cimport (
    Batch, count_slab, count_sparse, keep_lanes
)
from fastmargin._kernels.boosting.histogram.occupied cimport compact_cells, is_mostly_empty
from fastmargin._kernels.boosting.histogram.row_layout cimport (
    MOVE_BITS, MOVED, SLAB, SLAB_STRIDE, Block, Lane, Slab
)
from fastmargin._kernels.boosting.histogram.wide cimport Quad, count_wide, flush_quads
from fastmargin._kernels.boosting.types cimport ConstPlane, Plane
from fastmargin._kernels.runtime.team cimport Member, interrupted
from fastmargin._kernels.tree.features cimport PADDING, Feature


cdef extern from "boosting/histogram/shuffles.h" nogil:
    void flush_cells "fm_flush" (
        Cell* cells, Py_ssize_t size, int hessian_shift, int gradient_shift, bint adds,
        int32_t* planes,
    ) noexcept


cdef struct Builder:
    const Feature* features
    const Block* block
    int64_t first_bin  # of its histograms
    uint8_t* is_used  # by this tree, for each feature; the planes of the others mean nothing
    Slab* slabs  # the block's, cut down to the used lanes
    int32_t n_slabs
    Cell* cell_of_row  # shared by the workers of one tree
    Packing packing
    Cell* cells  # one batch of rows
    uint8_t* staged  # and the codes of one of its slabs
    Cell* table  # a cell for each bin being counted; all 0 between batches
    Quad* wide_bins  # likewise for the wide features, between nodes
    int32_t* run  # the histogram of some of a large node's rows
    int64_t* magnitudes  # NULL, or where those of the counted rows are added up


ctypedef void (*Reader)(
    void* context, Py_ssize_t f, const int32_t* planes, Py_ssize_t size
) noexcept nogil


cdef struct Sink:  # where counted cells go
    int32_t* histogram
    Reader reader  # NULL, or called with each used feature's planes while they are cached
    void* context
    # NULL, or where the reader wants the next feature's planes, if the histogram can be skipped.
    int32_t** spare
    bint takes_compact  # planes there too
    bint adds  # to earlier batches, rather than overwrite
    bint is_last


cdef inline Sink sink_into(int32_t* histogram) noexcept nogil:
    return Sink(histogram, NULL, NULL, NULL, False, False, False)


cdef inline void keep_used_lanes(Builder* builder) noexcept nogil:
    cdef Py_ssize_t i
    builder.n_slabs = 0
    for i in range(builder.block.n_slabs):
        keep_lanes(&builder.block.slabs[i], builder.is_used, &builder.slabs[builder.n_slabs])
        builder.n_slabs += builder.slabs[builder.n_slabs].width > 0


cdef inline void flush(
    const Builder* builder, const Sink* sink, Cell* cells, Py_ssize_t f
) noexcept nogil:
    """Move one feature's cells into its planes as running sums, and clear them."""
    cdef const Feature* feature = &builder.features[f]
    cdef Py_ssize_t size = feature.padded_size
    cdef int low = builder.packing.hessian_shift, high = builder.packing.gradient_shift
    if not builder.is_used[f]:  # it shares a lane with one that is
        memset(cells, 0, size * sizeof(Cell))
        return
    cdef int32_t* planes = sink.histogram + 3 * (feature.first_bin - builder.first_bin)
    if sink.adds:
        flush_cells(cells, size, low, high, True, planes)
    else:
        if sink.is_last and sink.spare != NULL:
            planes = sink.spare[0]
        flush_cells(cells, size, low, high, False, planes)
    if sink.is_last and sink.reader != NULL:
        sink.reader(sink.context, f, planes, size)


cdef inline void flush_wide(const Builder* builder, const Sink* sink, Py_ssize_t f) noexcept nogil:
    cdef const Feature* feature = &builder.features[f]
    cdef Quad* bins = builder.wide_bins + feature.first_bin - builder.block.first_bin
    cdef int32_t* planes = sink.histogram + 3 * (feature.first_bin - builder.first_bin)
    planes = planes if sink.spare == NULL else sink.spare[0]
    flush_quads(bins, feature.padded_size, planes)
    if sink.reader != NULL:
        sink.reader(sink.context, f, planes, feature.padded_size)


cdef inline Cell sum_of(const Cell* cells, Py_ssize_t count) noexcept nogil:
    cdef Cell total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += cells[i]
    return total


cdef inline Cell* flush_with_default(
    const Builder* builder, const Sink* sink, Cell* cells, Py_ssize_t f, Py_ssize_t default_bin,
    Cell total,
) noexcept nogil:
    """Flush a feature whose default bin was not counted. Returns the end of its cells."""
    cdef Py_ssize_t size = builder.features[f].padded_size & -<Py_ssize_t>PADDING
    cells[default_bin] += total - sum_of(cells, size)
    flush(builder, sink, cells, f)
    return cells + size


cdef inline void flush_bundle(
    const Builder* builder, const Sink* sink, Cell* joint, const Lane* lane
) noexcept nogil:
    cdef Cell* cells = builder.table + SLAB * SLAB_STRIDE
    cdef Cell moved, total = sum_of(joint, lane.n_codes)
    cdef const uint64_t* moves = lane.moves
    cdef const int32_t* members = lane.members
    cdef Py_ssize_t i, k, n_moves = lane.n_moves
    for i in range(n_moves):
        moved = 0
        for k in range(MOVED):
            moved += joint[moves[i] >> MOVE_BITS * k & (1 << MOVE_BITS) - 1]
        cells[moves[i] >> MOVE_BITS * MOVED] += moved
    memset(joint, 0, lane.n_codes * sizeof(Cell))
    for i in range(lane.n_members):
        cells = flush_with_default(builder, sink, cells, members[2 * i], members[2 * i + 1], total)


cdef inline void flush_lane(
    const Builder* builder, const Sink* sink, const Slab* slab, Py_ssize_t k, Batch batch
) noexcept nogil:
    cdef const Lane* lane = &slab.lanes[k]
    cdef Cell* cells = builder.table + k * SLAB_STRIDE
    cdef Py_ssize_t size, f = lane.members[0]
    cdef int low = builder.packing.hessian_shift, high = builder.packing.gradient_shift
    if lane.n_members > 1:
        flush_bundle(builder, sink, cells, lane)
    elif (
        sink.takes_compact and sink.is_last and not sink.adds and builder.is_used[f]
        and is_mostly_empty(&builder.features[f], batch.count) and batch.rows != NULL
    ):
        size = compact_cells(slab.codes + slab.places[k], slab.stride, batch, cells, sink.spare[0])
        flush_cells(cells, size, low, high, False, sink.spare[0])
        sink.reader(sink.context, f, sink.spare[0], size)
    else:
        flush(builder, sink, cells, f)


cdef inline void add_batch(const Builder* builder, const Sink* sink, Batch batch) noexcept nogil:
    cdef const Feature* features = builder.features
    cdef const Block* block = builder.block
    cdef Cell* table = builder.table
    cdef Cell total
    cdef Py_ssize_t i, k
    for i in range(builder.n_slabs):
        count_slab(builder.slabs, i, builder.n_slabs, batch, table)
        for k in range(builder.slabs[i].width):
            flush_lane(builder, sink, &builder.slabs[i], k, batch)
    count_wide(block, features, builder.is_used, batch, &builder.packing, builder.wide_bins)
    for i in range(block.n_wide if sink.is_last else 0):
        if builder.is_used[block.wide[i]]:
            flush_wide(builder, sink, block.wide[i])
    if block.row_starts != NULL:
        total = count_sparse(block, batch, table)
        for i in range(block.first_feature, block.stop_feature):
            table = flush_with_default(builder, sink, table, i, features[i].default_code, total)


cdef inline void add_in_pieces(const Builder* builder, Sink* sink, Batch batch) noexcept nogil:
    """Add a batch whose cells could overflow."""
    cdef Py_ssize_t left = batch.count
    cdef bint is_last = sink.is_last
    while left:
        batch.count = fitting_prefix(batch.cells, left, &builder.packing)
        left -= batch.count
        sink.is_last = is_last and left == 0
        add_batch(builder, sink, batch)
        sink.adds = True
        batch.cells += batch.count
        batch.first_row += batch.count
        if batch.rows != NULL:
            batch.rows += batch.count


cdef inline void add_rows(const Builder* builder, Sink* sink, Batch batch) noexcept nogil:
    if batch.rows == NULL:
        batch.cells = builder.cell_of_row + batch.first_row
    else:
        gather_cells(builder.cell_of_row, batch.rows, batch.count, batch.cells)
    if builder.magnitudes != NULL:
        add_magnitudes(batch.cells, batch.count, &builder.packing, builder.magnitudes)
    if sums_safely(batch.cells, batch.count, &builder.packing):
        add_batch(builder, sink, batch)
    else:
        add_in_pieces(builder, sink, batch)


cdef inline void build_histogram(
    const Builder* builder, const uint32_t* rows, Py_ssize_t first_row, Py_ssize_t n_rows,
    Sink sink, Member* member,
) noexcept nogil:
    """Overwrite the block's histogram with the sums of `rows`, or of those from `first_row` on."""
    cdef Py_ssize_t most = (1 << builder.packing.hessian_shift) - 1, start = 0, count
    cdef Py_ssize_t n_batches = (n_rows + most - 1) // most
    cdef Batch batch = Batch(NULL, builder.cells, NULL, builder.staged, 0, 0)
    if n_rows == 0:
        memset(sink.histogram, 0, 3 * builder.block.n_bins * sizeof(int32_t))
    while n_batches and not (start and interrupted(member)):
        count = (n_rows - start) // n_batches
        if rows != NULL:
            batch.rows = rows + start
            batch.cell_of_row = builder.cell_of_row if n_batches > 1 else NULL
        sink.adds, sink.is_last = start > 0, n_batches == 1
        batch.first_row, batch.count = first_row + start, count
        add_rows(builder, &sink, batch)
        start += count
        n_batches -= 1
    if n_batches and builder.block.n_wide:  # it was interrupted
        memset(builder.wide_bins, 0, builder.block.n_bins * sizeof(Quad))


cdef inline void add_planes(Plane total, ConstPlane part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size & -<Py_ssize_t>PADDING):
        total[i] = <int32_t>(<uint32_t>total[i] + <uint32_t>part[i])  # unused planes may wrap


cdef inline void subtract_planes(Plane total, ConstPlane part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size & -<Py_ssize_t>PADDING):
        total[i] -= part[i]
