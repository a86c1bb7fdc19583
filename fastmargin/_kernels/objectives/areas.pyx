"""The areas under the ROC curve and under the curve of precision against recall."""

import numpy as np

from libc.math cimport NAN, ldexp
from libc.stdint cimport int64_t, uint8_t

from fastmargin._kernels.runtime.blocks cimport Weights, weights_of
from fastmargin._kernels.runtime.elementary cimport log1p

ctypedef fused Share:
    uint8_t
    double

cdef enum Curve:
    ROC
    STEPPED_PRECISION  # the average precision
    INTERPOLATED_PRECISION  # between two thresholds, both classes arrive at a steady rate

cdef dict CURVES = {
    "roc": ROC, "stepped_precision": STEPPED_PRECISION,
    "interpolated_precision": INTERPOLATED_PRECISION,
}


cdef struct Counts:
    int64_t positives
    int64_t negatives


def area(
    str curve, const double[::1] scores not None, const Share[::1] positive_share not None,
    const double[::1] weight, double weight_scale,
):
    """Each row is a share, from 0 to 1, of a positive. NaN if a class that is needed has no weight.

    Weights are summed as integers, so the order that the sort gives to ties cannot matter.
    """
    cdef Py_ssize_t rows = scores.shape[0], place, row
    if positive_share.shape[0] != rows:
        raise ValueError(f"There are {positive_share.shape[0]} labels for {rows} scores.")
    cdef Curve kind = <Curve><int>CURVES[curve]
    cdef Weights weights = weights_of(weight, weight_scale, rows)
    cdef const Py_ssize_t[::1] order = np.argsort(scores)
    cdef double unit = ldexp(1, 61 - int(rows).bit_length()), amount, total = 0
    cdef Counts ahead = Counts(0, 0), tied = Counts(0, 0)
    cdef int64_t positive
    with nogil:
        for place in reversed(range(rows)):
            row = order[place]
            amount = weights.values[row] * weights.scale * unit if weights.values else unit
            positive = <int64_t>(amount * positive_share[row])
            tied = Counts(tied.positives + positive, tied.negatives + <int64_t>amount - positive)
            if place and scores[order[place - 1]] == scores[row]:
                continue
            total += strip(kind, ahead, tied)
            ahead = Counts(ahead.positives + tied.positives, ahead.negatives + tied.negatives)
            tied = Counts(0, 0)
    if not ahead.positives or not (ahead.negatives or kind == STEPPED_PRECISION):
        return NAN
    return total / (<double>ahead.positives * (ahead.negatives if kind == ROC else 1))


cdef inline double strip(Curve curve, Counts ahead, Counts tied) noexcept nogil:
    """The area that the rows of one score add, before the axes are scaled to 1."""
    cdef int64_t n_ahead = ahead.positives + ahead.negatives
    cdef int64_t n_tied = tied.positives + tied.negatives
    cdef double precision, surplus
    if curve == ROC:
        return tied.negatives * (ahead.positives + 0.5 * tied.positives)
    if not tied.positives:
        return 0
    if curve == STEPPED_PRECISION:
        return tied.positives * (<double>(ahead.positives + tied.positives) / (n_ahead + n_tied))
    # After x of the tied rows, the curve is at `precision` + `surplus` / (n_ahead + x).
    precision = <double>tied.positives / n_tied
    surplus = ahead.positives - precision * n_ahead
    surplus *= log1p(<double>n_tied / n_ahead) if n_ahead else 0
    return precision * (tied.positives + surplus)
