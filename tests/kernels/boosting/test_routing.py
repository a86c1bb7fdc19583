"""Small trees are routed by labels, and large or sparse ones by the partitioner."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.grower_problems import Problem, members_of

from fastmargin._kernels.routing import router
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._training.settings import TreeSettings


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "n_leaves"), [(63, 2), (640, 9), (8_193, 256), (17_000, 40), (5_000, 257)]
)
def test_rows_reach_the_leaves_of_the_reference(vector_path, sparse, n_rows, n_leaves):
    problem = Problem(n_leaves, n_rows, [256, 700, 12, 400, 3], categorical=[2, 3])
    settings = TreeSettings(max_leaf_nodes=n_leaves, min_samples_leaf=2)
    tree, _ = problem.grow(settings, sparse)
    values, leaves = np.empty(n_rows), np.empty(n_rows, np.uint16)
    for node, rows in zip(*members_of(problem, tree), strict=True):
        values[rows], leaves[rows] = node["value"], node["leaf"]  # children come after parents
    assert leaves.max() == n_leaves - 1
    for n_threads in 1, 2:
        routes = paths.fastest(router).Router(problem.features, Team(n_threads))
        scores = np.ones((2, n_rows))
        routes.add([tree], [1], scores, np.array([-0.5]))
        assert_array_equal(scores, [np.ones(n_rows), 1 - 0.5 * values])
        assert_array_equal(routes.leaves(tree), leaves)
