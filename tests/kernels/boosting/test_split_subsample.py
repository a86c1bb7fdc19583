"""Trees whose splits a sample chose, against sums over all rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import splits
from reference.grower_problems import Problem, assert_leaves_match, members_of

from fastmargin import FastMarginRegressor
from fastmargin._kernels.boosting.grown import records
from fastmargin._training.settings import TreeSettings
from fastmargin.compat import lightgbm, xgboost

KINDS = ("bytes", "mixed", "sparse")
SETTINGS = st.builds(
    TreeSettings,
    split_subsample=st.sampled_from([0.001, 0.2, 0.6]),
    max_leaf_nodes=st.sampled_from([2, 9, 70, None]),
    depthwise=st.booleans(),
    min_samples_leaf=st.integers(1, 30),
    min_child_weight=st.sampled_from([0.0, 6.0]),
    min_split_gain=st.sampled_from([0.0, 2.0]),
    l1_regularization=st.sampled_from([0.0, 2.0]),
    l2_regularization=st.sampled_from([0.0, 3.0]),
    max_step=st.sampled_from([np.inf, 0.7]),
)


@given(st.integers(0, 2**32 - 1), st.integers(1, 900), SETTINGS, st.sampled_from(KINDS))
def test_values_gains_and_limits_are_those_of_all_rows(vector_path, seed, n_rows, settings, kind):
    columns = ([2, 9, 256, 30], []) if kind == "bytes" else ([2, 9, 300, 5, 30], [3])
    problem = Problem(seed, n_rows, *columns)
    tree, scores = problem.grow(settings, kind == "sparse")
    assert_leaves_match(problem, tree, scores, settings)
    nodes, members = members_of(problem, tree)
    assert sorted(nodes["leaf"][nodes["left"] == 0]) == list(range((len(nodes) + 1) // 2))
    assert len(nodes) < 2 * settings.most_leaves(n_rows)
    assert (nodes["depth"][1:] == nodes["depth"][nodes["parent"][1:]] + 1).all()
    assert (nodes["weight"][1:] >= settings.min_child_weight).all()
    for node, rows in zip(nodes, members, strict=True):
        if node["left"]:
            sides = members[node["left"]], members[node["left"] + 1], rows
            left, right, both = (
                splits.step_and_score(*problem.pairs[side].sum(axis=0), settings)[1]
                for side in sides
            )
            assert node["gain"] == pytest.approx(max(left + right - both, 0), 1e-6, 1e-6)
            assert node["gain"] >= settings.min_split_gain


@pytest.mark.parametrize("sparse", [False, True])
def test_runs_of_rows_and_long_sets_give_one_tree_on_any_grid(vector_path, sparse):
    problem = Problem(0, 70_001, [200, 9, 300, 40], categorical=[2])
    settings = TreeSettings(split_subsample=0.5, min_samples_leaf=900, max_categories_in_split=99)
    tree, scores = problem.grow(settings, sparse)
    assert_leaves_match(problem, tree, scores, settings)
    for n_shards, block_ends in [(3, None), (1, [2, 4]), (2, [1, 4])]:
        other, other_scores = problem.grow(settings, sparse, n_shards, block_ends)
        assert other == tree
        assert (other_scores == scores).all()


@pytest.mark.parametrize("spread", [1, 2.0**30])
@pytest.mark.parametrize("n_leaves", [205, 257])
def test_only_the_bag_gives_values_and_every_row_gets_one(spread, n_leaves):
    problem = Problem(1, 40_000, [30, 9, 50])
    problem.pairs[problem.codes[1] == 3] *= spread
    seen = problem.rng.random(40_000) < 0.7
    settings = TreeSettings(split_subsample=0.25, max_leaf_nodes=n_leaves, min_samples_leaf=60)
    tree, scores = problem.grow(settings, seen=seen.view(np.uint8))
    for node, rows in zip(*members_of(problem, tree), strict=True):
        assert node["count"] == seen[rows].sum() >= 60
        if not node["left"]:
            gradient, hessian = problem.pairs[rows[seen[rows]]].sum(axis=0)
            assert node["value"] == pytest.approx(-0.1 * gradient / hessian, 1e-5, 1e-7)
            assert (scores[rows] == node["value"]).all()


def test_limits_are_not_applied_in_full_to_the_sample():
    problem = Problem(0, 20_000, [3])
    problem.codes[0] = 1 + (np.arange(20_000) < 4000)
    problem.pairs[:, 0], problem.pairs[:, 1] = problem.codes[0] - 1, 1
    limits = {"min_samples_leaf": 3500, "min_child_weight": 3500, "min_split_gain": 2800}
    settings = TreeSettings(split_subsample=0.25, **limits)
    assert records(problem.grow(settings)[0])["gain"].tolist() == pytest.approx([3200, 0, 0])
    for name, value in zip(limits, (4001, 4001, 3201), strict=True):
        assert len(records(problem.grow(replace(settings, **{name: value}))[0])) == 1


def noisy_line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    return X, X[:, 0] + np.sin(3 * X[:, 0]) * X[:, 1] + rng.normal(size=3000)


@pytest.mark.parametrize(
    "kind", [FastMarginRegressor, lightgbm.LGBMRegressor, xgboost.XGBRegressor]
)
@pytest.mark.filterwarnings("error")
def test_every_interface_takes_it(kind):
    X, y = noisy_line()
    default, whole, half = (
        kind(n_estimators=20, **options).fit(X, y).predict(X)
        for options in ({}, {"split_subsample": 1.0}, {"split_subsample": 0.5})
    )
    assert (default == whole).all()
    assert 0 < np.std(half - whole) < 0.5 * np.std(whole)
    with pytest.raises(ValueError, match="split_subsample"):
        kind(split_subsample=0).fit(X, y)


def test_pruned_trees_stay_monotone():
    X, y = noisy_line()
    model = FastMarginRegressor(split_subsample=0.2, monotonic_cst=[1, 0, 0], n_estimators=30)
    grid = np.repeat(X[:50, None], 100, axis=1)
    grid[:, :, 0] = np.linspace(-3, 3, 100)
    assert (np.diff(model.fit(X, y).predict(grid.reshape(-1, 3)).reshape(50, 100)) >= 0).all()


@pytest.mark.parametrize(
    "options",
    [{"vector_leaves": True}, {"monotonic_cst": [1, 0, 0], "monotonic_method": "intermediate"}],
)
def test_what_it_cannot_go_with_is_refused(options):
    X, y = noisy_line()
    with pytest.raises(ValueError, match="split_subsample does not work with"):
        FastMarginRegressor(split_subsample=0.5, **options).fit(X, np.column_stack([y, -y]))
