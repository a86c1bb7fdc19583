# One thread's state while it helps to grow a tree, by job.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.boosting.communicator cimport Communicator, barrier
from fastmargin._kernels.boosting.driver cimport Driver, Frontier
from fastmargin._kernels.boosting.finishing.renumbering cimport Renumbering
from fastmargin._kernels.boosting.histogram.builder cimport Builder, keep_used_lanes
from fastmargin._kernels.boosting.histogram.cells cimport BATCH, Cell
from fastmargin._kernels.boosting.histogram.large cimport half_size
from fastmargin._kernels.boosting.histogram.pool cimport Pool, place_of
from fastmargin._kernels.boosting.histogram.row_layout cimport SLAB, Slab
from fastmargin._kernels.boosting.histogram.small_nodes cimport (
    Gatherer, allocate_gatherer, keep_own_lanes
)
from fastmargin._kernels.boosting.histogram.wide cimport Quad
from fastmargin._kernels.boosting.leaves cimport COPIES, Leaves
from fastmargin._kernels.boosting.masks cimport Shard, Span
from fastmargin._kernels.boosting.neighbours cimport Extent, whole_extent
from fastmargin._kernels.boosting.precision.narrowing cimport may_be_large
from fastmargin._kernels.boosting.precision.scales cimport limits_for, set_packing
from fastmargin._kernels.boosting.sampling cimport FeatureSampler
from fastmargin._kernels.boosting.split.evaluator cimport Evaluator
from fastmargin._kernels.boosting.types cimport (
    EXPONENTS, Node, Plan, Rounding, Scales, Settings, Split
)
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.team cimport Team
from fastmargin._kernels.tree.heap cimport Priority

cdef enum:
    FIRST_LEAVES = 32  # that a new worker has room for
    MOST_GROWN = 4  # times its limit of leaves, in a tree that is split ahead
    MOST_AHEAD = 1 << 22  # integers in the histograms of one batch; twice as many for large nodes


cdef struct Worker:
    const Plan* plan
    Driver driver
    Shard shard
    Builder builder
    Gatherer gatherer
    Pool pool
    FeatureSampler sampler
    Evaluator evaluator
    Leaves leaves
    Renumbering renumbering
    Communicator comm
    const float* pairs  # the tree's derivatives
    Scales scales
    void* arena
    Py_ssize_t most_leaves  # that there is room for


cdef inline void use_rounding_of(Worker* worker, int32_t node) noexcept nogil:
    cdef const Rounding* rounding = &worker.driver.roundings[node]
    worker.evaluator.limits = limits_for(worker.plan, &worker.scales, rounding)
    set_packing(&worker.builder.packing, rounding, worker.plan.settings.count_bits)


cdef inline void use_drawn_features(Worker* worker) noexcept nogil:
    keep_used_lanes(&worker.builder)
    if worker.gatherer.most_rows:
        keep_own_lanes(&worker.gatherer, &worker.builder, &worker.pool)


cdef inline Py_ssize_t shown_size(const Builder* builder, bint is_large) noexcept nogil:
    """The integers that a shard shows for one node."""
    return 2 * half_size(builder) if is_large else 3 * builder.block.n_bins


