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
    if bench.problem.n_classes == 1:
        value[0] = min(max(total / weight, low), high)
    elif bench.problem.n_classes == 2:
        value[0], value[1] = (weight - total) / weight, total / weight
    else:
        share_classes(bench, value)


cdef inline void share_classes(Bench* bench, double* shares) noexcept nogil:
    """Only the classes that are present get a word in the cells, and deep nodes have few."""
    cdef Subject* node = &bench.node
    cdef const Target* gathered = bench.gathered
    cdef Py_ssize_t i, n_present = 0
    memset(shares, 0, bench.problem.n_classes * sizeof(double))
    for i in range(node.count):
        shares[<Py_ssize_t>gathered[i].y] += gathered[i].weight
    for i in range(<Py_ssize_t>node.low, <Py_ssize_t>node.high + 1):
        n_present += shares[i] > 0
        bench.class_words[i] = n_present
        shares[i] /= node.weight
    if n_present > 2:
        node.width = 1 + n_present


cdef inline void load_rows(Bench* bench) noexcept nogil:
    cdef Subject* node = &bench.node
    cdef Py_ssize_t i
    node.count_bits = exponent_of(node.count)
    cdef double scale = ldexp(1, SUM_BITS - node.count_bits - exponent_of(node.weight))
    if node.width == PAIR:
        load_numbers(bench, scale)
    else:
        load_classes(bench, scale)
    if bench.problem.is_sparse:
        for i in range(node.count):
            bench.places[node.rows[i]] = i


cdef inline void load_numbers(Bench* bench, double scale) noexcept nogil:
    """Two classes count as numbers, since their Gini impurity is twice a variance."""
    cdef Subject* node = &bench.node
    cdef const Target* gathered = bench.gathered
    cdef Load* loads = bench.loads
    cdef int bits = node.count_bits
    cdef double low = node.low, stretch = ldexp(1, bits - exponent_of(node.high - low))
    cdef double y, product, squares = 0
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
    if bench.problem.n_classes == 1:
        node.gain_per_score = 1 / (weights * scale) / stretch / stretch
    else:
        stretch *= node.high - low
        node.gain_per_score = 2 / (weights * scale) / stretch / stretch


cdef inline void load_classes(Bench* bench, double scale) noexcept nogil:
    cdef Subject* node = &bench.node
    cdef const Target* gathered = bench.gathered
    cdef Load* loads = bench.loads
    cdef int64_t* totals = node.totals
    cdef int bits = node.count_bits
    cdef int64_t weight, weights = 0
    cdef Py_ssize_t i, word
    memset(totals, 0, node.width * sizeof(int64_t))
    for i in range(node.count):
        weight = max(<int64_t>(gathered[i].weight * scale), 1)
        word = bench.class_words[<Py_ssize_t>gathered[i].y]
        loads[i] = Load((weight << bits) + 1, word)
        weights += weight
        totals[word] += weight
    totals[0], node.impurity = (weights << bits) + node.count, 0
    for word in range(1, node.width):
        node.impurity += <double>totals[word] * (weights - totals[word])
    node.gain_per_score = 1 / (weights * scale)
