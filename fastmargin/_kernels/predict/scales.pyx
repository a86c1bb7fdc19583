"""Gather the thresholds of each column, so that a plan can compare ranks in place of values."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmargin._kernels.predict.routes cimport LevelSet, Split, set_of
from fastmargin._kernels.runtime.hashing cimport derive_key

cdef enum:
    MOST_REMEMBERED = 1 << 17  # thresholds


cdef bint find_scales(const Map* map, Scale* scales, uint16_t* ranks, Arena arena) except -1:
    """Write a scale for each slot, and the rank of each numeric split's threshold.

    False means that some column has too many cuts or levels, has both, or is never split.
    """
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], slot, count, i
    cdef Arena temporary = Arena()
    cdef int32_t* twins = <int32_t*>temporary.take(n_splits, sizeof(int32_t))
    cdef int32_t* order = <int32_t*>temporary.take(n_splits + 1, sizeof(int32_t))
    cdef int32_t* ends = <int32_t*>temporary.take(map.n_slots + 2, sizeof(int32_t))
    memset(scales, 0, map.n_slots * sizeof(Scale))
    sort_splits(map, order, drop_repeats(map, order, twins, temporary), ends, temporary)
    for slot in range(map.n_slots):
        count = ends[slot + 1] - ends[slot]
        if count == 0:  # only a term reads it, which no fit gives
            return False
        if map.splits[order[ends[slot]]].rule < 2:
            if not list_cuts(map, order + ends[slot], count, &scales[slot], ranks, arena):
                return False
    for i in range(n_splits):
        ranks[i] = ranks[twins[i]]
    return count_levels(map, scales)


cdef inline uint64_t bits_of(const Split* split) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &split.threshold, sizeof(bits))
    return bits


cdef Py_ssize_t drop_repeats(const Map* map, int32_t* kept, int32_t* twins, Arena arena) except -1:
    """Keep some splits, so that each has a twin among them with its slot and its threshold.

    Large models repeat a few thresholds many times. A collision only leaves a repeat to the sort.
    """
    cdef Py_ssize_t n_splits = map.first_split[map.n_trees], size = 64, count = n_splits > 0, i
    cdef const Split* split
    cdef const Split* other
    cdef int32_t* last
    cdef int32_t is_new
    while size < min(2 * n_splits, MOST_REMEMBERED):
        size *= 2
    cdef int32_t* remembered = <int32_t*>arena.zeros(size, sizeof(int32_t))
    kept[0] = 0
    for i in range(n_splits):
        split = &map.splits[i]
        last = remembered + (derive_key(bits_of(split), split.slot) & (size - 1))
        other = &map.splits[last[0]]
        is_new = (bits_of(other) != bits_of(split)) | (other.slot != split.slot)
        twins[i] = last[0] = last[0] + is_new * (i - last[0])
        kept[count] = i
        count += is_new
    return count


cdef int sort_splits(
    const Map* map, int32_t* order, Py_ssize_t count, int32_t* ends, Arena arena
) except -1:
    """By slot and then by threshold; a slot's run from ends[slot] to ends[slot + 1]."""
    cdef uint64_t* items = <uint64_t*>arena.take(2 * count, sizeof(uint64_t))
    cdef Py_ssize_t i
    for i in range(count):
        items[i] = order[i]
    # The high half of a threshold nearly always decides.
    sort_by_half(map, items, count, 32)
    group_by_slot(map, items, count, order, ends)
    if not thresholds_rise(map, order, count):
        sort_by_half(map, items, count, 0)
        sort_by_half(map, items, count, 32)
        group_by_slot(map, items, count, order, ends)
    return 0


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
        bits = bits_of(&map.splits[<uint32_t>items[i]])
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
        ends[map.splits[<uint32_t>items[i]].slot + 2] += 1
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


cdef bint list_cuts(
    const Map* map, const int32_t* order, Py_ssize_t count, Scale* scale, uint16_t* ranks,
    Arena arena,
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
        ranks[order[i]] = rank
    scale.size = rank + 1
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


cdef bint count_levels(const Map* map, Scale* scales) noexcept:
    cdef Py_ssize_t i, last_code
    cdef const LevelSet* members
    cdef Scale* scale
    for i in range(map.first_split[map.n_trees] if map.n_sets else 0):
        scale = &scales[map.splits[i].slot]
        if (map.splits[i].rule < 2) != (scale.cuts != NULL):
            return False
        if scale.cuts == NULL:
            members = set_of(map, &map.splits[i])
            last_code = members.levels[members.count - 1] if members.count else -1
            scale.size, scale.least_code = max(scale.size, last_code + 3), map.least_code
            if scale.size >= MISSING:
                return False
    return True
