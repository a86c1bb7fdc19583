# From a leaf's moments to Newton's step for its terms, with a penalty on the slopes.

from libc.math cimport sqrt

from fastmargin._kernels.linear_leaves.moments cimport Moments, triangle


cdef struct Ridge:
    double l2  # in the units of the Hessians
    double rate  # from a step in the derivatives' units to a shrunk one
    bint own_level  # whether a leaf at its means takes its complete rows' step, and not its value


cdef inline void solve(
    Moments sums, Py_ssize_t n_terms, Ridge ridge, double value, double* coefficients,
    double* means,
) noexcept nogil:
    """Overwrites the sums. With too few rows, or if anything overflows, only `value` is left."""
    cdef double weight = sums.products[0], constant
    cdef Py_ssize_t a
    cdef bint is_fitted = sums.count[0] >= n_terms and weight > 0
    if is_fitted:
        for a in range(1, n_terms):
            means[a] = sums.origin[a] + sums.products[triangle(a)] / weight
        constant = -sums.pulls[0] / weight * ridge.rate if ridge.own_level else value
        factorise(sums, n_terms, ridge.l2, means)
        substitute(sums, n_terms, coefficients)
        for a in range(1, n_terms):
            coefficients[a] *= -ridge.rate
            if coefficients[a] != 0:
                constant -= coefficients[a] * means[a]
        is_fitted = constant - constant == 0
    coefficients[0] = constant if is_fitted else value
    for a in range(1, n_terms):
        if not is_fitted or coefficients[a] == 0:
            coefficients[a] = means[a] = 0


cdef inline void factorise(
    Moments sums, Py_ssize_t n_terms, double l2, const double* means
) noexcept nogil:
    """Cholesky's factor in place. The constant comes first, which centres the columns.

    A column gets a row of zeros if what the earlier ones leave of it could be rounding: that of
    the sums, or that of its own values beside their mean.
    """
    cdef Py_ssize_t a, b, k
    cdef double* row
    cdef const double* above
    cdef double left, floor, weight = sums.products[0]
    for a in range(n_terms):
        row = sums.products + triangle(a)
        floor = 1e-10 * row[a] + weight * (1e-13 * means[a]) * (1e-13 * means[a]) if a else 0
        left = row[a]
        for b in range(a):
            above = sums.products + triangle(b)
            for k in range(b):
                row[b] -= row[k] * above[k]
            row[b] = row[b] / above[b] if above[b] != 0 else 0
            left -= row[b] * row[b]
        if left > floor:
            row[a] = sqrt(left + l2 if a else left)
        else:
            for b in range(a + 1):
                row[b] = 0


cdef inline void substitute(Moments sums, Py_ssize_t n_terms, double* steps) noexcept nogil:
    cdef Py_ssize_t a, b
    cdef const double* row
    for a in range(n_terms):
        row, steps[a] = sums.products + triangle(a), sums.pulls[a]
        for b in range(a):
            steps[a] -= row[b] * steps[b]
        steps[a] = steps[a] / row[a] if row[a] != 0 else 0
    for a in range(n_terms - 1, 0, -1):
        row = sums.products + triangle(a)
        steps[a] = steps[a] / row[a] if row[a] != 0 else 0
        for b in range(a):
            steps[b] -= row[b] * steps[a]
