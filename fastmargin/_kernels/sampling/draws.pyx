"""Draw rows, each with the chance of its stratum: its class, or the size of its derivatives."""

import numpy as np

from libc.float cimport FLT_MAX
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmargin._kernels.runtime.blocks cimport BLOCK, sweep
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team

cdef enum:
    IGNORED_BITS = 18  # of a float32 size, which leaves 32 strata for each doubling
    N_SIZES = 255 << (23 - IGNORED_BITS)

# The middle of each stratum of sizes.
SIZES = ((2 * np.arange(N_SIZES, dtype=np.uint32) + 1) << (IGNORED_BITS - 1)).view(np.float32)


def compiled_path():
    return COMPILED_PATH.decode()


cdef struct Sizing:
    const float* pairs
    Py_ssize_t n_outputs
    Py_ssize_t n_rows
    double factors[3]
    int32_t* strata
    uint32_t* counts  # for each thread


cdef struct Drawing:
    uint64_t key
    const uint32_t* ids
    const int32_t* strata
    const float* chances
    int32_t last_stratum
    uint8_t* drawn
    const float* pairs
    float* weighted
    Py_ssize_t n_outputs
    Py_ssize_t n_rows


def stream(uint64_t key, *counters):
    """The key of a stream of its own for these integers."""
    for counter in counters:
        key = derive_key(key, <uint64_t><int64_t>counter)
    return key


def uniforms(uint64_t key, Py_ssize_t count):
    """The first numbers of a stream, in [0, 1)."""
    cdef double[::1] numbers = np.empty(count)
    cdef Py_ssize_t i
    for i in range(count):
        numbers[i] = (derive_key(key, i) >> 11) / 9007199254740992.0
    return numbers.base


def stratify(
    const float[:, :, ::1] derivatives not None, factors, int32_t[::1] strata not None,
    Team team not None,
):
    """Write each row's stratum in SIZES, and return the number of rows in each.

    A row's squared size sums g^2, |g h| and h^2 over its outputs, times the three `factors`.
    """
    cdef uint32_t[:, ::1] counts = np.zeros((team.size, N_SIZES), np.uint32)
    cdef int64_t[::1] totals = np.zeros(N_SIZES, np.int64)
    cdef Py_ssize_t rank, k
    cdef Sizing work
    if derivatives.shape[1] != strata.shape[0] or derivatives.shape[2] != 2:
        raise ValueError("The derivatives do not match the rows.")
    work.pairs, work.strata, work.counts = &derivatives[0, 0, 0], &strata[0], &counts[0, 0]
    work.n_outputs, work.n_rows, work.factors = derivatives.shape[0], strata.shape[0], factors
    sweep(team, stratify_block, &work, work.n_rows, work.n_outputs)
    for rank in range(counts.shape[0]):
        for k in range(N_SIZES):
            totals[k] += counts[rank, k]
    return totals.base


cdef void stratify_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Sizing work = (<Sizing*>context)[0]
    cdef double squares[BLOCK]
    cdef int32_t* strata = work.strata + start
    cdef const float* pairs
    cdef double g, h
    cdef float size
    cdef int32_t bits
    cdef Py_ssize_t output, i
    for i in range(count):
        squares[i] = 0
    for output in range(work.n_outputs):
        pairs = work.pairs + 2 * (output * work.n_rows + start)
        for i in range(count):
            g, h = pairs[2 * i], pairs[2 * i + 1]
            squares[i] += (
                work.factors[0] * g * g + work.factors[1] * fabs(g * h) + work.factors[2] * h * h
            )
    for i in range(count):
        size = <float>sqrt(squares[i])
        size = size if size < FLT_MAX else FLT_MAX  # NaN too, which the grower reports
        memcpy(&bits, &size, 4)
        strata[i] = (bits & 0x7FFFFFFF) >> IGNORED_BITS
    for i in range(count):
        work.counts[rank * N_SIZES + strata[i]] += 1


def draw_rows(
    uint64_t key, const uint32_t[::1] ids, const int32_t[::1] strata,
    const float[::1] chances not None, uint8_t[::1] drawn not None, Team team not None,
    const float[:, :, ::1] derivatives=None, float[:, :, ::1] weighted=None,
):
    """Flag the drawn rows. Rows with one id go together; without ids, they are numbered from 0.

    `weighted` gets the derivatives, with those of a drawn row divided by its chance.
    """
    cdef Py_ssize_t n_rows = drawn.shape[0]
    cdef Drawing work = Drawing(
        key, NULL, NULL, &chances[0], chances.shape[0] - 1, &drawn[0], NULL, NULL, 0, n_rows
    )
    if (
        work.last_stratum < 0
        or (ids is not None and ids.shape[0] != n_rows)
        or (strata is not None and strata.shape[0] != n_rows)
    ):
        raise ValueError("The ids, strata or chances do not match the rows.")
    if ids is not None:
        work.ids = &ids[0]
    if strata is not None:
        work.strata = &strata[0]
    if derivatives is not None:
        work.n_outputs = derivatives.shape[0]
        if not np.shape(derivatives) == np.shape(weighted) == (work.n_outputs, n_rows, 2):
            raise ValueError("The derivatives do not match the rows.")
        work.pairs, work.weighted = &derivatives[0, 0, 0], &weighted[0, 0, 0]
    sweep(team, draw_block, &work, n_rows, 1 + work.n_outputs)


cdef void draw_block(void* context, Py_ssize_t start, int count, int rank) noexcept nogil:
    cdef Drawing work = (<Drawing*>context)[0]
    cdef uint32_t ids[BLOCK]
    cdef float chances[BLOCK]
    cdef float factors[BLOCK]
    cdef uint8_t* drawn = work.drawn + start
    cdef float number
    cdef Py_ssize_t output, first, i
    for i in range(count):
        ids[i] = <uint32_t>(start + i) if work.ids == NULL else work.ids[start + i]
    for i in range(count):
        chances[i] = work.chances[
            0 if work.strata == NULL
            else min(<uint32_t>work.strata[start + i], <uint32_t>work.last_stratum)
        ]
    for i in range(count):
        number = <float><int32_t>(derive_key(work.key, ids[i]) >> 40) * <float>(1.0 / 16777216)
        drawn[i] = number < chances[i]
        factors[i] = <float>1 / (chances[i] if number < chances[i] else <float>1)
    for output in range(work.n_outputs):
        first = 2 * (output * work.n_rows + start)
        for i in range(count):
            work.weighted[first + 2 * i] = work.pairs[first + 2 * i] * factors[i]
            work.weighted[first + 2 * i + 1] = work.pairs[first + 2 * i + 1] * factors[i]
