"""The weak learner of histogram boosting: one step for each bin of one feature.

Several models advance at once, as the lanes of (rows, lanes) arrays. One thread adds up a whole
feature in row order, so the sums have the same bits on any team.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint16_t

from fastmargin._kernels.runtime.team cimport Member, Team, interrupted, next_task

cdef enum:
    ADDS_PER_THREAD = 200_000


cdef struct Layout:
    Py_ssize_t n_rows
    Py_ssize_t n_features
    const int64_t* offsets  # of each feature's bins
    const int64_t* starts  # of each feature's entries
    const uint16_t* codes
    const int32_t* rows  # of each entry; NULL if every feature lists every row
    const uint16_t* default_codes


cdef struct Summing:
    const Layout* layout
    const double* values
    const double* totals
    double* sums
    Py_ssize_t lanes


cdef class BinnedRows:
    """Rows in bins, feature by feature. With `rows`, a row not listed is in the default bin."""

    cdef Layout layout
    cdef tuple borrowed

    def __cinit__(
        self, Py_ssize_t n_rows, const int64_t[::1] offsets not None,
        const int64_t[::1] starts not None, const uint16_t[::1] codes not None,
        const int32_t[::1] rows=None, const uint16_t[::1] default_codes=None,
    ):
        self.borrowed = (offsets, starts, codes, rows, default_codes)
        check_entries(n_rows, *[None if a is None else np.asarray(a) for a in self.borrowed])
        self.layout = Layout(
            n_rows, offsets.shape[0] - 1, &offsets[0], &starts[0], &codes[0], NULL, NULL
        )
        if rows is not None:
            self.layout.rows, self.layout.default_codes = &rows[0], &default_codes[0]

    def sums(self, const double[:, ::1] values not None, Team team not None):
        """Each bin's total of (rows, lanes) values, as (bins, lanes)."""
        cdef const Layout* layout = &self.layout
        cdef Py_ssize_t lanes = values.shape[1], n_features = layout.n_features
        cdef double[::1] totals
        if values.shape[0] != layout.n_rows:
            raise ValueError(f"There are {values.shape[0]} values for {layout.n_rows} rows.")
        result = np.zeros((layout.offsets[n_features], lanes))
        cdef double[:, ::1] sums = result
        cdef Summing work = Summing(layout, &values[0, 0], NULL, &sums[0, 0], lanes)
        if layout.rows != NULL:
            totals = np.zeros(lanes)
            add_rows(&values[0, 0], layout.n_rows, lanes, &totals[0])
            work.totals = &totals[0]
        team.run(
            sum_features, &work,
            min(n_features, layout.starts[n_features] * lanes // ADDS_PER_THREAD),
        )
        return result

    def fit(
        self, const double[:, ::1] sums not None, const double[::1] bin_weights not None,
        const double[::1] rates not None, int32_t[::1] chosen not None,
        double[:, ::1] steps not None,
    ):
        """Choose each lane's feature: the first whose bin means cut the squared error most.

        Those means, times the lane's rate, go to that lane's row of `steps`.
        """
        cdef const int64_t* offsets = self.layout.offsets
        cdef Py_ssize_t lanes = sums.shape[1], lane, feature, b
        cdef double gain, best
        self.check_steps(chosen, steps, lanes)
        if not sums.shape[0] == bin_weights.shape[0] == offsets[self.layout.n_features]:
            raise ValueError("The sums or weights do not match the bins.")
        if rates.shape[0] != lanes:
            raise ValueError("The rates do not match the lanes.")
        for lane in range(lanes):
            best, chosen[lane] = -1, 0
            for feature in range(self.layout.n_features):
                gain = 0
                for b in range(offsets[feature], offsets[feature + 1]):
                    if bin_weights[b] > 0:
                        gain += sums[b, lane] * sums[b, lane] / bin_weights[b]
                if gain > best:
                    best, chosen[lane] = gain, <int32_t>feature
            feature = chosen[lane]
            for b in range(offsets[feature], offsets[feature + 1]):
                steps[lane, b - offsets[feature]] = (
                    rates[lane] * (sums[b, lane] / bin_weights[b]) if bin_weights[b] > 0 else 0
                )

    def add(
        self, const int32_t[::1] chosen not None, const double[:, ::1] steps not None,
        double[:, ::1] scores not None,
    ):
        """Add each lane's steps to its column of (rows, lanes) scores."""
        cdef Py_ssize_t lanes = scores.shape[1], lane
        self.check_steps(chosen, steps, lanes)
        if scores.shape[0] != self.layout.n_rows:
            raise ValueError(f"There are {scores.shape[0]} scores for {self.layout.n_rows} rows.")
        for lane in range(lanes):
            if not 0 <= chosen[lane] < self.layout.n_features:
                raise ValueError(f"There is no feature {chosen[lane]}.")
        with nogil:
            for lane in range(lanes):
                add_steps(&self.layout, chosen[lane], &steps[lane, 0], &scores[0, lane], lanes)

    cdef int check_steps(
        self, const int32_t[::1] chosen, const double[:, ::1] steps, Py_ssize_t lanes
    ) except -1:
        cdef const int64_t* offsets = self.layout.offsets
        cdef Py_ssize_t feature
        if not self.layout.n_features or not chosen.shape[0] == steps.shape[0] == lanes:
            raise ValueError("Each lane needs one feature and one row of steps.")
        for feature in range(self.layout.n_features):
            if steps.shape[1] < offsets[feature + 1] - offsets[feature]:
                raise ValueError("The steps are fewer than a feature's bins.")
        return 0


def check_entries(n_rows, offsets, starts, codes, rows, default_codes):
    sizes, counts = np.diff(offsets), np.diff(starts)
    fits = (
        len(offsets) == len(starts) > 0 and offsets[0] == starts[0] == 0
        and starts[len(counts)] == len(codes) and (sizes > 0).all() and (counts >= 0).all()
        and (np.maximum.reduceat(codes, starts[:len(counts)][counts > 0]) < sizes[counts > 0]).all()
    )
    if rows is None:
        fits = fits and (counts == n_rows).all()
    else:
        fits = (
            fits and len(rows) == len(codes) and ((rows >= 0) & (rows < n_rows)).all()
            and default_codes is not None and len(default_codes) == len(sizes)
            and (default_codes < sizes).all()
        )
    if not fits:
        raise ValueError("The entries do not match the rows or the bins.")


cdef inline void add_lanes(const double* values, Py_ssize_t lanes, double* out) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(lanes):
        out[lane] += values[lane]


cdef void add_rows(
    const double* values, Py_ssize_t n_rows, Py_ssize_t lanes, double* out
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n_rows):
        add_lanes(values + row * lanes, lanes, out)


cdef void sum_features(void* context, Member* member) noexcept nogil:
    cdef Summing* work = <Summing*>context
    cdef Py_ssize_t feature = next_task(member)
    while feature < work.layout.n_features and not interrupted(member):
        if work.layout.rows == NULL:
            sum_dense(work, feature)
        else:
            sum_sparse(work, feature)
        feature = next_task(member)


cdef void sum_dense(const Summing* work, Py_ssize_t feature) noexcept nogil:
    cdef const uint16_t* codes = work.layout.codes + work.layout.starts[feature]
    cdef Py_ssize_t row, lanes = work.lanes
    cdef double* sums = work.sums + work.layout.offsets[feature] * lanes
    if lanes == 1:
        for row in range(work.layout.n_rows):
            sums[codes[row]] += work.values[row]
    else:
        for row in range(work.layout.n_rows):
            add_lanes(work.values + row * lanes, lanes, sums + codes[row] * lanes)


cdef void sum_sparse(const Summing* work, Py_ssize_t feature) noexcept nogil:
    """The default bin holds what the other bins leave of the total."""
    cdef const Layout* layout = work.layout
    cdef Py_ssize_t entry, b, lane, lanes = work.lanes, default = layout.default_codes[feature]
    cdef double* sums = work.sums + layout.offsets[feature] * lanes
    cdef double rest
    for entry in range(layout.starts[feature], layout.starts[feature + 1]):
        add_lanes(
            work.values + layout.rows[entry] * lanes, lanes, sums + layout.codes[entry] * lanes
        )
    if layout.starts[feature + 1] - layout.starts[feature] == layout.n_rows:
        return  # the subtraction would leave rounding errors in an empty bin
    for lane in range(lanes):
        rest = work.totals[lane]
        for b in range(layout.offsets[feature + 1] - layout.offsets[feature]):
            rest -= sums[b * lanes + lane]
        sums[default * lanes + lane] += rest


cdef void add_steps(
    const Layout* layout, Py_ssize_t feature, const double* steps, double* scores, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row, entry = layout.starts[feature], stop = layout.starts[feature + 1]
    if layout.rows == NULL:
        for row in range(layout.n_rows):
            scores[row * stride] += steps[layout.codes[entry + row]]
        return
    for row in range(layout.n_rows):
        if entry < stop and layout.rows[entry] == row:
            scores[row * stride] += steps[layout.codes[entry]]
            entry += 1
        else:
            scores[row * stride] += steps[layout.default_codes[feature]]