cdef inline Py_ssize_t most_in_batch(const Plan* plan) noexcept nogil:
    """Histograms. Two siblings' always fit."""
    cdef Py_ssize_t size = 3 * plan.features[plan.n_features].first_bin + 1
    if not plan.settings.splits_ahead:
        return 1
    return min(max(MOST_AHEAD // size, 2), 2 * plan.settings.max_leaves)


cdef inline int allocate(Worker* worker, Py_ssize_t most_bins, Arena arena) except -1:
    """Give memory to a worker that knows its plan, its block and the features that it scans."""
    cdef Py_ssize_t n_features = worker.plan.n_features
    cdef Builder* builder = &worker.builder
    cdef Pool* pool = &worker.pool
    cdef int k
    worker.arena = <void*>arena
    builder.cells = <Cell*>arena.zeros(BATCH, sizeof(Cell))
    builder.staged = <uint8_t*>arena.take(BATCH, SLAB)
    builder.table = <Cell*>arena.zeros(builder.block.n_cells, sizeof(Cell))
    if builder.block.n_wide:
        builder.wide_bins = <Quad*>arena.zeros(builder.block.n_bins, sizeof(Quad))
    builder.slabs = <Slab*>arena.zeros(builder.block.n_slabs, sizeof(Slab))
    builder.is_used = <uint8_t*>memset(arena.take(n_features, 1), 1, n_features)
    allocate_gatherer(&worker.gatherer, builder, n_features, arena)
    use_drawn_features(worker)
    pool.size = place_of(pool, pool.stop_feature)
    if may_be_large(&worker.plan.settings):
        builder.run = <int32_t*>arena.zeros(half_size(builder), sizeof(int32_t))
        pool.exact = <int64_t*>arena.take(pool.size, sizeof(int64_t))
        pool.size *= 2
    pool.scratch = <int32_t*>arena.take(pool.size, sizeof(int32_t))
    worker.sampler.of_tree = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.of_node = <int32_t*>arena.take(n_features, sizeof(int32_t))
    worker.sampler.allowed = <uint8_t*>arena.take(2 * n_features, 1)
    if worker.plan.feature_weights != NULL:
        worker.sampler.keys = <uint64_t*>arena.take(2 * n_features, sizeof(uint64_t))
    if worker.plan.settings.bounds_by_neighbours:
        worker.driver.neighbours.box = <Extent*>arena.take(n_features, sizeof(Extent))
        for k in range(n_features):
            worker.driver.neighbours.box[k] = whole_extent(worker.plan, k)
    worker.evaluator.scratch = arena.zeros(2 * most_bins + 1, sizeof(double))
    for k in range(4):
        worker.comm.own.sets[k] = <uint16_t*>arena.take(most_bins, sizeof(uint16_t))
    worker.comm.own.histogram = <int32_t*>arena.take(
        most_in_batch(worker.plan) * shown_size(builder, may_be_large(&worker.plan.settings)),
        sizeof(int32_t),
    )
    for k in range(2):
        pool.spare_planes[k] = <int32_t*>arena.zeros(3 * most_bins, sizeof(int32_t))
    return make_room(worker, FIRST_LEAVES, arena)


cdef inline int add_slots(Pool* pool, int32_t n_slots, Arena arena) except -1:
    cdef int32_t slot, before = pool.n_slots
    cdef int32_t* added = <int32_t*>arena.take((n_slots - before) * pool.size, sizeof(int32_t))
    arena.extend(&pool.histograms, before, n_slots, sizeof(int32_t*))
    arena.extend(&pool.free_slots, before, n_slots, sizeof(int32_t))
    for slot in range(n_slots - 1, before - 1, -1):
        pool.histograms[slot] = added + (slot - before) * pool.size
        pool.free_slots[pool.n_free] = slot
        pool.n_free += 1
    pool.n_slots = n_slots
    return 0


cdef inline int make_room(Worker* worker, Py_ssize_t n_leaves, Arena arena) except -1:
    """Enlarge whatever depends on the number of leaves, and keep the tree so far."""
    cdef const Settings* settings = &worker.plan.settings
    cdef Frontier* frontier = &worker.driver.frontier
    n_leaves = min(n_leaves, settings.max_leaves * (MOST_GROWN if settings.splits_ahead else 1))
    cdef Py_ssize_t before = 2 * worker.most_leaves, n_nodes = 2 * n_leaves
    cdef Py_ssize_t k, n_sums = max(3 * (n_leaves + 1), 2 * EXPONENTS)
    arena.extend(&worker.driver.nodes, before, n_nodes, sizeof(Node))
    arena.extend(&worker.driver.splits, before, n_nodes, sizeof(Split))
    arena.extend(&worker.driver.roundings, before, n_nodes, sizeof(Rounding))
    arena.extend(&worker.driver.neighbours.outer, 0, n_nodes, sizeof(Extent))
    arena.extend(&worker.driver.neighbours.is_stale, before, n_nodes, 1)
    arena.extend(&worker.driver.queue.items, worker.most_leaves, n_leaves, sizeof(Priority))
    if settings.splits_ahead:
        arena.extend(&frontier.chosen, worker.most_leaves, n_leaves, sizeof(int32_t))
        frontier.in_order = <int32_t*>arena.take(n_nodes, sizeof(int32_t))
        frontier.spare = <char*>arena.take(n_nodes, max(sizeof(Split), sizeof(Rounding)))
    arena.extend(&worker.shard.spans, before, n_nodes, sizeof(Span))
    arena.extend(&worker.pool.slot_of, before, n_nodes, sizeof(int32_t))
    add_slots(&worker.pool, min(n_leaves, worker.pool.most_slots), arena)
    worker.leaves.sums = <int64_t*>arena.take(2 * COPIES * (n_leaves + 1), sizeof(int64_t))
    worker.renumbering.old_nodes = <Node*>arena.take(n_nodes, sizeof(Node))
    worker.renumbering.old_spans = <Span*>arena.take(n_nodes, sizeof(Span))
    worker.renumbering.old_leaves = <int32_t*>arena.take(n_leaves, sizeof(int32_t))
    worker.leaves.counts = <int64_t*>arena.take(n_leaves, sizeof(int64_t))
    worker.leaves.values = <double*>arena.take(n_leaves + 1, sizeof(double))
    worker.leaves.fine = <double*>arena.take(2 * n_leaves, sizeof(double))
    worker.comm.totals = <int64_t*>arena.zeros(n_sums, sizeof(int64_t))
    for k in range(2):
        worker.comm.own.sums[k] = <int64_t*>arena.zeros(n_sums, sizeof(int64_t))
    worker.most_leaves = n_leaves
    return 0


cdef inline void double_room(Worker* worker) noexcept with gil:
    try:
        make_room(worker, 2 * worker.most_leaves, <Arena>worker.arena)
    except BaseException as error:
        (<Team>worker.comm.member.state.team).abort(error)


cdef inline bint room_for_split(Worker* worker) noexcept nogil:
    """Memory follows the trees that are grown, not their limit. False if the job was stopped."""
    if worker.driver.n_nodes < 2 * worker.most_leaves - 1:
        return True
    if barrier(&worker.comm):  # after which no one reads this worker's sums
        double_room(worker)
    return not worker.comm.member.state.stopped.value


cdef inline void make_room_for_sets(Worker* worker, Py_ssize_t n_levels) noexcept with gil:
    cdef Driver* driver = &worker.driver
    try:
        if n_levels >= 2**31:
            raise MemoryError("A tree's sets of levels outgrew the memory.")
        (<Arena>worker.arena).extend(
            &driver.sets, driver.n_set_levels, n_levels, sizeof(uint16_t)
        )
        worker.shard.sets, driver.most_set_levels = driver.sets, n_levels
    except BaseException as error:
        (<Team>worker.comm.member.state.team).abort(error)


cdef inline bint keep_set(Worker* worker, Split* split) noexcept nogil:
    """Copy a set of levels from the worker that found it. False if stopped."""
    cdef Driver* driver = &worker.driver
    cdef Py_ssize_t first = driver.n_set_levels, stop = first + split.rule.n_levels
    if split.rule.n_levels == 0:
        return True
    if stop > driver.most_set_levels:
        make_room_for_sets(worker, 2 * stop)
        if stop > driver.most_set_levels:
            return False
    memcpy(driver.sets + first, split.levels, split.rule.n_levels * sizeof(uint16_t))
    split.rule.first_level, driver.n_set_levels = first, stop
    return True
