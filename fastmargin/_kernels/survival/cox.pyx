"""Cox's partial likelihood with Breslow's ties, in time linear in the rows.

Time advances in steps, one for each distinct time of an event. A row is at risk from step 1 to its
own last step; one that left before any event has step 0. Each step measures its hazards against the
top score at risk, so no score is too large or too small. Sums over rows run in one fixed order.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastmargin._kernels.runtime.accumulator cimport ACCUMULATOR
from fastmargin._kernels.runtime.blocks cimport (
    BLOCK, Weights, accumulate_block, store_derivatives, sweep, weights_of
)
from fastmargin._kernels.runtime.elementary cimport at_least, exp, log
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

from fastmargin._kernels.runtime.exact_sums import accumulators


cdef struct Step:  # on one cache line, since rows reach the steps in any order
    double top  # the greatest score at risk
    double at_risk  # the sum of their hazards, over exp(top)
    double first  # the sum so far of events / at_risk, in this step's units
    double second  # the same of events / at_risk²


cdef struct Problem:
    const double* scores
    const int32_t* last_step
    const uint8_t* is_event
    Weights in_risk_sets
    Weights weights
    Step* steps
    double* hazards  # each row's exp(score - top), at its last step
    float* out
    int64_t* totals


def compiled_path():
    return COMPILED_PATH.decode()


cdef class RiskSets:
    """The rows' last steps and events, and room to work in.

    `in_risk_sets` are the weights there and of the events; None counts each row once.
    """

    cdef const int32_t[::1] last_step
    cdef const uint8_t[::1] is_event
    cdef const double[::1] in_risk_sets
    cdef double weight_scale
    cdef double[::1] events  # of each step
    cdef double[:, ::1] steps
    cdef double[::1] hazards

    def __init__(self, last_step, is_event, in_risk_sets, double weight_scale):
        self.last_step, self.is_event = last_step, is_event
        self.in_risk_sets, self.weight_scale = in_risk_sets, weight_scale
        amounts = is_event if in_risk_sets is None else is_event * (in_risk_sets * weight_scale)
        self.events = np.bincount(last_step, amounts, 1).astype(np.float64)  # which checks them
        self.steps = np.empty((self.events.shape[0], 4))
        self.hazards = np.empty(len(last_step))

    def derivatives(
        self, const double[::1] scores not None, const double[::1] weight,
        float[:, ::1] out not None, Team team,
    ):
        """Each row's pair is multiplied by its scaled `weight`."""
        cdef Problem work = self.sum_risks(scores, weight, team)
        if out.shape[0] != scores.shape[0] or out.shape[1] != 2:
            raise ValueError("The derivatives must have the shape (rows, 2).")
        work.out = &out[0, 0]
        with nogil:
            add_up_events(work.steps, &self.events[0], self.events.shape[0])
        sweep(team, derive_block, &work, scores.shape[0], 1)

    def total(self, const double[::1] scores not None, Team team not None):
        """Each thread's exact total over the events of -log(hazard / hazards at risk)."""
        cdef Problem work = self.sum_risks(scores, self.in_risk_sets, team)
        totals = accumulators(team.size, 1)
        cdef int64_t[:, :, ::1] digits = totals
        work.totals = &digits[0, 0, 0]
        sweep(team, add_block, &work, scores.shape[0], 1)
        return totals

    cdef Problem sum_risks(
        self, const double[::1] scores, const double[::1] weight, Team team
    ) except *:
        cdef Py_ssize_t rows = scores.shape[0], n_steps = self.events.shape[0]
        if rows != self.hazards.shape[0]:
            raise ValueError(f"There are {rows} scores for {self.hazards.shape[0]} rows.")
        cdef Problem work = Problem(
            &scores[0], &self.last_step[0], &self.is_event[0],
            weights_of(self.in_risk_sets, self.weight_scale, rows),
            weights_of(weight, self.weight_scale, rows), <Step*>&self.steps[0, 0],
            &self.hazards[0], NULL, NULL,
        )
        with nogil:
            find_tops(&work, rows, n_steps)
        sweep(team, fill_hazards, &work, rows, 1)
        with nogil:
            add_up_hazards(&work, rows, n_steps)
        return work


