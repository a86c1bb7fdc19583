"""Binned features by row, so that one pass over a node's rows counts many of them."""

import numpy as np

from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, share_start
from fastmargin._kernels.tree.features cimport Feature

from fastmargin._kernels.boosting.histogram import bundles

cdef enum:
    TILE = 32  # lanes stored together, so that a row is half a cache line
    CHUNK = 512  # rows transposed at a time
    EIGHT = 8  # lanes transposed at a time
    SLACK = 128  # entries that prefetching may read past the last row


cdef class RowLayout:
    """A copy of the features by row, in blocks that end at the given features."""

    def __cinit__(self, Features features not None, list block_ends not None, Team team not None):
        cdef Block* block
        cdef int b, first = 0
        cdef list packed = []  # keeps the bundles' columns until they are copied
        if sorted(block_ends) != block_ends or block_ends[len(block_ends) - 1] != features.count:
            raise ValueError("The blocks must cover the features in order.")
        self.features, self.n_blocks, self.arena = features, len(block_ends), Arena()
        self.blocks = <Block*>self.arena.zeros(self.n_blocks, sizeof(Block))
        for b in range(self.n_blocks):
            block = &self.blocks[b]
            block.first_feature, block.stop_feature = first, block_ends[b]
            block.first_bin = features.at[first].first_bin
            block.n_bins = features.at[block.stop_feature].first_bin - block.first_bin
            if features.is_sparse:
                list_by_row(self, block)
            else:
                packed.append(plan_slabs(self, block))
            first = block.stop_feature
        if not features.is_sparse:
            team.run(fill_slabs, <void*>self, <int64_t>features.n_rows * features.count >> 16)


