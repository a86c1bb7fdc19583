"""Grow boosted trees from bins and derivatives: set the workers up, and run them each round."""

import numpy as np

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc

from fastmargin._kernels.boosting.communicator cimport Mailbox
from fastmargin._kernels.boosting.driver cimport Driver
from fastmargin._kernels.boosting.finishing.copying cimport copy_tree, size_of_tree
from fastmargin._kernels.boosting.grow_tree cimport grow_tree
from fastmargin._kernels.boosting.histogram.cells cimport Cell
from fastmargin._kernels.boosting.histogram.row_layout cimport Block, RowLayout, Slab
from fastmargin._kernels.boosting.masks cimport Shard, Strided
from fastmargin._kernels.boosting.partitioner cimport MASKED_SHARE, new_shard
from fastmargin._kernels.boosting.postings cimport new_postings
from fastmargin._kernels.boosting.precision.scales cimport DIVERGED, GROWN, Outcome
from fastmargin._kernels.boosting.types cimport WORD, Node, Plan, RowRange, Scales, Settings
from fastmargin._kernels.boosting.worker cimport Worker, allocate, make_room
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, next_task, share_start
from fastmargin._kernels.tree.features cimport Features

cdef enum:
    POSTING_BYTES = 1 << 28  # past this, columns of many levels are swept


def compiled_path():
    return COMPILED_PATH.decode()


cdef struct Round:
    Worker** workers
    int n_grids
    int grid_size
    const float* pairs
    double* scores
    Scales scales
    int64_t first_tree
    Py_ssize_t n_trees
    double* last_gains  # for each tree of a round: that of the split which filled the one before
    Node** trees  # from malloc; NULL for one that was not grown or found no memory
    size_t* sizes  # of each tree, in bytes
    bint diverged


