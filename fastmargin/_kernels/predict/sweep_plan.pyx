"""Restate small trees as tests on bytes, for the sweep."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.predict.routes cimport Split, LevelSet, Map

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
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], slot, bit_bytes = MOST_BIT_BYTES
    cdef Arena arena = Arena(), temporary = Arena()
    cdef int32_t* ends = <int32_t*>temporary.take(map.n_slots + 2, sizeof(int32_t))
    cdef const int32_t* order = sorted_splits(map, ends, temporary)
    cdef Scale* scale
    cdef bint fits
    plan.routes, plan.arena = routes, arena
    layout.scales = <Scale*>arena.zeros(map.n_slots, sizeof(Scale))
    layout.tests = <Test*>arena.take(n_splits, sizeof(Test))
    layout.masked = <uint8_t*>arena.zeros(map.n_trees, 1)
    layout.values = <double*>arena.take((n_splits + map.n_trees) * map.width, sizeof(double))
    if map.terms.starts != NULL and not reserve_formulas(map, layout, arena):
        return None
    for slot in range(map.n_slots):
        scale = &layout.scales[slot]
        scale.first_lane, n_splits = layout.n_lanes, ends[slot + 1] - ends[slot]
        if n_splits == 0:  # only a term reads it, which no fit gives
            return None
        if map.splits[order[0]].rule < 2:
            fits = plan_cuts(map, order, n_splits, scale, layout.tests, arena)
        else:
            fits = plan_bits(map, order, n_splits, scale, layout.tests, arena, &bit_bytes)
        if not fits:
            return None
        layout.n_lanes += scale.n_lanes
        order += n_splits
    label_leaves(map, layout)
    return plan


cdef const int32_t* sorted_splits(const Map* map, int32_t* ends, Arena arena) except NULL:
    """The splits by slot and then by threshold; a slot's run from ends[slot] to ends[slot + 1]."""
    cdef Py_ssize_t count = map.first_split[map.n_trees], i
    cdef uint64_t* items = <uint64_t*>arena.take(2 * count, sizeof(uint64_t))
    cdef int32_t* order = <int32_t*>arena.take(count, sizeof(int32_t))
    for i in range(count):
        items[i] = i
    # The high half of a threshold nearly always decides.
    sort_by_half(map, items, count, 32)
    group_by_slot(map, items, count, order, ends)
    if not thresholds_rise(map, order, count):
        sort_by_half(map, items, count, 0)
        sort_by_half(map, items, count, 32)
        group_by_slot(map, items, count, order, ends)
    return order


cdef void sort_by_half(const Map* map, uint64_t* items, Py_ssize_t count, int shift) noexcept:
    """A stable radix sort by 32 bits of the threshold, which it keeps above each item's split.

    `items` has room for as many again.
    """
    cdef int32_t starts[4][256]
    cdef uint64_t* spare = items + count
    cdef uint64_t bits
    cdef Py_ssize_t i, digit
    cdef int32_t total
    cdef int32_t* start
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        memcpy(&bits, &map.splits[<uint32_t>items[i]].threshold, sizeof(bits))
        bits = (bits ^ (-(bits >> 63) | <uint64_t>1 << 63)) >> shift
        items[i] = bits << 32 | <uint32_t>items[i]
        for digit in range(4):
            starts[digit][(bits >> 8 * digit) & 255] += 1
    for digit in range(4):
        total = 0
        for i in range(256):
            starts[digit][i], total = total, total + starts[digit][i]
        for i in range(count):
            start = &starts[digit][(items[i] >> 32 + 8 * digit) & 255]
            spare[start[0]] = items[i]
            start[0] += 1
        items, spare = spare, items


cdef void group_by_slot(
    const Map* map, const uint64_t* items, Py_ssize_t count, int32_t* order, int32_t* ends
) noexcept:
    cdef Py_ssize_t i, slot
    memset(ends, 0, (map.n_slots + 2) * sizeof(int32_t))
    for i in range(count):
        ends[map.splits[i].slot + 2] += 1
    for slot in range(map.n_slots):
        ends[slot + 2] += ends[slot + 1]
    for i in range(count):
        slot = map.splits[<uint32_t>items[i]].slot
        order[ends[slot + 1]] = <uint32_t>items[i]
        ends[slot + 1] += 1


