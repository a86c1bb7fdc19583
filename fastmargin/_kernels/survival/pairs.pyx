"""Count the pairs of rows that risks put in the right order, in n log n."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN


def concordance(
    const Py_ssize_t[::1] ranks not None, const double[::1] weight not None,
    const Py_ssize_t[::1] by_end not None, const Py_ssize_t[::1] by_start not None,
    const Py_ssize_t[::1] n_earlier not None,
):
    """The weighted share of pairs whose earlier row has the higher rank; a tie counts half.

    Row by_start[k] is later than the first n_earlier[k] rows of `by_end`, and those counts rise.
    The result is NaN if there is no pair.
    """
    cdef Py_ssize_t rows = ranks.shape[0], k, place, row, n_added = 0
    for values, limit in zip([ranks, by_end, by_start, n_earlier], [rows, rows, rows, rows + 1]):
        if len(values) != rows or (rows and not 0 <= np.min(values) <= np.max(values) < limit):
            raise ValueError("The ranks and orders do not fit the rows.")
    if weight.shape[0] != rows:
        raise ValueError(f"There are {weight.shape[0]} weights for {rows} rows.")
    cdef double[::1] tree = np.zeros(rows + 1)  # Fenwick's, counted from the highest rank
    cdef double[::1] tied = np.zeros(rows)
    cdef double higher, added = 0, right = 0, pairs = 0
    for k in range(rows):
        if k % 65536 == 0:
            PyErr_CheckSignals()
        while n_added < n_earlier[k]:
            row = by_end[n_added]
            tied[ranks[row]] += weight[row]
            added += weight[row]
            place = rows - ranks[row]
            while place <= rows:
                tree[place] += weight[row]
                place += place & -place
            n_added += 1
        row = by_start[k]
        higher, place = 0.5 * tied[ranks[row]], rows - ranks[row] - 1
        while place:
            higher += tree[place]
            place &= place - 1
        right += weight[row] * higher
        pairs += weight[row] * added
    return right / pairs if pairs else NAN
