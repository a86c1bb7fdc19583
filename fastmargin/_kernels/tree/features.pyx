"""Binned features by column, as tree learners read them."""

import numpy as np


cdef class Features:
    """DenseCodes or SparseCodes, read in place. Every code must be below its feature's size."""

    def __cinit__(self, codes, const int32_t[::1] sizes, is_categorical):
        cdef const uint8_t[::1] categorical = np.ascontiguousarray(is_categorical, np.uint8)
        cdef Feature* feature
        cdef Py_ssize_t f
        self.codes, self.arena = codes, Arena()
        self.count, self.n_rows = len(sizes), codes.n_rows
        self.is_sparse = not isinstance(codes.codes, list)
        if len(categorical) != self.count:
            raise ValueError("Expected a kind for each feature.")
        # One more than the features, so that first_bin also gives the total.
        self.at = <Feature*>self.arena.zeros(self.count + 1, sizeof(Feature))
        for f in range(self.count):
            feature = &self.at[f]
            feature.size, feature.is_categorical = sizes[f], categorical[f]
            feature.padded_size = (sizes[f] + PADDING - 1) // PADDING * PADDING
            self.at[f + 1].first_bin = feature.first_bin + feature.padded_size
            self.largest_size = max(self.largest_size, feature.padded_size)
        if self.is_sparse:
            point_at_sparse(self, codes.starts, codes.rows, codes.codes, codes.default_codes)
        else:
            point_at_dense(self, codes.codes)


cdef int point_at_dense(Features features, list columns) except -1:
    cdef const uint8_t[::1] raw
    cdef Feature* feature
    cdef Py_ssize_t f
    if len(columns) != features.count:
        raise ValueError("Expected codes for each feature.")
    for f, column in enumerate(columns):
        feature, raw = &features.at[f], column.view(np.uint8)
        feature.is_wide = feature.size > 256
        if len(raw) != <Py_ssize_t>features.n_rows * (1 + feature.is_wide):
            raise ValueError(f"The codes of feature {f} have the wrong length or dtype.")
        feature.codes = &raw[0]
    return 0


cdef int point_at_sparse(
    Features features,
    const int64_t[::1] starts,
    const int32_t[::1] rows,
    const uint16_t[::1] codes,
    const uint16_t[::1] default_codes,
) except -1:
    cdef Feature* feature
    cdef Py_ssize_t f
    if len(starts) != features.count + 1 or len(default_codes) != features.count:
        raise ValueError("Expected codes for each feature.")
    for f in range(features.count):
        feature = &features.at[f]
        feature.rows, feature.codes = &rows[starts[f]], &codes[starts[f]]
        feature.is_wide = True
        feature.n_listed, feature.default_code = starts[f + 1] - starts[f], default_codes[f]
    return 0
