from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.runtime.team cimport Member
from fastmargin._kernels.tree.features cimport Feature
from fastmargin._kernels.tree.heap cimport Heap, Priority

cdef enum:
    GROUPS = 256  # into which a node's levels are ranked
    PAIR = 2  # the words of a cell for a number, or for two classes
    LANES = 4  # the words of a cell for more classes are a multiple of this
    COPIES = 4  # of a small table
    COPY_WORDS = 1024  # the most in each
    REMEMBERED = 256  # features, if constant; with more, few are drawn twice on the way to a leaf


cdef struct Limits:
    uint64_t seed
    int64_t n_draws  # 0 takes every row once
    int32_t max_features
    int32_t max_depth
    int32_t max_leaves  # 0 for no limit
    int32_t min_split
    int32_t min_leaf
    double min_leaf_share  # of the root's weight
    bint balances  # whether each tree gives every class the same weight


cdef struct Column:  # the codes of a dense feature
    void* codes
    size_t stride  # from one row to the next, in codes


cdef struct Problem:  # what all trees share
    const Feature* features
    const double* y  # numbers within (-2, 2), or class codes
    const double* weight  # positive and below 2; NULL for all ones
    int32_t n_features
    int32_t n_rows
    int32_t n_classes  # 1 in regression: the values of a node
    bint is_sparse
    bint is_weighted  # by more than the draws
    Limits limits
    Column* records  # each feature within the copy by rows, or NULL
    int32_t most_by_record  # rows of a node that reads it


cdef struct Target:
    double weight
    double y


cdef struct Drawn:  # a row of a classifier
    uint32_t times
    int32_t label


cdef struct Addend:  # what a row adds to a cell, in its node's integer units
    int64_t mass  # its weight, above a count of one
    int64_t amount  # weight times target; with classes, the word that takes the mass


cdef struct NodeStats:  # the node being split
    const uint32_t* rows
    int32_t count
    int32_t count_bits
    int32_t width  # the words of a cell
    int32_t min_leaf
    bint has_classes
    bint is_pure
    double weight
    double scale  # of weights, to integer units
    int64_t least_side  # the weight that either child needs, in those units
    int64_t mass
    int64_t* totals  # a cell
    double impurity  # in the units of a score
    double unbeatable  # a score that ends the search
    double gain_per_score
    double mean  # these three in regression
    double low
    double high
    int32_t n_present  # these three with classes
    int32_t* labels  # the class of each word
    double* weights  # of each word, in integer units


cdef struct Histogram:
    int64_t* table  # a cell for each bin; all zero between uses
    uint16_t* bins  # the occupied ones, in order
    Py_ssize_t count


cdef struct Cut:  # after an entry of a histogram
    int64_t score_bits  # negative for no cut
    Py_ssize_t last
    int64_t left_mass


cdef struct Split:
    double merit  # the score, less what a free choice of levels would gain from noise
    double score
    int32_t feature
    int32_t last_left_bin
    int32_t n_levels  # in the workspace's `levels`
    bint missing_left


cdef struct Buffer:
    char* data
    size_t used
    size_t capacity
    size_t expected  # the least capacity worth allocating


cdef packed struct Value:  # a node's mean, or its share of a class that it holds
    double value
    int32_t place  # among the node's values; the last one of a node has its bits flipped


cdef struct Tree:
    Buffer nodes  # of FlatNode
    Buffer values  # of Value
    Buffer levels  # uint16 bins
    int32_t n_nodes
    int64_t n_levels  # of the splits that were made


cdef struct FeatureSet:
    uint64_t words[4]  # a bit for each of the first REMEMBERED


cdef struct Leaf:  # that waits to be split; its rows are already partitioned
    Priority priority
    uint64_t key
    int32_t depth
    int32_t side
    int32_t start
    int32_t count
    int32_t n_left
    FeatureSet constant  # in both children


cdef struct Workspace:  # one thread's working memory
    const Problem* problem
    Member* member
    int64_t work  # since the last look for an interrupt
    bint stopped
    double least_weight  # of a leaf
    NodeStats node
    Target* targets  # for each row, with its draws in the weight
    Drawn* drawn  # for each row, if there are classes
    uint32_t* buffers[2]
    Target* gathered  # for each row of the node
    Addend* addends  # likewise
    double* class_weights
    int32_t* class_words
    int64_t* class_masses  # all zero between uses
    uint64_t* occupied  # a bit for each bin; likewise
    Histogram hist
    Histogram groups
    int64_t* running  # a cell
    double* ranks  # for each entry of the histogram, or each class
    uint16_t* levels
    int8_t* goes_right
    int32_t* order  # of the features; increasing between uses
    int32_t* swaps
    Heap queue
    uint32_t* places  # sparse data only, from here on: each row's position in its node
    uint32_t* entries  # of one feature, within the node
    Addend* entry_addends
    uint8_t* marks  # for each row; all zero between uses
