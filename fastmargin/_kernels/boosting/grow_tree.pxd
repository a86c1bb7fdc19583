# One worker's part in one tree, from the derivatives to the updated scores.

from libc.stdint cimport uint32_t, uint64_t

from fastmargin._kernels.boosting.communicator cimport barrier
from fastmargin._kernels.boosting.finishing.leaf_totals cimport (
    leaves_in, send_down, total_grown_rows, total_whole_bag
)
from fastmargin._kernels.boosting.histogram.builder cimport Builder
from fastmargin._kernels.boosting.histogram.cells cimport Packing, make_cells
from fastmargin._kernels.boosting.leaves cimport add_by_label, set_values
from fastmargin._kernels.boosting.precision.scales cimport GROWN, STOPPED, Outcome, measure
from fastmargin._kernels.boosting.sampling cimport ROUNDING, draw_for_tree, draw_rows, mark_items
from fastmargin._kernels.boosting.structure cimport grow_structure
from fastmargin._kernels.boosting.types cimport Plan, Scales
from fastmargin._kernels.boosting.worker cimport Worker, use_drawn_features, use_rounding_of
from fastmargin._kernels.runtime.hashing cimport derive_key


cdef inline void draw_rows_and_features(Worker* worker, uint64_t key) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef Builder* builder = &worker.builder
    draw_rows(&worker.shard, plan, key, builder.packing.row_ids)
    draw_for_tree(&worker.sampler, key)
    if plan.settings.tree_share < 1:
        mark_items(
            worker.sampler.of_tree, worker.sampler.n_of_tree, plan.n_features, builder.is_used
        )
        use_drawn_features(worker)


cdef inline bint find_leaf_values(Worker* worker) noexcept nogil:
    """False if the job was stopped."""
    cdef bint is_sampled = worker.plan.settings.split_subsample < 1
    if not (total_whole_bag(worker) if is_sampled else total_grown_rows(worker)):
        return False
    set_values(
        worker.driver.nodes, worker.driver.n_nodes, worker.comm.totals, worker.plan,
        &worker.scales, worker.leaves,
    )
    return True


cdef inline void add_to_scores(Worker* worker, double* scores) noexcept nogil:
    cdef Py_ssize_t left_out = leaves_in(worker)
    worker.leaves.values[left_out] = 0
    add_by_label(worker.leaves, scores)
    if worker.plan.settings.subsample < 1 or worker.plan.chosen_rows != NULL:
        send_down(worker, left_out, scores)


cdef inline Outcome grow_tree(
    Worker* worker, const float* pairs, uint64_t key, Scales scales, double* scores
) noexcept nogil:
    """Each worker ends with the finished tree, and adds it to its rows of `scores` if given."""
    cdef Packing* packing = &worker.builder.packing
    cdef Py_ssize_t first = worker.leaves.own.first_row, n_rows = worker.leaves.own.n_rows
    worker.pairs, worker.scales = pairs, scales
    cdef Outcome outcome = measure(
        &worker.plan.settings, pairs + 2 * first, n_rows, &worker.comm, &worker.scales,
        worker.driver.roundings,
    )
    if outcome != GROWN:
        return outcome
    use_rounding_of(worker, 0)
    packing.key = <uint32_t>derive_key(key, ROUNDING)
    make_cells(pairs + 2 * first, first, n_rows, packing, worker.builder.cell_of_row + first)
    draw_rows_and_features(worker, key)
    if not (barrier(&worker.comm) and grow_structure(worker) and find_leaf_values(worker)):
        return STOPPED
    if scores != NULL:
        add_to_scores(worker, scores)
    return GROWN
