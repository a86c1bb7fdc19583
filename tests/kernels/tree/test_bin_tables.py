import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reference.grower_problems import Problem

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.bin_tables import add_by_bin, sum_by_bin
from fastmargin._kernels.tree.features import Features


def features_of(problem, sparse=False):
    return Features(problem.coded(sparse), problem.bins.sizes, problem.is_categorical)


@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([1, 3, 64, 1001, 70_000]),
    chosen=st.lists(st.integers(0, 4), unique=True),
    sparse=st.booleans(),
    n_threads=st.integers(1, 3),
)
def test_sums_and_look_ups_are_numpys(seed, n_rows, chosen, sparse, n_threads):
    problem = Problem(seed, n_rows, [2, 256, 40, 700, 3], [2, 3])
    offsets, values = problem.bins.offsets, problem.pairs[:, 0].copy()
    given = features_of(problem, sparse), np.array(chosen, np.int32), offsets
    places = problem.codes + offsets[:-1, np.newaxis]
    table, expected = np.full((2, offsets[-1]), 7.0)
    for f in chosen:
        span = slice(*offsets[f : f + 2])
        expected[span] = np.bincount(places[f], values, offsets[-1])[span]
    sum_by_bin(*given, values, table, Team(n_threads))
    assert_array_equal(table, expected)
    scores = values.copy()
    add_by_bin(*given, table, scores, Team(n_threads))
    assert_array_equal(scores, values + table[places[chosen]].sum(axis=0))


@pytest.mark.parametrize(
    ("chosen", "n_rows", "n_bins"), [([2], 9, 7), ([-1], 9, 7), ([0], 8, 7), ([1], 9, 6)]
)
def test_what_does_not_fit_is_refused(chosen, n_rows, n_bins):
    problem = Problem(0, 9, [3, 4])
    given = features_of(problem), np.array(chosen, np.int32), problem.bins.offsets
    with pytest.raises(ValueError, match=r"no place|do not match"):
        sum_by_bin(*given, np.zeros(n_rows), np.zeros(n_bins), Team(1))
