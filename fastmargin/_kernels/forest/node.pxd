# A node's value, and its rows as integers.
#
# Each node picks its own units, so an extreme target or weight costs precision only in the nodes
# that hold it. Integer sums do not depend on their order, so sparse and dense data agree. Where a
# class's weight is only a number of draws, it is an integer already.

from libc.math cimport INFINITY, ceil
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastmargin._kernels.forest.types cimport (
    LANES, PAIR, Addend, Drawn, NodeStats, Target, Workspace
)
from fastmargin._kernels.runtime.elementary cimport bits_of, real_of

cdef enum:
    SUM_BITS = 61
    LEAST_EXPONENT = -900
    LEAST_COUNT_BITS = 10  # with classes, so that a weight is exact as a double
    MOST_COUNT_BITS = 31


cdef inline int exponent_of(double number) noexcept nogil:
    """Of the first power of two above a positive number."""
    return max(<int>(bits_of(number) >> 52) - 1022, <int>LEAST_EXPONENT)


cdef inline double power_of_two(int exponent) noexcept nogil:
    return real_of(<uint64_t>(exponent + 1023) << 52)


cdef inline void choose_units(NodeStats* node, double weight, int count_bits) noexcept nogil:
    node.weight, node.count_bits = weight, count_bits
    node.scale = power_of_two(SUM_BITS - count_bits - exponent_of(weight))


cdef inline void summarise(Workspace* space, const uint32_t* rows, int32_t count) noexcept nogil:
    """Make these rows the workspace's node, with their weight and their mean or their classes."""
    space.node.rows, space.node.count, space.node.width = rows, count, PAIR
    if space.node.has_classes:
        summarise_classes(space)
    else:
        summarise_numbers(space)


cdef inline void summarise_numbers(Workspace* space) noexcept nogil:
    cdef NodeStats* node = &space.node
    cdef const uint32_t* rows = node.rows
    cdef const Target* targets = space.targets
    cdef Target* gathered = space.gathered
    cdef Target target
    cdef double weight = 0, total = 0, low = targets[rows[0]].y, high = low
    cdef Py_ssize_t i
    for i in range(node.count):
        target = targets[rows[i]]
        gathered[i] = target
        weight += target.weight
        total += target.weight * target.y
        low, high = min(low, target.y), max(high, target.y)
    node.low, node.high, node.is_pure = low, high, low == high
    node.mean = min(max(total / weight, low), high)
    choose_units(node, weight, exponent_of(node.count))


cdef inline void summarise_classes(Workspace* space) noexcept nogil:
    """Quantises the rows too, since summing their weights by class is most of that work."""
    cdef NodeStats* node = &space.node
    cdef const uint32_t* rows = node.rows
    cdef const Drawn* drawn = space.drawn
    cdef Addend* addends = space.addends
    cdef bint is_weighted = space.problem.is_weighted
    cdef int64_t mass, label, times, total = 0, others = 0, first = drawn[rows[0]].label
    cdef Py_ssize_t i
    node.count_bits, node.scale = MOST_COUNT_BITS, 1
    if is_weighted:
        weigh_rows(space)
    for i in range(node.count):
        label, times = drawn[rows[i]].label, drawn[rows[i]].times
        mass = addends[i].mass if is_weighted else (times << MOST_COUNT_BITS) + 1
        addends[i] = Addend(mass, label)
        total += mass
        others += mass & -<int64_t>(label != first)
    if not is_weighted:
        node.weight = total >> MOST_COUNT_BITS
    node.mass, node.is_pure = total, others == 0
    if node.is_pure:
        node.n_present, node.labels[0], node.totals[0] = 1, first, total
    elif space.problem.n_classes == 2:
        node.n_present, node.labels[0], node.labels[1] = 2, 0, 1
        node.totals[first], node.totals[1 - first] = total - others, others
    else:
        list_classes(space)


