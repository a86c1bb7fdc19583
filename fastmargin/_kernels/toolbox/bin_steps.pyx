"""The weak learner of histogram boosting: one step for each bin of one feature.

Several models advance at once, as the lanes of (rows, lanes) arrays. One thread adds up a whole
feature in row order, so the sums have the same bits on any team.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from fastmargin._kernels.runtime.team cimport Member, Team
from fastmargin._kernels.tree.features cimport Feature, Features

cdef enum:
    ADDS_PER_THREAD = 200_000


cdef struct Summing:
    const Feature* features
    const int64_t* offsets
    Py_ssize_t n_rows
    Py_ssize_t lanes
    const double* values
    const double* totals
    double* sums


cdef class BinnedRows:
    """DenseCodes or SparseCodes, and their Bins."""

    cdef Features features
    cdef const int64_t[::1] offsets  # of each feature's bins
    cdef Py_ssize_t n_entries, most_bins

    def __cinit__(self, codes, bins):
        self.features, self.offsets = Features(codes, bins.sizes, bins.is_categorical), bins.offsets
        self.n_entries = len(codes.codes) * (1 if self.features.is_sparse else codes.n_rows)
        self.most_bins = bins.sizes.max(initial=0)

    def sums(self, const double[:, ::1] values not None, Team team not None):
        """Each bin's total of (rows, lanes) values, as (bins, lanes)."""
        cdef Py_ssize_t row, lanes = values.shape[1], n_rows = self.features.n_rows
        cdef double[::1] totals = np.zeros(lanes)
        cdef double[:, ::1] sums = np.zeros((self.offsets[self.features.count], lanes))
        if values.shape[0] != n_rows:
            raise ValueError(f"There are {values.shape[0]} values for {n_rows} rows.")
        if self.features.is_sparse:
            for row in range(n_rows):
                add_lanes(&values[row, 0], lanes, &totals[0])
        cdef Summing work = Summing(
            self.features.at, &self.offsets[0], n_rows, lanes, &values[0, 0], &totals[0],
            &sums[0, 0],
        )
        team.run_tasks(
            sum_sparse if self.features.is_sparse else sum_dense, &work, self.features.count,
            self.n_entries * lanes // ADDS_PER_THREAD,
        )
        return sums.base

    def fit(
        self, const double[:, ::1] sums not None, const double[::1] bin_weights not None,
        const double[::1] rates not None, int32_t[::1] chosen not None,
        double[:, ::1] steps not None,
    ):
        """Choose each lane's feature: the first whose bin means cut the squared error most.

        Those means, times the lane's rate, go to that lane's row of `steps`.
        """
        cdef const int64_t* offsets = &self.offsets[0]
        cdef Py_ssize_t lanes = sums.shape[1], lane, feature, b
        cdef double gain, best
        self.check_steps(chosen, steps, lanes)
        if not sums.shape[0] == bin_weights.shape[0] == offsets[self.features.count]:
            raise ValueError("The sums or weights do not match the bins.")
        if rates.shape[0] != lanes:
            raise ValueError("The rates do not match the lanes.")
        for lane in range(lanes):
            best, chosen[lane] = -1, 0
            for feature in range(self.features.count):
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
        cdef Py_ssize_t lanes = scores.shape[1], lane, n_rows = self.features.n_rows
        self.check_steps(chosen, steps, lanes)
        if scores.shape[0] != n_rows:
            raise ValueError(f"There are {scores.shape[0]} scores for {n_rows} rows.")
        for lane in range(lanes):
            if not 0 <= chosen[lane] < self.features.count:
                raise ValueError(f"There is no feature {chosen[lane]}.")
        with nogil:
            for lane in range(lanes):
                feature = self.features.at[chosen[lane]]
                add_steps(feature, n_rows, &steps[lane, 0], &scores[0, lane], lanes)

    cdef int check_steps(
        self, const int32_t[::1] chosen, const double[:, ::1] steps, Py_ssize_t lanes
    ) except -1:
        if not self.features.count or not chosen.shape[0] == steps.shape[0] == lanes:
            raise ValueError("Each lane needs one feature and one row of steps.")
        if steps.shape[1] < self.most_bins:
            raise ValueError("The steps are fewer than a feature's bins.")
        return 0


cdef inline uint16_t code_at(Feature feature, Py_ssize_t i) noexcept nogil:
    if feature.is_wide:
        return (<const uint16_t*>feature.codes)[i]
    return (<const uint8_t*>feature.codes)[i]


cdef inline void add_lanes(const double* values, Py_ssize_t lanes, double* out) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(lanes):
        out[lane] += values[lane]


cdef void sum_dense(void* context, Py_ssize_t f, Member* member) noexcept nogil:
    cdef Summing work = (<Summing*>context)[0]
    cdef Feature feature = work.features[f]
    cdef Py_ssize_t row, lanes = work.lanes
    cdef double* sums = work.sums + work.offsets[f] * lanes
    if lanes == 1:
        for row in range(work.n_rows):
            sums[code_at(feature, row)] += work.values[row]
    else:
        for row in range(work.n_rows):
            add_lanes(work.values + row * lanes, lanes, sums + code_at(feature, row) * lanes)


cdef void sum_sparse(void* context, Py_ssize_t f, Member* member) noexcept nogil:
    """The default bin holds what the other bins leave of the total."""
    cdef Summing work = (<Summing*>context)[0]
    cdef Feature feature = work.features[f]
    cdef Py_ssize_t i, b, lane, lanes = work.lanes
    cdef double* sums = work.sums + work.offsets[f] * lanes
    cdef double rest
    for i in range(feature.n_listed):
        add_lanes(work.values + feature.rows[i] * lanes, lanes, sums + code_at(feature, i) * lanes)
    if feature.n_listed == work.n_rows:
        return  # the subtraction would leave rounding errors in an empty bin
    for lane in range(lanes):
        rest = work.totals[lane]
        for b in range(feature.size):
            rest -= sums[b * lanes + lane]
        sums[feature.default_code * lanes + lane] += rest


cdef void add_steps(
    Feature feature, Py_ssize_t n_rows, const double* steps, double* scores, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row, entry = 0
    for row in range(n_rows):
        if feature.rows == NULL or (entry < feature.n_listed and feature.rows[entry] == row):
            scores[row * stride] += steps[code_at(feature, entry)]
            entry += 1
        else:
            scores[row * stride] += steps[feature.default_code]
