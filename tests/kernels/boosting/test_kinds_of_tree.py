"""Sets of levels by every rule, smoothing, factors and monotone methods against their reference."""

import dataclasses
import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st
from reference import splits
from reference.grower_problems import Problem, members_of
from reference.tree_kinds import Replay

from fastmargin._kernels.boosting.grown import flatten, leaf_count, records, set_leaf_steps
from fastmargin._kernels.routing.router import Router
from fastmargin._kernels.runtime.team import Team
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

SEEDS = st.integers(0, 2**32 - 1)
RULES = ["native", "lightgbm", "xgboost", "sklearn"]
LIMITS = {
    "min_samples_leaf": st.integers(1, 20),
    "min_child_weight": st.sampled_from([0.0, 3.0]),
    "min_split_gain": st.sampled_from([0.0, 1.0]),
    "l1_regularization": st.sampled_from([0.0, 0.0, 1.0]),
    "l2_regularization": st.sampled_from([0.0, 3.0]),
    "max_step": st.sampled_from([np.inf, np.inf, 1.5]),
}
GUARDS = st.builds(
    TreeSettings,
    **LIMITS,
    max_leaf_nodes=st.integers(2, 4),
    category_smoothing=st.sampled_from([0.0, 3.0, 10.0]),
    category_l2=st.sampled_from([0.0, 7.0]),
    min_samples_category=st.sampled_from([1, 15, 60]),
    max_categories_in_split=st.sampled_from([1, 5, 32, 1000]),
    max_categories_one_hot=st.sampled_from([0, 4, 12]),
)
KINDS = st.builds(
    TreeSettings,
    **LIMITS,
    max_leaf_nodes=st.integers(2, 12),
    path_smoothing=st.sampled_from([0.0, 30.0]),
    feature_gain_factors=st.sampled_from([None, np.array([0.3, 2, 1, 0.6]), np.arange(4.0)]),
    monotone=st.sampled_from([None, np.int8([1, -1, 0, 0]), np.int8([1, 1, -1, 0])]),
    monotonic_method=st.sampled_from(["basic", "intermediate"]),
    monotonic_penalty=st.sampled_from([0.0, 0.5, 2.5]),
)


def assert_follows_the_reference(problem, settings, sparse=False):
    tree, scores = problem.grow(settings, sparse)
    replay = Replay(problem, tree, settings)
    nodes, best = replay.nodes, {}

    def best_of_any_leaf():
        for key in {(leaf, replay.bounds[leaf]) for leaf in replay.leaves} - best.keys():
            best[key] = replay.best_gain(key[0])
        return max(best[leaf, replay.bounds[leaf]] for leaf in replay.leaves)

    for node in sorted(np.flatnonzero(nodes["left"]), key=lambda i: nodes["left"][i]):
        assert nodes["gain"][node] == pytest.approx(best_of_any_leaf(), 1e-4, 1e-4)
        assert nodes["gain"][node] == pytest.approx(replay.split(node), 1e-4, 1e-4)
    assert len(replay.leaves) == settings.max_leaf_nodes or best_of_any_leaf() < 1e-3
    for leaf in replay.leaves:
        expected = settings.learning_rate * replay.steps[leaf]
        assert scores[replay.members[leaf]] == pytest.approx(expected, 1e-6, 1e-9)


@pytest.mark.parametrize("rule", RULES)
@effort(max_examples=8)
@given(SEEDS, GUARDS, st.sampled_from([12, 30, 170]), st.booleans())
def test_each_rule_finds_the_best_of_its_sets(rule, seed, settings, size, sparse):
    problem = Problem(seed, 2000 if size > 99 else 400, [size, 4, 7], categorical=[0, 1])
    assert_follows_the_reference(problem, dataclasses.replace(settings, category_rule=rule), sparse)


@pytest.mark.parametrize("n_values", [3, 40, 10**6])
@pytest.mark.parametrize(("size", "most"), [(130, 32), (257, 64), (1500, 32), (1500, 70)])
def test_the_ends_of_many_levels_come_in_order(vector_path, size, most, n_values):
    problem = Problem(size, 12 * size, [size + 1], categorical=[0])
    problem.codes[0] = 1 + np.arange(12 * size) % size
    steps = problem.rng.integers(n_values, size=size + 1) % 999 / 16
    settings = TreeSettings(
        max_leaf_nodes=2,
        category_rule="lightgbm",
        min_samples_category=12 * most,
        max_categories_in_split=most,
    )
    for signed in (steps, -steps):
        problem.pairs[:] = np.column_stack([signed[problem.codes[0]], np.ones(12 * size)])
        tree, order = problem.grow(settings)[0], np.sort(signed[1:])
        found = splits.sets_of(tree)
        assert len(set(found)) == most
        assert list(signed[found]) in (list(order[:most]), list(order[::-1][:most]))


