"""The areas under the ROC curve and under the curve of precision against recall."""

import numpy as np

from libc.math cimport NAN, ldexp
from libc.stdint cimport int64_t, uint8_t

from fastmargin._kernels.runtime.blocks cimport Weights, weights_of


def areas(
    const double[::1] scores not None, const uint8_t[::1] is_positive not None,
    const double[::1] weight, double weight_scale,
):
    """The AUC and the average precision, each NaN if a class that it needs has no weight.

    Weights are summed as integers, so the order that the sort gives to ties cannot matter.
    """
    cdef Py_ssize_t rows = scores.shape[0], place, row
    if is_positive.shape[0] != rows:
        raise ValueError(f"There are {is_positive.shape[0]} labels for {rows} scores.")
    cdef Weights weights = weights_of(weight, weight_scale, rows)
    cdef const Py_ssize_t[::1] order = np.argsort(scores)
    cdef double unit = ldexp(1, 61 - int(rows).bit_length()), pairs = 0, precisions = 0
    cdef int64_t positives = 0, negatives = 0, tied_positives = 0, tied_negatives = 0, amount
    with nogil:
        for place in reversed(range(rows)):
            row = order[place]
            amount = <int64_t>(weights.values[row] * weights.scale * unit) if weights.values else 1
            tied_positives += amount if is_positive[row] else 0
            tied_negatives += 0 if is_positive[row] else amount
            if place and scores[order[place - 1]] == scores[row]:
                continue
            pairs += tied_negatives * (positives + 0.5 * tied_positives)
            positives, negatives = positives + tied_positives, negatives + tied_negatives
            if tied_positives:
                precisions += tied_positives * (<double>positives / (positives + negatives))
            tied_positives = tied_negatives = 0
    return (
        pairs / (<double>positives * negatives) if positives and negatives else NAN,
        precisions / positives if positives else NAN,
    )
