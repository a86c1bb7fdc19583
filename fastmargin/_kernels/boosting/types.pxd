from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t

from fastmargin._kernels.tree.features cimport Feature


cdef extern from *:
    # Pointers that overlap nothing else in their loop, which spares it run-time checks.
    ctypedef int32_t* Plane "int32_t *__restrict"
    ctypedef const int32_t* ConstPlane "const int32_t *__restrict"

cdef enum:
    WORD = 64  # rows in one word of a mask
    EXPONENTS = 256  # of a float32

cdef enum LevelRule:  # whose search for sets of levels it is
    NATIVE, LIGHTGBM, XGBOOST, SKLEARN


cdef struct Sums:  # in a node's integer units
    int32_t gradient
    int32_t hessian
    int32_t count


cdef struct Rule:
    int32_t feature
    int32_t last_left_bin
    int32_t first_level  # where the bins that go left start among its tree's sets
    uint8_t missing_left
    uint16_t n_levels  # 0 for a numeric rule


cdef struct Split:
    double gain  # times the factor
    double factor  # of its feature
    uint16_t* levels  # where its search keeps the set
    Sums left
    Sums right
    Rule rule


cdef struct Node:
    double value
    double gain
    double weight
    double lowest  # the bounds that monotonic constraints put on the value
    double highest
    int64_t count
    int32_t left  # the right child follows it; 0 in a leaf
    int32_t parent
    int32_t depth
    int32_t leaf  # numbered from 0, as in `leaf_of_row`
    Rule rule


cdef struct Settings:  # in the user's units
    double learning_rate
    double l1
    double l2
    double min_child_weight
    double min_split_gain
    double max_step
    double row_curvature
    double unit_curvature  # what a Hessian of 1 is, after the objective's factor
    double path_smoothing
    double monotone_penalty
    double level_smoothing
    double level_l2  # negative to adapt it to the feature
    double subsample
    double split_subsample
    double tree_share
    double level_share
    double split_share
    uint64_t seed
    uint64_t cut_seed
    int64_t total_rows
    int64_t most_sum  # that a plane may hold
    int64_t row_units  # that an average row may have, however many rows there are
    int32_t max_leaves
    int32_t kept_leaves  # of those, by their gains on all rows, if a sample chose the splits
    int32_t max_depth
    int32_t min_count
    int32_t count_bits
    int32_t run_bits  # of a row's number, which the draw for `split_subsample` ignores
    int32_t level_rule
    int32_t level_group  # 0 to adapt it to the feature and the data
    int32_t most_levels
    int32_t one_hot_levels
    bint random_cuts
    bint bounds_by_neighbours
    bint depthwise
    bint is_order_free  # the order of the splits cannot change the tree
    bint splits_ahead  # leaves are split in batches, some before their turn
    bint counts_by_hessian


cdef struct Plan:  # what every worker reads
    Settings settings
    const Feature* features
    int32_t n_features
    int32_t n_rows
    const int8_t* monotone  # for each feature, or NULL
    const double* feature_weights  # likewise; the largest is 1
    const double* gain_factors  # likewise
    const uint8_t* groups  # (n_groups, features): the features that may share a branch
    int32_t n_groups
    const uint8_t* chosen_rows  # a flag for each row that the trees may see, or NULL


cdef struct Scales:  # each holds the gradient's figure, then the Hessian's
    double units[2]  # what a stored float of 1 stands for
    double quanta[2]  # what 1 in a cell stands for, unless its node was refined
    double fine[2]  # from stored floats to the fixed point of the leaves
    bint rounds_hessians  # not so for whole weights, or for the 1/4 that logistic fits start with
    bint is_wide  # many rows lie far below the largest, so a node may need scales of its own
    bint was_refined  # and one got them


cdef struct Rounding:  # how a node's rows became cells; the gradient's figure, then the Hessian's
    double scales[2]
    double damping[2]  # a further factor for heavy rows
    int32_t heavy_from[2]  # their least exponent, as a float32 holds it
    double mean_hessian  # of a cell
    int32_t safe_count
    int64_t magnitudes[2]  # of the cells, summed; only a bound, unless a large node was counted
    int32_t shifts[2]  # the bits that its sums lose before they are scanned


cdef struct RowRange:  # part of a shard's rows, which starts on a word of its masks
    int32_t first_row
    int32_t n_rows
    int32_t first_word
    int32_t n_words


cdef inline Py_ssize_t count_nodes(const Node* nodes) noexcept nogil:
    """A grown tree is its nodes, and then their sets of levels."""
    cdef Py_ssize_t node = 0, count = 1
    while node < count:
        count += 2 * (nodes[node].left > 0)
        node += 1
    return count


cdef inline const uint16_t* levels_of(const Rule* rule, const uint16_t* sets) noexcept nogil:
    return sets + rule.first_level


cdef inline Sums sums_at(const int32_t* planes, Py_ssize_t size, Py_ssize_t b) noexcept nogil:
    return Sums(planes[b], planes[size + b], planes[2 * size + b])


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient - b.gradient, a.hessian - b.hessian, a.count - b.count)
