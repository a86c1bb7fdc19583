from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t


cdef struct FlatNode:  # in features and bins; a leaf needs only `weight`, `count` and `left`
    double gain
    double weight
    int64_t first_level
    int32_t n_levels  # of the bins that go left, which are increasing and lack the missing one
    int32_t count
    int32_t left  # the right child follows it; 0 in a leaf
    int32_t feature
    uint16_t last_left_bin
    uint8_t missing_left


cdef class FlatTrees:
    cdef dict fields
    cdef double value_unit, weight_unit, gain_unit
    cdef const int32_t[::1] columns  # of Bins
    cdef const int64_t[::1] offsets
    cdef const double[::1] upper_edges
    cdef const uint8_t[::1] is_categorical
    cdef int32_t[::1] column, left, right, levels  # of Trees
    cdef int64_t[::1] starts, count, level_starts
    cdef double[::1] threshold, gain, weight
    cdef double[:, ::1] value
    cdef uint8_t[::1] missing_left

    cdef void write(
        self, Py_ssize_t tree, Py_ssize_t index, const FlatNode* node, const double* values,
        const uint16_t* levels,
    ) noexcept nogil
