"""Derivatives and mean losses of regressors, from scores (outputs, rows) and targets.

Targets are (outputs, rows) too, or (1, rows) if all outputs share them.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR
from fastmargin._kernels.runtime.blocks cimport (
    BLOCK, Weights, accumulate_block, narrowed, store_derivatives, sweep, weights_of
)
from fastmargin._kernels.runtime.elementary cimport at_least, at_most, clip, exp, log, log1p
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

from fastmargin._kernels.runtime.exact_sums import accumulators


cdef enum Family:  # and the parameter that each output has
    SQUARED  # none
    PINBALL  # the quantile
    EXPECTILE  # the level
    HUBER  # delta
    TWEEDIE  # the power, from 1 (Poisson) to 2 (gamma)
    # These have derivatives alone. Their mean loss is the metric of the same name.
    FAIR  # the error at which the loss bends
    PSEUDO_HUBER  # the same
    SQUARED_LOG  # none
    CROSS_ENTROPY  # none
    RELATIVE  # the least size of target to divide by
    HINGE  # none
    INTENSITY  # none; the weights are exposures

cdef dict FAMILIES = {
    "squared": SQUARED, "pinball": PINBALL, "huber": HUBER, "tweedie": TWEEDIE, "fair": FAIR,
    "pseudo_huber": PSEUDO_HUBER, "squared_log": SQUARED_LOG, "cross_entropy": CROSS_ENTROPY,
    "relative": RELATIVE, "expectile": EXPECTILE, "hinge": HINGE, "intensity": INTENSITY,
}


cdef struct Conventions:  # what libraries settle in different ways
    double tie_side  # -1 or 1: the pinball loss's slope on a tie is that of this side. 0: none
    double least_curvature  # of a Tweedie loss, as a share of the gradient's size
    double positive_weight  # multiplies the derivatives where the target is 1


cdef struct Problem:
    Family family
    const double* parameters
    const double* scores
    const double* y
    Py_ssize_t y_stride  # from one output's targets to the next one's
    Weights weights
    Py_ssize_t rows
    Py_ssize_t outputs
    double scale  # a power of two that multiplies residuals, or the terms of a deviance
    float* out
    int64_t* totals
    Conventions conventions


def compiled_path():
    return COMPILED_PATH.decode()


cdef Problem describe(
    str family, const double[::1] parameters, double scale, const double[:, ::1] scores,
    const double[:, ::1] y, const double[::1] weight, double weight_scale,
) except *:
    cdef Py_ssize_t outputs = scores.shape[0], rows = scores.shape[1]
    if outputs != parameters.shape[0] or rows != y.shape[1] or y.shape[0] not in (1, outputs):
        raise ValueError(
            f"Scores need the shape {(parameters.shape[0], y.shape[1])}, not {(outputs, rows)}."
        )
    return Problem(
        <Family><int>FAMILIES[family], &parameters[0], &scores[0, 0], &y[0, 0],
        rows if y.shape[0] > 1 else 0, weights_of(weight, weight_scale, rows), rows, outputs, scale,
        NULL, NULL, Conventions(0, 0, 1),
    )


def derivatives(
    str family, const double[::1] parameters not None, double scale,
    const double[:, ::1] scores not None, const double[:, ::1] y not None,
    const double[::1] weight, double weight_scale, float[:, :, ::1] out not None, Team team,
    Conventions conventions,
):
    cdef Problem work = describe(family, parameters, scale, scores, y, weight, weight_scale)
    if out.shape[0] != work.outputs or out.shape[1] != work.rows or out.shape[2] != 2:
        raise ValueError("The derivatives must have the shape (outputs, rows, 2).")
    work.out, work.conventions = &out[0, 0, 0], conventions
    sweep(team, derive_block, &work, work.rows, work.outputs)


def total(
    str family, const double[::1] parameters not None, double scale,
    const double[:, ::1] scores not None, const double[:, ::1] y not None,
    const double[::1] weight, double weight_scale, Team team not None,
):
    """Each thread's exact weighted total of the loss, over all outputs."""
    cdef Problem work = describe(family, parameters, scale, scores, y, weight, weight_scale)
    if work.family > TWEEDIE:
        raise ValueError(f"The family {family} has derivatives alone.")
    totals = accumulators(team.size, 1)
    cdef int64_t[:, :, ::1] digits = totals
    work.totals = &digits[0, 0, 0]
    sweep(team, add_block, &work, work.rows, work.outputs)
    return totals


