# A node's value, and its rows as integers.
#
# Each node picks its own units, so an extreme target or weight costs precision only in the nodes
# that hold it. Integer sums do not depend on their order, so sparse and dense data agree.

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.forest.types cimport PAIR, Addend, NodeStats, Target, Workspace

cdef enum:
    SUM_BITS = 61
    LEAST_EXPONENT = -900


cdef inline int exponent_of(double number) noexcept nogil:
    """Of the first power of two above the number."""
    cdef int exponent
    frexp(number, &exponent)
    return max(exponent, <int>LEAST_EXPONENT)


cdef inline void summarise(
    Workspace* space, const uint32_t* rows, int32_t count, double* value
) noexcept nogil:
    """Make these rows the workspace's node, and write their mean or their class shares."""
    cdef NodeStats* node = &space.node
    cdef const Target* targets = space.targets
    cdef Target* gathered = space.gathered
    cdef Target target
    cdef double weight = 0, total = 0, low = targets[rows[0]].y, high = low
    cdef Py_ssize_t i
    for i in range(count):
        target = targets[rows[i]]
        gathered[i] = target
        weight += target.weight
        total += target.weight * target.y
        low, high = min(low, target.y), max(high, target.y)
    node.rows, node.count, node.width = rows, count, PAIR
    node.weight, node.low, node.high = weight, low, high
    node.count_bits = exponent_of(count)
    if space.problem.n_classes == 1:
        value[0] = min(max(total / weight, low), high)
    elif space.problem.n_classes == 2:
        value[0], value[1] = (weight - total) / weight, total / weight
    else:
        share_classes(space, value)


cdef inline double weight_scale(const NodeStats* node) noexcept nogil:
    return ldexp(1, SUM_BITS - node.count_bits - exponent_of(node.weight))


cdef inline void share_classes(Workspace* space, double* shares) noexcept nogil:
    """Quantises the rows too, since summing their weights by class is most of that work."""
    cdef NodeStats* node = &space.node
    cdef const Target* gathered = space.gathered
    cdef Addend* addends = space.addends
    cdef int64_t* weights = space.running
    cdef int bits = node.count_bits
    cdef Py_ssize_t i, low = <Py_ssize_t>node.low, high = <Py_ssize_t>node.high
    cdef int64_t weight, total = 0
    memset(shares, 0, space.problem.n_classes * sizeof(double))
    if low == high:
        shares[low] = 1
        return
    cdef double scale = weight_scale(node)
    memset(weights + low, 0, (high - low + 1) * sizeof(int64_t))
    for i in range(node.count):
        weight = max(<int64_t>(gathered[i].weight * scale), 1)
        addends[i] = Addend((weight << bits) + 1, <int64_t>gathered[i].y)
        total += weight
    for i in range(node.count):
        weights[addends[i].amount] += addends[i].mass >> bits
    node.totals[0], node.width, node.impurity = (total << bits) + node.count, 1, 0
    node.gain_per_score = 1 / (total * scale)
    for i in range(low, high + 1):  # only those present get a word, and deep nodes have few
        shares[i] = <double>weights[i] / total
        node.impurity += <double>weights[i] * (total - weights[i])
        node.totals[node.width], space.class_words[i] = weights[i], node.width
        node.width += weights[i] > 0


cdef inline void quantise_rows(Workspace* space) noexcept nogil:
    """Ready a summarised node, which is not pure, for its histograms."""
    cdef NodeStats* node = &space.node
    cdef Py_ssize_t i
    if space.least_weight:
        node.least_side = space.least_weight * weight_scale(node)
    if space.problem.n_classes <= 2:
        quantise_numbers(space)
    else:
        place_classes(space)
    if space.problem.is_sparse:
        for i in range(node.count):
            space.places[node.rows[i]] = i


cdef inline void place_classes(Workspace* space) noexcept nogil:
    cdef NodeStats* node = &space.node
    cdef Addend* addends = space.addends
    cdef const int32_t* words = space.class_words
    cdef int64_t high = <int64_t>node.high
    cdef int bits = node.count_bits
    cdef Py_ssize_t i, count = node.count
    if node.width > 1 + PAIR:
        for i in range(count):
            addends[i].amount = words[addends[i].amount]
        return
    for i in range(count):  # two classes are the numbers 0 and 1
        addends[i].amount = (addends[i].mass >> bits) * (addends[i].amount == high)
    node.totals[1], node.width = node.totals[2], PAIR
    node.impurity /= 2
    node.gain_per_score *= 2


cdef inline void quantise_numbers(Workspace* space) noexcept nogil:
    """Two classes count as numbers, since their Gini impurity is twice a variance."""
    cdef NodeStats* node = &space.node
    cdef const Target* gathered = space.gathered
    cdef Addend* addends = space.addends
    cdef int bits = node.count_bits
    cdef double low = node.low, stretch = ldexp(1, bits - exponent_of(node.high - low))
    cdef double y, product, squares = 0, scale = weight_scale(node)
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
    node.totals[0], node.totals[1] = (weights << bits) + node.count, amounts
    node.impurity = max(squares * weights - <double>amounts * amounts, 0.0)
    node.gain_per_score = space.problem.n_classes / (weights * scale) / stretch / stretch
