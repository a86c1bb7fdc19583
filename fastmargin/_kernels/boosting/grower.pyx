"""Grow boosted trees from bins and derivatives. The steps are in `growth`; this seats the crews."""

import numpy as np

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.tree.cells cimport BATCH
from fastmargin._kernels.boosting.crew cimport (
    MAX_INT64, SUM_INT32, Bud, Exchange, Notice, Plan, Worker
)
from fastmargin._kernels.tree.features cimport Arena, Block, Features, RowLayout, Slab
from fastmargin._kernels.tree.histogram cimport keep_used_lanes
from fastmargin._kernels.boosting.leaves cimport COPIES
from fastmargin._kernels.boosting.tree cimport DIVERGED, GROWN, Outcome, Scales, grow_tree
from fastmargin._kernels.tree.types cimport WORD, Cell, Node, Settings, Shard, Stretch
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, next_task, share_start


def compiled_path():
    return COMPILED_PATH.decode()


cdef struct Round:
    Worker** workers
    Notice** notices
    int n_crews
    const float* pairs
    double* scores
    Scales scales
    int64_t first_tree
    Py_ssize_t n_trees
    Node* nodes  # room for each tree
    int32_t* sizes  # of each tree; 0 if it was not grown
    bint diverged


cdef class Grower:
    """`n_crews` crews, each of `n_shards` threads for every block of the layout.

    Make and use it inside `team.hold`, where the team's size is certain.
    """

    cdef Plan plan
    cdef Round round
    cdef Arena arena
    cdef RowLayout layout
    cdef Team team
    cdef object cluster
    cdef list borrowed
    cdef Py_ssize_t most_trees
    cdef readonly object leaf_of_row  # of the first crew's last tree
    cdef readonly int n_threads

    def __cinit__(
        self, RowLayout layout not None, Settings settings, Team team not None, cluster, *,
        int n_crews, int n_shards, Py_ssize_t n_slots, int32_t least_kept, Py_ssize_t most_trees,
        const double[::1] scan_costs not None, const int8_t[::1] monotone=None,
        const uint8_t[:, ::1] groups=None, const uint32_t[::1] row_ids=None,
    ):
        cdef Features features = layout.features
        cdef int crew_size = n_shards * layout.n_blocks, rank
        self.layout, self.team, self.cluster, self.arena = layout, team, cluster, Arena()
        self.n_threads, self.most_trees = n_crews * crew_size, most_trees
        self.borrowed = [monotone, groups, row_ids]
        if not 1 <= self.n_threads <= team.size:
            raise ValueError(f"A team of {team.size} cannot seat {self.n_threads} workers.")
        if cluster.distributed and n_shards != self.n_threads:
            raise ValueError("Across machines, the threads of a grower can only share rows.")
        if not (2 <= settings.max_leaves <= 65535 and 4 <= settings.count_bits <= 12):
            raise ValueError("max_leaves or count_bits is out of range.")
        if min(settings.min_count, n_slots) < 1 or settings.total_rows < max(1, features.n_rows):
            raise ValueError("min_count, n_slots or total_rows is out of range.")
        if (
            scan_costs.shape[0] != features.count
            or (monotone is not None and monotone.shape[0] != features.count)
            or (groups is not None and groups.shape[1] != features.count)
            or (row_ids is not None and row_ids.shape[0] != features.n_rows)
        ):
            raise ValueError("The costs, constraints or row numbers do not match the features.")
        self.plan.settings, self.plan.features = settings, features.at
        self.plan.n_features, self.plan.n_rows = features.count, features.n_rows
        self.plan.n_slots, self.plan.n_shards, self.plan.crew_size = n_slots, n_shards, crew_size
        self.plan.least_kept = least_kept
        if monotone is not None:
            self.plan.constraints.monotone = &monotone[0]
        if groups is not None:
            self.plan.constraints.groups = &groups[0, 0]
            self.plan.constraints.n_groups = groups.shape[0]
        if cluster.distributed:
            self.plan.exchange, self.plan.owner = exchange, <void*>self
        self.round.n_crews = n_crews
        self.round.workers = <Worker**>self.arena.take(self.n_threads, sizeof(Worker*))
        self.round.notices = <Notice**>self.arena.take(self.n_threads, sizeof(Notice*))
        self.round.sizes = <int32_t*>self.arena.take(most_trees, sizeof(int32_t))
        self.round.nodes = <Node*>self.arena.take(
            most_trees * 2 * settings.max_leaves, sizeof(Node), False
        )
        for rank in range(self.n_threads):
            self.seat(rank, scan_costs)
            if row_ids is not None:
                self.round.workers[rank].packing.row_ids = &row_ids[0]

    @property
    def barriers(self):
        """How often the first crew's threads waited for each other in the last call of grow."""
        return self.round.workers[0].member.barriers

    @property
    def max_leaves(self):
        return self.plan.settings.max_leaves

    cdef int seat(self, int rank, const double[::1] scan_costs) except -1:
        """Give a worker its place in the grid, and its memory."""
        cdef Worker* worker = <Worker*>self.arena.take(1, sizeof(Worker))
        cdef int place = rank % self.plan.crew_size, part = place % self.plan.n_shards
        cdef const Block* block = &self.layout.blocks[place // self.plan.n_shards]
        cdef uint16_t[::1] labels
        self.round.workers[rank] = worker
        worker.plan = &self.plan
        worker.notice = self.round.notices[rank] = <Notice*>self.arena.take(1, sizeof(Notice))
        worker.crew = self.round.notices + rank - place
        worker.column = self.round.notices + rank - part
        if place:
            worker.leaf_of_row = self.round.workers[rank - place].leaf_of_row
            worker.cell_of_row = self.round.workers[rank - place].cell_of_row
        else:
            labels = leaf_of_row = np.empty(self.plan.n_rows, np.uint16)
            self.borrowed.append(leaf_of_row)
            self.leaf_of_row = self.leaf_of_row if rank else leaf_of_row
            worker.leaf_of_row = &labels[0]
            worker.cell_of_row = <Cell*>self.arena.take(self.plan.n_rows, sizeof(Cell), False)
        worker.builder.features, worker.builder.block = self.plan.features, block
        worker.builder.cell_of_row, worker.builder.packing = worker.cell_of_row, &worker.packing
        worker.first_feature = feature_at(block, scan_costs, part, self.plan.n_shards)
        worker.stop_feature = feature_at(block, scan_costs, part + 1, self.plan.n_shards)
        worker.n_scanned = 3 * (
            self.plan.features[worker.stop_feature].first_bin
            - self.plan.features[worker.first_feature].first_bin
        )
        equip(worker, self.layout.features, part, self.arena)
        worker.stretch = stretch_of(&worker.shard, block - self.layout.blocks, self.layout.n_blocks)
        return 0

    def grow(self, const float[:, :, ::1] derivatives, units, int64_t first_tree, scores):
        """Grow a tree for each (rows, 2) of derivatives, and add it to that row of `scores`.

        Returns each tree's nodes as bytes. With scores=None, nothing is added.
        """
        cdef double[:, ::1] sums = scores
        cdef Py_ssize_t tree, n_trees = derivatives.shape[0], n_rows = self.plan.n_rows
        cdef Py_ssize_t room = 2 * self.plan.settings.max_leaves
        cdef int rank
        if (
            n_trees > self.most_trees or derivatives.shape[1] != n_rows or derivatives.shape[2] != 2
            or (sums is not None and (sums.shape[0] != n_trees or sums.shape[1] != n_rows))
        ):
            raise ValueError("The derivatives or scores do not match the features.")
        self.round.pairs = &derivatives[0, 0, 0]
        self.round.scores = NULL if sums is None else &sums[0, 0]
        self.round.scales.units[0], self.round.scales.units[1] = units.gradient, units.hessian
        self.round.first_tree, self.round.n_trees, self.round.diverged = first_tree, n_trees, False
        for rank in range(self.n_threads):
            self.round.notices[rank].arrivals.value = 0
        self.team.run(grow_round, &self.round, self.n_threads)
        if self.team.last_size != self.n_threads:
            raise RuntimeError("A grower needs its team to be held.")
        if self.round.diverged:
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        return [
            PyByteArray_FromStringAndSize(
                <char*>(self.round.nodes + tree * room), self.round.sizes[tree] * sizeof(Node)
            )
            for tree in range(n_trees)
        ]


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


cdef Stretch stretch_of(const Shard* shard, int part, int parts) noexcept:
    cdef int32_t first = share_start(shard.n_words, part, parts)
    cdef int32_t stop = share_start(shard.n_words, part + 1, parts)
    cdef int32_t start = min(WORD * first, shard.n_rows), end = min(WORD * stop, shard.n_rows)
    return Stretch(shard.first_row + start, end - start, first, stop - first)


cdef int equip(Worker* worker, Features features, int part, Arena arena) except -1:
    cdef const Plan* plan = worker.plan
    cdef Py_ssize_t n_leaves = plan.settings.max_leaves, n_bins = worker.builder.block.n_bins, k
    worker.shard = features.shard(arena, part, plan.n_shards, 2 * n_leaves)
    worker.builder.cells = <Cell*>arena.take(BATCH, sizeof(Cell))
    worker.builder.table = <Cell*>arena.take(worker.builder.block.n_cells, sizeof(Cell))
    worker.builder.slabs = <Slab*>arena.take(worker.builder.block.n_slabs, sizeof(Slab))
    worker.builder.is_used = <uint8_t*>arena.take(plan.n_features, 1)
    memset(worker.builder.is_used, 1, plan.n_features)
    keep_used_lanes(&worker.builder)
    worker.notice.partial = <int32_t*>arena.take(3 * n_bins, sizeof(int32_t), False)
    worker.histograms = <int32_t*>arena.take(
        (plan.n_slots + 1) * worker.n_scanned, sizeof(int32_t), False
    )
    for k in range(2):
        worker.spare_planes[k] = <int32_t*>arena.take(3 * features.largest_size, sizeof(int32_t))
        worker.notice.tallies[k] = <int64_t*>arena.take(3 * (n_leaves + 1), sizeof(int64_t))
    worker.free_slots = <int32_t*>arena.take(plan.n_slots, sizeof(int32_t))
    worker.nodes = <Node*>arena.take(2 * n_leaves, sizeof(Node), False)
    worker.buds = <Bud*>arena.take(2 * n_leaves, sizeof(Bud), False)
    worker.queue = <int32_t*>arena.take(n_leaves, sizeof(int32_t))
    worker.totals = <int64_t*>arena.take(3 * (n_leaves + 1), sizeof(int64_t))
    worker.leaf_sums = <int64_t*>arena.take(2 * COPIES * (n_leaves + 1), sizeof(int64_t))
    worker.leaf_values = <double*>arena.take(n_leaves + 1, sizeof(double))
    worker.feature_order = <int32_t*>arena.take(plan.n_features, sizeof(int32_t), False)
    worker.allowed = <uint8_t*>arena.take(2 * plan.n_features, 1)
    worker.scratch = arena.take(features.largest_size + 1, sizeof(double))
    return 0


cdef void grow_round(void* context, Member* member) noexcept nogil:
    cdef Round* round = <Round*>context
    cdef Worker* worker = round.workers[member.rank]
    cdef const Plan* plan = worker.plan
    cdef Py_ssize_t tree = member.rank // plan.crew_size, room = 2 * plan.settings.max_leaves
    cdef double* scores
    cdef Outcome outcome
    if member.size != round.n_crews * plan.crew_size:
        return
    worker.member, worker.steps, worker.combinings = member[0], 0, 0
    worker.member.rank, worker.member.size = member.rank % plan.crew_size, plan.crew_size
    while tree < round.n_trees:
        worker.pairs = round.pairs + 2 * tree * plan.n_rows
        worker.tree_key = derive_key(plan.settings.seed, round.first_tree + tree)
        scores = NULL if round.scores == NULL else round.scores + tree * plan.n_rows
        outcome = grow_tree(worker, round.scales, scores)
        if outcome == DIVERGED and worker.member.rank == 0:
            round.diverged = True
        if outcome != GROWN:
            return
        if worker.member.rank == 0:
            round.sizes[tree] = worker.n_nodes
            memcpy(round.nodes + tree * room, worker.nodes, worker.n_nodes * sizeof(Node))
        # Lone workers take the next free tree; a crew's workers must agree without asking.
        tree = round.n_crews + (next_task(member) if plan.crew_size == 1 else tree)


cdef void exchange(void* owner, void* data, Py_ssize_t count, Exchange how) noexcept with gil:
    cdef Grower grower = <Grower>owner
    cdef Py_ssize_t size = count * (sizeof(int32_t) if how == SUM_INT32 else sizeof(int64_t))
    cdef const uint8_t[::1] combined
    try:
        mine = np.frombuffer((<char*>data)[:size], np.int32 if how == SUM_INT32 else np.int64)
        combine = grower.cluster.max if how == MAX_INT64 else grower.cluster.sum
        combined = np.asarray(combine(mine), mine.dtype).reshape(count).view(np.uint8)
        memcpy(data, &combined[0], size)
    except BaseException as error:
        grower.team.abort(error)