def store_given(
    const double[:, ::1] gradient not None, const double[:, ::1] hessian not None,
    const double[::1] weight, double weight_scale, float[:, :, ::1] out not None,
):
    """Weight and store derivatives that were computed elsewhere."""
    cdef Py_ssize_t output, rows = out.shape[1], start
    cdef Weights weights = weights_of(weight, weight_scale, rows)
    if not (
        gradient.shape[0] == hessian.shape[0] == out.shape[0]
        and gradient.shape[1] == hessian.shape[1] == rows
        and out.shape[2] == 2
    ):
        raise ValueError("The derivatives must have the shape (outputs, rows, 2).")
    for output in range(out.shape[0]):
        for start in range(0, rows, BLOCK):
            store_derivatives(
                &out[output, 0, 0], &gradient[output, start], &hessian[output, start], 1, weights,
                start, <int>min(rows - start, <Py_ssize_t>BLOCK),
            )


cdef void derive_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef const double* y
    cdef const double* scores
    cdef float* out
    cdef double gradient[BLOCK]
    cdef double hessian[BLOCK]
    cdef double parameter, term, scale = work.scale
    cdef Conventions conventions = work.conventions
    cdef bint favours = conventions.positive_weight != 1
    cdef Py_ssize_t output, i
    if work.family == SQUARED and work.weights.values == NULL and not favours:  # in one pass
        for output in range(work.outputs):
            scores = work.scores + output * work.rows + start
            y = work.y + output * work.y_stride + start
            out = work.out + 2 * (output * work.rows + start)
            for i in range(count):
                out[2 * i], out[2 * i + 1] = narrowed(scores[i] * scale - y[i] * scale), 1
        return
    if work.family == INTENSITY:
        derive_intensities(work, start, count)
        return
    for output in range(work.outputs):
        for i in range(count):
            hessian[i] = 1
        scores, parameter = work.scores + output * work.rows + start, work.parameters[output]
        y = work.y + output * work.y_stride + start
        if work.family == SQUARED:
            for i in range(count):
                gradient[i] = scores[i] * scale - y[i] * scale
        elif work.family == PINBALL:
            term = (conventions.tie_side > 0) - parameter if conventions.tie_side else 0.0
            for i in range(count):
                gradient[i] = 1 - parameter if scores[i] > y[i] else -parameter
                gradient[i] = term if scores[i] == y[i] else gradient[i]
        elif work.family == EXPECTILE:
            for i in range(count):
                hessian[i] = parameter if y[i] > scores[i] else 1 - parameter
                gradient[i] = hessian[i] * (scores[i] * scale - y[i] * scale)
        elif work.family == HINGE:
            for i in range(count):
                term = 2 * y[i] - 1
                hessian[i] = 1.0 if term * scores[i] < 1 else 0.0
                gradient[i] = -term * hessian[i]
        elif work.family == RELATIVE:
            for i in range(count):
                term = 1.0 if scores[i] > y[i] else -1.0
                gradient[i] = (0.0 if scores[i] == y[i] else term) / at_least(fabs(y[i]), parameter)
        elif work.family == HUBER:
            for i in range(count):
                gradient[i] = clip(scores[i] - y[i], parameter) * scale
        elif work.family == TWEEDIE:
            term = conventions.least_curvature
            tweedie_derivatives(parameter, scale, term, scores, y, gradient, hessian, count)
        elif work.family == FAIR:
            for i in range(count):
                term = parameter / (fabs(scores[i] - y[i]) + parameter)
                gradient[i], hessian[i] = term * (scores[i] - y[i]), term * term
        elif work.family == PSEUDO_HUBER:
            for i in range(count):
                gradient[i] = clip((scores[i] - y[i]) / parameter, 1e150)
                term = 1 / sqrt(1 + gradient[i] * gradient[i])
                gradient[i], hessian[i] = parameter * gradient[i] * term, term * term * term
        elif work.family == SQUARED_LOG:
            for i in range(count):
                term = at_least(scores[i] + 1, 1e-6)
                gradient[i] = log(term / (y[i] + 1))
                hessian[i] = at_least((1 - gradient[i]) / (term * term), 1e-6)
                gradient[i] /= term
        else:
            for i in range(count):
                term = 1 / (1 + exp(-scores[i]))
                gradient[i], hessian[i] = term - y[i], term * (1 - term)
        if favours:
            for i in range(count):
                term = conventions.positive_weight if y[i] == 1 else 1.0
                gradient[i], hessian[i] = term * gradient[i], term * hessian[i]
        store_derivatives(
            work.out + 2 * output * work.rows, gradient, hessian, 1, work.weights, start, count
        )