cdef inline void weigh_rows(Workspace* space) noexcept nogil:
    cdef NodeStats* node = &space.node
    cdef const uint32_t* rows = node.rows
    cdef const Target* targets = space.targets
    cdef Addend* addends = space.addends
    cdef int bits = max(exponent_of(node.count), <int>LEAST_COUNT_BITS)
    cdef double weight = 0
    cdef Py_ssize_t i
    for i in range(node.count):
        weight += targets[rows[i]].weight
    choose_units(node, weight, bits)
    cdef double scale = node.scale
    for i in range(node.count):
        addends[i].mass = (max(<int64_t>(targets[rows[i]].weight * scale), 1) << bits) + 1


cdef inline void list_classes(Workspace* space) noexcept nogil:
    """Only the classes that are present get a word, and deep nodes have few."""
    cdef NodeStats* node = &space.node
    cdef Addend* addends = space.addends
    cdef int64_t* masses = space.class_masses
    cdef int32_t* words = space.class_words
    cdef int32_t* labels = node.labels
    cdef Py_ssize_t i, n_present = 0
    for i in range(node.count):
        masses[addends[i].amount] += addends[i].mass
    for i in range(space.problem.n_classes):
        words[i], labels[n_present] = n_present, i
        n_present += masses[i] != 0
    for i in range(n_present):
        node.totals[i], masses[labels[i]] = masses[labels[i]], 0
    if labels[n_present - 1] >= n_present:  # else each class is its own word
        for i in range(node.count):
            addends[i].amount = words[addends[i].amount]
    for i in range(LANES - 1):
        node.totals[n_present + i] = 0
    node.n_present = n_present
    node.width = PAIR if n_present == 2 else (n_present + LANES - 1) // LANES * LANES


cdef inline void prepare_search(Workspace* space) noexcept nogil:
    """Ready a summarised node, which is not pure, for its histograms."""
    cdef NodeStats* node = &space.node
    cdef Py_ssize_t i
    if space.least_weight:
        node.least_side = <int64_t>ceil(space.least_weight * node.scale)
    if node.has_classes:
        measure_gini(node)
    else:
        quantise_numbers(space)
    if space.problem.is_sparse:
        for i in range(node.count):
            space.places[node.rows[i]] = i


cdef inline void measure_gini(NodeStats* node) noexcept nogil:
    """Two classes are scored by one of them, since their Gini impurity is twice a variance."""
    cdef double impurity = 0, total = node.mass >> node.count_bits
    cdef double part = 0.5 if node.width == PAIR else 1
    cdef Py_ssize_t k
    for k in range(node.width):
        node.weights[k] = node.totals[k] >> node.count_bits
        impurity += node.weights[k] * (total - node.weights[k])
    node.impurity, node.gain_per_score = part * impurity, 1 / (part * total * node.scale)
    node.unbeatable = node.impurity * (1 - 1e-15)  # both sides are pure


cdef inline void quantise_numbers(Workspace* space) noexcept nogil:
    cdef NodeStats* node = &space.node
    cdef const Target* gathered = space.gathered
    cdef Addend* addends = space.addends
    cdef int bits = node.count_bits
    cdef double low = node.low, stretch = power_of_two(bits - exponent_of(node.high - low))
    cdef double y, product, squares = 0, scale = node.scale
    cdef int64_t weight, weights = 0, amounts = 0
    cdef Py_ssize_t i
    for i in range(node.count):
        weight = max(<int64_t>(gathered[i].weight * scale), 1)
        y = (gathered[i].y - low) * stretch
        product = weight * y
        addends[i] = Addend((weight << bits) + 1, <int64_t>product)
        weights += weight
        amounts += <int64_t>product
        squares += product * y
    node.mass = (weights << bits) + node.count
    node.totals[0], node.totals[1] = node.mass, amounts
    node.impurity = max(squares * weights - <double>amounts * amounts, 0.0)
    node.gain_per_score = 1 / (weights * scale) / stretch / stretch
    node.unbeatable = 0 if node.count == 2 else INFINITY  # two rows part in one way only
