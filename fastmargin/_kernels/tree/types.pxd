from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from *:
    # Pointers that overlap nothing else in their loop, which spares it run-time checks.
    ctypedef int32_t* Plane "int32_t *__restrict"
    ctypedef const int32_t* ConstPlane "const int32_t *__restrict"

cdef enum:
    NO_FEATURE = -1
    MOST_LEVELS = 32  # in the set of one categorical split
    PADDING = 8  # a feature's bins are padded to a multiple of this, for the vector loops
    WORD = 64  # rows in one word of a mask
    MASKED_SHARE = 24  # a node with less than one part in this many of its shard is a list
    N_MASKS = MASKED_SHARE + 1
    NO_MASK = -1

ctypedef uint64_t Cell  # gradient, Hessian and count in one word, so a row costs one add

ctypedef fused Code:
    uint8_t
    uint16_t


cdef struct Feature:
    const void* codes  # of every row, or of the listed rows of a sparse feature
    const int32_t* rows  # NULL unless sparse
    int64_t n_listed
    int64_t first_bin  # the padded sizes of the features before it, added up
    int32_t size
    int32_t padded_size
    uint16_t default_code
    bint is_wide
    bint is_categorical


cdef struct Sums:  # in the tree's integer units
    int32_t gradient
    int32_t hessian
    int32_t count


cdef struct Rule:
    int32_t feature
    int32_t last_left_bin
    uint8_t missing_left
    uint8_t n_levels  # 0 for a numeric rule
    uint16_t levels[MOST_LEVELS]  # the bins that go left


cdef struct Split:
    double gain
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
    double subsample
    double tree_share
    double level_share
    double split_share
    uint64_t seed
    int64_t total_rows
    int32_t max_leaves
    int32_t max_depth
    int32_t min_count
    int32_t count_bits
    bint depthwise
    bint counts_by_hessian


cdef struct Constraints:
    const int8_t* monotone  # for each feature, or NULL
    const uint8_t* groups  # (n_groups, features): the features that may share a branch
    int32_t n_groups


cdef struct Limits:  # the settings in one tree's integer units
    double l1
    double l2
    double min_gain
    double max_step
    double row_hessian
    int32_t min_hessian
    int32_t min_count
    bint counts_by_hessian  # a child also needs the Hessian of min_count average rows
    int32_t level_group  # the rows between two cuts of a sorted list of levels
    bint plain  # nothing but L2 shapes the leaf values


cdef struct Packing:  # how one tree's derivatives become cells
    float gradient_scale
    float hessian_scale
    int hessian_shift
    int gradient_shift
    int32_t safe_count  # of rows whose sum cannot overflow a field
    uint32_t key
    const uint32_t* row_ids  # global row numbers, or NULL where they are the local ones


cdef struct Span:  # a node's rows: a mask, or a range in one of its shard's two buffers
    int32_t count
    int32_t mask
    int32_t start
    int32_t side


cdef struct Shard:  # one thread's contiguous rows, and the node of each
    uint32_t* buffers[2]
    uint64_t* masks
    Span* spans
    int8_t* goes_right  # for each bin
    uint8_t* marks  # for each row of the shard; all 0 between the splits of sparse features
    uint64_t free_masks  # a bit for each
    int32_t n_listed  # rows that have a place in the buffers
    int32_t first_row
    int32_t n_rows
    int32_t n_words


cdef struct Stretch:  # part of a shard's rows, which starts on a word of its masks
    int32_t first_row
    int32_t n_rows
    int32_t first_word
    int32_t n_words