cdef class Grower:
    """`n_grids` trees at a time, each on a grid of `n_shards` threads for every feature block.

    Make and use it inside `team.hold`, where the team's size is certain.
    """

    cdef Plan plan
    cdef Round round
    cdef Arena arena
    cdef RowLayout layout
    cdef Team team
    cdef object cluster
    cdef list borrowed
    cdef Mailbox** mailboxes
    cdef uint16_t[:, ::1] labels  # each grid's leaf of each row
    cdef Py_ssize_t most_trees
    cdef readonly object leaf_of_row  # of the first grid's last tree
    cdef readonly int n_threads, max_leaves

    def __cinit__(
        self, RowLayout layout not None, Settings settings, Team team not None, cluster, *,
        int n_grids, int n_shards, Py_ssize_t n_slots, int32_t least_kept, Py_ssize_t most_trees,
        int32_t most_gathered,
        const double[::1] scan_costs not None, const int8_t[::1] monotone=None,
        const uint8_t[:, ::1] groups=None, const uint32_t[::1] row_ids=None,
        const double[::1] feature_weights=None, const double[::1] gain_factors=None,
    ):
        cdef Features features = layout.features
        cdef int grid_size = n_shards * layout.n_blocks, rank
        cdef Worker* worker
        self.layout, self.team, self.cluster, self.arena = layout, team, cluster, Arena()
        self.n_threads, self.most_trees = n_grids * grid_size, most_trees
        self.borrowed = [monotone, groups, row_ids, feature_weights, gain_factors]
        if not 1 <= self.n_threads <= team.size:
            raise ValueError(f"A team of {team.size} cannot run {self.n_threads} workers.")
        if cluster.distributed and n_shards != self.n_threads:
            raise ValueError("Across machines, the threads of a grower can only share rows.")
        if not (2 <= settings.max_leaves <= 65535 and 4 <= settings.count_bits <= 12):
            raise ValueError("max_leaves or count_bits is out of range.")
        if min(settings.min_count, n_slots) < 1 or settings.total_rows < max(1, features.n_rows):
            raise ValueError("min_count, n_slots or total_rows is out of range.")
        if (
            scan_costs.shape[0] != features.count
            or (monotone is not None and monotone.shape[0] != features.count)
            or (feature_weights is not None and feature_weights.shape[0] != features.count)
            or (gain_factors is not None and gain_factors.shape[0] != features.count)
            or (groups is not None and groups.shape[1] != features.count)
            or (row_ids is not None and row_ids.shape[0] != features.n_rows)
        ):
            raise ValueError("The costs, constraints or row numbers do not match the features.")
        self.plan.settings, self.plan.features = settings, features.at
        self.plan.n_features, self.plan.n_rows = features.count, features.n_rows
        self.plan.settings.bounds_by_neighbours &= monotone is not None
        self.plan.settings.splits_ahead &= not (  # these go by the order of the splits
            settings.split_share < 1 or settings.random_cuts
            or self.plan.settings.bounds_by_neighbours
        )
        if feature_weights is not None:
            self.plan.feature_weights = &feature_weights[0]
        if gain_factors is not None:
            self.plan.gain_factors = &gain_factors[0]
        if monotone is not None:
            self.plan.monotone = &monotone[0]
        if groups is not None:
            self.plan.groups, self.plan.n_groups = &groups[0, 0], groups.shape[0]
        self.labels = np.empty((n_grids, features.n_rows), np.uint16)
        self.leaf_of_row, self.max_leaves = self.labels.base[0], settings.max_leaves
        self.round.n_grids, self.round.grid_size = n_grids, grid_size
        self.round.workers = <Worker**>self.arena.zeros(self.n_threads, sizeof(Worker*))
        self.mailboxes = <Mailbox**>self.arena.zeros(self.n_threads, sizeof(Mailbox*))
        self.round.last_gains = <double*>self.arena.zeros(most_trees, sizeof(double))
        self.round.sizes = <size_t*>self.arena.zeros(most_trees, sizeof(size_t))
        self.round.trees = <Node**>self.arena.zeros(most_trees, sizeof(Node*))
        most_gathered = min(most_gathered, features.n_rows // n_shards // MASKED_SHARE)
        if (
            n_shards == 1 or cluster.distributed or features.is_sparse
            or self.plan.settings.splits_ahead
        ):
            most_gathered = 0
        for rank in range(self.n_threads):
            worker = self.add_worker(rank, scan_costs)
            worker.pool.most_slots, worker.pool.least_kept = n_slots, least_kept
            worker.gatherer.most_rows = most_gathered
            if row_ids is not None:
                worker.builder.packing.row_ids = &row_ids[0]
            allocate(worker, features.largest_size, self.arena)

    def set_learning_rate(self, double rate):
        self.plan.settings.learning_rate = rate

    @property
    def barriers(self):
        """How often the first grid's threads waited for each other in the last call of grow."""
        return self.round.workers[0].comm.n_barriers

    cdef Worker* add_worker(self, int rank, const double[::1] scan_costs) except NULL:
        """Give a worker its place in its grid: a shard of the rows and a block of the features."""
        cdef Worker* worker = <Worker*>self.arena.zeros(1, sizeof(Worker))
        cdef int n_blocks = self.layout.n_blocks, n_shards = self.round.grid_size // n_blocks
        cdef int place = rank % self.round.grid_size, part = place % n_shards
        cdef const Block* block = &self.layout.blocks[place // n_shards]
        self.round.workers[rank] = worker
        worker.plan = worker.sampler.plan = worker.evaluator.plan = &self.plan
        worker.driver.neighbours.plan = &self.plan
        worker.comm.own = self.mailboxes[rank] = <Mailbox*>self.arena.zeros(1, sizeof(Mailbox))
        worker.comm.grid, worker.comm.n_shards = self.mailboxes + rank - place, n_shards
        worker.comm.column = self.mailboxes + rank - part
        if self.cluster.distributed:
            worker.comm.cluster = <void*>self.cluster
        if place:
            worker.leaves.leaf_of_row = self.round.workers[rank - place].leaves.leaf_of_row
            worker.builder.cell_of_row = self.round.workers[rank - place].builder.cell_of_row
        else:
            worker.leaves.leaf_of_row = &self.labels[rank // self.round.grid_size, 0]
            worker.builder.cell_of_row = <Cell*>self.arena.take(self.plan.n_rows, sizeof(Cell))
        worker.shard = new_shard(self.layout.features, part, n_shards, 0, self.arena)
        worker.comm.own.shard = &worker.shard
        worker.shard.by_row = lanes_by_feature(block, self.plan.n_features, self.arena)
        worker.shard.by_level = new_postings(
            self.layout.features, worker.shard.n_rows, POSTING_BYTES // self.n_threads, self.arena
        )
        worker.leaves.own = range_within(&worker.shard, place // n_shards, n_blocks)
        worker.builder.features = worker.pool.features = self.plan.features
        worker.builder.block, worker.builder.first_bin = block, block.first_bin
        worker.pool.first_feature = feature_at(block, scan_costs, part, n_shards)
        worker.pool.stop_feature = feature_at(block, scan_costs, part + 1, n_shards)
        return worker

    def grow(
        self, const float[:, :, ::1] derivatives, units, int64_t first_tree, scores,
        const uint8_t[::1] rows=None,
    ):
        """Grow a tree for each (rows, 2) of derivatives, and add it to that row of `scores`.

        Returns each tree's nodes as bytes. With scores=None, nothing is added. `rows` flags the
        rows that the trees see; the others are added to all the same.
        """
        cdef double[:, ::1] sums = scores
        cdef Py_ssize_t tree, n_trees = derivatives.shape[0], n_rows = self.plan.n_rows
        if (
            n_trees > self.most_trees or derivatives.shape[1] != n_rows or derivatives.shape[2] != 2
            or (sums is not None and (sums.shape[0] != n_trees or sums.shape[1] != n_rows))
            or (rows is not None and rows.shape[0] != n_rows)
        ):
            raise ValueError("The derivatives, scores or rows do not match the features.")
        self.plan.chosen_rows = NULL if rows is None else &rows[0]
        self.round.pairs = &derivatives[0, 0, 0]
        self.round.scores = NULL if sums is None else &sums[0, 0]
        self.round.scales.units[0], self.round.scales.units[1] = units.gradient, units.hessian
        self.round.first_tree, self.round.n_trees, self.round.diverged = first_tree, n_trees, False
        self.align_workers()
        try:
            self.team.run(grow_round, &self.round, self.n_threads)
            return [self.grown_tree(tree) for tree in range(n_trees)]
        finally:
            for tree in range(n_trees):
                free(self.round.trees[tree])
                self.round.trees[tree] = NULL

    cdef int align_workers(self) except -1:
        """They meet when they run out of room, so all need the same, even after a stopped job."""
        cdef Py_ssize_t rank, most_leaves = 0
        for rank in range(self.n_threads):
            most_leaves = max(most_leaves, self.round.workers[rank].most_leaves)
        for rank in range(self.n_threads):
            self.mailboxes[rank].arrivals.value = 0
            if self.round.workers[rank].most_leaves < most_leaves:
                make_room(self.round.workers[rank], most_leaves, self.arena)
        return 0

    cdef object grown_tree(self, Py_ssize_t tree):
        if self.team.last_size != self.n_threads:
            raise RuntimeError("A grower needs its team to be held.")
        if self.round.diverged:
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        if self.round.trees[tree] == NULL:
            raise MemoryError("The trees outgrew the memory. Limit their number or their size.")
        return PyByteArray_FromStringAndSize(<char*>self.round.trees[tree], self.round.sizes[tree])


cdef int32_t feature_at(const Block* block, const double[::1] costs, int part, int parts) noexcept:
    """Where a shard's share of the block's features starts, when each scans for equally long."""
    cdef int32_t f
    cdef double share = 0
    for f in range(block.first_feature, block.stop_feature):
        share += costs[f]
    share *= <double>part / parts
    for f in range(block.first_feature, block.stop_feature):
        if part < parts and share <= costs[f] / 2:
            return f
        share -= costs[f]
    return block.stop_feature


cdef Strided* lanes_by_feature(const Block* block, Py_ssize_t n_features, Arena arena) except NULL:
    """The codes by row of those of the block's features that have a lane to themselves."""
    cdef Strided* lanes = <Strided*>arena.zeros(n_features, sizeof(Strided))
    cdef const Slab* slab
    cdef Py_ssize_t i, k
    for i in range(block.n_slabs):
        slab = &block.slabs[i]
        for k in range(slab.width):
            if slab.lanes[k].n_members == 1:
                lanes[slab.lanes[k].members[0]] = Strided(slab.codes + k, slab.stride)
    return lanes


cdef RowRange range_within(const Shard* shard, int part, int parts) noexcept:
    cdef int32_t first = share_start(shard.n_words, part, parts)
    cdef int32_t stop = share_start(shard.n_words, part + 1, parts)
    cdef int32_t start = min(WORD * first, shard.n_rows), end = min(WORD * stop, shard.n_rows)
    return RowRange(shard.first_row + start, end - start, first, stop - first)


cdef void keep_tree(Round* round, Py_ssize_t tree, const Driver* driver) noexcept nogil:
    round.sizes[tree] = size_of_tree(driver.nodes, driver.n_nodes)
    round.trees[tree] = <Node*>malloc(round.sizes[tree])
    if round.trees[tree] != NULL:
        copy_tree(driver.nodes, driver.n_nodes, driver.sets, round.trees[tree])


cdef void grow_round(void* context, Member* member) noexcept nogil:
    cdef Round* round = <Round*>context
    cdef Worker* worker = round.workers[member.rank]
    cdef const Plan* plan = worker.plan
    cdef Py_ssize_t tree = member.rank // round.grid_size
    cdef int rank = member.rank % round.grid_size
    cdef double* scores
    cdef Outcome outcome
    if member.size != round.n_grids * round.grid_size:
        return
    worker.comm.member = Member(rank, round.grid_size, member.polls, member.state)
    worker.comm.n_barriers = worker.comm.n_reductions = worker.comm.n_votes = 0
    worker.comm.n_ahead = 0
    while tree < round.n_trees:
        scores = NULL if round.scores == NULL else round.scores + tree * plan.n_rows
        worker.driver.frontier.last_gain = round.last_gains[tree]
        outcome = grow_tree(
            worker, round.pairs + 2 * tree * plan.n_rows,
            derive_key(plan.settings.seed, round.first_tree + tree), round.scales, scores,
        )
        if outcome == DIVERGED and rank == 0:
            round.diverged = True
        if outcome != GROWN:
            return
        if rank == 0:
            round.last_gains[tree] = worker.driver.frontier.last_gain
            keep_tree(round, tree, &worker.driver)
        # Lone workers take the next free tree; a grid's workers must agree without asking.
        tree = round.n_grids + (next_task(member) if round.grid_size == 1 else tree)
