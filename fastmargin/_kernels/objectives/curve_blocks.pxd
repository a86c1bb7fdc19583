# The margin losses, a block of margins at a time. Inline, so that each vector path has its copy.
# Every formula works from |v| and the smaller probability, the "tail", and so never cancels.

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t

from fastmargin._kernels.objectives.curve cimport CELL_BITS, Family, Piece, Shape
from fastmargin._kernels.runtime.elementary cimport at_least, at_most, bits_of, exp, log1p, real_of


cdef struct Place:
    const double* cubics
    double fraction  # of the way through the cell
    double steepness  # d fraction / d (1 + |v| * table_rate)


cdef inline Place locate(const Shape* shape, double v) noexcept nogil:
    """The cell is the leading bits of a double, and the place within it the other bits."""
    cdef double x = 1 + fabs(v) * shape.table_rate
    # Written so that NaN too lands in the table.
    cdef uint64_t bits = bits_of(x if 1 <= x < shape.table_end else shape.table_end)
    cdef uint64_t cell = (bits - bits_of(1)) >> (52 - CELL_BITS)
    return Place(
        shape.cubics + cell * (4 * <int>Piece.PIECES),
        real_of(bits_of(1) | bits << (12 + CELL_BITS) >> 12) - 1,
        real_of((2046 + CELL_BITS - (bits >> 52)) << 52),
    )


cdef inline double cubic(Place place, int piece) noexcept nogil:
    cdef const double* c = place.cubics + 4 * piece
    cdef double t = place.fraction
    return c[0] + t * (c[1] + t * (c[2] + t * c[3]))


cdef inline double table_value(const Shape* shape, double v) noexcept nogil:
    cdef Place place = locate(shape, v)
    cdef double value = shape.width * cubic(place, <int>Piece.RIGHT_VALUE + (v < 0))
    cdef double beyond = -v - (shape.table_end - 1) / shape.table_rate
    cdef double slope = cubic(place, Piece.WRONG_GRADIENT)
    return value - slope * beyond if beyond > 0 and slope != 0 else value


cdef inline double table_hessian(const Shape* shape, double v) noexcept nogil:
    cdef Place place = locate(shape, v)
    cdef const double* c = place.cubics + 4 * <int>Piece.WRONG_GRADIENT * (v < 0)
    cdef double t = place.fraction
    cdef double slope = (c[1] + t * (2 * c[2] + t * 3 * c[3])) * place.steepness * shape.table_rate
    return -slope if v < 0 else slope


cdef inline double boosting_root(double x) noexcept nogil:
    """sqrt(4 + x**2) for x >= 0, without overflow."""
    return x if x > 1e100 else sqrt(4 + x * x)


cdef inline double capped_exp(double x) noexcept nogil:
    return exp(at_most(x, 700))


cdef inline double probability(double v, double tail) noexcept nogil:
    return 1 - tail if v > 0 else tail


cdef inline void fill_tails(
    const Shape* shape, const double* v, double* out, Py_ssize_t count
) noexcept nogil:
    """The inverse link at -|v|. The hinge gets the step function that its link implies."""
    cdef Py_ssize_t i
    cdef double x, root, rate = shape.rate
    if shape.family == Family.BOOSTING:
        for i in range(count):
            x = fabs(v[i]) * rate
            root = boosting_root(x)
            out[i] = 2 / (root * (root + x))
    elif shape.family == Family.SQUARED or shape.family == Family.SQUARED_HINGE:
        for i in range(count):
            out[i] = at_least(0.5 - 0.5 * fabs(v[i]), 0)
    elif shape.family == Family.HINGE:
        for i in range(count):
            out[i] = 0.5 if v[i] == 0 else 0
    elif shape.family == Family.TABLE:
        for i in range(count):
            out[i] = at_most(at_least(cubic(locate(shape, v[i]), Piece.TAIL), 0), 0.5)
    else:
        rate = rate if shape.family == Family.LOGISTIC else 2
        for i in range(count):
            x = exp(-fabs(v[i]) * rate)
            out[i] = x / (1 + x)