cdef bint thresholds_rise(const Map* map, const int32_t* order, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    for i in range(1, count):
        if map.splits[order[i - 1]].threshold > map.splits[order[i]].threshold:
            if map.splits[order[i - 1]].slot == map.splits[order[i]].slot:
                return False
    return True


cdef bint plan_cuts(
    const Map* map, const int32_t* order, Py_ssize_t count, Scale* scale, Test* tests, Arena arena
) except -1:
    cdef Py_ssize_t room = round_up(min(count, MISSING) + 1, BUCKET), i
    cdef Py_ssize_t total = room + round_up(room // BUCKET, BUCKET)
    cdef double* cuts = <double*>arena.take(total, sizeof(double) + sizeof(float))
    cdef const Split* split
    cdef uint32_t rank = 0
    cdef double last = map.splits[order[0]].threshold
    for i in range(count):
        split = &map.splits[order[i]]
        rank += split.threshold != last
        if split.rule >= 2 or rank >= MISSING - 1:
            return False
        cuts[rank] = last = split.threshold
        tests[order[i]].lane = scale.first_lane + 2 * (rank // WINDOW) + split.rule
        tests[order[i]].mask = 0xFFu * FOUR_TIMES
        tests[order[i]].limit = <uint32_t>(rank % WINDOW ^ 0x80) * FOUR_TIMES
    scale.size, scale.n_lanes = rank + 1, 2 * (rank // WINDOW + 1)
    scale.cuts, scale.cuts32 = cuts, <float*>(cuts + total)
    scale.pivots, scale.pivots32 = scale.cuts + room, scale.cuts32 + room
    finish_cuts(scale)
    return True


cdef void finish_cuts(Scale* scale) noexcept:
    cdef Py_ssize_t i, n_pivots = scale.size // BUCKET
    for i in range(scale.size):
        scale.cuts32[i] = round_down(scale.cuts[i])
    for i in range(scale.size, (n_pivots + 1) * BUCKET):
        scale.cuts[i] = scale.cuts32[i] = INFINITY
    for i in range(n_pivots):
        scale.pivots[i] = scale.cuts[(i + 1) * BUCKET - 1]
        scale.pivots32[i] = scale.cuts32[(i + 1) * BUCKET - 1]
    for i in range(n_pivots, round_up(n_pivots, 4)):
        scale.pivots[i] = scale.pivots32[i] = INFINITY


cdef inline float round_down(double value) noexcept:
    cdef float near = <float>value
    cdef uint32_t bits
    memcpy(&bits, &near, sizeof(bits))
    bits += (near > value) * (2 * (bits >> 31) - 1)
    memcpy(&near, &bits, sizeof(bits))
    return near


cdef bint plan_bits(
    const Map* map, const int32_t* order, Py_ssize_t count, Scale* scale, Test* tests, Arena arena,
    Py_ssize_t* bytes_left,
) except -1:
    """Tabulate every split's answer for every level: a row's lanes are then one look-up."""
    cdef Py_ssize_t i, j, pitch = round_up(count, 64) // 8, last_code = -1
    cdef const LevelSet* members
    cdef uint32_t rule
    cdef uint8_t bit
    for i in range(count):
        rule = map.splits[order[i]].rule
        if rule < 2:
            return False
        members = &map.sets[(rule >> 1) - 1]
        if members.count:
            last_code = max(last_code, members.levels[members.count - 1])
    if last_code >= min(MISSING, bytes_left[0] // pitch) - 3:
        return False
    scale.size, scale.n_lanes = last_code + 3, (count + 7) // 8
    bytes_left[0] -= scale.size * pitch
    # Every level starts on the right. The top bit is a sign, so it exceeds a limit when clear.
    scale.bits = <uint8_t*>memset(arena.take(scale.size, pitch), 0x7F, scale.size * pitch)
    for i in range(count):
        rule, bit = map.splits[order[i]].rule, 1 << i % 8
        members = &map.sets[(rule >> 1) - 1]
        scale.bits[i // 8] ^= 0 if rule & 1 else bit
        for j in range(members.count):
            scale.bits[(members.levels[j] + 1) * pitch + i // 8] ^= bit
        tests[order[i]].lane = scale.first_lane + i // 8
        tests[order[i]].mask = <uint32_t>bit * FOUR_TIMES
        tests[order[i]].limit = 0xFFu * FOUR_TIMES if bit == 0x80 else 0
    return True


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
