from dataclasses import asdict, replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import forest as reference
from reference.datasets import binned_dataset

from fastmargin._data.binning import apply_bins, learn_bins
from fastmargin._data.targets import Targets
from fastmargin._kernels.forest.grower import ForestGrower
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features
from fastmargin._model.trees import LEAF
from fastmargin._training.forest import ForestTrainer, Limits

PLAIN = Limits(
    seed=0,
    n_draws=0,
    max_features=2,
    max_depth=1000,
    max_leaves=0,
    min_split=2,
    min_leaf=1,
    min_leaf_share=0.0,
    balances=False,
)
N_LEVELS = np.array([0, 0, 0, 5, 300])


def problem(seed, n_rows, n_classes, weighted=True):
    """Narrow and wide columns of both kinds, with zeros and missing values."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [2, 12, 400, 5, 25], (n_rows, 5)).astype(float)
    X[:, 4] *= 12
    X[rng.random(X.shape) < [0, 0.9, 0.2, 0, 0.4]] = 0
    X[rng.random(X.shape) < [0, 0.1, 0, 0.1, 0]] = np.nan
    X[:2] = [[0], [1]]
    y = X[:, 0] + rng.normal(size=n_rows)
    if n_classes:
        y = (max(2, n_classes / 3) * y % n_classes).astype(np.int32)
    return X, Targets(y, rng.uniform(0.1, 5, n_rows) if weighted else np.ones(n_rows))


def grow(X, targets, n_classes, limits, n_trees=1, threads=1):
    bins = learn_bins(X, np.resize(N_LEVELS, X.shape[1]), 1000, Team(1))
    train = binned_dataset(bins, apply_bins(X, bins, Team(1)), targets, n_classes)
    trees = ForestTrainer(train, limits).grow(n_trees, Team(threads))
    trees.validate(X.shape[1], n_classes or 1)
    return trees


def assert_same(one, other):
    for name, array in vars(one).items():
        assert array.tobytes() == getattr(other, name).tobytes(), name


@settings(max_examples=80)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([3, 20, 60]),
    n_classes=st.sampled_from([None, 2, 3, 6, 11]),
    weighted=st.booleans(),
    bootstrap=st.booleans(),
    balances=st.booleans(),
    max_features=st.sampled_from([1, 2, 5]),
    limit=st.sampled_from(
        [{}, {"max_depth": 3}, {"min_leaf": 3}, {"min_split": 7}, {"min_leaf_share": 0.07}]
    ),
)
def test_every_node_is_as_the_reference_would_make_it(
    seed, n_rows, n_classes, weighted, bootstrap, balances, max_features, limit
):
    X, targets = problem(seed, n_rows, n_classes, weighted)
    if not weighted:  # whole numbers often tie in the ranking of levels, where rounding decides
        X[:, 3:] = X[:, 3:] > 0
    limits = replace(PLAIN, seed=seed, max_features=max_features, **limit)
    limits = replace(limits, n_draws=n_rows * bootstrap, balances=balances and bool(n_classes))
    trees = grow(X, targets, n_classes, limits)
    Y = np.eye(n_classes)[targets.y] if n_classes else targets.y[:, None]
    weight = targets.weight * (reference.draws(seed, 0, n_rows, n_rows) if bootstrap else 1)
    if limits.balances:
        totals = weight @ Y
        weight = weight * totals[totals > 0].mean() / np.maximum(totals, 1e-9)[targets.y]

    def is_legal(side):
        return len(side) >= limits.min_leaf and side.sum() >= limits.min_leaf_share * weight.sum()

    def check(node, rows, key, depth):
        here = Y[rows], weight[rows]
        assert trees.count[node] == len(rows)
        assert trees.weight[node] == pytest.approx(weight[rows].sum())
        assert trees.value[node] == pytest.approx(np.average(Y[rows], 0, weight[rows]), abs=1e-12)
        expected = None
        if np.ptp(Y[rows], axis=0).any() and depth < limits.max_depth:
            order = reference.feature_order(key, 5)
            expected = reference.best_gain(X[rows], N_LEVELS, *here, order, max_features, is_legal)
        if expected is None or len(rows) < limits.min_split:
            assert trees.column[node] == LEAF
            return
        left = reference.goes_left(trees, node, X[rows])
        assert is_legal(weight[rows[left]]) and is_legal(weight[rows[~left]])
        assert trees.gain[node] == pytest.approx(expected, abs=1e-9)
        assert reference.gain(*here, left) == pytest.approx(expected, abs=1e-9)
        check(trees.left[node], rows[left], reference.derive_key(key, 0), depth + 1)
        check(trees.right[node], rows[~left], reference.derive_key(key, 1), depth + 1)

    check(0, np.flatnonzero(weight), reference.stream_key(seed, 0, reference.FEATURES), 0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [None, 2, 11])
def test_threads_paths_and_sparse_storage_change_no_bit(n_classes, weighted, vector_path):
    X, targets = problem(1, 3000, n_classes, weighted)
    limits = replace(PLAIN, n_draws=3000)
    with paths.use("baseline"):
        expected = grow(X, targets, n_classes, limits, 7)
    assert_same(grow(X, targets, n_classes, limits, 7, threads=3), expected)
    assert_same(grow(scipy.sparse.csc_array(X), targets, n_classes, limits, 7, 2), expected)


@pytest.mark.parametrize("n_classes", [None, 5])
def test_data_large_enough_to_be_copied_by_rows_gives_the_trees_of_sparse_data(n_classes):
    X = np.hstack([problem(seed, 3600, None)[0] for seed in range(60)])
    _, targets = problem(0, 3600, n_classes)
    limits = replace(PLAIN, max_features=9)
    expected = grow(scipy.sparse.csc_array(X), targets, n_classes, limits, 2)
    assert_same(grow(X, targets, n_classes, limits, 2, threads=2), expected)


def test_a_limit_on_leaves_keeps_the_best_splits_of_the_whole_tree():
    X, targets = problem(2, 400, None)
    X[:, 3:] = 0
    whole = grow(X, targets, None, PLAIN)
    frontier, gains = [0], []
    for _ in range(39):
        frontier.remove(node := max(frontier, key=whole.gain.__getitem__))
        frontier += [whole.left[node], whole.right[node]]
        gains.append(whole.gain[node])
    small = grow(X, targets, None, replace(PLAIN, max_leaves=40))
    assert sorted(small.gain[small.column != LEAF]) == sorted(gains)


def test_arguments_are_checked():
    X, _ = problem(0, 10, 2)
    bins = learn_bins(X, N_LEVELS, 255, Team(1))
    features = Features(apply_bins(X, bins, Team(1)), bins.sizes, bins.is_categorical)
    with pytest.raises(ValueError, match="for each"):
        ForestGrower(features, np.zeros(9), None, 2, asdict(PLAIN))
    with pytest.raises(ValueError, match="below 3"):
        ForestGrower(features, np.full(10, 3.0), None, 3, asdict(PLAIN))
    with pytest.raises(ValueError, match="impossible"):
        ForestGrower(features, np.zeros(10), None, 2, asdict(replace(PLAIN, min_leaf=0)))
