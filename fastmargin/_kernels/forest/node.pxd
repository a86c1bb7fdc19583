# A node's value, and its rows as integers.
#
# Each node picks its own units, so an extreme target or weight costs precision only in the nodes
# that hold it. Integer sums do not depend on their order, so sparse and dense data agree.

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastmargin._kernels.forest.types cimport PAIR, Bench, Load, Subject, Target

cdef enum:
    SUM_BITS = 61
    LEAST_EXPONENT = -900


cdef inline int exponent_of(double number) noexcept nogil:
    """Of the first power of two above the number."""
    cdef int exponent
    frexp(number, &exponent)
    return max(exponent, <int>LEAST_EXPONENT)


cdef inline void summarise(
    Bench* bench, const uint32_t* rows, int32_t count, double* value
) noexcept nogil:
    """Make these rows the bench's node, and write their mean or their class shares."""
    cdef Subject* node = &bench.node
    cdef const Target* targets = bench.targets
    cdef Target* gathered = bench.gathered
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
    if bench.problem.n_classes == 1:
        value[0] = min(max(total / weight, low), high)
    elif bench.problem.n_classes == 2:
        value[0], value[1] = (weight - total) / weight, total / weight
    else:
        share_classes(bench, value)


cdef inline double weight_scale(const Subject* node) noexcept nogil:
    return ldexp(1, SUM_BITS - node.count_bits - exponent_of(node.weight))


cdef inline void share_classes(Bench* bench, double* shares) noexcept nogil:
    """Loads the rows too, since summing their weights by class is most of that work."""
    cdef Subject* node = &bench.node
    cdef const Target* gathered = bench.gathered
    cdef Load* loads = bench.loads
    cdef int64_t* weights = bench.running
    cdef int bits = node.count_bits
    cdef Py_ssize_t i, low = <Py_ssize_t>node.low, high = <Py_ssize_t>node.high
    cdef int64_t weight, total = 0
    memset(shares, 0, bench.problem.n_classes * sizeof(double))
    if low == high:
        shares[low] = 1
        return
    cdef double scale = weight_scale(node)
    memset(weights + low, 0, (high - low + 1) * sizeof(int64_t))
    for i in range(node.count):
        weight = max(<int64_t>(gathered[i].weight * scale), 1)
        loads[i] = Load((weight << bits) + 1, <int64_t>gathered[i].y)
        total += weight
    for i in range(node.count):
        weights[loads[i].amount] += loads[i].mass >> bits
    node.totals[0], node.width, node.impurity = (total << bits) + node.count, 1, 0
    node.gain_per_score = 1 / (total * scale)
    for i in range(low, high + 1):  # only those present get a word, and deep nodes have few
        shares[i] = <double>weights[i] / total
        node.impurity += <double>weights[i] * (total - weights[i])
        node.totals[node.width], bench.class_words[i] = weights[i], node.width
        node.width += weights[i] > 0


cdef inline void load_rows(Bench* bench) noexcept nogil:
    """Ready a summarised node, which is not pure, for its histograms."""
    cdef Subject* node = &bench.node
    cdef Py_ssize_t i
    if bench.least_weight:
        node.least_side = bench.least_weight * weight_scale(node)
    if bench.problem.n_classes <= 2:
        load_numbers(bench)
    else:
        place_classes(bench)
    if bench.problem.is_sparse:
        for i in range(node.count):
            bench.places[node.rows[i]] = i


cdef inline void place_classes(Bench* bench) noexcept nogil:
    cdef Subject* node = &bench.node
    cdef Load* loads = bench.loads
    cdef const int32_t* words = bench.class_words
    cdef int64_t high = <int64_t>node.high
    cdef int bits = node.count_bits
    cdef Py_ssize_t i, count = node.count
    if node.width > 1 + PAIR:
        for i in range(count):
            loads[i].amount = words[loads[i].amount]
        return
    for i in range(count):  # two classes are the numbers 0 and 1
        loads[i].amount = (loads[i].mass >> bits) * (loads[i].amount == high)
    node.totals[1], node.width = node.totals[2], PAIR
    node.impurity /= 2
    node.gain_per_score *= 2


cdef inline void load_numbers(Bench* bench) noexcept nogil:
    """Two classes count as numbers, since their Gini impurity is twice a variance."""
    cdef Subject* node = &bench.node
    cdef const Target* gathered = bench.gathered
    cdef Load* loads = bench.loads
    cdef int bits = node.count_bits
    cdef double low = node.low, stretch = ldexp(1, bits - exponent_of(node.high - low))
    cdef double y, product, squares = 0, scale = weight_scale(node)
    cdef int64_t weight, weights = 0, amounts = 0
    cdef Py_ssize_t i
    for i in range(node.count):
        weight = max(<int64_t>(gathered[i].weight * scale), 1)
        y = (gathered[i].y - low) * stretch
        product = weight * y
        loads[i] = Load((weight << bits) + 1, <int64_t>product)
        weights += weight
        amounts += <int64_t>product
        squares += product * y
    node.totals[0], node.totals[1] = (weights << bits) + node.count, amounts
    node.impurity = max(squares * weights - <double>amounts * amounts, 0.0)
    node.gain_per_score = bench.problem.n_classes / (weights * scale) / stretch / stretch
