# The histogram of one feature in one node, at a cost that follows the rows rather than the bins.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.forest.types cimport PAIR, Bench, Load, Subject, Tally
from fastmargin._kernels.tree.masks cimport first_listed
from fastmargin._kernels.tree.types cimport Code, Feature


cdef extern from "runtime/bits.h" nogil:
    int lowest_set_bit "fm_lowest_set_bit" (uint64_t word) noexcept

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
    int64_t* table, const uint16_t* bins, const Load* loads, Py_ssize_t count
) noexcept nogil:
    # Word by word: in a common bin, each vector add would wait long for the one before it.
    cdef int64_t* cells[BATCH]
    cdef Py_ssize_t i
    for i in range(count):
        cells[i] = table + PAIR * <size_t>bins[i]
    for i in range(count):
        cells[i][0] += loads[i].mass
    for i in range(count):
        cells[i][1] += loads[i].amount


cdef inline void add_classes(
    int64_t* table, const uint16_t* bins, const Load* loads, Py_ssize_t count, Py_ssize_t width,
    int count_bits,
) noexcept nogil:
    cdef int64_t* cells[BATCH]
    cdef int64_t* words[BATCH]
    cdef Py_ssize_t i
    cdef int64_t mass
    for i in range(count):
        cells[i] = table + width * bins[i]
        words[i] = cells[i] + loads[i].amount
    for i in range(count):
        mass = loads[i].mass
        cells[i][0] += mass
        words[i][0] += mass >> count_bits


cdef inline void add_rows(
    Bench* bench, const Load* loads, Py_ssize_t count, Py_ssize_t n_bins
) noexcept nogil:
    """Add to the table, and flag the occupied bins by row or by bin, whichever are fewer."""
    cdef int64_t* table = bench.table
    cdef uint64_t* occupied = bench.occupied
    cdef const uint16_t* bins = bench.bins
    cdef Py_ssize_t i, width = bench.node.width, rest = count // BATCH * BATCH
    cdef int bits = bench.node.count_bits
    if width == PAIR:
        for i in range(count // BATCH):
            add_numbers(table, bins + i * BATCH, loads + i * BATCH, BATCH)
        for i in range(rest, count):
            add_numbers(table, bins + i, loads + i, 1)
    else:
        for i in range(count // BATCH):
            add_classes(table, bins + i * BATCH, loads + i * BATCH, BATCH, width, bits)
        for i in range(rest, count):
            add_classes(table, bins + i, loads + i, 1, width, bits)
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


cdef inline void collect(Bench* bench, Py_ssize_t n_bins, Tally* tally) noexcept nogil:
    """Move the flagged cells from the table to a tally."""
    cdef int64_t* table = bench.table
    cdef int64_t* cells = tally.cells
    cdef uint16_t* bins = tally.bins
    cdef Py_ssize_t word, i, k, count = 0, width = bench.node.width
    cdef int64_t* cell
    cdef uint64_t flags
    for word in range((n_bins + 63) >> 6):
        flags, bench.occupied[word] = bench.occupied[word], 0
        while flags:
            bins[count] = 64 * word + lowest_set_bit(flags)
            flags &= flags - 1
            count += 1
    tally.count = count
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


cdef inline Py_ssize_t find_entries(Bench* bench, const Feature* feature) noexcept nogil:
    """List a sparse feature's entries in the node, going through whichever is shorter."""
    cdef const Subject* node = &bench.node
    cdef Py_ssize_t i, entry, count = 0
    cdef uint32_t place, n_rows = node.count
    if feature.n_listed < STEPS_PER_SEARCH * <int64_t>n_rows:
        for entry in range(feature.n_listed):
            place = bench.places[feature.rows[entry]]  # stale for the rows of other nodes
            if place < n_rows and <int32_t>node.rows[place] == feature.rows[entry]:
                bench.entries[count] = entry
                count += 1
        return count
    for i in range(n_rows):
        entry = first_listed(feature, node.rows[i])
        if entry < feature.n_listed and <int32_t>node.rows[i] == feature.rows[entry]:
            bench.entries[count] = entry
            count += 1
    return count


cdef inline void add_entries(Bench* bench, const Feature* feature, Py_ssize_t count) noexcept nogil:
    """The default bin gets whatever the entries leave of the node's totals."""
    cdef const Subject* node = &bench.node
    cdef int64_t* rest = bench.table + <Py_ssize_t>node.width * feature.default_code
    cdef Py_ssize_t i
    cdef Load load
    memcpy(rest, node.totals, node.width * sizeof(int64_t))
    for i in range(count):
        load = bench.loads[bench.places[feature.rows[bench.entries[i]]]]
        bench.entry_loads[i] = load
        rest[0] -= load.mass
        if node.width == PAIR:
            rest[1] -= load.amount
        else:
            rest[load.amount] -= load.mass >> node.count_bits
    if rest[0]:
        occupy(bench.occupied, feature.default_code)
    gather(<const uint16_t*>feature.codes, bench.entries, count, bench.bins)
    add_rows(bench, bench.entry_loads, count, feature.size)


cdef inline bint tally_feature(Bench* bench, const Feature* feature) noexcept nogil:
    """Fill the bench's tally. False means that the feature is constant in the node."""
    cdef const uint32_t* rows = bench.node.rows
    cdef Py_ssize_t count = bench.node.count
    if bench.problem.is_sparse:
        count = find_entries(bench, feature)
        if count == 0:
            return False
        add_entries(bench, feature, count)
    else:
        if feature.is_wide:
            gather(<const uint16_t*>feature.codes, rows, count, bench.bins)
        else:
            gather(<const uint8_t*>feature.codes, rows, count, bench.bins)
        add_rows(bench, bench.loads, count, feature.size)
    collect(bench, feature.size, &bench.tally)
    return bench.tally.count > 1
