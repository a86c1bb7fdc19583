"""Everything that reads a model, on random trees with linear leaves."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from reference import linear_leaves as reference
from reference import trees as plain
from reference.datasets import bare_model
from reference.exported import in_onnxruntime

from fastmargin._kernels.runtime.team import Team
from fastmargin._model.exchange.onnx.writer import to_onnx_model
from fastmargin._model.sparse_shapley import sparse_contributions
from fastmargin._model.table import tree_table
from fastmargin._model.trees import Trees

LEVELS, NUMERIC, TEAM = [0, 0, 4, 0, 0], [0, 1, 3, 4], Team(1)


def example(seed=0, n_trees=6, n_leaves=9, n_outputs=2, n_rows=300, **options):
    rng = np.random.default_rng(seed)
    ensemble = plain.random_ensemble(rng, n_trees, n_leaves, LEVELS, n_outputs, **options)
    return reference.with_random_terms(rng, ensemble, NUMERIC), plain.random_table(
        rng, n_rows, LEVELS
    )


def tame(table):
    """Without the values beside which all others are lost in rounding."""
    return np.where(np.isfinite(table) & (np.abs(table) > 100), 1.5, table)


@pytest.mark.parametrize(("n_trees", "n_leaves"), [(1, 1), (2, 2), (12, 31), (2, 300)])
def test_scores_have_the_reference_bits_in_any_batch(n_trees, n_leaves, vector_path):
    ensemble, table = example(n_leaves, n_trees, n_leaves)
    expected = reference.raw_scores(ensemble, table)
    assert_array_equal(ensemble.raw_scores(table, Team(3)), expected)
    assert_array_equal(ensemble.raw_scores(table[:1], TEAM), expected[:1])
    assert_array_equal(ensemble.raw_scores(list(table[:9].T), TEAM), expected[:9])
    staged = np.tile(ensemble.base_scores, (len(table), 1))
    for tree in range(n_trees):
        ensemble.add_scores(staged, table, TEAM, tree, tree + 1)
    assert_array_equal(staged, expected)


@pytest.mark.parametrize("absent_is_missing", [False, True])
@pytest.mark.parametrize("n_rows", [5, 600])
def test_sparse_rows(absent_is_missing, n_rows):
    ensemble, table = example(1, 12, 31, n_rows=n_rows, absent_is_missing=absent_is_missing)
    table[np.random.default_rng(0).random(table.shape) < 0.4] = 0
    dense = np.where(table == 0, np.nan if absent_is_missing else 0, table)
    scores = ensemble.raw_scores(scipy.sparse.csr_array(table), TEAM)
    assert_array_equal(scores, reference.raw_scores(ensemble, dense))


@pytest.mark.parametrize(("seed", "n_leaves"), [(0, 1), (1, 3), (2, 9), (3, 30)])
def test_shapley_values_and_interactions_meet_their_definitions(
    seed, n_leaves, vector_path, monkeypatch
):
    monkeypatch.setattr(plain, "expected_scores", reference.expected_scores)
    ensemble, table = example(seed, 3, n_leaves, n_rows=70)
    table = tame(table)
    values = ensemble.contributions(table, Team(2))
    assert_allclose(values, plain.shapley_values(ensemble, table), atol=1e-11)
    assert_allclose(values.sum(axis=2), ensemble.raw_scores(table, TEAM), atol=1e-11)
    assert_array_equal(values[40:41], ensemble.contributions(table[40:41], TEAM))
    pairs = ensemble.interactions(table, Team(2))
    assert_allclose(pairs, plain.interaction_values(ensemble, table), atol=1e-11)


def test_shapley_values_of_sparse_rows_and_of_some_trees():
    ensemble, table = example()
    table = tame(table)
    matrices = sparse_contributions(ensemble, scipy.sparse.csr_array(table), TEAM)
    whole = ensemble.contributions(table, TEAM)
    assert_allclose(np.stack([each.toarray() for each in matrices], axis=1), whole)
    part = replace(ensemble, trees=ensemble.trees.select(2, 5))
    assert_allclose(ensemble.contributions(table, TEAM, 2, 5), part.contributions(table, TEAM))


def test_explanations_that_are_not_defined_are_refused():
    ensemble, table = example()
    with pytest.raises(ValueError, match=r"Approximate .* linear leaves"):
        ensemble.contributions(table, TEAM, approximate=True)
    with pytest.raises(ValueError, match="mean of each leaf's columns"):
        replace(ensemble, trees=replace(ensemble.trees, term_means=None)).contributions(table, TEAM)


def test_trees_keep_their_terms_through_every_change():
    ensemble, table = example(n_outputs=1)
    trees, table = ensemble.trees, tame(table)

    def scores(trees):
        trees.validate(5, 1)
        return replace(ensemble, trees=trees, base_scores=0).raw_scores(table, TEAM)[:, 0]

    each = np.array([scores(trees.select(k, k + 1)) for k in range(6)])
    factors, constant = np.arange(6.0), plain.stump(0, threshold=0)
    assert_allclose(scores(trees.scaled(factors, 4)), factors @ each / 4, atol=1e-12)
    assert_allclose(scores(trees.shifted(factors)), each.sum(axis=0) + 15)
    assert_array_equal(scores(trees.take(np.array([4, 1]))), each[4] + each[1])
    joined = Trees.concatenate([constant, trees.select(2, 2), trees.select(3, 4)])
    assert_array_equal(scores(joined), scores(constant) + each[3])
    assert_array_equal(scores(pickle.loads(pickle.dumps(trees))), scores(trees))


def test_a_model_keeps_the_weights_of_its_trees():
    unweighted = bare_model(example(n_outputs=1)[0])
    model = replace(unweighted, tree_weights=np.arange(6.0))
    assert model.rounds(2, 4).tree_weights.tolist() == [2, 3]
    assert model.rounds(4, 6).preceded_by(unweighted.rounds(0, 1)).tree_weights.tolist() == [
        1,
        4,
        5,
    ]
    assert unweighted.preceded_by(unweighted).tree_weights is None
    assert pickle.loads(pickle.dumps(model)).tree_weights.tolist() == [*range(6)]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"term_starts": None}, "term_starts is not"),
        ({"term_columns": np.array([-1, 0, 1])}, "term_columns is not"),
        ({"term_starts": np.array([0, 0, 2, 2])}, "does not divide"),
        ({"term_means": np.zeros(2)}, "does not divide"),
        ({"term_starts": np.array([0, 3, 3, 3])}, "not a leaf"),
        ({"term_starts": np.array([0, 0, 2, 3])}, "first term"),
        ({"term_columns": np.int32([-1, 1, 1])}, "do not increase"),
        ({"term_columns": np.int32([-1, -2, 1])}, "do not increase"),
        ({"term_columns": np.int32([-1, 0, 2])}, "not on one of 2 columns"),
        ({"term_coefficients": np.array([0, np.nan, 0])}, "not finite"),
        ({"term_means": np.array([0, np.inf, 0])}, "infinite"),
        ({"value": np.zeros((3, 2))}, "several values"),
    ],
)
def test_bad_terms(change, fault):
    terms = {"term_starts": np.array([0, 0, 3, 3]), "term_columns": np.int32([-1, 0, 1])}
    trees = replace(plain.stump(0, threshold=0), **terms, term_coefficients=np.ones(3))
    trees.validate(2, 2)
    with pytest.raises(ValueError, match=fault):
        replace(trees, **change).validate(2, 2)


def test_the_table_gives_each_leafs_function():
    ensemble, table = example(n_trees=1, n_outputs=1)
    nodes = tree_table(bare_model(ensemble, names=tuple("abcde")))
    for row in np.nan_to_num(tame(table), posinf=1, neginf=1)[:30]:
        leaf = plain.reached_nodes(ensemble.trees, [row]).item()
        terms = (b * row["abcde".index(name)] for name, b in nodes["coefficients"][leaf].items())
        score = ensemble.raw_scores(row[np.newaxis], TEAM) - ensemble.base_scores
        assert nodes["constant"][leaf] + sum(terms) == pytest.approx(score.item())


@pytest.mark.parametrize("n_trees", [2, 70])
def test_onnx(n_trees):
    ensemble, table = example(n_trees=n_trees)
    table = tame(table)
    predictions = in_onnxruntime(to_onnx_model(bare_model(ensemble)), table)["predictions"]
    assert_allclose(predictions, ensemble.raw_scores(table, TEAM), atol=1e-12)
