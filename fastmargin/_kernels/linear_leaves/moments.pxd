# The sums that a leaf's regression needs, over the rows that have all of its columns.
#
# With z = (1, x - origin), they are the lower triangle of the sum of h z z', and then the sum of
# g z. The origin is one of the rows, so a large offset cancels before anything is multiplied, and
# a constant column gives exact zeros. Each sum has one order, whatever the vector path.

from libc.stdint cimport uint32_t

from fastmargin._kernels.linear_leaves.gather cimport CHUNK, PITCH

cdef enum:
    LANES = 8


cdef struct Moments:  # pointers into one run of zeroed doubles
    double* count  # of the rows with a positive Hessian
    double* origin
    double* products
    double* pulls


cdef inline Py_ssize_t triangle(Py_ssize_t n) noexcept nogil:
    return n * (n + 1) // 2


cdef inline Py_ssize_t moments_size(Py_ssize_t n_terms) noexcept nogil:
    return 1 + 2 * n_terms + triangle(n_terms)


cdef inline Moments moments_at(double* memory, Py_ssize_t n_terms) noexcept nogil:
    return Moments(memory, memory + 1, memory + 1 + 2 * n_terms, memory + 1 + n_terms)


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double lanes[LANES]
    cdef Py_ssize_t i, k
    for k in range(LANES):
        lanes[k] = 0
    for i in range(count // LANES):
        for k in range(LANES):
            lanes[k] += a[i * LANES + k] * b[i * LANES + k]
    for k in range(4):
        lanes[k] += lanes[k + 4]
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])


cdef inline void add_rows(
    Moments sums, Py_ssize_t n_terms, double* z, const float* derivatives, const uint32_t* rows,
    Py_ssize_t count,
) noexcept nogil:
    """Add a chunk of gathered rows, whose values it overwrites."""
    cdef double g[CHUNK]
    cdef double h[CHUNK]
    cdef double weighted[CHUNK]
    cdef Py_ssize_t padded = (count + LANES - 1) // LANES * LANES, a, b, i, n_rows = 0
    cdef double* x
    cdef double origin
    for i in range(count):
        g[i], h[i] = derivatives[2 * <Py_ssize_t>rows[i]], derivatives[2 * <Py_ssize_t>rows[i] + 1]
    flag_complete_rows(z, n_terms, count, padded)
    for i in range(padded):
        g[i], h[i] = g[i] if z[i] != 0 else 0.0, h[i] if z[i] != 0 else 0.0
        n_rows += h[i] > 0
    if n_rows and not sums.count[0]:
        i = 0
        while not h[i] > 0:
            i += 1
        for a in range(1, n_terms):
            move_column(sums, n_terms, a, z[a * PITCH + i])
    sums.count[0] += n_rows
    for a in range(n_terms):
        x, origin = z + a * PITCH, sums.origin[a]
        for i in range(padded):
            x[i] = x[i] - origin if z[i] != 0 else 0.0
            weighted[i] = h[i] * x[i]
        for b in range(a + 1):
            sums.products[triangle(a) + b] += dot(weighted, z + b * PITCH, padded)
        sums.pulls[a] += dot(g, x, padded)


cdef inline void flag_complete_rows(
    double* z, Py_ssize_t n_terms, Py_ssize_t count, Py_ssize_t padded
) noexcept nogil:
    """Write the constant's column: 1 where all the others are finite, and otherwise 0."""
    cdef Py_ssize_t a, i
    cdef const double* x
    for i in range(padded):
        z[i] = 1.0 if i < count else 0.0
    for a in range(1, n_terms):
        x = z + a * PITCH
        for i in range(padded):
            z[i] = z[i] if x[i] - x[i] == 0 else 0.0


cdef inline void move_column(
    Moments sums, Py_ssize_t n_terms, Py_ssize_t a, double origin
) noexcept nogil:
    """Restate the sums about another origin of column `a`."""
    cdef double shift = sums.origin[a] - origin
    cdef double* row = sums.products + triangle(a)
    cdef Py_ssize_t b
    row[a] += shift * (2 * row[0] + shift * sums.products[0])
    for b in range(a):
        row[b] += shift * sums.products[triangle(b)]
    for b in range(a + 1, n_terms):
        sums.products[triangle(b) + a] += shift * sums.products[triangle(b)]
    sums.pulls[a] += shift * sums.pulls[0]
    sums.origin[a] = origin


cdef inline void merge(Moments sums, Moments other, Py_ssize_t n_terms) noexcept nogil:
    """Add the sums of other rows, which it may restate."""
    cdef Py_ssize_t k
    for k in range(1, n_terms):
        if sums.count[0]:
            move_column(other, n_terms, k, sums.origin[k])
        else:
            move_column(sums, n_terms, k, other.origin[k])
    sums.count[0] += other.count[0]
    for k in range(n_terms):
        sums.pulls[k] += other.pulls[k]
    for k in range(triangle(n_terms)):
        sums.products[k] += other.products[k]
