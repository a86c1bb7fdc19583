"""Derivatives and mean losses of classifiers, from scores (outputs, rows) and class codes.

One output scores class 1 against class 0. Several are a softmax under the logistic loss, and each
class against the rest under any other.
"""

from cython cimport floating
from libc.math cimport fabsf
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.string cimport memcpy

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR
from fastmargin._kernels.runtime.blocks cimport (
    BLOCK, BlockStep, Weights, accumulate_block, store_derivatives, sweep, weights_of
)
from fastmargin._kernels.objectives.curve cimport Curve, Family, Shape
from fastmargin._kernels.objectives.curve_blocks cimport (
    fill_derivatives, fill_tails, fill_values, probability
)
from fastmargin._kernels.runtime.elementary cimport at_least, exp, log, rough_exp2
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

from fastmargin._kernels.runtime.exact_sums import accumulators

cdef double LOG2_E = 1.4426950408889634


cdef struct Problem:
    const Shape* shape
    const double* scores
    const int32_t* codes
    const int8_t* byte_codes  # in their place
    Weights weights
    Py_ssize_t rows
    Py_ssize_t outputs
    bint softmax
    float* out
    double hessian_scale  # 0 stands for gradient steps, whose Hessian is the weight
    int64_t* totals
    double limit  # of a measure


def compiled_path():
    return COMPILED_PATH.decode()


cdef Problem describe(
    Curve curve, const double[:, ::1] scores, codes, const double[::1] weight, double weight_scale
) except *:
    """The codes are int32 or int8."""
    cdef const int8_t[::1] narrow
    cdef const int32_t[::1] wide
    cdef Py_ssize_t outputs = scores.shape[0], rows = scores.shape[1]
    if outputs < 1 or codes.shape[0] != rows:
        raise ValueError(f"Scores of shape {(outputs, rows)} do not fit {codes.shape[0]} labels.")
    cdef Problem work = Problem(
        &curve.shape, &scores[0, 0], NULL, NULL, weights_of(weight, weight_scale, rows), rows,
        outputs, outputs > 1 and curve.shape.family == Family.LOGISTIC, NULL, 0, NULL, 0,
    )
    if codes.itemsize == 1:
        narrow = codes
        work.byte_codes = &narrow[0]
    else:
        wide = codes
        work.codes = &wide[0]
    return work


def derivatives(
    Curve curve not None, const double[:, ::1] scores not None, codes not None,
    const double[::1] weight, double weight_scale, double hessian_scale,
    float[:, :, ::1] out not None, Team team,
):
    """The Hessian is the curvature at width 1 times `hessian_scale`, or 1 if that is 0."""
    cdef Problem work = describe(curve, scores, codes, weight, weight_scale)
    if out.shape[0] != work.outputs or out.shape[1] != work.rows or out.shape[2] != 2:
        raise ValueError("The derivatives must have the shape (outputs, rows, 2).")
    work.out, work.hessian_scale = &out[0, 0, 0], hessian_scale
    cdef BlockStep step = margin_derivatives
    if curve.shape.family == Family.LOGISTIC:
        step = softmax_derivatives if work.softmax else logistic_derivatives
    sweep(team, step, &work, work.rows, work.outputs)


def total(
    str measure, Curve curve not None, const double[:, ::1] scores not None,
    codes not None, const double[::1] weight, double weight_scale,
    Team team not None, double limit=1e-15,
):
    """Each thread's exact weighted total of "loss", "log_loss", "errors" or "beyond_top".

    The limit is the log loss's least probability, or the number of classes on top.
    """
    cdef Problem work = describe(curve, scores, codes, weight, weight_scale)
    cdef BlockStep step
    if measure == "loss":
        step = add_softmax_losses if work.softmax else add_margin_losses
    elif measure == "log_loss":
        step = add_log_losses
    elif measure == "errors":
        step = add_errors
    elif measure == "beyond_top":
        step = add_beyond_top
    else:
        raise ValueError(f"There is no measure {measure!r}.")
    totals = accumulators(team.size, 1)
    cdef int64_t[:, :, ::1] digits = totals
    work.totals, work.limit = &digits[0, 0, 0], limit
    sweep(team, step, &work, work.rows, work.outputs)
    return totals


cdef inline const double* scores_of(Problem* work, int output, Py_ssize_t start) noexcept nogil:
    return work.scores + output * work.rows + start


