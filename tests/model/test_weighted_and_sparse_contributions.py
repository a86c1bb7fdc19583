import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.trees import random_ensemble, random_table, shapley_values

import fastmargin
from fastmargin._kernels.runtime.team import Team
from fastmargin._model import sparse_shapley
from fastmargin._model.sparse_shapley import sparse_contributions

LEVELS = [0, 0, 4, 90]
X = np.random.default_rng(0).normal(size=(500, 4))
Y = 3 * X[:, 0] + np.sin(2 * X[:, 1])
WEIGHT = np.where(Y > 1, 9.0, 1.0)
WEIGHING = [
    *(
        fastmargin.FastMarginRegressor(loss=loss, n_estimators=15, early_stopping=False)
        for loss in ("squared_error", "absolute_error", "quantile", "huber")
    ),
    fastmargin.FastTreeRegressor(max_depth=4),
    fastmargin.FastForestRegressor(n_estimators=5, max_depth=4, bootstrap=False),
]


@given(st.integers(0, 2**32))
def test_by_weight_a_branch_counts_as_its_weight(seed):
    rng = np.random.default_rng(seed)
    ensemble, table = random_ensemble(rng, 3, 7, LEVELS, 3, 1), random_table(rng, 20, LEVELS)
    trees = ensemble.trees
    weighed = replace(ensemble, trees=replace(trees, weight=trees.count / 7, count=0 * trees.count))
    values = weighed.contributions(table, Team(1), by_weight=True)
    assert_allclose(values, shapley_values(ensemble, table), rtol=0, atol=1e-12)


@pytest.mark.parametrize("model", WEIGHING)
def test_the_baseline_is_the_weighted_mean_prediction(model, tmp_path):
    values = model.fit(X, Y, sample_weight=WEIGHT).contributions(X)
    assert_allclose(values[:, -1], np.average(model.predict(X), weights=WEIGHT), atol=1e-4)
    assert_allclose(values.sum(axis=1), model.predict(X), atol=1e-12)
    assert_array_equal(model.explain(X).base_values, values[:, -1])
    model.save(tmp_path / "model")
    assert_array_equal(fastmargin.load(tmp_path / "model").contributions(X), values)


@pytest.mark.parametrize("model", [*WEIGHING, fastmargin.FastForestRegressor(n_estimators=3)])
def test_without_weights_every_row_counts_once(model):
    by_count = model.fit(X, Y)._model.ensemble.contributions(X, Team(1))
    assert_array_equal(model.contributions(X), by_count[:, 0])


def test_under_other_losses_the_baseline_is_the_plain_mean():
    model = fastmargin.FastMarginClassifier(n_estimators=15, early_stopping=False)
    values = model.fit(X, Y > 0, sample_weight=WEIGHT).contributions(X)
    assert_allclose(values[:, -1], model.decision_function(X).mean())


@given(
    seed=st.integers(0, 2**32),
    n_leaves=st.sampled_from([1, 2, 9]),
    shape=st.sampled_from([(1, 1), (3, 1), (4, 2)]),
    form=st.sampled_from(
        [np.asarray, lambda t: list(t.T), scipy.sparse.csr_array, scipy.sparse.csc_array]
    ),
    absent_is_missing=st.booleans(),
)
def test_sparse_values_are_the_dense_ones(seed, n_leaves, shape, form, absent_is_missing):
    rng, levels = np.random.default_rng(seed), LEVELS * 3
    ensemble = random_ensemble(rng, 3, n_leaves, levels, *shape)
    ensemble = replace(ensemble, absent_is_missing=absent_is_missing)
    table = form(random_table(rng, 150, levels))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse_shapley, "_BLOCK_VALUES", 1)
        parts = sparse_contributions(ensemble, table, Team(1))
    dense = np.stack([part.toarray() for part in parts], axis=1)
    assert_array_equal(dense, ensemble.contributions(table, Team(1)))


def test_wide_rows_never_become_dense():
    wide = scipy.sparse.hstack([X, scipy.sparse.csr_array((len(X), 50_000))], "csr")
    model = fastmargin.FastMarginRegressor(n_estimators=3).fit(wide, Y)
    tracemalloc.start()
    values = model.contributions(wide, sparse=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(values.shape) / 50
    assert_allclose(values.sum(axis=1), model.predict(wide), atol=1e-12)
