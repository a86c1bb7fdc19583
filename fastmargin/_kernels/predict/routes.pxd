from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastmargin._kernels.runtime.arena cimport Arena


cdef struct Split:  # an inner node
    double threshold
    int32_t child[2]  # left and right: another split, or ~node for a leaf
    int32_t slot  # its column's position among the columns that the model uses
    uint32_t rule  # bit 0: missing goes right; above it, 1 + its level set, or 0 if numeric


cdef struct LevelSet:
    const int32_t* levels
    Py_ssize_t count
    const uint64_t* bits  # NULL where the codes are too far apart to be worth a bit each


cdef struct Terms:  # of linear leaves; a leaf's first term is its constant
    const int64_t* starts  # of each node, and one more; NULL if no leaf is linear
    const double* coefficients
    int32_t* slots


cdef struct Map:  # Routes as threads see them
    Py_ssize_t n_trees
    Py_ssize_t n_slots
    Py_ssize_t n_outputs
    Py_ssize_t width
    const int64_t* first_node  # of each tree, and one more
    int32_t* first_split  # likewise
    int32_t* root  # of each tree, coded like a child
    const int32_t* output  # of each tree
    const double* value  # of each node
    Terms terms
    Split* splits
    LevelSet* sets
    Py_ssize_t n_sets
    int32_t* column  # of each slot, increasing
    int32_t* slot_of  # for the columns below n_listed: a slot or -1
    Py_ssize_t n_listed
    double least_code  # any less is missing
    bint keeps_infinity  # in a linear leaf's output; only a NaN in its columns is then missing


cdef class Routes:
    cdef Map map
    cdef Arena arena
    cdef list borrowed
    cdef readonly Py_ssize_t n_columns
    cdef readonly Py_ssize_t most_leaves

    cdef const void* borrow(self, array, dtype, Py_ssize_t length) except? NULL
    cdef int find_slots(self, columns) except -1
    cdef int link_terms(self, trees, Py_ssize_t n_nodes) except -1
    cdef int link_splits(self, trees, const int32_t* column, Py_ssize_t n_nodes) except -1
    cdef int fill_sets(self) except -1
    cdef int check_range(self, Py_ssize_t start, Py_ssize_t stop) except -1


cdef inline Py_ssize_t position(
    const int32_t* increasing, Py_ssize_t count, int64_t wanted
) noexcept nogil:
    """Where `wanted` is, or -1."""
    cdef Py_ssize_t low = 0, half
    if count == 0:
        return -1
    while count > 1:
        half = count >> 1
        low += half if increasing[low + half] <= wanted else 0
        count -= half
    return low if increasing[low] == wanted else -1


cdef inline Py_ssize_t slot_of(const Map* map, int64_t column) noexcept nogil:
    """A column's slot, or -1 if no tree uses it."""
    if <uint64_t>column < <uint64_t>map.n_listed:
        return map.slot_of[column]
    return position(map.column, map.n_slots, column)


cdef inline const LevelSet* set_of(const Map* map, const Split* split) noexcept nogil:
    return &map.sets[(split.rule >> 1) - 1]


cdef inline bint holds(const LevelSet* members, double value) noexcept nogil:
    """Whether a value that is not missing has its code in the set."""
    cdef int32_t code
    if members.count == 0 or value >= members.levels[members.count - 1] + 1.0:
        return False
    code = <int32_t>value
    if members.bits != NULL:
        return (members.bits[code >> 6] >> (code & 63)) & 1
    return position(members.levels, members.count, code) >= 0


cdef inline int goes_right(const Map* map, const Split* split, double value) noexcept nogil:
    if split.rule < 2:
        return (value > split.threshold) | ((value != value) & split.rule)
    if not value >= map.least_code:
        return split.rule & 1
    return not holds(set_of(map, split), value)


cdef inline double leaf_output(
    const Map* map, Py_ssize_t node, const double* row, Py_ssize_t pitch
) noexcept nogil:
    """What a leaf of a model with terms gives a row, whose slots are `pitch` values apart."""
    cdef Py_ssize_t first = map.terms.starts[node], stop = map.terms.starts[node + 1], term
    if first == stop:
        return map.value[node]
    cdef double total = map.terms.coefficients[first]
    for term in range(first + 1, stop):
        total += map.terms.coefficients[term] * row[map.terms.slots[term] * pitch]
    if total - total == 0:
        return total
    for term in range(first + 1, stop if map.keeps_infinity else 0):
        if isnan(row[map.terms.slots[term] * pitch]):
            return map.value[node]
    return total if map.keeps_infinity else map.value[node]
