# One worker's part in one tree, from the derivatives to the updated scores.

from libc.math cimport INFINITY, ceil, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t

from fastmargin._kernels.tree.cells cimport (
    BATCH, MAGNITUDE_BITS, choose_scale, exponent_above, largest_magnitudes, make_cells,
    power_of_two_below, summed_magnitudes,
)
from fastmargin._kernels.boosting.crew cimport (
    MAX_INT64, SUM_INT64, Worker, combine_tallies, next_tallies, wait_for_crew
)
from fastmargin._kernels.boosting.gain cimport shrunk
from fastmargin._kernels.tree.histogram cimport keep_used_lanes
from fastmargin._kernels.boosting.leaves cimport (
    add_by_label, label_leaves, settle_values, tally_leaves
)
from fastmargin._kernels.tree.partition cimport add_along_tree, start_with_all_rows
from fastmargin._kernels.boosting.sampling cimport (
    ROUNDING, draw_for_tree, mark_items, start_with_label, start_with_sample
)
from fastmargin._kernels.boosting.structure cimport grow_structure
from fastmargin._kernels.tree.types cimport Limits, Node, Settings, Stretch
from fastmargin._kernels.runtime.hashing cimport derive_key

cdef enum Outcome:
    GROWN, STOPPED, DIVERGED


cdef struct Scales:  # each holds the gradient's figure, then the Hessian's
    double units[2]  # what a stored float of 1 stands for
    double quanta[2]  # what 1 in a cell stands for
    double fine[2]  # from stored floats to the fixed point of the leaves


cdef inline Outcome measure(Worker* worker, Scales* scales) noexcept nogil:
    """Choose the tree's scales from the derivatives of all rows."""
    cdef const Settings* settings = &worker.plan.settings
    cdef const float* pairs = worker.pairs + 2 * <Py_ssize_t>worker.stretch.first_row
    cdef int count_bits = settings.count_bits, hessian_bits = (64 - count_bits) // 2, k, field_bits
    cdef int exponents[2]
    cdef double cell_scales[2]
    cdef double total, safe_count = BATCH
    largest_magnitudes(pairs, worker.stretch.n_rows, next_tallies(worker))
    if not combine_tallies(worker, 2, MAX_INT64):
        return STOPPED
    if max(worker.totals[0], worker.totals[1]) >= 0x7F800000:  # infinity or NaN
        return DIVERGED
    for k in range(2):
        exponents[k] = exponent_above(worker.totals[k])
    summed_magnitudes(pairs, worker.stretch.n_rows, exponents, next_tallies(worker))
    if not combine_tallies(worker, 2, SUM_INT64):
        return STOPPED
    for k in range(2):
        total = ldexp(worker.totals[k], exponents[k] - MAGNITUDE_BITS)
        field_bits = hessian_bits if k else 63 - count_bits - hessian_bits
        cell_scales[k] = choose_scale(
            total, exponents[k], settings.total_rows, field_bits, count_bits
        )
        safe_count = min(
            safe_count, ldexp(1, field_bits) / (ldexp(cell_scales[k], exponents[k]) + 2)
        )
        scales.quanta[k] = scales.units[k] / cell_scales[k]
        scales.fine[k] = power_of_two_below(ldexp(1, 62) / total)
    worker.packing.safe_count = <int32_t>safe_count
    worker.packing.gradient_scale, worker.packing.hessian_scale = cell_scales[0], cell_scales[1]
    worker.packing.hessian_shift = count_bits
    worker.packing.gradient_shift = count_bits + hessian_bits
    worker.packing.key = <uint32_t>derive_key(worker.tree_key, ROUNDING)
    return GROWN


