"""Splitting leaves in batches, ahead of their turn, gives the best-first tree byte for byte."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from reference.grower_problems import Problem

from fastmargin._kernels.boosting.grown import leaf_count
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

MONOTONE = np.array([1, -1, 0, 0, 1, 0], np.int8)
KINDS = [
    {},
    {"depthwise": True},
    {"max_leaf_nodes": None, "max_depth": 5, "min_split_gain": 2.0},
    {"subsample": 0.7, "max_features_per_tree": 0.6, "max_features_per_level": 0.7},
    {"split_subsample": 0.5, "min_child_weight": 20.0},
    {"monotone": MONOTONE, "path_smoothing": 2.0, "max_categories_in_split": 100},
    {"monotone": MONOTONE, "monotonic_method": "intermediate"},
    {"max_features": 0.5},
    {"random_cuts": True},
]
LAYOUTS = [(1, [6], 0), (3, [6], 0), (1, [0, 2, 6], 500), (2, [3, 6], 500), (1, [6], 6000)]


@contextlib.contextmanager
def splitting_ahead():
    usual = growers.kernel_settings
    with mock.patch.object(growers, "kernel_settings") as settings:
        settings.side_effect = lambda *arguments: usual(*arguments) | {"splits_ahead": True}
        yield


@pytest.mark.parametrize("kind", KINDS)
@examples(max_examples=25)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_leaves=st.sampled_from([2, 3, 9, 40, 150, 1000]),
    heavy=st.sampled_from([(1, 1), (2.0**14, 1), (2.0**30, 1), (2.0**40, 2.0**40)]),
    most_sum=st.sampled_from([growers.MOST_SUM, 2**20]),
    histogram_bytes=st.sampled_from([0, 2**17, 2**30]),
    sparse=st.booleans(),
    layout=st.sampled_from(LAYOUTS),
)
def test_the_tree_is_the_same(
    kind, seed, n_leaves, heavy, most_sum, histogram_bytes, sparse, layout
):
    problem = Problem(seed, 6000, [3, 256, 40, 700, 12, 90], [2, 3])
    problem.pairs[:40] *= heavy
    settings = TreeSettings(**{"max_leaf_nodes": n_leaves, "seed": seed} | kind)
    with mock.patch.multiple(growers, MOST_SUM=most_sum, HISTOGRAM_BYTES=histogram_bytes):
        tree, scores = problem.grow(settings)
        with splitting_ahead():
            other_tree, other_scores = problem.grow(settings, sparse, *layout)
    assert other_tree == tree
    assert np.array_equal(other_scores, scores)


@pytest.mark.parametrize("n_leaves", range(2, 17))
def test_ties_go_to_the_first_node(n_leaves):
    """All the splits of a level gain alike, and more than those above them."""
    problem = Problem(0, 1600, [3] * 4)
    bits = np.arange(1600) >> np.arange(4)[:, None] & 1
    signs = np.cumprod(2 * bits - 1, axis=0)
    problem.codes, problem.pairs[:, 0], problem.pairs[:, 1] = 1 + bits, [1, 2, 4, 8] @ signs, 1
    settings = TreeSettings(max_leaf_nodes=n_leaves)
    tree = problem.grow(settings)[0]
    with splitting_ahead():
        assert problem.grow(settings)[0] == tree
    assert leaf_count(tree) == n_leaves
