"""Restate trees as steps on masks of rows, for the bitwise kernel."""

from fastmargin._kernels.predict.query cimport Rows
from fastmargin._kernels.predict.routes cimport LevelSet, Map, Split, set_of
from fastmargin._kernels.predict.scales cimport ROWS, find_scales, round_up
from fastmargin._kernels.runtime.bits cimport lowest_set_bit

cdef enum:
    MOST_LEAVES = 1 << PLANES
    MOST_TABLE_WORDS = 1 << 23
    MOST_STACK_WORDS = 1 << 16

cdef enum:  # roughly what each costs for a block of rows, in instructions and their cache misses
    STEP_WORK = 20
    LEVEL_WORK = 10
    RANK_WORK = 40
    SLOT_WORK = 2500
    TREE_WORK = 400
    SWEPT_SPLIT_WORK = 85
    SWEPT_SET_WORK = 90
    WALKED_TREE_WORK = 500 * BLOCK_ROWS


cdef class BitwisePlan:
    """Immutable, and the same for every vector path."""

    def beats_sweep(self, Query query not None):
        """A split costs less here, but a column, a level and a tree cost more."""
        cdef Py_ssize_t first = query.rows.first_tree, stop = query.rows.stop_tree
        cdef double work = self.work(query)
        cdef double n_splits = query.rows.map.first_split[stop] - query.rows.map.first_split[first]
        cdef double n_sets = self.program.first_set[stop] - self.program.first_set[first]
        cdef double swept = SWEPT_SPLIT_WORK * n_splits + SWEPT_SET_WORK * n_sets
        return work * BLOCK_ROWS < swept * round_up(query.n_rows, ROWS)

    def beats_walk(self, Query query not None):
        """The work here grows with the nodes, levels and cuts, and that of a walk with depth."""
        cdef double n_trees = query.rows.stop_tree - query.rows.first_tree
        return self.work(query) * BLOCK_ROWS < WALKED_TREE_WORK * n_trees * query.n_rows

    cdef double work(self, Query query) except -1:
        """Leaving out what every kernel does: reading the rows and adding up the leaves."""
        if self.routes is not query.routes:
            raise ValueError("The plan and the query are for different models.")
        cdef const Rows* rows = &query.rows
        cdef const Program* program = &self.program
        cdef Py_ssize_t first = rows.first_tree, stop = rows.stop_tree, i
        cdef int64_t n_splits = rows.map.first_split[stop] - rows.map.first_split[first]
        cdef int64_t work = STEP_WORK * n_splits + TREE_WORK * <int64_t>(stop - first)
        for i in range(program.first_set[first], program.first_set[stop]):
            work += LEVEL_WORK * <int64_t>program.sets[i].count
        for i in range(rows.n_wanted):
            work += SLOT_WORK + RANK_WORK * program.scales[rows.wanted[i]].size
        return <double>work * (round_up(rows.count, BLOCK_ROWS) // BLOCK_ROWS)


cdef struct Branch:  # a split while its tree is planned
    int32_t n_leaves
    int32_t first_leaf  # counted from the left
    int32_t position  # in preorder
    int32_t first  # as in Step
    int32_t beyond
    int32_t own


def plan_bitwise(Routes routes not None):
    """A plan, or None where the leaves, depth, cuts or level codes are too many for one."""
    if routes.most_leaves > MOST_LEAVES:
        return None
    cdef BitwisePlan plan = BitwisePlan()
    cdef Program* program = &plan.program
    cdef const Map* map = &routes.map
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], tree
    cdef Arena arena = Arena(), temporary = Arena()
    cdef uint16_t* ranks = <uint16_t*>temporary.take(n_splits, sizeof(uint16_t))
    cdef Branch* branches = <Branch*>temporary.take(routes.most_leaves, sizeof(Branch))
    plan.routes, plan.arena = routes, arena
    program.scales = <Scale*>arena.take(map.n_slots, sizeof(Scale))
    if not (find_scales(map, program.scales, ranks, arena) and reserve(map, program, arena)):
        return None
    for tree in range(map.n_trees):
        count_leaves(map, tree, branches)
        write_steps(map, tree, branches, ranks, program)
    if map.width == 1 and map.terms.starts == NULL:
        list_values(map, program, arena)
    return plan if program.stack_words <= MOST_STACK_WORDS else None


