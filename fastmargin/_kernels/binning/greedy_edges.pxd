"""LightGBM's bins: zero has its own, and on either side each bin ends as soon as it is full."""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int64_t

from fastmargin._kernels.binning.counts cimport Counts, edge_after


cdef inline int64_t rows_in(const Counts* seen, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return seen.rows_before[stop] - seen.rows_before[start]


cdef inline Py_ssize_t first_from(const Counts* seen, double least) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = seen.size
    while low < high:
        middle = (low + high) // 2
        if seen.values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double zero_edge() noexcept nogil:
    return <float>1e-35


cdef inline Py_ssize_t first_zero(const Counts* seen) noexcept nogil:
    return first_from(seen, -zero_edge())


cdef inline Py_ssize_t first_positive(const Counts* seen) noexcept nogil:
    return first_from(seen, nextafter(zero_edge(), 1))


cdef inline Py_ssize_t fill_side(
    const Counts* seen,
    Py_ssize_t start,
    Py_ssize_t stop,
    Py_ssize_t max_bins,
    int64_t least_rows,
    double* edges,
) noexcept nogil:
    """Write the edges between the bins of some values, and return the number of bins."""
    cdef Py_ssize_t i, first = start, count = 0, open_bins
    cdef int64_t held, open_rows = rows_in(seen, start, stop)
    cdef double heavy, goal
    cdef bint is_heavy
    if stop - start <= max_bins:
        for i in range(start + 1, stop):
            if rows_in(seen, first, i) >= least_rows:
                edges[count], first = edge_after(seen, i - 1), i
                count += 1
        return count + 1

    # A value with a whole bin's rows ends a bin, and the others share the remaining bins.
    open_bins = max_bins = max(1, min(max_bins, open_rows // least_rows))
    heavy = <double>open_rows / max_bins
    for i in range(start, stop):
        if rows_in(seen, i, i + 1) >= heavy:
            open_bins -= 1
            open_rows -= rows_in(seen, i, i + 1)
    goal = <double>open_rows / open_bins if open_bins else INFINITY
    for i in range(start + 1, stop):
        if count == max_bins - 1:
            break
        held, is_heavy = rows_in(seen, first, i), rows_in(seen, i - 1, i) >= heavy
        if not is_heavy:
            open_rows -= rows_in(seen, i - 1, i)
        if is_heavy or held >= goal or (
            rows_in(seen, i, i + 1) >= heavy and held >= max(1.0, goal / 2)
        ):
            edges[count], first = edge_after(seen, i - 1), i
            count += 1
            if not is_heavy:
                open_bins -= 1
                goal = <double>open_rows / open_bins if open_bins else INFINITY
    return count + 1


cdef inline Py_ssize_t cut_greedily(
    const Counts* seen, Py_ssize_t max_bins, int64_t least_rows, double* edges
) noexcept nogil:
    """Write the upper edges, and return their number. Zero's bin is left out if it is empty."""
    cdef Py_ssize_t zero = first_zero(seen), positive = first_positive(seen), count = 0, n_bins
    cdef int64_t below = rows_in(seen, 0, zero), above = rows_in(seen, positive, seen.size)
    if zero and max_bins > 1:
        n_bins = <Py_ssize_t>(<double>below / max(1, below + above) * (max_bins - 1))
        count = fill_side(seen, 0, zero, max(1, n_bins), least_rows, edges)
        edges[count - 1] = nextafter(-zero_edge(), -1)
    n_bins = max_bins - 1 - count
    if positive < seen.size and n_bins > 0:
        count += positive > zero
        if count:
            edges[count - 1] = zero_edge() if positive > zero else 0
        count += fill_side(seen, positive, seen.size, n_bins, least_rows, edges + count)
    elif zero < seen.size or not count:
        count += 1
    edges[count - 1] = INFINITY
    return count
