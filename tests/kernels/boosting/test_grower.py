"""The grower against an exhaustive search: its histograms, scans, partitions and leaves."""

import dataclasses
import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import splits
from reference.grower_problems import Problem, assert_leaves_match, members_of

from fastmargin._kernels.boosting.grown import records, set_leaf_steps
from fastmargin._kernels.boosting.histogram import bundles
from fastmargin._kernels.routing.router import Router
from fastmargin._kernels.runtime.team import Team
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

SEEDS = st.integers(0, 2**32 - 1)


SETTINGS = st.builds(
    TreeSettings,
    max_leaf_nodes=st.integers(2, 9),
    min_samples_leaf=st.integers(1, 30),
    min_child_weight=st.sampled_from([0.0, 6.0]),
    min_split_gain=st.sampled_from([0.0, 2.0]),
    l1_regularization=st.sampled_from([0.0, 0.0, 2.0]),
    l2_regularization=st.sampled_from([0.0, 3.0]),
    max_step=st.sampled_from([np.inf, np.inf, 0.7]),
)


@given(SEEDS, st.integers(1, 300), SETTINGS, st.booleans())
def test_each_split_is_the_best_of_any_leaf(vector_path, seed, n_rows, settings, sparse):
    problem = Problem(seed, n_rows, [2, 9, 17, 5, 30], categorical=[3])
    tree, scores = problem.grow(settings, sparse)
    nodes, members = members_of(problem, tree)
    best = [
        splits.best_gain(problem.codes[:, m], problem.is_categorical, problem.pairs[m], settings)
        for m in members
    ]
    leaves = {0}
    for index in sorted(np.flatnonzero(nodes["left"]), key=lambda i: nodes["left"][i]):
        rows, left = members[index], nodes["left"][index]
        gain = splits.gain(problem.pairs[rows], np.isin(rows, members[left]), settings)
        assert gain > settings.min_split_gain
        assert gain == pytest.approx(max(best[leaf] for leaf in leaves), 1e-4, 1e-5)
        assert gain == pytest.approx(nodes["gain"][index], 1e-4, 1e-5)
        leaves ^= {index, left, left + 1}
    if len(leaves) < settings.max_leaf_nodes:
        assert max(best[leaf] for leaf in leaves) < settings.min_split_gain + 1e-4
    assert_leaves_match(problem, tree, scores, settings)


@given(SEEDS, st.integers(20, 1500), SETTINGS, st.sampled_from([1, 2]))
def test_small_nodes_split_as_in_whole_histograms(vector_path, seed, n_rows, settings, n_shards):
    problem = Problem(seed, n_rows, [256, 9, 100, 200, 61, 256], categorical=[3])
    settings = dataclasses.replace(settings, max_leaf_nodes=200, min_samples_leaf=1)
    whole, _ = problem.grow(settings)
    compact, _ = problem.grow(settings, n_shards=n_shards, least_kept=100)
    assert np.array_equal(records(compact), records(whole))


@pytest.mark.parametrize("n_features", [*range(1, 20), 33, 70])
def test_every_slab_width_counts_every_feature(vector_path, n_features):
    problem = Problem(n_features, 400, [7] * n_features)
    settings = TreeSettings(max_leaf_nodes=2)
    for feature, column in enumerate(problem.codes):
        problem.pairs[:, 0] = column > 3
        assert records(problem.grow(settings)[0])["rule"]["feature"][0] == feature


@pytest.mark.parametrize("sparse", [False, True])
def test_batches_that_would_overflow_a_cell_are_cut(vector_path, sparse):
    problem = Problem(0, 30_000, [3, 300, 20])
    problem.pairs[:3000] *= 64  # most of the sum, all within one batch
    problem.codes[0, :3000], problem.pairs[:3000, 0] = 1, 64
    settings = TreeSettings(max_leaf_nodes=2)
    tree, scores = problem.grow(settings, sparse)
    best = splits.best_gain(problem.codes, problem.is_categorical, problem.pairs, settings)
    assert records(tree)["gain"][0] == pytest.approx(best, rel=1e-4)
    assert_leaves_match(problem, tree, scores, settings)