cdef inline Limits limits_for(const Worker* worker, const Scales* scales) noexcept nogil:
    cdef const Settings* settings = &worker.plan.settings
    cdef double gradient = scales.quanta[0], hessian = scales.quanta[1]
    cdef Limits limits
    # The caps keep float32 products finite, and lie far above any sum.
    limits.l1 = min(settings.l1 / gradient, 1e18)
    limits.l2 = min(settings.l2 / hessian, 1e18)
    limits.row_hessian = min(settings.row_curvature / hessian, 1e18)
    limits.min_gain = settings.min_split_gain / gradient * hessian / gradient
    limits.max_step = settings.max_step / gradient * hessian
    limits.min_count, limits.counts_by_hessian = settings.min_count, settings.counts_by_hessian
    limits.min_hessian = <int32_t>min(ceil(settings.min_child_weight / hessian), 2e9)
    if limits.l2 < 1:
        limits.min_hessian = max(limits.min_hessian, 1)
    limits.level_group = max(1, min(100, 5 * <int64_t>limits.min_count, settings.total_rows // 50))
    limits.plain = (
        settings.l1 == 0
        and settings.max_step == INFINITY
        and worker.plan.constraints.monotone == NULL
    )
    return limits


cdef inline void set_values(Worker* worker, const Scales* scales) noexcept nogil:
    """Turn the leaves' totals into Newton steps, and the tree into the user's units."""
    cdef const Settings* settings = &worker.plan.settings
    cdef double step_unit = scales.quanta[0] / scales.quanta[1], gradient, hessian
    cdef const int64_t* total
    cdef Node* node
    cdef Py_ssize_t index
    for index in range(worker.n_nodes):
        node = &worker.nodes[index]
        node.lowest *= step_unit
        node.highest *= step_unit
        node.gain = min(node.gain * step_unit * scales.quanta[0], 1e290)
        if node.left:
            continue
        total = worker.totals + 3 * node.leaf
        gradient = shrunk(total[0] / scales.fine[0], settings.l1 / scales.units[0])
        hessian = total[1] / scales.fine[1]
        node.weight, node.count = min(hessian * scales.units[1], 1e290), total[2]
        hessian += settings.l2 / scales.units[1]
        worker.leaf_values[node.leaf] = (
            -gradient / hessian * (scales.units[0] / scales.units[1]) if hessian > 0 else 0
        )
    settle_values(
        worker.nodes, worker.n_nodes, worker.leaf_values, settings.max_step, settings.learning_rate
    )


cdef inline void draw_rows_and_features(Worker* worker) noexcept nogil:
    cdef const Settings* settings = &worker.plan.settings
    cdef int32_t count, n_features = worker.plan.n_features
    if settings.subsample < 1:
        start_with_sample(
            &worker.shard, settings.subsample, worker.tree_key, worker.packing.row_ids
        )
    else:
        start_with_all_rows(&worker.shard)
    if settings.tree_share < 1:
        count = draw_for_tree(settings, worker.tree_key, n_features, worker.feature_order)
        mark_items(worker.feature_order, count, n_features, worker.builder.is_used)
        keep_used_lanes(&worker.builder)


cdef inline Outcome grow_tree(Worker* worker, Scales scales, double* scores) noexcept nogil:
    """Each worker ends with the finished tree, and adds it to its stretch of `scores` if given."""
    cdef const Settings* settings = &worker.plan.settings
    cdef Stretch stretch = worker.stretch
    cdef Outcome outcome = measure(worker, &scales)
    cdef Py_ssize_t n_leaves
    if outcome != GROWN:
        return outcome
    worker.limits = limits_for(worker, &scales)
    make_cells(
        worker.pairs + 2 * <Py_ssize_t>stretch.first_row, stretch.first_row, stretch.n_rows,
        &worker.packing, worker.cell_of_row + stretch.first_row,
    )
    draw_rows_and_features(worker)
    if not (wait_for_crew(worker) and grow_structure(worker)):
        return STOPPED
    n_leaves = (worker.n_nodes + 1) // 2
    label_leaves(
        worker.nodes, worker.n_nodes, &worker.shard, stretch, worker.leaf_of_row,
        next_tallies(worker),
    )
    tally_leaves(
        stretch, n_leaves, worker.leaf_of_row, worker.pairs, scales.fine, worker.leaf_sums,
        next_tallies(worker),
    )
    if not combine_tallies(worker, 3 * n_leaves, SUM_INT64):
        return STOPPED
    set_values(worker, &scales)
    if scores != NULL:
        worker.leaf_values[n_leaves] = 0
        add_by_label(stretch, worker.leaf_of_row, worker.leaf_values, scores)
        if settings.subsample < 1:
            start_with_label(&worker.shard, stretch, worker.leaf_of_row, n_leaves)
            add_along_tree(
                worker.plan.features, worker.nodes, worker.n_nodes, &worker.shard, scores
            )
    return GROWN
