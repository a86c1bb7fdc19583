"""Grow trees with vector leaves from bins and derivatives: set the workers up, and run them."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmargin._kernels.boosting.communicator cimport Mailbox
from fastmargin._kernels.boosting.finishing.copying cimport copy_tree, size_of_tree
from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.partitioner cimport new_shard
from fastmargin._kernels.boosting.types cimport WORD, Node, Plan, RowRange, Settings
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, share_start
from fastmargin._kernels.tree.features cimport Features
from fastmargin._kernels.vector_leaves.leaves cimport find_steps
from fastmargin._kernels.vector_leaves.memory cimport allocate, longest_cell
from fastmargin._kernels.vector_leaves.structure cimport grow_structure
from fastmargin._kernels.vector_leaves.types cimport Derivatives, Worker


def compiled_path():
    return COMPILED_PATH.decode()


cdef struct Job:
    Worker** workers
    int n_workers
    Derivatives derivatives
    uint64_t key
    double* steps  # NULL while the structure is grown


cdef class VectorGrower:
    """A thread for each block of features, which it scans. With `shares_rows` each counts a share
    of the rows, and otherwise its own features. Make and use it inside `team.hold`.
    """

    cdef Plan plan
    cdef Job job
    cdef Arena arena
    cdef Team team
    cdef object cluster
    cdef list borrowed
    cdef Mailbox** mailboxes
    cdef Py_ssize_t n_outputs
    cdef readonly object leaf_of_row  # in the last tree; the number of leaves for a row left out

    def __cinit__(
        self, Features features not None, Settings settings, Team team not None, cluster, *,
        Py_ssize_t n_outputs, list block_ends not None, bint shares_rows, int32_t n_slots,
        int32_t least_kept, const int32_t[::1] usual_bins not None,
        const uint8_t[:, ::1] groups=None, const uint32_t[::1] row_ids=None,
        const double[::1] feature_weights=None, const double[::1] gain_factors=None,
    ):
        cdef int rank, size = len(block_ends), n_shards = size if shares_rows else 1
        cdef Py_ssize_t n_lanes = features.n_rows * longest_cell(n_outputs)
        cdef uint16_t[::1] labels = np.empty(features.n_rows, np.uint16)
        cdef Worker* worker
        self.team, self.cluster, self.arena, self.n_outputs = team, cluster, Arena(), n_outputs
        self.borrowed = [features, usual_bins, groups, row_ids, feature_weights, gain_factors]
        self.leaf_of_row = labels.base
        if not 1 <= size <= team.size or (cluster.distributed and not shares_rows):
            raise ValueError("The blocks do not suit the team or the cluster.")
        if sorted([0, *block_ends]) != [0, *block_ends] or block_ends[size - 1] != features.count:
            raise ValueError("The blocks must cover the features in order.")
        if not 2 <= settings.max_leaves <= 65535 or min(settings.min_count, n_outputs) < 1:
            raise ValueError("max_leaves, min_count or n_outputs is out of range.")
        if (
            usual_bins.shape[0] != features.count or settings.total_rows < features.n_rows
            or (groups is not None and groups.shape[1] != features.count)
            or (feature_weights is not None and feature_weights.shape[0] != features.count)
            or (gain_factors is not None and gain_factors.shape[0] != features.count)
            or (row_ids is not None and row_ids.shape[0] != features.n_rows)
        ):
            raise ValueError("The bins, constraints or row numbers do not match the features.")
        self.plan.settings, self.plan.features = settings, features.at
        self.plan.n_features, self.plan.n_rows = features.count, features.n_rows
        if groups is not None:
            self.plan.groups, self.plan.n_groups = &groups[0, 0], groups.shape[0]
        if feature_weights is not None:
            self.plan.feature_weights = &feature_weights[0]
        if gain_factors is not None:
            self.plan.gain_factors = &gain_factors[0]
        self.job.workers, self.job.n_workers = <Worker**>self.arena.take(size, sizeof(void*)), size
        self.mailboxes = <Mailbox**>self.arena.take(size, sizeof(void*))
        cdef void* coarse_cells = self.arena.take(n_lanes, sizeof(uint32_t))
        cdef void* fine_cells = self.arena.take(n_lanes, sizeof(uint64_t))
        for rank in range(size):
            worker = self.job.workers[rank] = <Worker*>self.arena.zeros(1, sizeof(Worker))
            worker.plan = worker.sampler.plan = &self.plan
            worker.usual_bins, worker.leaves.leaf_of_row = &usual_bins[0], &labels[0]
            if row_ids is not None:
                worker.row_ids = &row_ids[0]
            worker.coarse.of_row, worker.fine.of_row = coarse_cells, fine_cells
            worker.comm.own = self.mailboxes[rank] = <Mailbox*>self.arena.zeros(1, sizeof(Mailbox))
            worker.comm.grid = worker.comm.column = self.mailboxes
            worker.comm.n_shards = n_shards
            if cluster.distributed:
                worker.comm.cluster = <void*>self.cluster
            worker.shard = new_shard(
                features, rank % n_shards, n_shards, 2 * settings.max_leaves, self.arena
            )
            worker.leaves.own = range_within(&worker.shard, rank // n_shards, size // n_shards)
            worker.pool.first_feature = block_ends[rank - 1] if rank else 0
            worker.pool.stop_feature, worker.pool.least_kept = block_ends[rank], least_kept
            allocate(worker, n_outputs, features.largest_size, n_slots, self.arena)

    def grow(self, derivatives, units, int64_t draw, const uint8_t[::1] rows=None, guide=None):
        """The bytes of one tree's nodes, and Newton's steps as (outputs, leaves).

        `rows` flags those that it sees. A `guide` chooses the splits in place of the derivatives:
        it is a pair like them and their units, for as many outputs or fewer.
        """
        cdef double[:, ::1] steps
        cdef const Worker* first = self.job.workers[0]
        if rows is not None and rows.shape[0] != self.plan.n_rows:
            raise ValueError("The rows do not match the features.")
        self.plan.chosen_rows = NULL
        if rows is not None:
            self.plan.chosen_rows = &rows[0]
        self.job.key, self.job.steps = derive_key(self.plan.settings.seed, draw), NULL
        chosen_by, their_units = guide or (derivatives, units)
        self.run(chosen_by, their_units)
        steps = np.empty((len(derivatives), (first.n_nodes + 1) // 2))
        self.job.steps = &steps[0, 0]
        self.run(derivatives, units)
        tree = PyByteArray_FromStringAndSize(NULL, size_of_tree(first.nodes, first.n_nodes))
        copy_tree(first.nodes, first.n_nodes, first.sets, <Node*>PyByteArray_AsString(tree))
        return tree, steps.base

    cdef int run(self, const float[:, :, ::1] pairs, units) except -1:
        cdef int rank
        if not 1 <= pairs.shape[0] <= self.n_outputs or (
            pairs.shape[1] != self.plan.n_rows or pairs.shape[2] != 2
        ):
            raise ValueError("The derivatives do not match the outputs and the features.")
        self.job.derivatives.pairs, self.job.derivatives.n_outputs = &pairs[0, 0, 0], len(pairs)
        self.job.derivatives.units[0], self.job.derivatives.units[1] = units
        for rank in range(self.job.n_workers):
            self.mailboxes[rank].arrivals.value = 0
        self.team.run(work, &self.job, self.job.n_workers)
        if self.team.last_size != self.job.n_workers:
            raise RuntimeError("A grower needs its team to be held.")
        if self.job.workers[0].diverged:
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        return 0


cdef void work(void* context, Member* member) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Worker* worker = job.workers[member.rank]
    if member.size != job.n_workers:
        return
    worker.comm.member, worker.diverged = member[0], False
    worker.comm.n_barriers = worker.comm.n_reductions = worker.comm.n_votes = 0
    worker.derivatives, worker.key = job.derivatives, job.key
    if job.steps != NULL:
        find_steps(worker, job.steps)
    elif not grow_structure(worker):
        memset(worker.scratch.table, 0, worker.scratch.table_bytes)


cdef RowRange range_within(const Shard* shard, int part, int parts) noexcept:
    cdef int32_t first = share_start(shard.n_words, part, parts)
    cdef int32_t stop = share_start(shard.n_words, part + 1, parts)
    cdef int32_t start = min(WORD * first, shard.n_rows), end = min(WORD * stop, shard.n_rows)
    return RowRange(shard.first_row + start, end - start, first, stop - first)