cdef bint reserve(const Map* map, Program* program, Arena arena) except -1:
    cdef Py_ssize_t tree, slot, i, n_sets, n_labels, most_sets = 0
    program.first_set = <int32_t*>arena.zeros(map.n_trees + 1, sizeof(int32_t))
    program.first_leaf = <int64_t*>arena.zeros(map.n_trees + 1, sizeof(int64_t))
    for tree in range(map.n_trees):
        n_sets, n_labels = 0, 1
        for i in range(map.first_split[tree], map.first_split[tree + 1] if map.n_sets else 0):
            n_sets += map.splits[i].rule >= 2
        while n_labels <= map.first_split[tree + 1] - map.first_split[tree]:
            n_labels *= 2
        program.first_set[tree + 1] = program.first_set[tree] + n_sets
        program.first_leaf[tree + 1] = program.first_leaf[tree] + n_labels
        most_sets = max(most_sets, n_sets)
    program.first_mask = <int64_t*>arena.take(map.n_slots + 1, sizeof(int64_t))
    program.first_mask[0] = FIRST_SET + most_sets * WORDS
    for slot in range(map.n_slots):
        i = program.scales[slot].size + 2 * (program.scales[slot].cuts != NULL)
        program.first_mask[slot + 1] = program.first_mask[slot] + i * WORDS
    if program.first_mask[map.n_slots] > MOST_TABLE_WORDS:
        return False
    program.steps = <Step*>arena.take(map.first_split[map.n_trees], sizeof(Step))
    program.sets = <SetStep*>arena.take(map.n_sets, sizeof(SetStep))
    program.leaves = <int32_t*>arena.take(program.first_leaf[map.n_trees], sizeof(int32_t))
    program.stack_words = ROOT
    return True


cdef inline Branch* branch_of(Branch* branches, int32_t child, Py_ssize_t first) noexcept:
    """All leaves share the first place, which spares a jump that cannot be predicted."""
    return branches + (child >= 0) * (child - first + 1)


cdef void count_leaves(const Map* map, Py_ssize_t tree, Branch* branches) noexcept:
    cdef Py_ssize_t first = map.first_split[tree], i
    branches[0].n_leaves = 1
    for i in reversed(range(first, map.first_split[tree + 1])):
        branches[i - first + 1].n_leaves = (
            branch_of(branches, map.splits[i].child[0], first).n_leaves
            + branch_of(branches, map.splits[i].child[1], first).n_leaves
        )


cdef void write_steps(
    const Map* map, Py_ssize_t tree, Branch* branches, const uint16_t* ranks, Program* program
) noexcept:
    cdef Py_ssize_t first = map.first_split[tree], i, n_sets = 0
    cdef int32_t* leaves = program.leaves + program.first_leaf[tree]
    cdef const Split* split
    cdef const LevelSet* members
    cdef Branch here
    cdef Branch* child
    cdef Step* step
    cdef int32_t n_left, middle, below
    cdef uint32_t masks
    leaves[0], child = map.root[tree], branch_of(branches, map.root[tree], first)
    child[0] = Branch(child.n_leaves, 0, 0, ALL_LEAVES, NO_LEAVES, ROOT)
    for i in range(first, map.first_split[tree + 1]):
        split, here = &map.splits[i], branches[i - first + 1]
        child, below = branch_of(branches, split.child[0], first), here.own + WORDS
        n_left, middle = child.n_leaves, here.first_leaf + child.n_leaves
        child[0] = Branch(n_left, here.first_leaf, here.position + 1, here.first, here.own, below)
        child = branch_of(branches, split.child[1], first)
        child[0] = Branch(
            child.n_leaves, middle, here.position + n_left, here.own, here.beyond, below
        )
        # A child that is split gives up its label to its own left child.
        leaves[gray_code(here.first_leaf)] = split.child[0]
        leaves[gray_code(middle)] = split.child[1]
        program.stack_words = max(program.stack_words, below)

        step, masks = &program.steps[first + here.position], program.first_mask[split.slot]
        step.first, step.beyond, step.own = here.first, here.beyond, here.own
        step.plane = lowest_set_bit(middle) * WORDS
        step.missing = NO_ROWS if split.rule & 1 else masks
        if split.rule < 2:
            step.left = masks + (1 + ranks[i]) * WORDS
            continue
        members, step.left = set_of(map, split), FIRST_SET + n_sets * WORDS
        program.sets[program.first_set[tree] + n_sets] = SetStep(
            members.levels, members.count, masks + WORDS
        )
        n_sets += 1


cdef int list_values(const Map* map, Program* program, Arena arena) except -1:
    cdef Py_ssize_t tree, leaf, label
    program.values = <double*>arena.take(program.first_leaf[map.n_trees], sizeof(double))
    for tree in range(map.n_trees):
        for leaf in range(map.first_split[tree + 1] - map.first_split[tree] + 1):
            label = program.first_leaf[tree] + gray_code(leaf)
            program.values[label] = map.value[~program.leaves[label]]
    return 0


cdef inline int32_t gray_code(int32_t number) noexcept:
    return number ^ number >> 1
