"""Choose the edges of a column's bins from a sample of its values."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from fastmargin._kernels.binning.counts cimport Counts, edge_after
from fastmargin._kernels.binning.greedy_edges cimport (
    cut_greedily,
    first_positive,
    first_zero,
    rows_in,
)
from fastmargin._kernels.binning.missing cimport NOTHING, ZERO_TOO, Missing, is_zero, missing_of

cdef enum:
    SHORT_SEGMENT = 48  # up to here, an insertion sort costs less than a call to NumPy's
    ADDED_VALUES = 5  # that a sample may lack: zero, two finite extremes and two infinities
    LEAST_SHARED_BINS = 32
    SHARE_FACTOR = 8


cdef Py_ssize_t longest_segment(const int64_t[::1] bounds, Py_ssize_t size) except -1:
    cdef Py_ssize_t j, longest = 0, count = bounds.shape[0] - 1
    cdef bint valid = count >= 0 and bounds[0] >= 0 and bounds[count] <= size
    for j in range(count):
        valid &= bounds[j] <= bounds[j + 1]
        longest = max(longest, bounds[j + 1] - bounds[j])
    if not valid:
        raise ValueError("The bounds do not fit the values.")
    return longest


def sort_segments(floating[::1] values, const int64_t[::1] bounds):
    """Sort the values between each pair of bounds, with NaN last."""
    cdef Py_ssize_t i, j, k
    cdef floating value
    longest_segment(bounds, values.shape[0])
    array = np.asarray(values)
    for j in range(bounds.shape[0] - 1):
        if bounds[j + 1] - bounds[j] > SHORT_SEGMENT:
            array[bounds[j]:bounds[j + 1]].sort()
    with nogil:
        for j in range(bounds.shape[0] - 1):
            if bounds[j + 1] - bounds[j] > SHORT_SEGMENT:
                continue
            for i in range(bounds[j] + 1, bounds[j + 1]):
                value, k = values[i], i
                while k > bounds[j] and value == value and not values[k - 1] <= value:
                    values[k] = values[k - 1]
                    k -= 1
                values[k] = value


cdef inline void add(Counts* seen, double value, int64_t count) noexcept nogil:
    """Count rows of a value that is at least the last one."""
    if seen.size == 0 or value != seen.values[seen.size - 1]:
        seen.values[seen.size] = value + 0.0  # which turns -0.0 into 0.0
        seen.size += 1
        seen.rows_before[seen.size] = seen.rows_before[seen.size - 1]
    seen.rows_before[seen.size] += count


cdef inline void add_sorted(Counts* seen, const floating* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, last
    cdef int64_t before
    if count <= 0:
        return
    add(seen, values[0], 1)
    last, before = seen.size - 1, seen.rows_before[seen.size]
    for i in range(1, count):
        last += values[i] != values[i - 1]
        seen.values[last] = values[i] + 0.0
        seen.rows_before[last + 1] = before + i
    seen.size = last + 1


cdef void count_values(
    Counts* seen,
    const floating* values,
    Py_ssize_t count,
    int64_t zeros,
    const double* extremes,
    Missing missing,
) noexcept nogil:
    """Count a sorted sample and its absent zeros. Extremes that it missed join with no rows."""
    cdef Py_ssize_t start = 0, stop, middle
    cdef double low = -extremes[<int>NEGATED_LOW], high = extremes[<int>HIGH]
    while count and values[count - 1] != values[count - 1]:
        count -= 1
        zeros += missing == NOTHING
    stop = count
    while start < stop and values[start] == -INFINITY:
        start += 1
    while start < stop and values[stop - 1] == INFINITY:
        stop -= 1
    middle = start
    while zeros and middle < stop and values[middle] < 0:
        middle += 1

    seen.size = seen.rows_before[0] = 0
    if extremes[<int>HAS_MINUS_INFINITY]:
        add(seen, -INFINITY, start)
    if low <= high:
        add(seen, low, 0)
        add_sorted(seen, values + start, middle - start)
        if zeros:
            add(seen, 0, zeros)
        add_sorted(seen, values + middle, stop - middle)
        add(seen, high, 0)
    if extremes[<int>HAS_PLUS_INFINITY]:
        add(seen, INFINITY, count - stop)
    if missing == ZERO_TOO:
        drop_zeros(seen)


cdef void drop_zeros(Counts* seen) noexcept nogil:
    cdef Py_ssize_t i, size = 0
    cdef int64_t rows, before = 0
    for i in range(seen.size):
        rows = seen.rows_before[i + 1] - before
        before += rows
        if not is_zero(seen.values[i]):
            seen.values[size] = seen.values[i]
            seen.rows_before[size + 1] = seen.rows_before[size] + rows
            size += 1
    seen.size = size


cdef inline bint stands_alone(const Counts* seen, Py_ssize_t i, int64_t most_rows) noexcept nogil:
    return (
        seen.rows_before[i + 1] - seen.rows_before[i] > most_rows
        or fabs(seen.values[i]) == INFINITY
    )


cdef Py_ssize_t find_lone_values(
    const Counts* seen, int64_t most_rows, Py_ssize_t* lone, Py_ssize_t* n_runs
) noexcept nogil:
    """List the values that get a bin of their own, and count the runs of others around them."""
    cdef Py_ssize_t i, count = 0, run_start = 0
    n_runs[0] = 0
    for i in range(seen.size):
        if stands_alone(seen, i, most_rows):
            lone[count] = i
            count += 1
            n_runs[0] += i > run_start
            run_start = i + 1
    n_runs[0] += seen.size > run_start
    return count


cdef Py_ssize_t divide_run(
    const Counts* seen, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_bins, double* edges
) noexcept nogil:
    """Cut the values from `start` to `stop` into bins of about equal rows."""
    cdef const int64_t* before = seen.rows_before
    cdef Py_ssize_t b, left, end, last_end, half
    cdef int64_t goal
    n_bins = min(n_bins, stop - start)
    for b in range(n_bins - 1):
        # End where the rows come nearest to an even share, leaving a value for each later bin.
        left = n_bins - b
        goal = before[start] * (left - 1) + before[stop]
        end, last_end = start + 1, stop - left + 1
        while end < last_end:
            half = (end + last_end) // 2
            if (before[half] + before[half + 1]) * left < 2 * goal:
                end = half + 1
            else:
                last_end = half
        edges[b] = edge_after(seen, end - 1)
        start = end
    edges[n_bins - 1] = edge_after(seen, stop - 1)
    return n_bins


cdef Py_ssize_t cut(
    const Counts* seen, Py_ssize_t max_bins, Py_ssize_t* lone, double* edges
) noexcept nogil:
    """Write the upper edges of at most `max_bins` bins, and return their number."""
    if seen.size <= max_bins:
        return divide_run(seen, 0, seen.size, max_bins, edges)
    cdef const int64_t* before = seen.rows_before
    cdef int64_t total = before[seen.size], most_rows = total // max_bins, shared_rows = total
    cdef int64_t rows, spare
    cdef Py_ssize_t i, n_runs, stop, used, start = 0, count = 0
    cdef Py_ssize_t n_lone = find_lone_values(seen, most_rows, lone, &n_runs)
    while n_lone + n_runs > max_bins:
        if most_rows >= total:
            return divide_run(seen, 0, seen.size, max_bins, edges)
        most_rows += most_rows // 4 + 1
        n_lone = find_lone_values(seen, most_rows, lone, &n_runs)
    for i in range(n_lone):
        shared_rows -= before[lone[i] + 1] - before[lone[i]]

    # Each run has one bin, and the spare ones go by rows.
    spare = max(<int64_t>LEAST_SHARED_BINS, SHARE_FACTOR * max_bins * shared_rows // max(total, 1))
    spare = max(0, min(spare, max_bins - n_lone) - n_runs)
    for i in range(n_lone + 1):
        stop = lone[i] if i < n_lone else seen.size
        if stop > start:
            rows = before[stop] - before[start]
            used = 1 + spare * rows // max(shared_rows, 1)
            used = divide_run(seen, start, stop, used, edges + count)
            count += used
            spare -= used - 1
            shared_rows -= rows
        if i < n_lone:
            edges[count] = edge_after(seen, stop)
            count += 1
        start = stop + 1
    return count


cdef Py_ssize_t merge_small_bins(
    const Counts* seen, int64_t least_rows, double* edges, Py_ssize_t n_bins
) noexcept nogil:
    """Keep only the edges that leave enough rows on both sides."""
    cdef Py_ssize_t b, i = 0, count = 0
    cdef int64_t taken = 0, total = seen.rows_before[seen.size]
    for b in range(n_bins - 1):
        while i < seen.size and seen.values[i] <= edges[b]:
            i += 1
        if min(seen.rows_before[i] - taken, total - seen.rows_before[i]) >= least_rows:
            edges[count], taken = edges[b], seen.rows_before[i]
            count += 1
    edges[count] = INFINITY
    return count + 1


cdef inline bint is_mostly_zero(const Counts* seen) noexcept nogil:
    """Then `cut` gives its other values fewer bins, which keeps sparse data fast."""
    cdef int64_t total = seen.rows_before[seen.size]
    return SHARE_FACTOR * (total - rows_in(seen, first_zero(seen), first_positive(seen))) < total


def find_edges(
    const floating[::1] values,
    const int64_t[::1] bounds,
    int64_t n_rows,
    const double[:, ::1] extremes,
    const int32_t[::1] max_bins,
    settings,
):
    """Each sorted segment's number of bins and their edges, the missing bin's included.

    A segment shorter than `n_rows` is filled up with zeros.
    """
    cdef Py_ssize_t room = longest_segment(bounds, values.shape[0]) + ADDED_VALUES
    cdef Py_ssize_t j, length, count = 0, n_columns = bounds.shape[0] - 1
    cdef Py_ssize_t n_bins, most_bins = np.max(max_bins, initial=1)
    cdef int64_t zeros, least_rows = settings.min_samples_bin, greedy_rows = settings.greedy_rows
    cdef Missing missing = missing_of(settings)
    if extremes.shape[0] != n_columns or extremes.shape[1] != N_EXTREMES:
        raise ValueError("Expected the extremes of each segment.")
    if max_bins.shape[0] != n_columns or np.min(max_bins, initial=1) < 1:
        raise ValueError("Expected at least one bin for each segment.")
    sizes = np.empty(n_columns, np.int32)
    edges = np.empty(
        min(values.shape[0] + n_columns * ADDED_VALUES, n_columns * most_bins) + n_columns
    )
    cdef int32_t[::1] size_of = sizes
    cdef double[::1] out = edges, distinct = np.empty(room)
    cdef int64_t[::1] rows_before = np.empty(room + 1, np.int64)
    cdef Py_ssize_t[::1] lone = np.empty(min(room, most_bins + 2), np.intp)
    cdef Counts seen = Counts(&distinct[0], &rows_before[0], 0)
    with nogil:
        for j in range(n_columns):
            length = bounds[j + 1] - bounds[j]
            zeros = max(0, n_rows - length)
            count_values(&seen, &values[bounds[j]], length, zeros, &extremes[j, 0], missing)
            if seen.size == 0:
                add(&seen, 0, 0)
            out[count] = INFINITY
            n_bins = max_bins[j]
            if greedy_rows and not (seen.size > n_bins and is_mostly_zero(&seen)):
                n_bins -= extremes[j, <int>HAS_NAN] > 0  # LightGBM's limit counts the missing bin
                n_bins = cut_greedily(&seen, n_bins, greedy_rows, &out[count + 1])
            else:
                if least_rows > 1 and seen.size > n_bins:  # even bins, rather than merged ones
                    n_bins = max(1, min(n_bins, seen.rows_before[seen.size] // least_rows))
                n_bins = cut(&seen, n_bins, &lone[0], &out[count + 1])
                if least_rows > 1:
                    n_bins = merge_small_bins(&seen, least_rows, &out[count + 1], n_bins)
            size_of[j] = 1 + n_bins
            count += size_of[j]
    return sizes, edges[:count].copy()