cdef void find_tops(const Problem* work, Py_ssize_t rows, Py_ssize_t n_steps) noexcept nogil:
    cdef Step* steps = work.steps
    cdef Py_ssize_t row, k
    cdef double top = -INFINITY
    for k in range(n_steps):
        steps[k].top, steps[k].at_risk = -INFINITY, 0
    for row in range(rows):
        k = work.last_step[row]
        steps[k].top = at_least(steps[k].top, work.scores[row])
    for k in reversed(range(n_steps)):
        steps[k].top = top = at_least(steps[k].top, top)


cdef void fill_hazards(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef double* hazards = work.hazards + start
    cdef Py_ssize_t i
    for i in range(count):
        hazards[i] = work.scores[start + i] - work.steps[work.last_step[start + i]].top
    for i in range(count):
        hazards[i] = exp(hazards[i])


cdef inline double weight_of(Weights weights, Py_ssize_t row) noexcept nogil:
    return 1.0 if weights.values == NULL else weights.values[row] * weights.scale


cdef void add_up_hazards(const Problem* work, Py_ssize_t rows, Py_ssize_t n_steps) noexcept nogil:
    cdef Step* steps = work.steps
    cdef Weights weights = work.in_risk_sets
    cdef Py_ssize_t row, k
    cdef double later = 0
    for row in range(rows):
        steps[work.last_step[row]].at_risk += work.hazards[row] * weight_of(weights, row)
    for k in reversed(range(1, n_steps)):
        steps[k].at_risk = later = later + steps[k].at_risk
        if steps[k].top != steps[k - 1].top:
            later *= exp(steps[k].top - steps[k - 1].top)


cdef void add_up_events(Step* steps, const double* events, Py_ssize_t n_steps) noexcept nogil:
    cdef Py_ssize_t k
    cdef double ratio, share, first = 0, second = 0
    steps[0].first = steps[0].second = 0
    for k in range(1, n_steps):
        if steps[k].top != steps[k - 1].top:
            ratio = exp(steps[k].top - steps[k - 1].top)
            first, second = first * ratio, second * ratio * ratio
        share = 1 / at_least(steps[k].at_risk, 1e-140)
        steps[k].first = first = first + events[k] * share
        steps[k].second = second = second + events[k] * share * share


cdef void derive_block(void* context, Py_ssize_t start, int count, int _rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef const double* hazards = work.hazards + start
    cdef const uint8_t* is_event = work.is_event + start
    cdef double gradient[BLOCK]
    cdef double hessian[BLOCK]
    cdef double expected
    cdef const Step* step
    cdef Py_ssize_t i
    for i in range(count):
        step = &work.steps[work.last_step[start + i]]
        gradient[i], hessian[i] = step.first, step.second * weight_of(work.in_risk_sets, start + i)
    for i in range(count):
        expected = hazards[i] * gradient[i]
        gradient[i] = expected - is_event[i]
        hessian[i] = at_least(expected - hazards[i] * hazards[i] * hessian[i], 0)
    store_derivatives(work.out, gradient, hessian, 1, work.weights, start, count)


cdef void add_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Problem* work = <Problem*>context
    cdef const uint8_t* is_event = work.is_event + start
    cdef double losses[BLOCK]
    cdef double at_risk[BLOCK]
    cdef const Step* step
    cdef Py_ssize_t i
    for i in range(count):
        step = &work.steps[work.last_step[start + i]]
        losses[i] = (step.top - work.scores[start + i]) * is_event[i]
        at_risk[i] = step.at_risk if is_event[i] else 1.0
    for i in range(count):
        losses[i] += log(at_risk[i])
    accumulate_block(work.totals + rank * ACCUMULATOR, losses, work.weights, start, count)
