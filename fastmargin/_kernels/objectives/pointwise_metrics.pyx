"""Metrics that are the mean, over rows and outputs, of a formula of the target and prediction."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR
from fastmargin._kernels.runtime.blocks cimport BLOCK, Weights, accumulate_block, sweep, weights_of
from fastmargin._kernels.runtime.elementary cimport at_least, at_most, exp, log, log1p
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

from fastmargin._kernels.runtime.exact_sums import accumulators


cdef enum Formula:  # and the parameter that each output has
    SQUARED
    ABSOLUTE
    RELATIVE  # the least size of target to divide by
    SQUARED_LOG
    PINBALL  # the quantile
    EXPECTILE  # the level
    HINGE  # of a score, against a label of 0 or 1
    HUBER  # the error at which the loss bends, as in the next two
    PSEUDO_HUBER
    FAIR
    TWEEDIE  # the power; the negative log-likelihood, without the terms of the target alone
    GAMMA_DEVIANCE  # what is added to the prediction
    SHIFTED_GAMMA_DEVIANCE  # what is added to the prediction and to the target
    CROSS_ENTROPY  # the least probability
    ERROR  # the prediction above which the class is positive; a target is a share of that class

FORMULAS = {
    "squared": SQUARED, "absolute": ABSOLUTE, "relative": RELATIVE, "squared_log": SQUARED_LOG,
    "pinball": PINBALL, "huber": HUBER, "pseudo_huber": PSEUDO_HUBER, "fair": FAIR,
    "tweedie": TWEEDIE, "gamma_deviance": GAMMA_DEVIANCE, "cross_entropy": CROSS_ENTROPY,
    "shifted_gamma_deviance": SHIFTED_GAMMA_DEVIANCE, "error": ERROR, "expectile": EXPECTILE,
    "hinge": HINGE,
}


cdef struct Problem:
    Formula formula
    const double* parameters
    const double* predictions
    double least  # a lower prediction counts as this
    const double* y
    Py_ssize_t y_stride  # from one output's targets to the next one's
    Weights weights
    Py_ssize_t rows
    Py_ssize_t outputs
    int64_t* totals


def compiled_path():
    return COMPILED_PATH.decode()


def total(
    str formula, const double[::1] parameters not None, const double[:, ::1] predictions not None,
    const double[:, ::1] y not None, const double[::1] weight, double weight_scale,
    Team team not None, double least=-INFINITY,
):
    """Each thread's exact weighted total, from (outputs, rows). Outputs may share one row of y."""
    cdef Py_ssize_t outputs = predictions.shape[0], rows = predictions.shape[1]
    if outputs != parameters.shape[0] or rows != y.shape[1] or y.shape[0] not in (1, outputs):
        raise ValueError("The predictions do not match the targets or the parameters.")
    totals = accumulators(team.size, 1)
    cdef int64_t[:, :, ::1] digits = totals
    cdef Problem work = Problem(
        <Formula><int>FORMULAS[formula], &parameters[0], &predictions[0, 0], least, &y[0, 0],
        rows if y.shape[0] > 1 else 0, weights_of(weight, weight_scale, rows), rows, outputs,
        &digits[0, 0, 0],
    )
    sweep(team, add_block, &work, rows, outputs)
    return totals


cdef void add_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double losses[BLOCK]
    cdef double raised[BLOCK]
    cdef const double* predictions
    cdef Py_ssize_t output, i
    for i in range(count):
        losses[i] = 0
    for output in range(work.outputs):
        predictions = work.predictions + output * work.rows + start
        if work.least > -INFINITY:
            for i in range(count):
                raised[i] = at_least(predictions[i], work.least)
            predictions = raised
        add_losses(
            work.formula, work.parameters[output], work.y + output * work.y_stride + start,
            predictions, losses, count,
        )
    for i in range(count):
        losses[i] /= work.outputs
    accumulate_block(work.totals + rank * ACCUMULATOR, losses, work.weights, start, count)


cdef inline double square(double x) noexcept nogil:
    return x * x


cdef void add_losses(
    Formula formula, double a, const double* y, const double* p, double* out, int count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double term
    if formula == SQUARED:
        for i in range(count):
            out[i] += square(p[i] - y[i])
    elif formula == ABSOLUTE:
        for i in range(count):
            out[i] += fabs(p[i] - y[i])
    elif formula == RELATIVE:
        for i in range(count):
            out[i] += fabs(p[i] - y[i]) / at_least(fabs(y[i]), a)
    elif formula == SQUARED_LOG:
        for i in range(count):
            out[i] += square(log(1 + p[i]) - log(1 + y[i]))
    elif formula == PINBALL:
        for i in range(count):
            out[i] += (y[i] - p[i]) * (a if y[i] > p[i] else a - 1)
    elif formula == EXPECTILE:
        for i in range(count):
            out[i] += square(y[i] - p[i]) * (a if y[i] > p[i] else 1 - a)
    elif formula == HINGE:
        for i in range(count):
            out[i] += at_least(1 - (2 * y[i] - 1) * p[i], 0)
    elif formula == HUBER:
        for i in range(count):
            term = at_most(fabs(p[i] - y[i]), a)
            out[i] += term * (fabs(p[i] - y[i]) - 0.5 * term)
    elif formula == PSEUDO_HUBER:
        for i in range(count):
            out[i] += a * (sqrt(a * a + square(p[i] - y[i])) - a)
    elif formula == FAIR:
        for i in range(count):
            out[i] += a * (fabs(p[i] - y[i]) - a * log1p(fabs(p[i] - y[i]) / a))
    elif formula == TWEEDIE and a == 1:
        for i in range(count):
            out[i] += p[i] - y[i] * log(p[i])
    elif formula == TWEEDIE and a == 2:
        for i in range(count):
            out[i] += y[i] / p[i] + log(p[i]) if p[i] > 0 else INFINITY
    elif formula == TWEEDIE:
        for i in range(count):
            term = log(p[i])
            out[i] += exp((2 - a) * term) / (2 - a) - y[i] * exp((1 - a) * term) / (1 - a)
    elif formula == GAMMA_DEVIANCE:
        for i in range(count):
            term = y[i] / (p[i] + a)
            out[i] += 2 * (term - log(at_least(term, 0)) - 1)
    elif formula == SHIFTED_GAMMA_DEVIANCE:
        for i in range(count):
            term = (y[i] + a) / (p[i] + a)
            out[i] += 2 * (term - log(term) - 1)
    elif formula == CROSS_ENTROPY:
        for i in range(count):
            out[i] -= y[i] * log(at_least(p[i], a)) + (1 - y[i]) * log(at_least(1 - p[i], a))
    else:
        for i in range(count):
            out[i] += 1 - y[i] if p[i] > a else y[i]
