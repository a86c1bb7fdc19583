"""Between rows and tables that hold a number for each bin, as additive models need them.

Each sum has one order, whatever the threads. `offsets` gives each feature's place in a table.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from fastmargin._kernels.runtime.team cimport Member, Team, share_start
from fastmargin._kernels.tree.features cimport Code, Feature, Features, first_listed

cdef enum:
    COPIES = 4  # of a narrow feature's sums, so that equal codes do not wait for each other
    CELLS_PER_THREAD = 100_000


cdef struct Work:
    const Feature* features
    const int32_t* chosen
    Py_ssize_t n_chosen
    const int64_t* offsets
    Py_ssize_t n_rows
    double* by_row
    double* by_bin
    double total  # of all rows


cdef Work describe(
    Features features, const int32_t[::1] chosen, const int64_t[::1] offsets,
    const double[::1] by_row, const double[::1] by_bin,
) except *:
    cdef int32_t f
    if by_row.shape[0] != features.n_rows or offsets.shape[0] != features.count + 1:
        raise ValueError("The rows or the offsets do not match the features.")
    for f in chosen:
        if not (
            0 <= f < features.count and 0 <= offsets[f] <= by_bin.shape[0] - features.at[f].size
        ):
            raise ValueError(f"The table has no place for feature {f}.")
    return Work(
        features.at, &chosen[0], chosen.shape[0], &offsets[0], features.n_rows,
        <double*>&by_row[0], <double*>&by_bin[0], 0,
    )


def sum_by_bin(
    Features features not None, const int32_t[::1] chosen not None,
    const int64_t[::1] offsets not None, const double[::1] values not None,
    double[::1] table not None, Team team not None,
):
    """Overwrite the chosen features' bins with the sums of their rows' values."""
    cdef Work work = describe(features, chosen, offsets, values, table)
    cdef Py_ssize_t row
    for row in range(work.n_rows * features.is_sparse):
        work.total += values[row]
    team.run_tasks(sum_feature, &work, work.n_chosen, threads_for(&work))


def add_by_bin(
    Features features not None, const int32_t[::1] chosen not None,
    const int64_t[::1] offsets not None, const double[::1] table not None,
    double[::1] scores not None, Team team not None,
):
    """Add to each row the numbers of its bins in the chosen features."""
    cdef Work work = describe(features, chosen, offsets, scores, table)
    team.run(add_share, &work, threads_for(&work))


cdef inline Py_ssize_t threads_for(const Work* work) noexcept:
    return work.n_rows * work.n_chosen // CELLS_PER_THREAD


cdef void sum_feature(void* context, Py_ssize_t index, Member* _member) noexcept nogil:
    cdef const Work* work = <Work*>context
    cdef const Feature* feature = &work.features[work.chosen[index]]
    cdef const uint16_t* codes = <const uint16_t*>feature.codes
    cdef double* sums = work.by_bin + work.offsets[work.chosen[index]]
    cdef double rest = work.total
    cdef Py_ssize_t i
    memset(sums, 0, feature.size * sizeof(double))
    if feature.rows != NULL:
        for i in range(feature.n_listed):
            sums[codes[i]] += work.by_row[feature.rows[i]]
            rest -= work.by_row[feature.rows[i]]
        sums[feature.default_code] += rest if feature.n_listed < work.n_rows else 0
    elif feature.is_wide:
        for i in range(work.n_rows):
            sums[codes[i]] += work.by_row[i]
    else:
        sum_bytes(<const uint8_t*>feature.codes, work.by_row, work.n_rows, feature.size, sums)


cdef inline void sum_bytes(
    const uint8_t* codes, const double* values, Py_ssize_t n_rows, Py_ssize_t size, double* sums
) noexcept nogil:
    cdef double copies[256][COPIES]
    cdef Py_ssize_t i, k
    memset(copies, 0, size * sizeof(copies[0]))
    for i in range(n_rows // COPIES):
        for k in range(COPIES):
            copies[codes[COPIES * i + k]][k] += values[COPIES * i + k]
    for i in range(n_rows - n_rows % COPIES, n_rows):
        copies[codes[i]][0] += values[i]
    for i in range(size):
        for k in range(COPIES):
            sums[i] += copies[i][k]


cdef void add_share(void* context, Member* member) noexcept nogil:
    cdef const Work* work = <Work*>context
    cdef Py_ssize_t start = share_start(work.n_rows, member.rank, member.size)
    cdef Py_ssize_t stop = share_start(work.n_rows, member.rank + 1, member.size), index, i
    cdef const Feature* feature
    cdef const double* table
    cdef double usual = 0  # what the default bins of sparse features add to every row
    for index in range(work.n_chosen):
        feature = &work.features[work.chosen[index]]
        table = work.by_bin + work.offsets[work.chosen[index]]
        if feature.rows != NULL:
            usual += table[feature.default_code]
            for i in range(first_listed(feature, start), first_listed(feature, stop)):
                work.by_row[feature.rows[i]] += (
                    table[(<const uint16_t*>feature.codes)[i]] - table[feature.default_code]
                )
        elif feature.is_wide:
            add_dense(<const uint16_t*>feature.codes, table, start, stop, work.by_row)
        else:
            add_dense(<const uint8_t*>feature.codes, table, start, stop, work.by_row)
    for i in range(start, stop if usual else start):
        work.by_row[i] += usual


cdef inline void add_dense(
    const Code* codes, const double* table, Py_ssize_t start, Py_ssize_t stop, double* scores
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(start, stop):
        scores[row] += table[codes[row]]
