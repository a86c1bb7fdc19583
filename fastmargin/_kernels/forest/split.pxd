# Choose the split of the workspace's node among some random features, and partition its rows.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmargin._kernels.forest.categorical_split cimport try_categorical
from fastmargin._kernels.forest.histogram cimport build_histogram, find_entries
from fastmargin._kernels.forest.numeric_split cimport try_numeric
from fastmargin._kernels.forest.occupancy cimport occupy
from fastmargin._kernels.forest.records cimport column_for, partition_records
from fastmargin._kernels.forest.types cimport (
    REMEMBERED, Column, FeatureSet, Problem, Split, Workspace
)
from fastmargin._kernels.runtime.hashing cimport draw_next
from fastmargin._kernels.runtime.team cimport interrupted
from fastmargin._kernels.tree.features cimport NO_FEATURE, Feature
from fastmargin._kernels.tree.partition cimport mark_sides, partition_rows

cdef enum:
    WORK_PER_POLL = 1 << 16


cdef inline bint may_spend(Workspace* space, int64_t work) noexcept nogil:
    space.work += work
    if space.work > WORK_PER_POLL:
        space.work = 0
        space.stopped |= interrupted(space.member)
    return not space.stopped


cdef inline bint holds(const FeatureSet* features, int32_t feature) noexcept nogil:
    return feature < REMEMBERED and features.words[feature >> 6] >> (feature & 63) & 1


cdef inline void remember(FeatureSet* features, int32_t feature) noexcept nogil:
    if 0 <= feature < REMEMBERED:
        occupy(features.words, feature)


cdef inline Split choose_split(Workspace* space, uint64_t key, FeatureSet* constant) noexcept nogil:
    """Draws `max_features` features, and more until one of them splits on its merits.

    `constant` has features that are known not to vary in the node, and gains some for its children.
    """
    cdef const Problem* problem = space.problem
    cdef Split best = Split(-INFINITY, 0, NO_FEATURE, 0, 0, False)
    cdef int32_t* order = space.order
    cdef int32_t feature, i, drawn = 0, used_up = NO_FEATURE
    while drawn < problem.n_features and (drawn < problem.limits.max_features or best.merit < 0):
        if not may_spend(space, <int64_t>space.node.count * space.node.width):
            break
        space.swaps[drawn] = draw_next(order, drawn, problem.n_features, key)
        feature = order[drawn]
        drawn += 1
        if holds(constant, feature):
            continue
        if not build_histogram(space, feature):
            remember(constant, feature)
            continue
        if problem.features[feature].is_categorical:
            try_categorical(space, feature, &best)
        else:
            try_numeric(space, feature, &best)
        if best.feature == feature:
            used_up = feature if space.hist.count == 2 else NO_FEATURE
            if best.merit >= space.node.unbeatable:
                break
    remember(constant, used_up)
    for i in range(drawn):  # so that a node's draw depends on its key alone
        order[i], order[space.swaps[i]] = i, space.swaps[i]
    return best


cdef inline int32_t partition(Workspace* space, const Split* split, uint32_t* out) noexcept nogil:
    """Returns how many rows went left."""
    cdef const Feature* feature = &space.problem.features[split.feature]
    cdef const uint32_t* rows = space.node.rows
    cdef int32_t count = space.node.count
    cdef Column column = column_for(space.problem, split.feature, count)
    cdef Py_ssize_t n_entries = find_entries(space, feature) if space.problem.is_sparse else 0
    mark_sides(
        feature.size, split.last_left_bin, space.levels, split.n_levels, split.missing_left,
        space.goes_right,
    )
    if column.stride == 1:
        return partition_rows(
            feature, space.goes_right, rows, count, out, space.entries, 0, n_entries, space.marks
        )
    if feature.is_wide:
        return partition_records(
            <const uint16_t*>column.codes, column.stride, space.goes_right, rows, count, out
        )
    return partition_records(
        <const uint8_t*>column.codes, column.stride, space.goes_right, rows, count, out
    )