cdef inline const int32_t* codes_of(
    Problem* work, Py_ssize_t start, int count, int32_t* widened
) noexcept nogil:
    cdef Py_ssize_t i
    if work.byte_codes == NULL:
        return work.codes + start
    for i in range(count):
        widened[i] = work.byte_codes[start + i]
    return widened


cdef inline void fill_signed(
    Problem* work, int output, Py_ssize_t start, int count, const double* values, double* out
) noexcept nogil:
    """Multiply by the label, +1 or -1, that this output sees."""
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef int32_t positive = output if work.outputs > 1 else 1
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = values[i] * <double>(2 * <int32_t>(codes[i] == positive) - 1)


cdef inline void fill(floating* out, floating value, int count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = value


cdef inline void store(
    Problem* work, int output, Py_ssize_t start, int count, floating* gradient,
    floating* curvature,
) noexcept nogil:
    if work.hessian_scale == 0:
        fill(curvature, <floating>1, count)
    store_derivatives(
        work.out + 2 * output * work.rows, gradient, curvature, work.hessian_scale or 1.0,
        work.weights, start, count,
    )


cdef void margin_derivatives(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double margins[BLOCK]
    cdef double gradient[BLOCK]
    cdef double curvature[BLOCK]
    cdef int output
    for output in range(work.outputs):
        fill_signed(work, output, start, count, scores_of(work, output, start), margins)
        fill_derivatives(work.shape, margins, gradient, curvature, count)
        fill_signed(work, output, start, count, gradient, gradient)
        store(work, output, start, count, gradient, curvature)


cdef void logistic_derivatives(
    void* context, Py_ssize_t start, int count, int _rank
) noexcept nogil:
    """The default loss is worked out in float32, as it is stored, from the smaller probability."""
    cdef Problem* work = <Problem*>context
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef const double* scores = scores_of(work, 0, start)
    cdef float gradient[BLOCK]
    cdef float curvature[BLOCK]
    cdef double rate = work.shape.rate * LOG2_E
    cdef float score, odds, larger, wrong
    cdef Py_ssize_t i
    for i in range(count):
        score = <float>(scores[i] * rate)
        odds = rough_exp2(-fabsf(score))
        larger = <float>1 / (<float>1 + odds)
        wrong = (odds if (score > 0) == (codes[i] == 1) else <float>1) * larger
        gradient[i], curvature[i] = -wrong if codes[i] == 1 else wrong, odds * larger * larger
    store(work, 0, start, count, gradient, curvature)


cdef inline void fill_top(Problem* work, Py_ssize_t start, int count, double* top) noexcept nogil:
    cdef const double* scores
    cdef Py_ssize_t i
    cdef int output
    memcpy(top, scores_of(work, 0, start), count * sizeof(double))
    for output in range(1, work.outputs):
        scores = scores_of(work, output, start)
        for i in range(count):
            top[i] = at_least(top[i], scores[i])


cdef void softmax_derivatives(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef const double* scores
    cdef double top[BLOCK]
    cdef float* odds
    # The top classes are counted apart, so that 1 - p does not cancel where p is near 1.
    cdef float tops[BLOCK]
    cdef float rest[BLOCK]
    cdef float scale[BLOCK]
    cdef float gradient[BLOCK]
    cdef float curvature[BLOCK]
    cdef double rate = work.shape.rate * LOG2_E
    cdef float p, q, whole
    cdef Py_ssize_t i
    cdef int output
    fill_top(work, start, count, top)
    fill[float](tops, 0, count)
    fill[float](rest, 0, count)
    for output in range(work.outputs):
        scores = scores_of(work, output, start)
        odds = work.out + 2 * (output * work.rows + start)  # they wait in the result's place
        for i in range(count):
            odds[i] = p = rough_exp2(<float>((scores[i] - top[i]) * rate))
            whole = <float>1 if p == 1 else <float>0
            tops[i] += whole
            rest[i] += p - whole
    for i in range(count):
        scale[i] = <float>1 / (tops[i] + rest[i])
    for output in range(work.outputs):
        odds = work.out + 2 * (output * work.rows + start)
        for i in range(count):
            p, q = odds[i] * scale[i], (tops[i] - odds[i] + rest[i]) * scale[i]
            gradient[i], curvature[i] = -q if codes[i] == output else p, p * q
        store(work, output, start, count, gradient, curvature)


cdef inline void add(
    Problem* work, const double* terms, Py_ssize_t start, int count, int rank
) noexcept nogil:
    accumulate_block(work.totals + rank * ACCUMULATOR, terms, work.weights, start, count)


cdef void add_margin_losses(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double margins[BLOCK]
    cdef double values[BLOCK]
    cdef double losses[BLOCK]
    cdef Py_ssize_t i
    cdef int output
    fill[double](losses, 0, count)
    for output in range(work.outputs):
        fill_signed(work, output, start, count, scores_of(work, output, start), margins)
        fill_values(work.shape, margins, values, count)
        for i in range(count):
            losses[i] += values[i]
    add(work, losses, start, count, rank)


cdef void fill_cross_entropies(
    Problem* work, Py_ssize_t start, int count, double* out
) noexcept nogil:
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef const double* scores
    cdef double top[BLOCK]
    cdef double total[BLOCK]
    cdef double log_odds, rate = work.shape.rate
    cdef Py_ssize_t i
    cdef int output
    fill_top(work, start, count, top)
    fill[double](total, 0, count)
    fill[double](out, 0, count)
    for output in range(work.outputs):
        scores = scores_of(work, output, start)
        for i in range(count):
            log_odds = (scores[i] - top[i]) * rate
            total[i] += exp(log_odds)
            out[i] += log_odds if codes[i] == output else 0.0
    for i in range(count):
        out[i] = log(total[i]) - out[i]


cdef void add_softmax_losses(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double losses[BLOCK]
    cdef Py_ssize_t i
    fill_cross_entropies(work, start, count, losses)
    for i in range(count):
        losses[i] *= work.shape.width
    add(work, losses, start, count, rank)


cdef void fill_true_shares(Problem* work, Py_ssize_t start, int count, double* out) noexcept nogil:
    """The probability of each row's own class, when the classes stand against the rest."""
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef const double* scores
    cdef double tails[BLOCK]
    cdef double total[BLOCK]
    cdef double p
    cdef Py_ssize_t i
    cdef int output
    fill[double](total, 0, count)
    fill[double](out, 0, count)
    for output in range(work.outputs):
        scores = scores_of(work, output, start)
        fill_tails(work.shape, scores, tails, count)
        for i in range(count):
            p = probability(scores[i], tails[i])
            total[i] += p
            out[i] += p if codes[i] == output else 0.0
    for i in range(count):
        out[i] = 1.0 / work.outputs if total[i] == 0 else out[i] / total[i]


cdef void add_log_losses(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double margins[BLOCK]
    cdef double terms[BLOCK]
    cdef double least = work.limit
    cdef Py_ssize_t i
    if work.softmax:
        fill_cross_entropies(work, start, count, terms)
        for i in range(count):
            terms[i] = exp(-terms[i])
    elif work.outputs > 1:
        fill_true_shares(work, start, count, terms)
    else:
        fill_signed(work, 0, start, count, scores_of(work, 0, start), margins)
        fill_tails(work.shape, margins, terms, count)
        for i in range(count):
            terms[i] = probability(margins[i], terms[i])
    for i in range(count):
        terms[i] = -log(at_least(terms[i], least))
    add(work, terms, start, count, rank)


cdef void add_errors(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    """The prediction is the first class with the top score."""
    cdef Problem* work = <Problem*>context
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef const double* scores = scores_of(work, 0, start)
    cdef double top[BLOCK]
    cdef double wrong[BLOCK]
    cdef Py_ssize_t i
    cdef int output
    if work.outputs == 1:
        for i in range(count):
            wrong[i] = (scores[i] > 0) != (codes[i] == 1)
    else:
        fill_top(work, start, count, top)
        fill[double](wrong, 1, count)
        for output in reversed(range(work.outputs)):
            scores = scores_of(work, output, start)
            for i in range(count):
                if scores[i] == top[i]:
                    wrong[i] = codes[i] != output
    add(work, wrong, start, count, rank)


cdef void add_beyond_top(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    """A class that ties with the true one counts as ahead of it."""
    cdef Problem* work = <Problem*>context
    cdef const double* scores
    cdef int32_t widened[BLOCK]
    cdef const int32_t* codes = codes_of(work, start, count, widened)
    cdef double own[BLOCK]
    cdef double places[BLOCK]
    cdef Py_ssize_t i
    cdef int output
    for i in range(count):
        output = min(max(codes[i], 0), work.outputs - 1)
        own[i], places[i] = scores_of(work, output, start)[i], 0
    for output in range(work.outputs):
        scores = scores_of(work, output, start)
        for i in range(count):
            places[i] += 1.0 if scores[i] >= own[i] else 0.0
    for i in range(count):
        places[i] = 1.0 if places[i] > work.limit else 0.0
    add(work, places, start, count, rank)