def test_rounding_keeps_the_signal_of_rows_below_one_unit(vector_path):
    problem = Problem(0, 200_000, [4, 3])
    problem.codes[1] = 1
    problem.pairs[:] = np.column_stack([np.where(problem.codes[0] > 2, 1, -1), np.ones(200_000)])
    problem.codes[1, 0], problem.pairs[0, 0] = 2, 2.0**25  # makes every other row half a unit
    nodes = records(problem.grow(TreeSettings(max_leaf_nodes=3, min_samples_leaf=1))[0])
    assert (nodes["rule"]["feature"][1], nodes["rule"]["last_left_bin"][1]) == (0, 2)
    assert nodes["gain"][1] == pytest.approx(200_000 * problem.pairs[1:, 0].var(), rel=0.05)


def test_rows_can_be_counted_by_their_hessian_too():
    problem = Problem(0, 1000, [11])
    problem.codes[0] = 1 + np.arange(1000) // 100
    problem.pairs[:] = 0, 1
    problem.pairs[:100] = 1, 1 / 16  # a hundred rows, with the Hessian of seven average ones
    for by_hessian, n_left in [(False, 100), (True, 200)]:
        settings = TreeSettings(max_leaf_nodes=2, counts_by_hessian=by_hessian)
        assert records(problem.grow(settings)[0])["count"][1] == n_left


def test_rounding_noise_alone_is_not_split():
    problem = Problem(0, 5000, [50, 50])
    problem.pairs[:] = 0.3, 0.7
    assert len(records(problem.grow(TreeSettings())[0])) == 1


@pytest.mark.parametrize("l1", [0.0, 0.01])
@pytest.mark.parametrize("categorical", [(), (0, 1)])
def test_the_error_of_floats_alone_is_not_split(vector_path, categorical, l1):
    """These derivatives need no rounding, and so few rows leave each of them many bits."""
    settings = TreeSettings(min_samples_leaf=1, l2_regularization=0, l1_regularization=l1)
    settings = dataclasses.replace(settings, min_child_weight=0, category_l2=0)
    for seed in range(60):
        problem = Problem(seed, 5 + 3 * seed, [50, 4], categorical)
        step = problem.rng.integers(1, 999) / problem.rng.choice([1, 7, 13])
        problem.pairs[:, 1] = problem.pairs[:, 1] if seed % 2 else 1
        problem.pairs[:, 0] = step * problem.pairs[:, 1]
        assert len(records(problem.grow(settings)[0])) == 1


def test_a_small_gain_beside_a_large_step_is_split(vector_path):
    problem = Problem(0, 200, [9])
    problem.pairs[:] = np.column_stack([1 + (problem.codes[0] > 4) / 2**15, np.ones(200)])
    settings = TreeSettings(l2_regularization=0, min_child_weight=0)
    nodes = records(problem.grow(settings)[0])
    assert (len(nodes), nodes["rule"]["last_left_bin"][0]) == (3, 4)


@pytest.mark.parametrize("share", [1.0, 0.3])
@pytest.mark.parametrize("n_wide", [1, 2, 8, 9, 19])
def test_wide_features_are_counted_like_sparse_rows(vector_path, n_wide, share):
    problem = Problem(n_wide, 10_000, [5, *range(300, 300 + 9 * n_wide, 9), 20], categorical=[1])
    settings = TreeSettings(max_leaf_nodes=12, max_features_per_tree=share, seed=n_wide)
    expected = records(problem.grow(settings, True)[0])
    for layout in [(1, None, 10_000), (2, [2, n_wide + 2])]:
        tree = problem.grow(settings, False, *layout)[0]
        assert np.array_equal(records(tree), expected)


def test_missing_against_the_rest_keeps_every_value_together(vector_path):
    for seed in range(40):
        problem = Problem(seed, 99, [8, 8])
        problem.codes[0, :30], problem.codes[0, 30:] = 0, problem.rng.integers(1, 6, 69)
        problem.pairs[:30, 0] += 9
        rule = records(problem.grow(TreeSettings(max_leaf_nodes=2))[0])["rule"][0]
        assert (rule["feature"], rule["last_left_bin"], rule["missing_left"]) == (0, 7, 0)


