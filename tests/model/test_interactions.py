"""SHAP interaction values, and Saabas's approximate contributions."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.trees import (
    interaction_values,
    one_tree,
    random_ensemble,
    random_table,
    random_tree,
    saabas_values,
)
from sklearn.datasets import load_wine

from fastmargin import FastForestClassifier, FastMarginClassifier, FastMarginRegressor
from fastmargin._kernels.runtime import memory, paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble

LEVELS = [0, 0, 0, 4, 90]


@given(
    seed=st.integers(0, 2**32),
    n_leaves=st.sampled_from([1, 2, 7, 30]),
    shape=st.sampled_from([(1, 1), (3, 1), (3, 3), (4, 2)]),
    empty_nodes=st.booleans(),
)
def test_both_follow_their_definitions(seed, n_leaves, shape, empty_nodes):
    rng = np.random.default_rng(seed)
    ensemble = random_ensemble(rng, 2, n_leaves, LEVELS, *shape)
    if empty_nodes:
        ensemble.trees.count[rng.random(len(ensemble.trees.count)) < 0.4] = 0
    table = random_table(rng, 70, LEVELS)
    values = ensemble.interactions(table, Team(1))
    assert_allclose(values, interaction_values(ensemble, table), rtol=0, atol=1e-12)
    assert_array_equal(values, values.swapaxes(2, 3))
    rough = ensemble.contributions(table, Team(1), approximate=True)
    assert_allclose(rough, saabas_values(ensemble, table), rtol=0, atol=1e-12)


def test_deep_paths_stay_exact():
    """In a conjunction of n like columns, every pair has the same value, in closed form."""
    n, nodes = 200, []
    for j in range(n):
        fork = {"column": j, "threshold": 0, "left": 2 * j + 1, "right": 2 * j + 2}
        nodes += [fork | {"count": 3}, {"count": 1}]
    ensemble = Ensemble(one_tree([*nodes, {"value": 1, "count": 3}]), np.zeros(1), n)
    values = ensemble.interactions(np.ones((1, n)), Team(1))[0, 0, :n, :n]
    pair = 0.25 * (1 - 0.75 ** (n - 1)) / (2 * (n - 1))
    assert_allclose(values[~np.eye(n, dtype=bool)], pair, rtol=1e-9)


def test_rows_of_deep_trees_sum_to_the_contributions():
    rng, levels = np.random.default_rng(0), LEVELS * 20
    ensemble = Ensemble(random_tree(rng, 120, levels, chain=True), np.ones(1), len(levels))
    table = random_table(rng, 20, levels)
    totals = ensemble.interactions(table, Team(1)).sum(axis=3)
    assert_allclose(totals, ensemble.contributions(table, Team(1)), rtol=0, atol=1e-11)


@pytest.mark.parametrize("absent_is_missing", [False, True])
@pytest.mark.parametrize(
    ("method", "options"), [("interactions", {}), ("contributions", {"approximate": True})]
)
def test_bits_depend_on_nothing_but_the_row(vector_path, method, options, absent_is_missing):
    rng = np.random.default_rng(1)
    ensemble = random_ensemble(rng, 30, 31, LEVELS, 2, absent_is_missing=absent_is_missing)
    explain, table = getattr(ensemble, method), random_table(rng, 1000, LEVELS)
    sparse = scipy.sparse.csc_array(table)
    table[table == 0] = np.nan if absent_is_missing else 0
    with paths.use("baseline"):
        expected = explain(table, Team(1), **options)
    for team in Team(2), Team(3):
        assert_array_equal(explain(table, team, **options), expected)
        assert team.last_size == team.size
    assert_array_equal(explain(sparse, Team(1), **options), expected)
    for n_rows in 0, 1:
        assert_array_equal(explain(table[:n_rows], Team(2), **options), expected[:n_rows])


def test_weights_take_the_place_of_counts_and_float32_is_rounded_once():
    rng = np.random.default_rng(2)
    ensemble, table = random_ensemble(rng, 4, 9, LEVELS), random_table(rng, 9, LEVELS)
    counts = rng.integers(1, 50, len(ensemble.trees.count))
    weighted = replace(ensemble, trees=replace(ensemble.trees, weight=counts / 8))
    counted = replace(ensemble, trees=replace(ensemble.trees, count=counts))
    values = weighted.interactions(table, Team(1), by_weight=True)
    assert_allclose(values, interaction_values(counted, table), rtol=0, atol=1e-12)
    narrow = weighted.interactions(table, Team(1), True, np.float32)
    assert_array_equal(narrow, values.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    "model",
    [
        FastMarginRegressor(n_estimators=5),
        FastMarginClassifier(n_estimators=5),
        FastForestClassifier(n_estimators=3),
    ],
)
def test_an_estimator_splits_its_contributions(model):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model.fit(X, y, sample_weight=1 + np.arange(len(y)) % 5)
    values, contributions = model.interactions(X), model.contributions(X)
    assert values.shape == (*contributions.shape, 14)
    assert_allclose(values.sum(axis=-1), contributions, rtol=0, atol=1e-12)


def test_a_result_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**30)
    X = scipy.sparse.eye(50, 100_000, format="csr")
    model = FastMarginRegressor(n_estimators=1).fit(X, np.arange(50))
    with pytest.raises(MemoryError, match=r"50 × 1 × 100,001 × 100,001 .* 3,725\.4 GiB"):
        model.interactions(X)
