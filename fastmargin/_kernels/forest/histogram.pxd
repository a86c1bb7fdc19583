# The histogram of one feature in one node, at a cost that follows the rows rather than the bins.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.forest.cells cimport clear_cell, move_cell
from fastmargin._kernels.forest.occupancy cimport (
    Flags, list_occupied, no_flags, occupy, store_flags, with_flag
)
from fastmargin._kernels.forest.records cimport column_for
from fastmargin._kernels.forest.types cimport (
    COPIES, COPY_WORDS, PAIR, Addend, Column, Histogram, NodeStats, Workspace
)
from fastmargin._kernels.runtime.system cimport Inlined
from fastmargin._kernels.tree.features cimport Code, Feature, first_listed

cdef enum:
    ROWS_PER_COPIED_WORD = 4  # from which copies of the table pay for their merging
    STEPS_PER_SEARCH = 16  # entries that can be read for the price of one binary search


cdef struct Filling:  # of the table
    size_t stride  # between the codes of two rows
    int64_t* table
    size_t copy_words  # from one copy of it to the next, or 0 for no copies
    uint64_t* occupied
    Flags flags  # in place of `occupied`, for codes of one byte


cdef inline Inlined add_batch(
    Filling* filling, const Code* codes, const uint32_t* rows, const Addend* addends,
    Py_ssize_t count, size_t width, bint has_classes,
) noexcept nogil:
    """All codes are read first, so that their cache misses overlap."""
    cdef size_t bins[COPIES]
    cdef int64_t* cells[COPIES]
    cdef Py_ssize_t i
    for i in range(count):
        bins[i] = codes[rows[i] * filling.stride]
        cells[i] = filling.table + i * filling.copy_words + width * bins[i]
        if has_classes:
            cells[i] += addends[i].amount
    for i in range(count):
        cells[i][0] += addends[i].mass
    for i in range(count):
        if not has_classes:  # apart from the mass, since a vector add waits longer in a common bin
            cells[i][1] += addends[i].amount
        if Code is uint8_t:
            filling.flags = with_flag(filling.flags, bins[i])
        else:
            occupy(filling.occupied, bins[i])


cdef inline Inlined add_batches(
    Filling filling, const Code* codes, const uint32_t* rows, const Addend* addends,
    Py_ssize_t count, size_t width, bint has_classes,
) noexcept nogil:
    cdef const uint32_t* end = rows + count
    while end - rows >= COPIES:
        add_batch(&filling, codes, rows, addends, COPIES, width, has_classes)
        rows, addends = rows + COPIES, addends + COPIES
    while rows < end:
        add_batch(&filling, codes, rows, addends, 1, width, has_classes)
        rows, addends = rows + 1, addends + 1
    if Code is uint8_t:
        store_flags(filling.flags, filling.occupied)


cdef inline void add_rows(
    Workspace* space, const Code* codes, size_t stride, const uint32_t* rows, const Addend* addends,
    Py_ssize_t count, Py_ssize_t n_bins,
) noexcept nogil:
    """Many rows in few cells take turns among copies of the table, so that no add has to wait."""
    cdef Histogram* hist = &space.hist
    cdef Py_ssize_t i, copy, width = space.node.width, n_words = n_bins * width
    cdef Filling filling = Filling(stride, hist.table, 0, space.occupied, no_flags())
    cdef int64_t* cell
    if n_words <= COPY_WORDS and count >= ROWS_PER_COPIED_WORD * n_words:
        filling.copy_words = n_words
    if not space.node.has_classes:
        add_batches(filling, codes, rows, addends, count, PAIR, False)
    elif width == PAIR:
        add_batches(filling, codes, rows, addends, count, PAIR, True)
    else:
        add_batches(filling, codes, rows, addends, count, width, True)
    hist.count = list_occupied(space.occupied, n_bins, hist.bins)
    if filling.copy_words:
        for i in range(hist.count):
            cell = hist.table + hist.bins[i] * width
            for copy in range(1, COPIES):
                move_cell(cell + copy * n_words, cell, width)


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
    cdef int64_t* rest = space.hist.table + <Py_ssize_t>node.width * feature.default_code
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef Py_ssize_t i
    cdef Addend addend
    memcpy(rest, node.totals, node.width * sizeof(int64_t))
    for i in range(count):
        addend = space.addends[space.places[feature.rows[space.entries[i]]]]
        space.entry_addends[i] = addend
        if node.has_classes:
            rest[addend.amount] -= addend.mass
        else:
            rest[0] -= addend.mass
            rest[1] -= addend.amount
    if count < node.count:
        occupy(space.occupied, feature.default_code)
    add_rows(space, codes, 1, space.entries, space.entry_addends, count, feature.size)


cdef inline bint build_histogram(Workspace* space, int32_t index) noexcept nogil:
    """False means that the feature is constant in the node, and leaves the table empty."""
    cdef const Feature* feature = &space.problem.features[index]
    cdef const uint32_t* rows = space.node.rows
    cdef const Addend* addends = space.addends
    cdef Py_ssize_t count = space.node.count, width = space.node.width, n_bins = feature.size
    cdef Column column = column_for(space.problem, index, count)
    if space.problem.is_sparse:
        count = find_entries(space, feature)
        if count == 0:
            return False
        add_entries(space, feature, count)
    elif feature.is_wide:
        add_rows(space, <const uint16_t*>column.codes, column.stride, rows, addends, count, n_bins)
    else:
        add_rows(space, <const uint8_t*>column.codes, column.stride, rows, addends, count, n_bins)
    if space.hist.count == 1:
        clear_cell(space.hist.table + width * space.hist.bins[0], width)
    return space.hist.count > 1
