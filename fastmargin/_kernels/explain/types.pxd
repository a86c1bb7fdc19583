from libc.stdint cimport int32_t

from fastmargin._kernels.predict.query cimport Rows

cdef enum:
    MOST_ROWS = 64  # in a block
    BLOCK_VALUES = 1 << 20  # blocks shrink to keep a thread's memory near this
    POINTS_PER_POLL = 1 << 14
    SPLITS_PER_THREAD = 1 << 15


cdef struct Frame:  # a node on the current path, and the edge into it
    int32_t node  # coded like a split's child
    int32_t next_side
    int32_t earlier  # the depth of the previous edge on the same column, or 0
    double z
    double* o  # for each row
    double* right  # for each row: 1 if the node sends it right
    double* product  # for each point and row, times the point's weight
    double* total  # likewise: value * product, summed over the leaves below
    double* gain  # likewise, for interactions: each child's total, times its edge's change in g


cdef struct Worker:
    Frame* path
    int32_t* latest  # for each slot: the depth of its last edge on the path, or 0
    double* values  # the block
    double* credit  # for each slot, then each pair, and for each row
    Py_ssize_t count
    Py_ssize_t work


cdef struct Pairs:  # of the slots that share a path
    Py_ssize_t count
    int32_t* slots  # two for each pair
    int32_t* place  # for two slots: where their pair is among the credits, or 0


cdef struct Job:
    const Rows* rows
    const double* shares  # for each split and side
    const int32_t* rule_starts  # for each tree, and the number of its points
    const int32_t* rule_sizes
    const double* points
    const double* weights
    Worker* workers
    Py_ssize_t pitch
    Py_ssize_t n_columns
    const Pairs* pairs  # NULL unless interactions are wanted
    Py_ssize_t n_credits
    void* result
    bint is_float32
