"""The grower of trees with vector leaves, against brute force and against itself."""

from dataclasses import replace

import numpy as np
import pytest
from reference.vector_trees import VectorProblem

from fastmargin._kernels.runtime import paths
from fastmargin._training.settings import TreeSettings
from fastmargin._training.vector_leaves_grower import Layout

SMALL = TreeSettings(max_leaf_nodes=6, min_samples_leaf=3)
LAYOUTS = [
    Layout([4], False, 10**6, 0),
    Layout([1, 4], False, 100, 2),
    Layout([2, 2, 4], False, 0, 30),
    Layout([3, 4], True, 0, 30),
    Layout([0, 1, 4], True, 300, 3),
]


def random_settings(rng):
    return TreeSettings(
        max_leaf_nodes=int(rng.integers(2, 8)),
        max_depth=rng.choice([None, 2, 3]),
        min_samples_leaf=int(rng.choice([1, 4, 15])),
        min_child_weight=rng.choice([0, 5.01]),
        min_split_gain=rng.choice([0, 30]),
        l1_regularization=rng.choice([0, 0, 2]),
        l2_regularization=rng.choice([0, 1, 20]),
        max_step=rng.choice([np.inf, np.inf, 0.5]),
    )


def assert_leaves_match(problem, nodes, steps, settings, seen=None):
    for node, rows in zip(nodes, problem.members(nodes, seen), strict=True):
        assert node["count"] == len(rows)
        assert node["weight"] == pytest.approx(problem.pairs[rows, :, 1].mean(axis=1).sum())
        if not node["left"]:
            expected = problem.steps_and_score(rows, settings)[0]
            np.testing.assert_allclose(steps[:, node["leaf"]], expected, rtol=1e-6, atol=1e-12)


def assert_splits_are_best(problem, nodes, settings, seen=None):
    """Each split is its node's best, and no leaf that is left could have gained more."""
    members, open_gains = problem.members(nodes, seen), [settings.min_split_gain]
    for node, rows in zip(nodes, members, strict=True):
        best = problem.best_gain(rows, settings)
        if node["left"]:
            gain = problem.gain(rows, np.isin(rows, members[node["left"]]), settings)
            assert gain == pytest.approx(best, rel=1e-4)
            assert node["gain"] == pytest.approx(gain, rel=1e-3)
            assert gain > settings.min_split_gain
        elif node["depth"] < (settings.max_depth or 99) and node["parent"] != nodes[-1]["parent"]:
            open_gains.append(best)
    is_full = len(nodes) == 2 * settings.max_leaf_nodes - 1
    bar = nodes[nodes[-1]["parent"]]["gain"] if is_full else settings.min_split_gain
    assert max(open_gains) <= bar * 1.0001 + 1e-6


@pytest.mark.parametrize("seed", range(30))
def test_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    n_outputs = [1, 2, 3, 6, 7, 9, 15, 40][seed % 8]
    problem = VectorProblem(seed, 150, [9, 5, 2, 14], n_outputs, [1], same_hessians=seed % 3 == 0)
    settings = random_settings(rng)
    seen = (rng.random(150) < 0.7).view(np.uint8) if seed % 4 == 1 else None
    nodes, steps = problem.grow(settings, sparse=seed % 5 == 2, seen=seen)
    assert_splits_are_best(problem, nodes, settings, seen)
    assert_leaves_match(problem, nodes, steps, settings, seen)


@pytest.mark.parametrize("seed", range(6))
def test_same_bits_on_any_threads_path_and_storage(seed):
    problem = VectorProblem(seed, 2500, [40, 300, 3, 60], [3, 11][seed % 2], [3], seed < 2)
    problem.codes[0, problem.rng.random(2500) < 0.6] = 7  # a usual bin
    problem.pairs *= problem.rng.random((2500, 1, 1))
    if seed % 3 == 2:  # some nodes need 64 bits
        problem.pairs[problem.codes[2] == 1] *= 1e-9
    settings = replace(SMALL, max_leaf_nodes=40, depthwise=seed == 2, l1_regularization=seed == 3)
    if seed >= 4:
        settings = replace(settings, subsample=0.7, max_features=0.7, max_features_per_tree=0.8)
    nodes, steps = problem.grow(settings)
    assert len(nodes) > 50
    for number, layout in enumerate(2 * LAYOUTS):
        with paths.use(paths.AVAILABLE[number % len(paths.AVAILABLE)]):
            other_nodes, other_steps = problem.grow(settings, number % 2, layout)
        assert other_nodes.tobytes() == nodes.tobytes()
        assert other_steps.tobytes() == steps.tobytes()


