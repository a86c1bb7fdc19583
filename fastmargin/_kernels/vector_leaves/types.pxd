from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.boosting.communicator cimport Communicator
from fastmargin._kernels.boosting.histogram.pool cimport Pool
from fastmargin._kernels.boosting.leaves cimport Leaves
from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.sampling cimport FeatureSampler
from fastmargin._kernels.boosting.split.gain cimport Limits
from fastmargin._kernels.boosting.types cimport Node, Plan, Split, Sums
from fastmargin._kernels.tree.heap cimport Heap


cdef extern from "vector_leaves/blocks.h" nogil:
    bint TRANSPOSES "FM_TRANSPOSES"
    void add_block "fm_add_block" (uint32_t* total, const uint32_t* cell, int sign)
    void run_eight "fm_run_eight" (
        const uint32_t* table, const Py_ssize_t* cells, uint32_t* sums, uint32_t* planes,
        Py_ssize_t plane_size,
    )

# A cell holds the integers of one row, or their sums over a bin or a node, side by side: a count,
# the Hessians of all outputs added up, each output's gradient, and then each output's Hessian.
# Where all outputs have the same Hessians, the weight is that Hessian and the last part is absent.
cdef enum:
    COUNT, WEIGHT, GRADIENTS

cdef enum:
    BLOCK = 8  # lanes that are added together, or cuts that are scored; a cell has whole blocks
    BATCH = 1024  # rows that are counted together
    MOST_LEVELS = 32  # in a set
    NEAREST_BYTES = 1 << 14  # of cells, that stay in the first cache
    CACHED_BYTES = 1 << 19  # of cells, that stay near a core

# The second is for the nodes that the first cannot resolve. Both stand for signed numbers, but
# the cuts that fill up a block mean nothing, and their sums must be free to wrap.
ctypedef fused Lane:
    uint32_t
    uint64_t

cdef enum Precision:
    COARSE  # the node's split is to be trusted
    DOUBTFUL  # rounding may have chosen it, or hidden one
    FINE  # it comes from 64-bit cells in the node's own scales, as those of its children will


cdef struct Derivatives:
    const float* pairs  # (outputs, rows, 2)
    Py_ssize_t n_outputs
    double units[2]  # what a stored gradient and Hessian of 1 stand for


cdef struct Cells:
    void* of_row  # shared by the workers
    Py_ssize_t stride  # lanes
    bint shares_hessians
    double* scales  # from stored floats to lanes: each output's gradient's, then its Hessian's
    double weight_scale  # from the mean of a row's Hessians
    Limits limits  # for the count and the weight, as `sums_of` gives them
    double min_weight


cdef struct Rows:
    const uint32_t* at
    Py_ssize_t count


cdef struct Factors:  # of one output in one node; all zero if it cannot gain
    double inverse, damping  # from a side's Hessian to its share of the damped ones
    double worth
    double gradient_unit, hessian_unit  # from lanes to stored floats, the units of the next two
    double l2
    double parent_score


cdef struct Candidate:  # a node whose split is being sought
    const Cells* cells
    const uint8_t* allowed  # NULL allows every feature
    bint is_open
    void* total  # the node's cell
    Sums sums
    Py_ssize_t n_outputs
    Factors* factors
    double unit  # a plain score times this, plus `shift`, is a gain in the stored floats' units
    double shift
    double l1, max_step  # in those units too
    double noise  # the gain that rounding could fake in an even split
    Split best
    uint16_t levels[MOST_LEVELS]  # its set


cdef struct Scratch:
    void* table  # cells for the bins of some features; all zero between uses
    size_t table_bytes
    void* own_total  # a cell, for this worker's rows of the node that is counted
    uint32_t* rows  # a batch of rows, and their bins in one feature
    uint16_t* bins
    uint16_t* filled  # the bins of one feature that hold rows
    void* planes  # each lane's running sums over the cuts of one feature, and then a cell
    double* gains  # one for each cut
    float* plain_gains
    uint64_t* keys  # one for each level
    double* directions  # three vectors over the outputs


cdef struct Worker:  # one thread's state; each has its own copy of the tree
    const Plan* plan
    const int32_t* usual_bins  # for each feature, one that is found by subtraction, or -1
    const uint32_t* row_ids  # global row numbers, or NULL where they are the local ones
    Derivatives derivatives
    uint64_t key
    bint diverged
    Node* nodes
    Split* splits  # the best of each node that was searched
    uint16_t* sets  # room for that of each node
    uint8_t* precisions
    int32_t n_nodes
    Heap queue
    Shard shard
    Cells coarse, fine
    Pool pool  # a kept histogram starts with its node's cell
    FeatureSampler sampler
    uint8_t* is_used  # by the tree, for each feature
    Candidate candidates[2]
    Scratch scratch
    Leaves leaves
    Communicator comm


cdef inline Py_ssize_t in_blocks(Py_ssize_t count) noexcept nogil:
    return (count + BLOCK - 1) // BLOCK * BLOCK


cdef inline double value_of(Lane lane) noexcept nogil:
    if Lane is uint32_t:
        return <int32_t>lane
    else:
        return <double><int64_t>lane


cdef inline Sums sums_of(const Lane* cell) noexcept nogil:
    """The count and the weight, as the rules for scalar leaves read them."""
    return Sums(0, <int32_t>(cell[WEIGHT] >> 8 * (sizeof(Lane) - 4)), <int32_t>cell[COUNT])


cdef inline Py_ssize_t hessian_lane(const Candidate* candidate, Py_ssize_t k) noexcept nogil:
    return WEIGHT if candidate.cells.shares_hessians else GRADIENTS + candidate.n_outputs + k
