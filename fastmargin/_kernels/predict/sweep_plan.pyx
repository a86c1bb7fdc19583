"""Restate small trees as tests on bytes, for the sweep."""

from libc.stdint cimport uint16_t
from libc.string cimport memset

from fastmargin._kernels.predict.routes cimport Split, LevelSet, Map, set_of
from fastmargin._kernels.predict.scales cimport find_scales, round_up

cdef enum:
    MOST_LEAVES = 256
    MOST_TERMS = 64
    MOST_BIT_BYTES = 1 << 25
    FOUR_TIMES = 0x01010101


cdef class SweepPlan:
    """Immutable, and the same for every vector path."""


def plan_sweep(Routes routes not None):
    """A plan, or None where the trees, terms, cuts or level codes are too many for one."""
    if routes.most_leaves > MOST_LEAVES:
        return None
    cdef SweepPlan plan = SweepPlan()
    cdef Layout* layout = &plan.layout
    cdef const Map* map = &routes.map
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees]
    cdef Arena arena = Arena(), temporary = Arena()
    cdef uint16_t* ranks = <uint16_t*>temporary.take(n_splits, sizeof(uint16_t))
    cdef int32_t* n_sets = <int32_t*>temporary.zeros(map.n_slots, sizeof(int32_t))
    plan.routes, plan.arena = routes, arena
    layout.scales = <Scale*>arena.take(map.n_slots, sizeof(Scale))
    layout.lanes = <Lanes*>arena.zeros(map.n_slots, sizeof(Lanes))
    layout.tests = <Test*>arena.take(n_splits, sizeof(Test))
    layout.masked = <uint8_t*>arena.zeros(map.n_trees, 1)
    layout.values = <double*>arena.take((n_splits + map.n_trees) * map.width, sizeof(double))
    if map.terms.starts != NULL and not reserve_formulas(map, layout, arena):
        return None
    if not find_scales(map, layout.scales, ranks, arena):
        return None
    if not reserve_lanes(map, layout, n_sets, arena):
        return None
    write_tests(map, layout, ranks, n_sets)
    label_leaves(map, layout)
    return plan


cdef bint reserve_lanes(const Map* map, Layout* layout, int32_t* n_sets, Arena arena) except -1:
    """It also counts each slot's sets."""
    cdef Py_ssize_t i, slot, size, pitch, bytes_left = MOST_BIT_BYTES
    cdef Lanes* lanes
    for i in range(map.first_split[map.n_trees] if map.n_sets else 0):
        n_sets[map.splits[i].slot] += map.splits[i].rule >= 2
    for slot in range(map.n_slots):
        lanes, size = &layout.lanes[slot], layout.scales[slot].size
        lanes.first, lanes.count = layout.n_lanes, 2 * ((size - 1) // WINDOW + 1)
        if n_sets[slot]:
            lanes.count = (n_sets[slot] + 7) // 8
            pitch = round_up(lanes.count, 8)
            if size > bytes_left // pitch:
                return False
            bytes_left -= size * pitch
            # Every level starts on the right. The top bit, a sign, exceeds a limit when clear.
            lanes.bits = <uint8_t*>memset(arena.take(size, pitch), 0x7F, size * pitch)
        layout.n_lanes += lanes.count
    return True


cdef void write_tests(
    const Map* map, Layout* layout, const uint16_t* ranks, int32_t* sets_left
) noexcept:
    cdef const Split* split
    cdef const Lanes* lanes
    cdef Test* test
    cdef Py_ssize_t i
    for i in range(map.first_split[map.n_trees]):
        split, test = &map.splits[i], &layout.tests[i]
        lanes = &layout.lanes[split.slot]
        if split.rule >= 2:
            sets_left[split.slot] -= 1
            tabulate_set(map, split, lanes, sets_left[split.slot], test)
            continue
        test.lane = lanes.first + 2 * (ranks[i] // WINDOW) + split.rule
        test.mask = 0xFFu * FOUR_TIMES
        test.limit = <uint32_t>(ranks[i] % WINDOW ^ 0x80) * FOUR_TIMES


cdef void tabulate_set(
    const Map* map, const Split* split, const Lanes* lanes, Py_ssize_t place, Test* test
) noexcept:
    """With every split's answer for every level, a row's lanes are one look-up."""
    cdef const LevelSet* members = set_of(map, split)
    cdef Py_ssize_t pitch = round_up(lanes.count, 8), j
    cdef uint8_t* bits = lanes.bits + place // 8
    cdef uint8_t bit = 1 << place % 8
    bits[0] ^= 0 if split.rule & 1 else bit
    for j in range(members.count):
        bits[(members.levels[j] + 1) * pitch] ^= bit
    test.lane = lanes.first + place // 8
    test.mask = <uint32_t>bit * FOUR_TIMES
    test.limit = 0xFFu * FOUR_TIMES if bit == 0x80 else 0


cdef void label_leaves(const Map* map, Layout* layout) noexcept:
    cdef int32_t holder[MOST_LEAVES]  # the child that has each label so far
    cdef uint8_t labels[MOST_LEAVES]  # of each split, after a spare place for those of leaves
    cdef Py_ssize_t tree, first, n_splits, i, k, width = map.width
    cdef const Split* split
    cdef double* values = layout.values
    cdef uint32_t label, rules
    for tree in range(map.n_trees):
        first = map.first_split[tree]
        n_splits = map.first_split[tree + 1] - first
        holder[0], labels[1], rules = map.root[tree], 0, 0
        for i in range(n_splits):
            split, label = &map.splits[first + i], labels[i + 1]
            layout.tests[first + i].label = label * FOUR_TIMES
            holder[label], holder[i + 1] = split.child[0], split.child[1]
            labels[(split.child[0] >= 0) * (split.child[0] - first + 1)] = label
            labels[(split.child[1] >= 0) * (split.child[1] - first + 1)] = i + 1
            rules |= split.rule
        layout.masked[tree] = rules >= 2
        for k in range(width):
            for i in range(n_splits + 1):
                values[i * width + k] = map.value[~holder[i] * width + k]
        values += (n_splits + 1) * width
        if layout.formulas != NULL:
            for i in range(n_splits + 1):
                write_formula(map, ~holder[i], layout.formulas[tree], i)


cdef bint reserve_formulas(const Map* map, Layout* layout, Arena arena) except -1:
    cdef Py_ssize_t tree, node, size, n_leaves
    layout.formulas = <Formulas*>arena.take(map.n_trees, sizeof(Formulas))
    for tree in range(map.n_trees):
        size, n_leaves = 1, map.first_split[tree + 1] - map.first_split[tree] + 1
        for node in range(map.first_node[tree], map.first_node[tree + 1]):
            size = max(size, map.terms.starts[node + 1] - map.terms.starts[node])
        if size > MOST_TERMS:
            return False
        layout.formulas[tree] = Formulas(<Term*>arena.take(n_leaves * size, sizeof(Term)), size)
    return True


cdef void write_formula(
    const Map* map, Py_ssize_t node, Formulas formulas, Py_ssize_t label
) noexcept:
    cdef Term* terms = formulas.terms + label * formulas.size
    cdef Py_ssize_t first = map.terms.starts[node], k
    for k in range(formulas.size):  # adding -0.0 changes no bit
        terms[k] = Term(map.value[node] if k == 0 else -0.0, map.n_slots * PITCH)
    for k in range(map.terms.starts[node + 1] - first):
        terms[k] = Term(map.terms.coefficients[first + k], map.terms.slots[first + k])
        terms[k].place *= PITCH