@pytest.mark.parametrize("size", [8, 40, 100])
def test_the_native_guards_adapt_to_the_column(vector_path, size):
    problem = Problem(size, 1500, [size, 5], categorical=[0])
    assert_follows_the_reference(problem, TreeSettings(max_leaf_nodes=4))


@effort(max_examples=15)
@given(SEEDS, KINDS, st.booleans())
def test_smoothing_factors_and_bounds_follow_the_reference(vector_path, seed, settings, sparse):
    assert_follows_the_reference(Problem(seed, 300, [6, 9, 5, 4], [3]), settings, sparse)


def test_path_smoothing_can_count_rows_by_their_hessian():
    problem = Problem(0, 500, [6, 9])
    problem.pairs[problem.codes[0] > 2, 1] *= 4
    settings = TreeSettings(
        max_leaf_nodes=6, min_samples_leaf=1, path_smoothing=40, counts_by_hessian=True
    )
    assert_follows_the_reference(problem, settings)


@pytest.mark.parametrize(("size", "sparse"), [(200, False), (900, False), (900, True)])
def test_long_sets_are_kept_routed_and_flattened(vector_path, size, sparse):
    problem = Problem(size, 20_000, [size, size, 9], categorical=[0, 1])
    settings = TreeSettings(max_categories_in_split=10**12, subsample=0.8, max_leaf_nodes=40)
    tree, scores = problem.grow(settings, sparse, 2, [1, 3])
    nodes, members = members_of(problem, tree)
    assert (nodes["rule"]["n_levels"] > 32).sum() > 2
    routed, fields = np.zeros((1, 20_000)), flatten([tree], problem.bins)
    Router(problem.features, Team(2)).add([tree], [0], routed)
    assert np.array_equal(routed[0], scores)
    sets = splits.sets_of(tree)
    for index, (node, rows) in enumerate(zip(nodes, members, strict=True)):
        assert node["left"] or (scores[rows] == node["value"]).all()
        levels = fields["levels"][slice(*fields["level_starts"][index : index + 2])]
        assert list(levels + 1) == sorted(set(splits.levels_of(node["rule"], sets)) - {0})


@pytest.mark.parametrize("rule", RULES)
@effort(max_examples=6)
@given(SEEDS, st.booleans(), st.sampled_from([1, 8]))
def test_any_grid_and_pool_grow_the_same_kind_of_tree(rule, seed, random_cuts, spread):
    problem = Problem(seed, 5000, [3, 256, 140, 700, 12, 90], categorical=[2, 3])
    problem.pairs *= problem.rng.lognormal(0, spread, size=(5000, 1))
    settings = TreeSettings(
        max_leaf_nodes=40,
        seed=seed,
        max_features=0.7,
        monotone=np.int8([1, -1, 0, 0, 0, 1]),
        random_cuts=random_cuts,
        path_smoothing=5,
        feature_weights=np.arange(1.0, 7),
        feature_gain_factors=np.array([1, 3, 0.3, 0.1, 2, 1]),
        monotonic_method="intermediate",
        monotonic_penalty=0.5,
        category_rule=rule,
        max_categories_in_split=90,
    )
    tree, scores = problem.grow(settings)
    layouts = [(3, [6], 0), (1, [0, 3, 6], 500), (2, [3, 6], 5000)]
    for sparse, layout in itertools.product([False, True], layouts):
        with mock.patch.object(growers, "HISTOGRAM_BYTES", 0 if sparse else 2**30):
            other_tree, other_scores = problem.grow(settings, sparse, *layout)
        assert np.array_equal(records(other_tree), records(tree))
        assert np.array_equal(other_scores, scores)


