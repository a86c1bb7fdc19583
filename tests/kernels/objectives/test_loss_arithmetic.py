import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_array_max_ulp
from reference.losses import weighted_quantile

from fastmargin._data.sums import exact_sum
from fastmargin._data.targets import Targets
from fastmargin._kernels.objectives import (
    class_losses,
    loss_functions,
    pointwise_metrics,
    regression_losses,
)
from fastmargin._kernels.objectives.curve import Curve, Family
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.targets import WeightedTargets


@pytest.mark.parametrize(
    "kernel", [class_losses, loss_functions, pointwise_metrics, regression_losses]
)
def test_the_chosen_path_is_the_compiled_one(kernel, vector_path):
    assert paths.fastest(kernel).compiled_path() == vector_path


def test_exp_and_log_are_accurate_and_the_same_on_every_path(vector_path):
    rng, kernel = np.random.default_rng(0), paths.fastest(loss_functions)
    x = np.concatenate([rng.uniform(-746, 709, 20_000), rng.normal(0, 1, 20_000)])
    positive = np.exp(x[x > -744])
    assert_array_max_ulp(kernel.exp(x), np.exp(x), 3)
    assert_array_max_ulp(kernel.log(positive), np.log(positive), 3)
    assert_array_equal(kernel.exp(x), loss_functions.exp(x))
    assert_array_equal(kernel.log(positive), loss_functions.log(positive))
    assert_array_equal(kernel.exp([0, -np.inf, 710, np.nan]), [1, 0, np.inf, np.nan])
    assert_array_equal(kernel.log([1, 0, -1, np.inf]), [0, -np.inf, np.nan, np.inf])


@settings(max_examples=200)
@given(st.lists(st.floats(-1e306, 1e306), max_size=20))
def test_a_sum_is_correctly_rounded(values):
    assert exact_sum(np.array(values), None, Team(1), LOCAL) == float(sum(map(Fraction, values)))


@pytest.mark.parametrize("largest", [2.0**-1000, 2.0**-820, 1, 2.0**976, 2.0**1000])
@pytest.mark.parametrize("doublings", [0, 40, 60, 200])
def test_terms_that_cancel_leave_the_least_of_them(largest, doublings):
    rng = np.random.default_rng(doublings)
    terms = np.r_[2 - 2.0**-52, rng.uniform(1, 2, 600) / 2 ** rng.uniform(0, doublings, 600)]
    terms = np.sort(terms * largest)
    values = np.r_[rng.permutation(terms), -terms[1:]]
    assert exact_sum(values, None, Team(1), LOCAL) == terms[0]


def test_sums_on_threads_and_at_the_ends_of_the_range():
    values, weight = np.random.default_rng(0).lognormal(0, 30, (2, 20_000))
    team = Team(3)
    assert exact_sum(-values, weight, team, LOCAL) == -math.fsum(values * weight)
    assert team.last_size == 3
    heavy = WeightedTargets(Targets(np.zeros(8), np.full(8, 2.0**1000)), team)
    assert heavy.mean(np.full(8, 1e308)) == 1e308
    assert exact_sum(np.array([1, -np.inf]), None, team, LOCAL) == -np.inf
    assert np.isnan(exact_sum(np.array([np.inf, -np.inf]), None, team, LOCAL))


@settings(max_examples=60)
@given(
    rows=st.sampled_from([0, 1, 2, 40, 13_000]),
    n_leaves=st.sampled_from([1, 5, 31, 1500]),
    level=st.sampled_from([0.01, 0.25, 0.5, 0.9]),
    kind=st.sampled_from(["normal", "ties", "wide"]),
    weighted=st.booleans(),
)
def test_leaf_quantiles(rows, n_leaves, level, kind, weighted):
    rng = np.random.default_rng(rows + n_leaves)
    y = rng.normal(size=rows)
    y = {"normal": y, "ties": y.round(), "wide": y * 10 ** rng.uniform(-300, 300, rows)}[kind]
    leaf = rng.integers(0, n_leaves + 1, rows).astype(np.uint16)
    weight = rng.integers(1, 9, rows) * 2.0 ** (leaf % 3 * 200.0) if weighted else np.ones(rows)
    targets = Targets(y, weight if weighted else None)
    got = WeightedTargets(targets, Team(3)).leaf_quantiles(level, -y, leaf, n_leaves)
    members = [leaf == index for index in range(n_leaves)]
    assert_array_equal(got, [weighted_quantile(2 * y[m], weight[m], level) for m in members])


@pytest.mark.parametrize("shape", [(1, 7, 4), (5, 6, 4), (5, 7, 3), (9000, 7, 4)])
def test_a_curve_refuses_a_table_of_the_wrong_shape(shape):
    with pytest.raises(ValueError, match="shape"):
        Curve(Family.TABLE, 1, np.zeros(shape))
