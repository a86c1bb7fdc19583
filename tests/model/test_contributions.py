from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.lightgbm_trees import from_lightgbm
from reference.trees import one_tree, random_ensemble, random_table, random_tree, shapley_values
from sklearn.datasets import load_wine

from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble

LEVELS = [0, 0, 4, 90]


@given(
    seed=st.integers(0, 2**32),
    n_leaves=st.sampled_from([1, 2, 7, 40]),
    shape=st.sampled_from([(1, 1), (3, 1), (3, 3), (4, 2)]),
    empty_nodes=st.booleans(),
)
def test_contributions_are_shapley_values(seed, n_leaves, shape, empty_nodes):
    rng = np.random.default_rng(seed)
    ensemble = random_ensemble(rng, 3, n_leaves, LEVELS, *shape)
    if empty_nodes:
        ensemble.trees.count[rng.random(len(ensemble.trees.count)) < 0.4] = 0
    table = random_table(rng, 70, LEVELS)
    values = ensemble.contributions(table, Team(1))
    assert_allclose(values, shapley_values(ensemble, table), rtol=0, atol=1e-12)


def conjunction(n_columns, share):
    """1 if every column is positive, which each is for `share` of the rows that reach it."""
    nodes, scale = [], 2**20
    for j in range(n_columns):
        fork = {"column": j, "threshold": 0, "left": 2 * j + 1, "right": 2 * j + 2}
        nodes += [fork | {"count": scale * share}, {"count": scale * (1 - share)}]
    trees = one_tree([*nodes, {"value": 1, "count": scale * share}])
    return Ensemble(trees, np.zeros(1), n_columns)


@pytest.mark.parametrize("depth", [60, 501])
@pytest.mark.parametrize("share", [2**-20, 0.5, 1 - 2**-10])
def test_deep_paths_stay_exact(depth, share):
    values = conjunction(depth, share).contributions(np.ones((1, depth)), Team(1))[0, 0]
    assert_allclose(values, [(1 - share**depth) / depth] * depth + [share**depth], rtol=1e-9)


def test_deep_random_trees_sum_to_the_score():
    rng, levels = np.random.default_rng(0), LEVELS * 25
    trees = random_tree(rng, 120, levels, chain=True)
    ensemble, table = Ensemble(trees, np.ones(1), len(levels)), random_table(rng, 100, levels)
    totals = ensemble.contributions(table, Team(1)).sum(axis=2)
    assert_allclose(totals, ensemble.raw_scores(table, Team(1)), rtol=0, atol=1e-11)


def test_absurd_paths_are_refused():
    with pytest.raises(ValueError, match="2,001 columns on one path"):
        conjunction(2001, 0.5).contributions(np.ones((1, 2001)), Team(1))


def test_bits_depend_on_nothing_but_the_row(vector_path):
    rng = np.random.default_rng(1)
    ensemble = random_ensemble(rng, 20, 31, LEVELS, n_outputs=2)
    table = random_table(rng, 1200, LEVELS)
    with paths.use("baseline"):
        expected = ensemble.contributions(table, Team(1))
    for team in Team(2), Team(3), Team(8):
        assert_array_equal(ensemble.contributions(table, team), expected)
        assert team.last_size == team.size
    for layout in list(table.T), scipy.sparse.csr_array(table), scipy.sparse.csc_array(table):
        assert_array_equal(ensemble.contributions(layout, Team(1)), expected)
    for n_rows in 0, 1:
        assert_array_equal(ensemble.contributions(table[:n_rows], Team(2)), expected[:n_rows])


@pytest.mark.parametrize(("start", "stop"), [(0, 2), (2, 5), (3, 3)])
def test_a_range_of_trees(start, stop):
    rng = np.random.default_rng(2)
    ensemble, table = random_ensemble(rng, 6, 9, LEVELS, 2), random_table(rng, 9, LEVELS)
    part = replace(ensemble, trees=ensemble.trees.select(start, stop))
    expected = shapley_values(part, table)
    assert_allclose(ensemble.contributions(table, Team(1), start, stop), expected, atol=1e-12)
    assert_allclose(part.contributions(table, Team(1)), expected, atol=1e-12)


def test_lightgbm_agrees():
    lightgbm = pytest.importorskip("lightgbm")
    X, y = load_wine(return_X_y=True)
    X[:, 12] = X[:, 12] // 150
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    options = {"objective": "multiclass", "num_class": 3, "num_threads": 1, "verbose": -1}
    options |= {"min_data_in_leaf": 3, "min_data_per_group": 3, "cat_smooth": 1, "cat_l2": 0}
    booster = lightgbm.train(options, lightgbm.Dataset(X, y, categorical_feature=[12]), 10)
    ensemble = from_lightgbm(booster)
    assert len(ensemble.trees.levels)
    assert_array_equal(ensemble.raw_scores(X, Team(1)), booster.predict(X, raw_score=True))
    values = ensemble.contributions(X, Team(1)).reshape(len(X), -1)
    assert_allclose(values, booster.predict(X, pred_contrib=True), rtol=0, atol=1e-12)