@pytest.mark.parametrize("method", ["basic", "intermediate"])
@given(SEEDS, st.booleans(), st.sampled_from([0, 20]), st.sampled_from([0, 6]))
def test_trees_are_monotone_whatever_their_leaves_get(method, seed, random_cuts, smoothing, spread):
    sizes, trends = [9, 8, 7, 7], np.int8([1, -1, 0, 0])
    problem = Problem(seed, 3000, sizes, categorical=[3])
    problem.pairs[:, 0] += (problem.codes[1] - problem.codes[0]) / 5
    problem.pairs *= problem.rng.lognormal(0, spread, size=(3000, 1))
    settings = TreeSettings(
        max_leaf_nodes=100,
        min_samples_leaf=2,
        monotone=trends,
        monotonic_method=method,
        random_cuts=random_cuts,
        path_smoothing=smoothing,
        seed=seed,
    )
    tree, grid = problem.grow(settings)[0], np.indices(sizes).reshape(4, -1)
    for _ in range(2):
        values = np.empty(grid.shape[1])
        rows = np.arange(len(values))
        members = splits.rows_of_nodes(records(tree), grid, rows, splits.sets_of(tree))
        for node, rows in zip(records(tree), members, strict=True):
            values[rows] = node["value"]
        assert (np.diff(values.reshape(sizes)[1:], axis=0) >= 0).all()
        assert (np.diff(values.reshape(sizes)[:, 1:], axis=1) <= 0).all()
        set_leaf_steps(tree, problem.rng.normal(0, 9, leaf_count(tree)), np.inf, 1.0)


def stumps(problem, n_trees, **options):
    each = (TreeSettings(max_leaf_nodes=2, seed=seed, **options) for seed in range(n_trees))
    return [problem.grow(settings)[0] for settings in each]


def roots(problem, n_trees, **options):
    return np.array([records(tree)["rule"][0] for tree in stumps(problem, n_trees, **options)])


def test_random_cuts_are_uniform_and_have_a_seed_of_their_own():
    problem = Problem(0, 400, [6])
    problem.codes[0] = np.maximum(problem.codes[0], 1)
    problem.pairs[:, 0] = problem.codes[0] * problem.pairs[:, 1]
    cuts = roots(problem, 200, random_cuts=True)["last_left_bin"]
    assert np.bincount(cuts) == pytest.approx([0, 50, 50, 50, 50], rel=0.4)
    assert (roots(problem, 20, random_cuts=True, cut_seed=1)["last_left_bin"] != cuts[:20]).any()


@pytest.mark.parametrize("rule", RULES)
def test_random_cuts_of_levels_are_starts_of_their_order(rule):
    problem = Problem(0, 2000, [11], categorical=[0])
    problem.codes[0] = 1 + np.arange(2000) % 10
    problem.pairs[:] = np.column_stack([problem.codes[0] - 5.5, np.ones(2000)])
    trees = stumps(problem, 40, random_cuts=True, category_rule=rule, category_l2=0)
    sets = [splits.sets_of(tree).astype(int) for tree in trees]
    assert set(map(len, sets)) >= {1, 2, 3, 4, 5}
    for found in sets:
        assert (abs(np.diff(found)) == 1).all()
        assert found[0] in (1, 10)


def test_random_cuts_try_one_level_of_a_few():
    problem = Problem(0, 400, [4], categorical=[0])
    problem.codes[0] = 1 + np.arange(400) % 3
    problem.pairs[:, 0] = problem.codes[0] ** 2
    assert {splits.sets_of(tree)[0] for tree in stumps(problem, 30, random_cuts=True)} == {1, 2, 3}


@given(SEEDS, st.booleans())
def test_a_random_cut_gains_what_it_says(seed, sparse):
    problem = Problem(seed, 600, [2, 9, 30, 20], categorical=[3])
    settings = TreeSettings(random_cuts=True, seed=seed, min_samples_leaf=5)
    replay = Replay(problem, problem.grow(settings, sparse)[0], settings)
    for node in np.flatnonzero(replay.nodes["left"]):
        assert replay.nodes["gain"][node] == pytest.approx(replay.split(node), 1e-4, 1e-4)


@pytest.mark.parametrize(
    "draw", ["max_features", "max_features_per_level", "max_features_per_tree"]
)
def test_features_are_drawn_by_their_weights(draw):
    problem, weights = Problem(0, 200, [5] * 4), np.array([6.0, 0, 3, 1])
    problem.pairs[:, 0] = problem.codes.sum(axis=0)
    drawn = roots(problem, 200, feature_weights=weights * 1e300, **{draw: 0.25})["feature"]
    assert np.bincount(drawn) / 200 == pytest.approx(weights / 10, abs=0.08)
    assert 1 not in drawn
