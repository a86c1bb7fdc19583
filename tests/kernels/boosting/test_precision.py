"""Rounding neither hides light rows behind heavy ones nor refuses a leaf right at a limit."""

import dataclasses
import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import splits
from reference.grower_problems import Problem, members_of

from fastmargin._kernels.boosting.grown import records
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

SEEDS = st.integers(0, 2**32 - 1)
POWERS = st.integers(24, 70)


def with_heavy_rows(seed, n_rows, tiers, sizes=(9, 17, 30), categorical=()):
    """Each tier is 40 rows in the same bins, whose gradients cancel. It has a factor for each."""
    problem = Problem(seed, n_rows, list(sizes), categorical)
    for number, factors in enumerate(tiers):
        rows = slice(40 * number, 40 * number + 40)
        problem.codes[:, rows] = problem.codes[:, [rows.start]]
        problem.pairs[rows] = np.tile([[1, 1], [-1, 1]], (20, 1)) * factors
    return problem


def assert_splits_are_best(problem, settings, share):
    nodes, members = members_of(problem, problem.grow(settings)[0])
    assert len(nodes) == 2 * settings.max_leaf_nodes - 1
    for node, rows in zip(nodes, members, strict=True):
        pairs = problem.pairs[rows]
        if node["left"]:
            best = splits.best_gain(problem.codes[:, rows], problem.is_categorical, pairs, settings)
            assert splits.gain(pairs, np.isin(rows, members[node["left"]]), settings) > share * best
            assert node["gain"] == pytest.approx(best, rel=2 * (1 - share))
        elif rows.min() >= 80:
            step = splits.step_and_score(*pairs.sum(axis=0), settings)[0]
            assert node["value"] == pytest.approx(settings.learning_rate * step, rel=1e-6)
            assert node["weight"] == pytest.approx(pairs[:, 1].sum(), rel=1e-6)


@given(SEEDS, st.integers(24, 44), st.sampled_from([0.0, 2.0]), st.booleans())
def test_huge_gradients_that_cancel_hide_no_split(vector_path, seed, power, penalty, two_tiers):
    tiers = [(2.0**power, 1), (2.0 ** (power // 2), 1)][: 1 + two_tiers]
    settings = TreeSettings(max_leaf_nodes=6, l1_regularization=penalty, l2_regularization=penalty)
    assert_splits_are_best(with_heavy_rows(seed, 900, tiers), settings, 0.9)


@given(SEEDS, POWERS)
def test_huge_weights_hide_no_split(vector_path, seed, power):
    problem = with_heavy_rows(seed, 900, [(0, 2.0**power)])
    assert_splits_are_best(problem, TreeSettings(max_leaf_nodes=6), 0.8)


@given(SEEDS, POWERS, st.sampled_from([None, np.array([0, 1, -1], np.int8)]))
def test_a_light_branch_grows_as_it_would_alone(seed, power, monotone):
    light, both = Problem(seed, 500, [3, 17, 30]), Problem(seed, 1000, [3, 17, 30])
    light.codes[0], light.codes[1:, :100] = 1, 1  # only the free feature can part the two halves
    both.codes[:, :500], both.pairs[:500] = light.codes, light.pairs
    both.codes[:, 500:], both.pairs[500:] = [[2], [1], [1]], (2.0**power, 1)
    alone = light.grow(TreeSettings(max_leaf_nodes=8, monotone=monotone))[1]
    beside = both.grow(TreeSettings(max_leaf_nodes=9, monotone=monotone))[1]
    np.testing.assert_allclose(beside[:500], alone, rtol=1e-6)


@given(SEEDS, st.booleans())
def test_any_grid_and_pool_refine_alike(seed, sampled):
    tiers = [(2.0**60, 2.0**60), (2.0**30, 1), (0, 2.0**35)]
    problem = with_heavy_rows(seed, 6000, tiers, [3, 256, 40, 700, 12, 90], [2, 3])
    settings = TreeSettings(max_leaf_nodes=70, seed=seed, depthwise=seed % 2 == 0)
    if sampled:
        settings = dataclasses.replace(settings, subsample=0.7, max_features_per_tree=0.6)
    tree, scores = problem.grow(settings)
    assert sampled or len(records(tree)) == 139
    layouts = [(3, [6], 0), (1, [0, 2, 6], 500), (2, [3, 6], 500), (1, [6], 6000)]
    for sparse, layout in itertools.product([False, True], layouts):
        with mock.patch.object(growers, "HISTOGRAM_BYTES", 0 if sparse else 2**30):
            other_tree, other_scores = problem.grow(settings, sparse, *layout)
        assert np.array_equal(records(other_tree), records(tree))
        assert np.array_equal(other_scores, scores)


def splits_off(n_few, n_rows, hessian, settings, seed=0):
    problem = Problem(0, n_rows, [3])
    few = np.random.default_rng(seed).permutation(n_rows) < n_few
    problem.codes[0], problem.pairs[:, 0], problem.pairs[:, 1] = 1 + few, few, hessian
    return len(records(problem.grow(settings)[0])) == 3


@pytest.mark.parametrize("n_rows", [100, 20_000])
@pytest.mark.parametrize("n_few", [1, 3, 20, 50])
@pytest.mark.parametrize("hessian", [1, 0.25, 0.16, 0.3, 7.7])
def test_a_leaf_right_at_either_limit_is_allowed(n_rows, n_few, hessian):
    by_rows = TreeSettings(min_samples_leaf=n_few, counts_by_hessian=True)
    by_weight = TreeSettings(min_samples_leaf=1, min_child_weight=n_few * hessian)
    for settings, seed in itertools.product([by_rows, by_weight], range(6)):
        assert splits_off(n_few, n_rows, hessian, settings, seed)
    excess = 1e-6 if hessian in (1, 0.25) else 0.005
    above = dataclasses.replace(by_weight, min_child_weight=n_few * hessian * (1 + excess))
    assert not splits_off(n_few, n_rows, hessian, above)


@pytest.mark.parametrize(("light", "allowed"), [(0.98, True), (0.96, False)])
def test_rows_counted_by_hessian_are_rounded_to_the_nearest(light, allowed):
    hessian = np.where(np.random.default_rng(0).permutation(1000) < 20, light, 1)
    assert splits_off(20, 1000, hessian, TreeSettings(counts_by_hessian=True)) == allowed
