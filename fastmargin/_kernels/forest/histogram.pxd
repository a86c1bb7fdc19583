# The histogram of one feature in one node, at a cost that follows the rows rather than the bins.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.forest.types cimport PAIR, Addend, Histogram, NodeStats, Workspace
from fastmargin._kernels.runtime.bits cimport lowest_set_bit
from fastmargin._kernels.tree.features cimport Code, Feature, first_listed

cdef enum:
    BATCH = 4
    STEPS_PER_SEARCH = 16  # entries that can be read for the price of one binary search


cdef inline void occupy(uint64_t* occupied, size_t b) noexcept nogil:
    occupied[b >> 6] |= <uint64_t>1 << (b & 63)


cdef inline void gather(
    const Code* codes, const uint32_t* rows, Py_ssize_t count, uint16_t* out
) noexcept nogil:
    """A pass of its own, so that the cache misses overlap."""
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = codes[rows[i]]


cdef inline void add_numbers(
    int64_t* table, const uint16_t* bins, const Addend* addends, Py_ssize_t count
) noexcept nogil:
    # Word by word: in a common bin, each vector add would wait long for the one before it.
    cdef int64_t* cells[BATCH]
    cdef Py_ssize_t i
    for i in range(count):
        cells[i] = table + PAIR * <size_t>bins[i]
    for i in range(count):
        cells[i][0] += addends[i].mass
    for i in range(count):
        cells[i][1] += addends[i].amount


cdef inline void add_classes(
    int64_t* table, const uint16_t* bins, const Addend* addends, Py_ssize_t count, Py_ssize_t width,
    int count_bits,
) noexcept nogil:
    cdef int64_t* cells[BATCH]
    cdef int64_t* words[BATCH]
    cdef Py_ssize_t i
    cdef int64_t mass
    for i in range(count):
        cells[i] = table + width * bins[i]
        words[i] = cells[i] + addends[i].amount
    for i in range(count):
        mass = addends[i].mass
        cells[i][0] += mass
        words[i][0] += mass >> count_bits


cdef inline void add_rows(
    Workspace* space, const Addend* addends, Py_ssize_t count, Py_ssize_t n_bins
) noexcept nogil:
    """Add to the table, and flag the occupied bins by row or by bin, whichever are fewer."""
    cdef int64_t* table = space.table
    cdef uint64_t* occupied = space.occupied
    cdef const uint16_t* bins = space.bins
    cdef Py_ssize_t i, width = space.node.width, rest = count // BATCH * BATCH
    cdef int bits = space.node.count_bits
    if width == PAIR:
        for i in range(count // BATCH):
            add_numbers(table, bins + i * BATCH, addends + i * BATCH, BATCH)
        for i in range(rest, count):
            add_numbers(table, bins + i, addends + i, 1)
    else:
        for i in range(count // BATCH):
            add_classes(table, bins + i * BATCH, addends + i * BATCH, BATCH, width, bits)
        for i in range(rest, count):
            add_classes(table, bins + i, addends + i, 1, width, bits)
    if count < n_bins:
        for i in range(count):
            occupy(occupied, bins[i])
    else:
        flag_occupied(table, width, n_bins, occupied)


cdef inline void flag_occupied(
    const int64_t* table, Py_ssize_t width, Py_ssize_t n_bins, uint64_t* occupied
) noexcept nogil:
    cdef Py_ssize_t word, b
    cdef uint64_t flags
    for word in range((n_bins + 63) >> 6):
        flags = 0
        for b in range(min(64 * word + 64, n_bins) - 1, 64 * word - 1, -1):
            flags = 2 * flags + (table[b * width] != 0)
        occupied[word] = flags


cdef inline void collect(Workspace* space, Py_ssize_t n_bins, Histogram* hist) noexcept nogil:
    """Move the flagged cells from the table to a histogram."""
    cdef int64_t* table = space.table
    cdef int64_t* cells = hist.cells
    cdef uint16_t* bins = hist.bins
    cdef Py_ssize_t word, i, k, count = 0, width = space.node.width
    cdef int64_t* cell
    cdef uint64_t flags
    for word in range((n_bins + 63) >> 6):
        flags, space.occupied[word] = space.occupied[word], 0
        while flags:
            bins[count] = 64 * word + lowest_set_bit(flags)
            flags &= flags - 1
            count += 1
    hist.count = count
    if width == PAIR:
        for i in range(count):
            cell = table + PAIR * <size_t>bins[i]
            memcpy(cells + PAIR * i, cell, PAIR * sizeof(int64_t))
            cell[0] = cell[1] = 0
        return
    for i in range(count):
        cell = table + width * bins[i]
        for k in range(width):
            cells[width * i + k], cell[k] = cell[k], 0


cdef inline Py_ssize_t find_entries(Workspace* space, const Feature* feature) noexcept nogil:
    """List a sparse feature's entries in the node, going through whichever is shorter."""
    cdef const NodeStats* node = &space.node
    cdef Py_ssize_t i, entry, count = 0
    cdef uint32_t place, n_rows = node.count
    if feature.n_listed < STEPS_PER_SEARCH * <int64_t>n_rows:
        for entry in range(feature.n_listed):
            place = space.places[feature.rows[entry]]  # stale for the rows of other nodes
            if place < n_rows and <int32_t>node.rows[place] == feature.rows[entry]:
                space.entries[count] = entry
                count += 1
        return count
    for i in range(n_rows):
        entry = first_listed(feature, node.rows[i])
        if entry < feature.n_listed and <int32_t>node.rows[i] == feature.rows[entry]:
            space.entries[count] = entry
            count += 1
    return count


cdef inline void add_entries(
    Workspace* space, const Feature* feature, Py_ssize_t count
) noexcept nogil:
    """The default bin gets whatever the entries leave of the node's totals."""
    cdef const NodeStats* node = &space.node
    cdef int64_t* rest = space.table + <Py_ssize_t>node.width * feature.default_code
    cdef Py_ssize_t i
    cdef Addend addend
    memcpy(rest, node.totals, node.width * sizeof(int64_t))
    for i in range(count):
        addend = space.addends[space.places[feature.rows[space.entries[i]]]]
        space.entry_addends[i] = addend
        rest[0] -= addend.mass
        if node.width == PAIR:
            rest[1] -= addend.amount
        else:
            rest[addend.amount] -= addend.mass >> node.count_bits
    if rest[0]:
        occupy(space.occupied, feature.default_code)
    gather(<const uint16_t*>feature.codes, space.entries, count, space.bins)
    add_rows(space, space.entry_addends, count, feature.size)


cdef inline bint build_histogram(Workspace* space, const Feature* feature) noexcept nogil:
    """Fill the workspace's histogram. False means that the feature is constant in the node."""
    cdef Py_ssize_t count = space.node.count
    if space.problem.is_sparse:
        count = find_entries(space, feature)
        if count == 0:
            return False
        add_entries(space, feature, count)
    else:
        if feature.is_wide:
            gather(<const uint16_t*>feature.codes, space.node.rows, count, space.bins)
        else:
            gather(<const uint8_t*>feature.codes, space.node.rows, count, space.bins)
        add_rows(space, space.addends, count, feature.size)
    collect(space, feature.size, &space.hist)
    return space.hist.count > 1
