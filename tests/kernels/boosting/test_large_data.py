"""Splits are as precise on 2 ** 30 rows as on few, though their sums outgrow 32 bits."""

import dataclasses
import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from reference import splits
from reference.grower_problems import Problem, assert_leaves_match, like_2_to_the_30, members_of

from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._kernels.boosting.grown import leaf_count
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

N_ROWS = 2**16
SHAPE = {"n_estimators": 40, "learning_rate": 0.15, "max_leaf_nodes": 16, "max_bins": 63}
SHAPE |= {"l2_regularization": 1.0, "early_stopping": False, "n_jobs": 1}


def loss_on_new_rows(kind):
    """The outliers and the heavy rows lie at one point, where no split can part them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * N_ROWS, 5)).astype(np.float32)
    a, b, c, d, _ = X.T.copy()
    score = 0.7 * a + 0.5 * (a > 0) * b + np.sin(2 * c) + np.abs(d)
    if kind == "rare events":
        chance = 1 / (1 + np.exp(8 - 1.5 * score))
        model = FastMarginClassifier(**SHAPE).fit(
            X[:N_ROWS], (rng.random(len(X)) < chance)[:N_ROWS]
        )
        logs = np.log(model.predict_proba(X[N_ROWS:]))
        return -np.mean((1 - chance[N_ROWS:]) * logs[:, 0] + chance[N_ROWS:] * logs[:, 1])
    y, weight = score + rng.normal(size=len(X)), np.ones(N_ROWS)
    if kind != "plain":
        X[:600], y[:600] = X[0], score[0]
    if kind == "heavy weights":
        weight[:600] = 1000
    elif kind != "plain":
        y[:600] += np.tile([1000, -1000], 300)
    if kind == "vector leaves":
        y = np.column_stack([y, a + rng.normal(size=len(X))])
    model = FastMarginRegressor(**SHAPE, vector_leaves=kind == "vector leaves")
    model.fit(X[:N_ROWS], y[:N_ROWS], sample_weight=weight)
    return np.mean((model.predict(X[N_ROWS:]) - y[N_ROWS:]) ** 2)


@pytest.mark.parametrize(
    "kind", ["plain", "rare events", "heavy weights", "outliers", "vector leaves"]
)
def test_the_loss_is_that_of_full_precision(kind):
    full = loss_on_new_rows(kind)
    with like_2_to_the_30(N_ROWS):
        assert loss_on_new_rows(kind) == pytest.approx(full, rel=0.002)
        if kind in ("heavy weights", "outliers"):
            with mock.patch.object(growers, "ROW_UNITS", 0):  # so that all sums fit, as on few rows
                assert loss_on_new_rows(kind) > 1.002 * full


@pytest.mark.parametrize("sparse", [False, True])
def test_sums_that_do_outgrow_32_bits(vector_path, sparse):
    """The first rows hold most of the gradient, so that runs and batches of them overflow."""
    problem = Problem(0, 1_200_000, [5, 300, 12], [2])
    problem.pairs[:500, 0] = 2.0**16 + 2.0**12 * problem.codes[0, :500]
    problem.pairs[:, 1] += 1
    settings = TreeSettings(max_leaf_nodes=4)
    tree, scores = problem.grow(settings, sparse)
    with mock.patch.object(growers, "ROW_UNITS", 0):
        coarse = problem.grow(settings, sparse)[1]
    assert_leaves_match(problem, tree, scores, settings)
    nodes, members = members_of(problem, tree)
    pairs = problem.pairs
    gain = splits.gain(pairs, np.isin(members[0], members[1]), settings)
    assert nodes["gain"][0] == pytest.approx(gain, rel=1e-4)
    assert np.array_equal(scores, coarse)


KINDS = [
    {},
    {"subsample": 0.7, "max_features_per_tree": 0.6},
    {"max_leaf_nodes": None, "max_depth": 5, "path_smoothing": 2.0},
    {"monotone": np.array([1, -1, 0, 0, 1, 0], np.int8), "monotonic_method": "intermediate"},
]


@pytest.mark.parametrize("kind", KINDS)
@examples(max_examples=4)
@given(st.integers(0, 2**32 - 1), st.booleans())
def test_any_grid_and_pool_narrow_alike(kind, seed, is_wide):
    problem = Problem(seed, 6000, [3, 256, 40, 700, 12, 90], [2, 3])
    problem.pairs[:40] *= 2.0 ** (30 * is_wide)
    settings = TreeSettings(**{"max_leaf_nodes": 70, "seed": seed} | kind)
    layouts = [(3, [6], 0), (1, [0, 2, 6], 500), (2, [3, 6], 500), (1, [6], 6000)]
    with mock.patch.object(growers, "MOST_SUM", 2**19):
        tree, scores = problem.grow(settings)
        assert leaf_count(tree) > 10
        for sparse, layout in itertools.product([False, True], layouts):
            with mock.patch.object(growers, "HISTOGRAM_BYTES", 0 if sparse else 2**30):
                other_tree, other_scores = problem.grow(settings, sparse, *layout)
            assert other_tree == tree
            assert np.array_equal(other_scores, scores)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("n_few", [1, 3, 50])
@pytest.mark.parametrize("hessian", [1, 0.16, 7.7])
def test_the_least_weight_holds_though_a_unit_outweighs_a_row(side, n_few, hessian):
    problem = Problem(0, 20_000, [3])
    few = np.arange(20_000) < n_few
    problem.codes[0], problem.pairs[:, 0], problem.pairs[:, 1] = 1 + (few ^ side), few, hessian
    at_limit = TreeSettings(min_samples_leaf=1, min_child_weight=n_few * hessian)
    above = dataclasses.replace(at_limit, min_child_weight=1.005 * n_few * hessian)
    with like_2_to_the_30(20_000):
        assert [leaf_count(problem.grow(each)[0]) for each in (at_limit, above)] == [2, 1]