cdef list plan_slabs(RowLayout layout, Block* block):
    cdef Features features = layout.features
    cdef int32_t f, n_features = block.stop_feature - block.first_feature
    cdef Py_ssize_t first, width, stride, n_slabs, s, start
    cdef uint8_t* tile
    cdef Slab* slab
    block.wide = <int32_t*>layout.arena.zeros(n_features, sizeof(int32_t))
    block.slabs = <Slab*>layout.arena.zeros(n_features // SLAB + 1, sizeof(Slab))
    block.n_cells = SLAB * SLAB_STRIDE + block.n_bins
    narrow = []
    for f in range(block.first_feature, block.stop_feature):
        if features.at[f].is_wide:
            block.wide[block.n_wide] = f
            block.n_wide += 1
        else:
            narrow.append(f)
    plan_wide_tiles(layout, block)
    packed = bundles.pack(
        narrow, [features.codes.codes[f] for f in narrow], [features.at[f].size for f in narrow]
    )
    for first in range(0, len(packed), TILE):
        width = min(<Py_ssize_t>TILE, len(packed) - first)
        n_slabs = (width + SLAB - 1) // SLAB
        stride = (width + EIGHT - 1) // EIGHT * EIGHT
        tile = <uint8_t*>layout.arena.take(features.n_rows, stride)
        for s in range(n_slabs):
            slab = &block.slabs[block.n_slabs]
            start = share_start(width, s, n_slabs)
            slab.codes, slab.stride = tile + start, stride
            slab.width = share_start(width, s + 1, n_slabs) - start
            for f in range(slab.width):
                slab.lanes[f] = lane_for(layout, packed[first + start + f])
            block.n_slabs += 1
    return packed


cdef int plan_wide_tiles(RowLayout layout, Block* block) except -1:
    """A tile of one feature is its column."""
    cdef Py_ssize_t index, width, n_tiles = (block.n_wide + WIDE_TILE - 1) // WIDE_TILE
    block.wide_tiles = <uint16_t**>layout.arena.zeros(n_tiles, sizeof(uint16_t*))
    for index in range(n_tiles):
        width = min(<Py_ssize_t>WIDE_TILE, block.n_wide - WIDE_TILE * index)
        block.wide_tiles[index] = <uint16_t*>(
            layout.arena.take(layout.features.n_rows, width * sizeof(uint16_t)) if width > 1
            else <void*>layout.features.at[block.wide[WIDE_TILE * index]].codes
        )
    return 0


cdef Lane lane_for(RowLayout layout, bundle) except *:
    cdef const uint8_t[::1] column = bundle.codes
    cdef const Py_ssize_t[:, :] bins = bundle.combinations
    cdef Py_ssize_t n_codes = bins.shape[0], n_members = bins.shape[1], k, first_bin = 0
    cdef int32_t* members = <int32_t*>layout.arena.zeros(
        2 * n_members * (1 + n_codes * (n_members > 1)), sizeof(int32_t)
    )
    cdef uint64_t* moves = <uint64_t*>(members + 2 * n_members)
    cdef Lane lane = Lane(&column[0], n_members, n_codes, 0, members, moves)
    for k, feature in enumerate(bundle.features):
        members[2 * k] = feature
        if n_members > 1:
            members[2 * k + 1] = np.bincount(bundle.combinations[:, k]).argmax()
            lane.n_moves += plan_moves(
                bins[:, k], members[2 * k + 1], first_bin, moves + lane.n_moves
            )
            first_bin += layout.features.at[members[2 * k]].padded_size
    return lane


cdef int plan_moves(
    const Py_ssize_t[:] bins, Py_ssize_t default_bin, Py_ssize_t first_bin, uint64_t* moves
) noexcept:
    """The moves of one member of a bundle, from its bin under each joint code."""
    cdef uint8_t filled[256]
    cdef uint64_t* open_move[256]
    cdef uint64_t empty = 0
    cdef int count = 0, k
    cdef Py_ssize_t code, b
    memset(filled, MOVED, sizeof(filled))
    for k in range(MOVED):
        empty |= <uint64_t>256 << MOVE_BITS * k
    for code in range(bins.shape[0]):
        b = bins[code]
        if b == default_bin:
            continue
        if filled[b] == MOVED:
            moves[count] = empty | <uint64_t>(first_bin + b) << MOVE_BITS * MOVED
            open_move[b], filled[b] = moves + count, 0
            count += 1
        open_move[b][0] ^= <uint64_t>(256 ^ code) << MOVE_BITS * filled[b]
        filled[b] += 1
    return count


cdef void fill_slabs(void* layout, Member* member) noexcept nogil:
    cdef Py_ssize_t n_rows = (<RowLayout>layout).features.n_rows
    cdef Py_ssize_t start = share_start(n_rows, member.rank, member.size)
    cdef Py_ssize_t stop = share_start(n_rows, member.rank + 1, member.size)
    cdef const Block* block
    cdef int b, s
    while start < stop and not interrupted(member):
        for b in range((<RowLayout>layout).n_blocks):
            block = &(<RowLayout>layout).blocks[b]
            for s in range(block.n_slabs):
                transpose(&block.slabs[s], start, min(<Py_ssize_t>CHUNK, stop - start))
            fill_wide_tiles(
                block, (<RowLayout>layout).features.at, start, min(start + CHUNK, stop)
            )
        start += CHUNK


cdef inline void fill_wide_tiles(
    const Block* block, const Feature* features, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const uint16_t* column
    cdef uint16_t* out
    cdef Py_ssize_t k, row, width
    for k in range(block.n_wide):
        width = min(<Py_ssize_t>WIDE_TILE, block.n_wide - k // WIDE_TILE * WIDE_TILE)
        column = <const uint16_t*>features[block.wide[k]].codes
        out = block.wide_tiles[k // WIDE_TILE] + k % WIDE_TILE
        for row in range(start, stop if width > 1 else start):
            out[row * width] = column[row]


cdef inline void transpose(const Slab* slab, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t* columns[EIGHT]
    cdef uint8_t rows[CHUNK][EIGHT]
    cdef uint8_t* out
    cdef Py_ssize_t i, k, part, first, stride = slab.stride
    for part in range((slab.width + EIGHT - 1) // EIGHT):
        first = max(0, min(part * EIGHT, slab.width - EIGHT))  # not into the next slab
        for k in range(EIGHT):  # spare places repeat the last lane
            columns[k] = slab.lanes[min(first + k, slab.width - 1)].column + start
        for i in range(count):
            for k in range(EIGHT):
                rows[i][k] = columns[k][i]
        out = <uint8_t*>slab.codes + start * stride + first
        for i in range(count):
            memcpy(out + i * stride, rows[i], EIGHT)


cdef int list_by_row(RowLayout layout, Block* block) except -1:
    """Compressed rows of the block's bins, by a counting sort of its columns."""
    cdef const Feature* features = layout.features.at
    cdef Py_ssize_t f, i, row, n_rows = layout.features.n_rows, n_listed = 0
    cdef int64_t* starts = <int64_t*>layout.arena.zeros(n_rows + SLACK, sizeof(int64_t))
    cdef uint32_t* bins
    cdef uint32_t first_bin
    if block.n_bins >> 32:
        raise ValueError("Sparse features may have 2**32 bins in all; lower max_bins.")
    for f in range(block.first_feature, block.stop_feature):
        n_listed += features[f].n_listed
    bins = <uint32_t*>layout.arena.take(n_listed, sizeof(uint32_t))
    with nogil:
        for f in range(block.first_feature, block.stop_feature):
            for i in range(features[f].n_listed):
                starts[features[f].rows[i] + 2] += 1
        for row in range(n_rows):
            starts[row + 2] += starts[row + 1]
        for f in range(block.first_feature, block.stop_feature):
            first_bin = features[f].first_bin - block.first_bin
            for i in range(features[f].n_listed):
                row = features[f].rows[i]
                bins[starts[row + 1]] = first_bin + (<const uint16_t*>features[f].codes)[i]
                starts[row + 1] += 1
    block.row_starts, block.row_bins, block.n_cells = starts, bins, block.n_bins
    return 0
