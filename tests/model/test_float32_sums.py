from dataclasses import replace

import numpy as np
import pytest
from reference.trees import random_ensemble, random_table, reached_nodes

from fastmargin._kernels.runtime.team import Team

LEVELS = [0, 0, 3, 40]


@pytest.mark.parametrize("n_rows", [1, 7, 600])
@pytest.mark.parametrize("n_leaves", [31, 300])
@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (4, 2)])
def test_each_sum_is_rounded_in_the_order_of_the_trees(vector_path, n_rows, n_leaves, shape):
    rng = np.random.default_rng(0)
    ensemble = random_ensemble(rng, 14, n_leaves, LEVELS, *shape)
    trees, table = ensemble.trees, random_table(rng, n_rows, LEVELS)
    values = trees.value.astype(np.float32)
    ensemble = replace(ensemble, trees=replace(trees, value=values.astype(np.float64)))
    expected = rng.standard_normal((n_rows, shape[0]), np.float32)
    ensemble.add_in_float32(scores := expected.astype(np.float64), table, Team(1))
    for output, nodes in zip(trees.outputs, reached_nodes(trees, table).T, strict=True):
        expected[:, output : output + shape[1]] += values[nodes]
    np.testing.assert_array_equal(scores, expected)
