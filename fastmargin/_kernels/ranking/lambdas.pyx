"""LambdaRank: the derivatives of a margin loss, summed over the weighted pairs of each query."""

from libc.stdint cimport uint64_t

from fastmargin._kernels.objectives.curve cimport Curve
from fastmargin._kernels.ranking.listed_pairs cimport LISTED_PAIRS_BYTES, listed_pairs
from fastmargin._kernels.ranking.pairs cimport Problem
from fastmargin._kernels.ranking.queries cimport Queries
from fastmargin._kernels.ranking.top_pairs cimport TOP_PAIRS_BYTES, top_pairs
from fastmargin._kernels.runtime.blocks cimport weights_of
from fastmargin._kernels.runtime.hashing cimport derive_key
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Team


def compiled_path():
    return COMPILED_PATH.decode()


def derivatives(
    Queries queries not None, Curve curve not None, const double[::1] scores,
    const double[::1] gains, const double[:, ::1] discounts, const double[::1] weight,
    double weight_scale, float[:, ::1] out not None, Team team not None, *,
    Py_ssize_t truncation, Py_ssize_t sampled_pairs, uint64_t seed, uint64_t round_number,
    bint newton, bint by_score_gap, double damping, double gradient_scale, double hessian_scale,
    const double[:, ::1] propensities=None, double[:, ::1] costs=None,
):
    """`discounts` is (2, ranks), a head's and a tail's, or None for the average precision's.

    `Problem` in pairs.pxd describes the rest.
    """
    cdef Problem work = Problem(
        &curve.shape, queries.by_row(scores), queries.by_row(gains), NULL, NULL, truncation,
        sampled_pairs, derive_key(seed, round_number), newton, by_score_gap, damping,
        gradient_scale, hessian_scale, weights_of(weight, weight_scale, queries.n_rows), NULL, 0,
        NULL, &out[0, 0],
    )
    if out.shape[0] != queries.n_rows or out.shape[1] != 2:
        raise ValueError("The derivatives must have the shape (rows, 2).")
    if truncation < 1 or sampled_pairs < 0:
        raise ValueError("The truncation must be positive, and the sampled pairs not negative.")
    if discounts is not None:
        if discounts.shape[0] != 2 or discounts.shape[1] < queries.starts[queries.n_rows > 0]:
            raise ValueError("There must be two discounts for each rank of the longest query.")
        work.leads, work.discounts = &discounts[0, 0], &discounts[1, 0]
    if propensities is not None:
        if costs is None or costs.shape[0] != queries.n_rows:
            raise ValueError("Propensities need costs for each row.")
        if propensities.shape[1] != 2 or costs.shape[1] != 2:
            raise ValueError("Propensities and costs must have two columns.")
        work.propensities, work.n_places = &propensities[0, 0], propensities.shape[0]
        work.costs = &costs[0, 0]
    if sampled_pairs or work.n_places:
        queries.run(team, listed_pairs, &work, LISTED_PAIRS_BYTES)
    else:
        queries.run(team, top_pairs, &work, TOP_PAIRS_BYTES)
