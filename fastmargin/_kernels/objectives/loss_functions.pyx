"""A loss's functions of the margin, its class probabilities, and our exp and log, on arrays."""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport strcmp

from fastmargin._kernels.runtime cimport elementary
from fastmargin._kernels.runtime.blocks cimport BLOCK, BlockStep, sweep
from fastmargin._kernels.objectives.curve cimport Curve, Family, Shape
from fastmargin._kernels.objectives.curve_blocks cimport (
    fill_derivatives, fill_hessians, fill_tails, fill_values, probability
)
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

cdef object empty = np.empty


cdef enum Function:
    VALUE
    GRADIENT
    HESSIAN
    INVERSE_LINK
    EXP
    LOG


cdef struct Conversion:
    const Shape* shape
    const double* scores
    double* out
    Py_ssize_t outputs


def compiled_path():
    return COMPILED_PATH.decode()


def value(Curve curve not None, v):
    return apply(VALUE, &curve.shape, v)


def gradient(Curve curve not None, v):
    return apply(GRADIENT, &curve.shape, v)


def hessian(Curve curve not None, v):
    return apply(HESSIAN, &curve.shape, v)


def inverse_link(Curve curve not None, v):
    return apply(INVERSE_LINK, &curve.shape, v)


def exp(x):
    return apply(EXP, NULL, x)


def log(x):
    return apply(LOG, NULL, x)


cdef object apply(Function function, const Shape* shape, argument):
    """Like a ufunc, it keeps the shape, turns a scalar into a scalar and passes NaN on."""
    argument = np.asarray(argument, np.float64)
    result = empty(argument.shape)
    cdef const double[::1] x = np.require(argument.ravel(), requirements="A")
    cdef double[::1] out = result.ravel()
    cdef Py_ssize_t start = 0, size = x.shape[0]
    with nogil:
        while start < size:
            apply_block(function, shape, &x[start], &out[start], min(size - start, <int>BLOCK))
            start += BLOCK
    return result[()]


cdef void apply_block(
    Function function, const Shape* shape, const double* x, double* out, Py_ssize_t count
) noexcept nogil:
    cdef double scratch[BLOCK]
    cdef Py_ssize_t i
    if function == VALUE:
        fill_values(shape, x, out, count)
    elif function == GRADIENT:
        fill_derivatives(shape, x, out, scratch, count)
    elif function == HESSIAN:
        fill_hessians(shape, x, out, scratch, count)
    elif function == INVERSE_LINK:
        fill_inverse_links(shape, x, out, count)
    elif function == EXP:
        for i in range(count):
            out[i] = elementary.exp(x[i])
    else:
        for i in range(count):
            out[i] = elementary.log(x[i])
    for i in range(count):
        out[i] = out[i] if x[i] == x[i] else x[i]


cdef void fill_inverse_links(
    const Shape* shape, const double* v, double* out, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    fill_tails(shape, v, out, count)
    for i in range(count):
        out[i] = probability(v[i], out[i])


def probabilities(Curve curve not None, scores, Team team):
    """(rows, classes) from C-contiguous float64 scores (rows, outputs); one output is 2 classes."""
    # Bare buffers, since two memoryviews would cost more than all the rest for one row.
    cdef Py_buffer source, target
    cdef Conversion work
    cdef BlockStep step = softmax_block if curve.shape.family == Family.LOGISTIC else shares_block
    PyObject_GetBuffer(scores, &source, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    try:
        if source.ndim != 2 or source.shape[1] < 1 or strcmp(source.format, b"d"):
            raise ValueError("Scores must be float64, with a column for each output.")
        result = empty((source.shape[0], max(source.shape[1], 2)))
        PyObject_GetBuffer(result, &target, PyBUF_C_CONTIGUOUS)
        work = Conversion(&curve.shape, <double*>source.buf, <double*>target.buf, source.shape[1])
        PyBuffer_Release(&target)
        sweep(team, pair_block if work.outputs == 1 else step, &work, source.shape[0], work.outputs)
    finally:
        PyBuffer_Release(&source)
    return result


cdef void pair_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Conversion* work = <Conversion*>context
    cdef const double* scores = work.scores + start
    cdef double* out = work.out + 2 * start
    cdef double tails[BLOCK]
    cdef Py_ssize_t i
    fill_tails(work.shape, scores, tails, count)
    for i in range(count):
        out[2 * i] = probability(-scores[i], tails[i])
        out[2 * i + 1] = probability(scores[i], tails[i])


cdef void softmax_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Conversion* work = <Conversion*>context
    cdef Py_ssize_t classes = work.outputs, row, i
    cdef const double* scores = work.scores + start * classes
    cdef double* out = work.out + start * classes
    cdef double top, rate = work.shape.rate
    for row in range(count):
        top = scores[row * classes]
        for i in range(row * classes, (row + 1) * classes):
            top = elementary.at_least(top, scores[i])
        for i in range(row * classes, (row + 1) * classes):
            out[i] = 0 if scores[i] == top else (scores[i] - top) * rate
    for i in range(count * classes):
        out[i] = elementary.exp(out[i])
    normalise(out, count, classes)


cdef void shares_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Conversion* work = <Conversion*>context
    cdef Py_ssize_t first = start * work.outputs
    fill_inverse_links(work.shape, work.scores + first, work.out + first, count * work.outputs)
    normalise(work.out + first, count, work.outputs)


cdef void normalise(double* out, Py_ssize_t rows, Py_ssize_t classes) noexcept nogil:
    cdef Py_ssize_t row, i
    cdef double total
    for row in range(rows):
        total = 0
        for i in range(row * classes, (row + 1) * classes):
            total += out[i]
        for i in range(row * classes, (row + 1) * classes):
            out[i] = 1.0 / classes if total == 0 else out[i] / total