@pytest.mark.parametrize("n_levels", [6, 40, 60, 1500])
def test_a_set_of_levels_is_found(vector_path, n_levels):
    problem = Problem(n_levels, 60_000, [n_levels, 9], categorical=[0])
    chosen = problem.rng.choice(np.arange(1, n_levels), min(n_levels // 3, 25), replace=False)
    for sign in (-1, 1):
        problem.pairs[:, 0] = sign * np.isin(problem.codes[0], chosen)
        found = set(splits.sets_of(problem.grow(TreeSettings(max_leaf_nodes=2))[0]))
        assert len(found ^ set(chosen)) <= (2 if n_levels > 600 else 0)  # cuts are some rows apart


@given(SEEDS, st.booleans())
def test_any_grid_layout_and_pool_grow_the_same_tree(seed, constrained):
    problem = Problem(seed, 6000, [3, 256, 40, 700, 12, 90], categorical=[2, 3])
    problem.pairs *= problem.rng.lognormal(size=problem.pairs.shape)
    settings = TreeSettings(max_leaf_nodes=20, seed=seed)
    if constrained:
        monotone = np.array([1, -1, 0, 0, 0, 1], np.int8)
        settings = dataclasses.replace(settings, subsample=0.7, max_features=0.6, monotone=monotone)
    tree, scores = problem.grow(settings)
    layouts = [(3, [6], 0), (1, [0, 2, 6], 500), (2, [3, 6], 500), (1, [6], 6000)]
    for sparse, layout in itertools.product([False, True], layouts):
        with mock.patch.object(growers, "HISTOGRAM_BYTES", 0 if sparse else 2**30):
            other_tree, other_scores = problem.grow(settings, sparse, *layout)
        assert np.array_equal(records(other_tree), records(tree))
        assert np.array_equal(other_scores, scores)


@given(SEEDS, st.booleans())
def test_rows_left_out_and_routed_rows_get_their_leaves(seed, sparse):
    problem = Problem(seed, 5000, [30, 400, 20], categorical=[2])
    tree, scores = problem.grow(TreeSettings(subsample=0.5, seed=seed), sparse)
    nodes, members = members_of(problem, tree)
    assert 2300 < nodes["count"][0] < 2700
    steps, routed = problem.rng.normal(size=31), np.zeros(5000)
    grown_values = nodes["value"].copy()
    set_leaf_steps(tree, steps, 1.0, 0.5)
    Router(problem.features, Team(2)).add([tree], [0], routed[None])
    for index in np.flatnonzero(nodes["left"] == 0):
        assert (scores[members[index]] == grown_values[index]).all()
        assert (routed[members[index]] == 0.5 * np.clip(steps[nodes["leaf"][index]], -1, 1)).all()


@pytest.mark.parametrize("n_features", [*range(1, 18), 27, 40])
def test_children_of_every_slab_width_are_counted_like_sparse_rows(vector_path, n_features):
    problem = Problem(n_features, 700, [140] * n_features)
    dense, sparse = (problem.grow(TreeSettings(), sparse)[0] for sparse in (False, True))
    assert np.array_equal(records(dense), records(sparse))


@given(SEEDS, st.integers(1, 3000), st.sampled_from([3, 256, 257, 900]), st.booleans())
def test_masks_and_lists_send_each_row_to_its_leaf(vector_path, seed, n_rows, size, categorical):
    problem = Problem(seed, n_rows, [size, size], categorical=[0, 1] if categorical else [])
    problem.codes[:, problem.rng.random(n_rows) < 0.1] = 0
    settings = TreeSettings(max_leaf_nodes=60, min_samples_leaf=1)
    for n_shards, block_ends in [(1, [2]), (2, [1, 2])]:
        tree, scores = problem.grow(settings, False, n_shards, block_ends)
        assert_leaves_match(problem, tree, scores, settings)


@given(SEEDS, st.sampled_from([0.03, 0.3, 0.8]))
def test_a_tree_that_counts_only_its_features_is_the_tree_of_those_alone(vector_path, seed, share):
    sizes = [140] * 20 + [3] * 8 + [400, 300]
    problem = Problem(seed, 3000, sizes, categorical=[21, 29])
    settings = TreeSettings(max_leaf_nodes=12, max_features_per_tree=share, seed=seed)
    tree, scores = problem.grow(settings)
    for sparse, layout in [(True, (1, [30])), (False, (3, [30])), (False, (1, [9, 30], 3000))]:
        assert np.array_equal(problem.grow(settings, sparse, *layout)[1], scores)
    nodes = records(tree)
    used = np.unique(nodes["rule"]["feature"][nodes["left"] > 0])
    assert len(used) <= round(share * len(sizes))
    problem.codes[np.setdiff1d(np.arange(len(sizes)), used)] = 1
    assert np.array_equal(problem.grow(TreeSettings(max_leaf_nodes=12, seed=seed))[1], scores)


def test_a_child_that_would_overflow_a_cell_is_cut(vector_path):
    problem = Problem(0, 30_000, [3, 200, 20])
    heavy = problem.rng.permutation(30_000)[:3000]
    problem.codes[0], problem.pairs[heavy] = 2, 64 * problem.pairs[heavy]
    problem.codes[0, heavy], problem.pairs[heavy, 0] = 1, problem.pairs[heavy, 0] + 256
    settings = TreeSettings(max_leaf_nodes=3)
    nodes, members = members_of(problem, problem.grow(settings)[0])
    assert len(members[1]) == 3000
    rows, kinds = members[1], problem.is_categorical
    best = splits.best_gain(problem.codes[:, rows], kinds, problem.pairs[rows], settings)
    assert nodes["gain"][1] == pytest.approx(best, rel=1e-3)


def test_a_tie_goes_to_the_first_feature_even_if_it_is_counted_last(vector_path):
    problem = Problem(0, 2000, [300, 200])  # wide features are counted after narrow ones
    problem.codes[0] = problem.codes[1]
    nodes = records(problem.grow(TreeSettings())[0])
    assert set(nodes["rule"]["feature"][nodes["left"] > 0]) == {0}


def test_a_gradient_that_is_not_finite_is_reported():
    problem = Problem(0, 100, [5])
    problem.pairs[7, 0] = np.nan
    with pytest.raises(FloatingPointError, match="diverged"):
        problem.grow(TreeSettings(), n_shards=2)


@given(SEEDS)
def test_bundled_columns_give_the_tree_of_separate_ones(vector_path, seed):
    problem = Problem(seed, 9000, [3] * 30 + [4, 6, 20, 20, 100], categorical=[31])
    problem.codes[:25] = 1 + (problem.rng.integers(25, size=9000) == np.arange(25)[:, None])
    problem.codes[33] = 19 - problem.codes[32]
    problem.pairs[:, 0] += problem.codes[3] - problem.codes[20]
    packed = bundles.pack(list(range(35)), problem.coded(False).codes, problem.bins.sizes.tolist())
    assert len(packed) <= 5
    for bundle in packed:
        assert np.array_equal(bundle.combinations[bundle.codes].T, problem.codes[bundle.features])
    dense, sparse = (problem.grow(TreeSettings(), sparse)[0] for sparse in (False, True))
    assert np.array_equal(records(dense), records(sparse))


@given(SEEDS, st.integers(1, 3000), st.sampled_from([0, 0.02, 0.6]), st.booleans())
def test_a_tree_sees_only_the_flagged_rows_and_scores_all(vector_path, seed, n_rows, share, sparse):
    problem = Problem(seed, n_rows, [30, 400, 20], categorical=[2])
    seen = (problem.rng.random(n_rows) < share) * problem.rng.integers(1, 256, n_rows, np.uint8)
    tree, scores = problem.grow(TreeSettings(min_samples_leaf=3), sparse, 2, [1, 3], seen=seen)
    for node, rows in zip(*members_of(problem, tree), strict=True):
        assert node["count"] == np.count_nonzero(seen[rows])
        assert node["weight"] == pytest.approx(problem.pairs[rows, 1] @ (seen[rows] > 0))
        assert node["left"] or (scores[rows] == node["value"]).all()


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("limit", [{"max_depth": 7}, {"min_samples_leaf": 60}])
def test_growing_depth_first_changes_no_byte(depthwise, limit):
    problem = Problem(0, 9000, [200, 9, 300, 40], categorical=[2])
    settings = TreeSettings(
        max_leaf_nodes=None, depthwise=depthwise, subsample=0.9, max_categories_in_split=99, **limit
    )
    assert settings.is_order_free(9000)
    tree, scores = problem.grow(settings, n_shards=2)
    with mock.patch.object(TreeSettings, "is_order_free", return_value=False):
        in_order, same_scores = problem.grow(settings)
    assert tree == in_order
    assert (scores == same_scores).all()