cdef inline void fill_values(
    const Shape* shape, const double* v, double* out, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double x, rate = shape.rate, width = shape.width
    if shape.family == Family.LOGISTIC:
        for i in range(count):
            out[i] = exp(-fabs(v[i]) * rate)
        for i in range(count):
            out[i] = at_least(-v[i], 0) + width * log1p(out[i])
    elif shape.family == Family.BOOSTING:
        for i in range(count):
            x = fabs(v[i]) * rate
            out[i] = at_least(-v[i], 0) + width / (0.5 * boosting_root(x) + 0.5 * x)
    elif shape.family == Family.EXPONENTIAL:
        for i in range(count):
            out[i] = capped_exp(-v[i])
    elif shape.family == Family.HINGE:
        for i in range(count):
            out[i] = at_least(1 - v[i], 0)
    elif shape.family == Family.SQUARED_HINGE:
        for i in range(count):
            out[i] = at_least(1 - v[i], 0) * at_least(1 - v[i], 0)
    elif shape.family == Family.SQUARED:
        for i in range(count):
            out[i] = (1 - v[i]) * (1 - v[i])
    elif shape.family == Family.SAVAGE:
        fill_tails(shape, v, out, count)
        for i in range(count):
            x = probability(-v[i], out[i])
            out[i] = x * x
    else:
        for i in range(count):
            out[i] = table_value(shape, v[i])


cdef inline void fill_derivatives(
    const Shape* shape, const double* v, double* gradient, double* curvature, Py_ssize_t count
) noexcept nogil:
    """The gradient, and the non-negative curvature of Newton steps divided by the rate."""
    cdef Py_ssize_t i
    cdef double x, root, spread, rate = shape.rate
    cdef Place place
    cdef int side
    if shape.family == Family.LOGISTIC:
        fill_tails(shape, v, curvature, count)
        for i in range(count):
            gradient[i] = -probability(-v[i], curvature[i])
            curvature[i] *= 1 - curvature[i]
    elif shape.family == Family.BOOSTING:
        for i in range(count):
            x = fabs(v[i]) * rate
            root = boosting_root(x)
            gradient[i] = -probability(-v[i], 2 / (root * (root + x)))
            curvature[i] = 2 / (root * root * root)
    elif shape.family == Family.EXPONENTIAL:
        for i in range(count):
            x = capped_exp(-v[i])
            gradient[i], curvature[i] = -x, x
    elif shape.family == Family.HINGE:
        for i in range(count):
            gradient[i], curvature[i] = -1.0 if v[i] < 1 else 0.0, 0
    elif shape.family == Family.SQUARED_HINGE:
        for i in range(count):
            gradient[i], curvature[i] = 2 * at_most(v[i] - 1, 0), 2.0 if v[i] < 1 else 0.0
    elif shape.family == Family.SQUARED:
        for i in range(count):
            gradient[i], curvature[i] = 2 * (v[i] - 1), 2
    elif shape.family == Family.SAVAGE:
        fill_tails(shape, v, curvature, count)
        for i in range(count):
            spread = curvature[i] * (1 - curvature[i])
            gradient[i] = -4 * spread * probability(-v[i], curvature[i])
            curvature[i] = 8 * spread * spread
    else:
        for i in range(count):
            place, side = locate(shape, v[i]), <int>Piece.WRONG_GRADIENT * (v[i] < 0)
            gradient[i] = cubic(place, side + <int>Piece.RIGHT_GRADIENT)
            curvature[i] = at_least(cubic(place, side + <int>Piece.RIGHT_CURVATURE), 0)


cdef inline void fill_hessians(
    const Shape* shape, const double* v, double* out, double* scratch, Py_ssize_t count
) noexcept nogil:
    """The true second derivative, which is negative where the loss is not convex."""
    cdef Py_ssize_t i
    cdef double p, q
    if shape.family == Family.SAVAGE:
        fill_tails(shape, v, out, count)
        for i in range(count):
            p, q = probability(v[i], out[i]), probability(-v[i], out[i])
            out[i] = 8 * p * q * q * (2 * p - q)
    elif shape.family == Family.TABLE:
        for i in range(count):
            out[i] = table_hessian(shape, v[i])
    else:
        fill_derivatives(shape, v, scratch, out, count)
        for i in range(count):
            out[i] *= shape.rate
