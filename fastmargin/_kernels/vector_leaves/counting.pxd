# Add the cells of a node's rows to the bins of features.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.runtime.system cimport Inlined
from fastmargin._kernels.runtime.team cimport interrupted
from fastmargin._kernels.tree.features cimport Code, Feature, first_listed
from fastmargin._kernels.vector_leaves.cells cimport part_of
from fastmargin._kernels.vector_leaves.types cimport (
    BATCH, BLOCK, COUNT, NEAREST_BYTES, Cells, Lane, Rows, Scratch, Worker, add_block
)

cdef enum:
    LEAST_BATCH = 64
    SEARCH_COST = 24  # finding a row in a sparse feature, in entries that could be swept instead


cdef inline Inlined add_cell(
    Lane* total, const Lane* cell, Py_ssize_t stride, const int sign
) noexcept nogil:
    cdef Py_ssize_t k
    if Lane is uint32_t:
        for k in range(stride // BLOCK):
            add_block(total + BLOCK * k, cell + BLOCK * k, sign)
    else:
        for k in range(stride):
            total[k] += <Lane>sign * cell[k]


cdef inline Inlined add_in_stride(
    Lane* table, const uint16_t* bins, const Lane* of_row, Rows rows, const Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        add_cell(table + bins[i] * stride, of_row + rows.at[i] * stride, stride, 1)


cdef inline void add_rows(
    Lane* table, const uint16_t* bins, const Cells* cells, Rows rows
) noexcept nogil:
    cdef const Lane* of_row = <const Lane*>cells.of_row
    if cells.stride == BLOCK:  # short cells are quick only if their length is a constant
        add_in_stride(table, bins, of_row, rows, BLOCK)
    elif cells.stride == 2 * BLOCK:
        add_in_stride(table, bins, of_row, rows, 2 * BLOCK)
    elif cells.stride == 3 * BLOCK:
        add_in_stride(table, bins, of_row, rows, 3 * BLOCK)
    elif cells.stride == 4 * BLOCK:
        add_in_stride(table, bins, of_row, rows, 4 * BLOCK)
    else:
        add_in_stride(table, bins, of_row, rows, cells.stride)


cdef inline void sum_rows(const Cells* cells, Rows rows, Lane* total) noexcept nogil:
    cdef const Lane* of_row
    cdef Lane sums[BLOCK]
    cdef Py_ssize_t start, block, i, stride = cells.stride
    cdef Rows batch
    memset(total, 0, stride * sizeof(Lane))
    for start in range((rows.count + BATCH - 1) // BATCH):
        batch = part_of(rows, start * BATCH, BATCH)
        for block in range(stride // BLOCK):
            memset(sums, 0, sizeof(sums))
            of_row = <const Lane*>cells.of_row + BLOCK * block
            for i in range(batch.count):
                add_cell(&sums[0], of_row + batch.at[i] * stride, BLOCK, 1)
            add_cell(total + BLOCK * block, &sums[0], BLOCK, 1)


cdef inline Py_ssize_t list_filled(
    const Lane* table, Py_ssize_t size, Py_ssize_t stride, uint16_t* filled
) noexcept nogil:
    cdef Py_ssize_t b, count = 0
    for b in range(size):
        filled[count] = <uint16_t>b
        count += table[b * stride + COUNT] != 0
    return count


cdef inline Rows look_up(
    const Code* codes, Rows batch, int32_t skipped, const Scratch* scratch
) noexcept nogil:
    """The rows outside the skipped bin, whose bins go to the scratch."""
    cdef uint16_t* bins = scratch.bins
    cdef uint32_t* kept = scratch.rows
    cdef uint32_t row
    cdef Code code
    cdef Py_ssize_t i, count = 0
    if skipped < 0:
        for i in range(batch.count):
            bins[i] = codes[batch.at[i]]
        return batch
    for i in range(batch.count):
        row = batch.at[i]
        code = codes[row]
        bins[count], kept[count] = code, row
        count += code != skipped
    return Rows(kept, count)


cdef inline void count_sparse(
    const Worker* worker, const Feature* feature, const Cells* cells, Rows rows, Lane* table
) noexcept nogil:
    """Sweep the feature's entries for the marked rows, or search them for each of a few rows."""
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef const uint8_t* marks = worker.shard.marks - worker.shard.first_row
    cdef uint16_t* bins = worker.scratch.bins
    cdef uint32_t* kept = worker.scratch.rows
    cdef int64_t entry, i = first_listed(feature, worker.shard.first_row)
    cdef int64_t stop = first_listed(feature, worker.shard.first_row + worker.shard.n_rows)
    cdef bint searches = SEARCH_COST * rows.count < stop - i
    cdef Py_ssize_t count
    if searches:
        i, stop = 0, rows.count
    while i < stop:
        count = 0
        while i < stop and count < BATCH:
            entry = min(first_listed(feature, rows.at[i]), feature.n_listed - 1) if searches else i
            bins[count], kept[count] = codes[entry], feature.rows[entry]
            count += <uint8_t>(kept[count] == rows.at[i]) if searches else marks[kept[count]]
            i += 1
        add_rows(table, bins, cells, Rows(kept, count))


cdef inline void mark_rows(Worker* worker, Rows rows, uint8_t mark) noexcept nogil:
    """For sparse features to find them by. The partitioner expects no marks."""
    cdef Py_ssize_t i
    if worker.plan.n_features and worker.plan.features[0].rows != NULL:
        for i in range(rows.count):
            worker.shard.marks[rows.at[i] - worker.shard.first_row] = mark


cdef inline int32_t skipped_bin(const Worker* worker, int32_t f, Rows rows) noexcept nogil:
    cdef const Feature* feature = &worker.plan.features[f]
    if feature.rows != NULL:
        return feature.default_code
    return worker.usual_bins[f] if rows.count > 2 * feature.size else -1


cdef inline void fill_skipped(
    const Worker* worker, Lane* table, Py_ssize_t size, Py_ssize_t stride, int32_t skipped
) noexcept nogil:
    """It holds whatever the other bins do not."""
    cdef uint16_t* filled = worker.scratch.filled
    cdef Py_ssize_t i, count = list_filled(table, size, stride, filled)
    add_cell(table + skipped * stride, <const Lane*>worker.scratch.own_total, stride, 1)
    for i in range(count):
        add_cell(table + skipped * stride, table + filled[i] * stride, stride, -1)


cdef inline Py_ssize_t batch_for(const Feature* first, int32_t count, size_t cell) noexcept nogil:
    """Features with few bins take few rows at a time, whose cells then stay in the first cache."""
    cdef Py_ssize_t short_batch = max(LEAST_BATCH, <Py_ssize_t>(NEAREST_BYTES // cell))
    cdef bint has_few_bins = 2 * (first[count].first_bin - first.first_bin) <= count * short_batch
    return min(short_batch, BATCH) if has_few_bins else BATCH


cdef inline bint count_features(
    Worker* worker, int32_t first, int32_t stop, const uint8_t* wanted, const Cells* cells,
    Rows rows, Lane* table,
) noexcept nogil:
    """Fill zeroed cells for the bins of these features. False means that the job was stopped."""
    cdef const Feature* features = worker.plan.features
    cdef Py_ssize_t start, stride = cells.stride
    cdef Py_ssize_t size = batch_for(features + first, stop - first, stride * sizeof(Lane))
    cdef Lane* bins
    cdef Rows batch, kept
    cdef int32_t f, skipped
    for start in range((rows.count + size - 1) // size if features[first].rows == NULL else 0):
        if start % 16 == 15 and interrupted(&worker.comm.member):
            return False
        batch = part_of(rows, start * size, size)
        for f in range(first, stop):
            if not wanted[f]:
                continue
            skipped = skipped_bin(worker, f, rows)
            if features[f].is_wide:
                kept = look_up(<const uint16_t*>features[f].codes, batch, skipped, &worker.scratch)
            else:
                kept = look_up(<const uint8_t*>features[f].codes, batch, skipped, &worker.scratch)
            bins = table + (features[f].first_bin - features[first].first_bin) * stride
            add_rows(bins, worker.scratch.bins, cells, kept)
    for f in range(first, stop):
        skipped = skipped_bin(worker, f, rows)
        if wanted[f] and skipped >= 0:
            bins = table + (features[f].first_bin - features[first].first_bin) * stride
            if features[f].rows != NULL:
                count_sparse(worker, &features[f], cells, rows, bins)
            fill_skipped(worker, bins, features[f].size, stride, skipped)
    return True