def test_a_set_of_levels_follows_the_outputs_that_differ():
    problem = VectorProblem(0, 4000, [30], 5, [0], same_hessians=True)
    side = np.isin(problem.codes[0], problem.rng.permutation(30)[:13])
    # The outputs' mean does not depend on the level, and the node's own step points elsewhere.
    pattern = np.outer(side - side.mean(), [1, -1, 0, 2, -2]) + np.array([0, 0, 3, 0, 0])
    problem.pairs[..., 0] = pattern + problem.rng.normal(size=pattern.shape)
    problem.pairs[..., 1] = 1
    nodes, _ = problem.grow(replace(SMALL, max_leaf_nodes=2))
    assert np.array_equal(problem.members(nodes)[1], np.flatnonzero(side))


@pytest.mark.parametrize("size", [1e-14, 1e-10, 1e-6])
@pytest.mark.parametrize("same_hessians", [False, True])
def test_light_rows_are_split_as_well_as_alone(size, same_hessians):
    problem = VectorProblem(1, 300, [3, 12, 9], 3, same_hessians=same_hessians)
    is_light = problem.codes[0] == 2
    problem.pairs[is_light] *= size
    problem.pairs[~is_light] = 4, 1
    problem.codes[1:, ~is_light] = 1
    settings = replace(SMALL, max_leaf_nodes=8)
    nodes, steps = problem.grow(settings)
    assert len(nodes) == 15
    assert_leaves_match(problem, nodes, steps, settings)
    members = problem.members(nodes)
    for node, rows in zip(nodes, members, strict=True):
        if node["left"] and is_light[rows].all():
            assert node["gain"] == pytest.approx(problem.best_gain(rows, settings), 1e-4, 0)


def test_a_small_output_is_learned_once_a_large_one_is():
    problem = VectorProblem(2, 400, [3, 12, 9], 2, same_hessians=True)
    problem.pairs[..., 1] = 1
    problem.pairs[:, 0, 0] = 1234.567e6 * (problem.codes[0] == 2) - 4321.1e5
    nodes, steps = problem.grow(SMALL)
    assert len(nodes) == 11
    np.testing.assert_allclose(np.unique(steps[0].round(-3)), [-802457e3, 432110e3])
    problem.pairs[:, 0, 0] = 0
    for node, rows in list(zip(nodes, problem.members(nodes), strict=True))[1:]:
        if node["left"]:
            assert node["gain"] == pytest.approx(problem.best_gain(rows, SMALL), 1e-4)


def test_a_guide_chooses_the_splits_and_the_derivatives_the_steps():
    problem = VectorProblem(3, 300, [9, 14], 12)
    guide = problem.pairs[:, :2] + problem.pairs[:, 2:4]
    nodes, steps = problem.grow(SMALL, guide=guide)
    assert_leaves_match(problem, nodes, steps, SMALL)
    problem.pairs = guide
    assert_splits_are_best(problem, nodes, SMALL)


def test_features_stay_within_their_groups():
    groups = np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)
    settings = replace(SMALL, max_leaf_nodes=20, interactions=groups)
    nodes, _ = VectorProblem(4, 500, [9, 9, 9, 9], 3).grow(settings)
    assert set(nodes["rule"]["feature"][nodes["left"] > 0]) in ({0, 1}, {2, 3})


def test_no_rows_seen_and_derivatives_that_are_not_finite():
    problem = VectorProblem(5, 100, [9, 9], 3)
    nodes, steps = problem.grow(SMALL, seen=np.zeros(100, np.uint8))
    assert len(nodes) == 1
    assert not steps.any()
    problem.pairs[7, 2, 0] = np.nan
    with pytest.raises(FloatingPointError, match="diverged"):
        problem.grow(SMALL, layout=Layout([1, 2], False, 0, 4))