cdef void derive_intensities(Problem* work, Py_ssize_t start, int count) noexcept nogil:
    """Of one output, whose chance of an event is 1 - exp(-weight * softplus(score))."""
    cdef const double* y = work.y + start
    cdef double gradient[BLOCK]
    cdef double hessian[BLOCK]
    cdef double weight, odds, events, spared, slope, ratio
    cdef Py_ssize_t i
    for i in range(count):
        gradient[i] = 1.0 if work.weights.values == NULL else work.weights.values[start + i]
    for i in range(count):
        weight, odds = gradient[i], exp(clip(work.scores[start + i], 300))
        events, slope = weight * log1p(odds), weight * odds / (1 + odds)
        spared = exp(-events)
        ratio = slope / (events - 0.5 * events * events if events < 1e-5 else 1 - spared)
        gradient[i] = slope - y[i] * ratio
        hessian[i] = at_least(gradient[i] / (1 + odds) + y[i] * spared * ratio * ratio, 0)
    store_derivatives(work.out, gradient, hessian, 1, Weights(NULL, 1), start, count)


cdef inline void fill_powers(
    double exponent, const double* scores, double* out, int count
) noexcept nogil:
    """The mean to a power, kept finite and above zero."""
    cdef Py_ssize_t i
    if exponent == 0:
        for i in range(count):
            out[i] = 1
    else:
        for i in range(count):
            out[i] = exp(clip(exponent * scores[i], 700))


cdef void tweedie_derivatives(
    double power, double scale, double least_curvature, const double* scores, const double* y,
    double* gradient, double* hessian, int count,
) noexcept nogil:
    cdef double fitted, observed
    cdef Py_ssize_t i
    fill_powers(2 - power, scores, gradient, count)
    fill_powers(1 - power, scores, hessian, count)
    for i in range(count):
        fitted = at_most(gradient[i] * scale, 1e300)
        observed = at_most(y[i] * hessian[i] * scale, 1e300)
        gradient[i] = fitted - observed
        hessian[i] = at_least(
            (2 - power) * fitted + (power - 1) * observed, least_curvature * fabs(fitted - observed)
        )


cdef void add_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef const double* y
    cdef const double* scores
    cdef double losses[BLOCK]
    cdef double parameter, inner, scale = work.scale
    cdef Py_ssize_t output, i
    for output in range(work.outputs):
        scores, parameter = work.scores + output * work.rows + start, work.parameters[output]
        y = work.y + output * work.y_stride + start
        for i in range(count):
            losses[i] = y[i] * scale - scores[i] * scale
        if work.family == SQUARED:
            for i in range(count):
                losses[i] *= losses[i]
        elif work.family == PINBALL:
            for i in range(count):
                losses[i] *= parameter if losses[i] > 0 else parameter - 1
        elif work.family == EXPECTILE:
            for i in range(count):
                losses[i] *= losses[i] * (parameter if losses[i] > 0 else 1 - parameter)
        elif work.family == HUBER:
            for i in range(count):
                inner = at_most(fabs(losses[i]), parameter * scale)
                losses[i] = inner * (fabs(losses[i]) - 0.5 * inner)
        else:
            fill_deviances(parameter, scale, scores, y, losses, count)
        accumulate_block(work.totals + rank * ACCUMULATOR, losses, work.weights, start, count)


cdef void fill_deviances(
    double power, double scale, const double* scores, const double* y, double* out, int count
) noexcept nogil:
    cdef double logs[BLOCK]
    cdef double fitted[BLOCK]
    cdef double observed[BLOCK]
    cdef Py_ssize_t i
    for i in range(count):
        logs[i] = log(at_least(y[i], 5e-324))
    fill_powers(2 - power, scores, fitted, count)
    fill_powers(1 - power, scores, observed, count)
    if power == 1:
        for i in range(count):
            out[i] = 2 * (y[i] * scale * (logs[i] - scores[i] - 1) + fitted[i] * scale)
    elif power == 2:
        for i in range(count):
            out[i] = 2 * scale * (scores[i] - logs[i] + y[i] * observed[i] - 1)
    else:
        fill_powers(2 - power, logs, out, count)
        for i in range(count):
            out[i] = 2 * scale * (
                (out[i] if y[i] > 0 else 0.0) / ((1 - power) * (2 - power))
                + y[i] * observed[i] / (power - 1)
                + fitted[i] / (2 - power)
            )
