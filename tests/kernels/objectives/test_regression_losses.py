"""The kernel's derivatives against finite differences of the losses themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.metrics import FORMULAS
from scipy.special import expit

from fastmargin._data.sums import finish
from fastmargin._kernels.objectives import regression_losses
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.regression import Conventions

N_ROWS, PARAMETERS = 13_001, np.array([0.7, 2.0, 5.0])
LOSSES = {
    "squared": lambda y, score, a: FORMULAS["squared"](y, score, a) / 2,
    "fair": FORMULAS["fair"],
    "pseudo_huber": FORMULAS["pseudo_huber"],
    "squared_log": lambda y, score, a: FORMULAS["squared_log"](y, score, a) / 2,
    "cross_entropy": lambda y, score, a: FORMULAS["cross_entropy"](y, expit(score), 0),
}


def derivatives(family, scores, y, weight=None, threads=1, **conventions):
    out, team = np.empty((*scores.shape, 2), np.float32), Team(threads)
    rows = scores, y, weight, 0.25
    kernel = paths.fastest(regression_losses)
    kernel.derivatives(
        family, PARAMETERS[: len(scores)], 1, *rows, out, team, vars(Conventions(**conventions))
    )
    assert team.last_size == threads
    return out


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_outputs", "n_targets"), [(1, 1), (3, 1), (3, 3)])
@pytest.mark.parametrize("family", LOSSES)
def test_derivatives_on_any_path_and_team(family, n_outputs, n_targets, weighted):
    rng, h = np.random.default_rng(0), 1e-4
    scores, y = rng.uniform(-0.5, 4, (n_outputs, N_ROWS)), rng.random((n_targets, N_ROWS))
    y[:, ::2] = y[:, ::2].round()
    weight = rng.uniform(1, 5, N_ROWS) if weighted else None
    found = derivatives(family, scores, y, weight)
    for path in paths.AVAILABLE:
        with paths.use(path):
            for threads in (1, 2, 3):
                assert derivatives(family, scores, y, weight, threads).tobytes() == found.tobytes()
    a = PARAMETERS[:n_outputs, None]
    below, at, above = (LOSSES[family](y, scores + step, a) for step in (-h, 0, h))
    found = found / (weight[:, None] / 4 if weighted else 1)
    assert_allclose(found[..., 0], (above - below) / (2 * h), 1e-5, 1e-6)
    # The squared logarithm is not convex far above its target.
    assert_allclose(found[..., 1], ((above - 2 * at + below) / h**2).clip(1e-6), 2e-4, 1e-5)


@pytest.mark.parametrize("family", LOSSES)
def test_extreme_scores_give_finite_derivatives_that_point_back(family, vector_path):
    scores = np.array([[-1e200, -800, -1, 800, 1e30]])
    gradient, hessian = derivatives(family, scores, np.full((1, 5), 0.5))[0].T
    assert np.isfinite([gradient, hessian]).all()
    assert np.sign(gradient).tolist() == [-1, -1, -1, 1, 1]
    assert (hessian >= 0).all()


@pytest.mark.parametrize("family", ["squared", "pinball", "huber"])
def test_the_total_compares_each_output_with_its_own_targets(family, vector_path):
    scores, y = np.random.default_rng(0).normal(size=(2, 3, N_ROWS))
    kernel, a = paths.fastest(regression_losses), PARAMETERS / 10
    found = {
        finish(kernel.total(family, a, 1, scores, y, None, 1, Team(n)), LOCAL)[0] for n in (1, 2, 3)
    }
    assert list(found) == [pytest.approx(FORMULAS[family](y, scores, a[:, None]).sum(), 1e-12)]


@pytest.mark.parametrize("family", [*LOSSES, "tweedie"])
def test_a_target_of_one_can_weigh_more(family, vector_path):
    scores, y = np.full((2, 3), 0.25), np.array([[0, 1, 0.5], [1, 1, 0]])
    expected = derivatives(family, scores, y) * np.where(y == 1, 4, 1)[..., None]
    assert_allclose(derivatives(family, scores, y, positive_weight=4), expected)


def test_ties_floors_and_relative_errors(vector_path):
    scores, y = np.zeros((1, 3)), np.array([[-4.0, 0, 0.5]])
    for side, slope in [(-1, -0.7), (0, 0), (1, 0.3)]:
        found = derivatives("pinball", scores, y, tie_side=side)
        assert_allclose(found[0, :, 0], [0.3, slope, -0.7], 1e-6)
    assert_allclose(derivatives("relative", scores, y)[0].T, [[0.25, 0, -1 / 0.7], [1, 1, 1]], 1e-6)
    for least, hessian in [(0, 1), (0.125, 10)]:
        out, conventions = np.empty((1, 1, 2), np.float32), Conventions(least_curvature=least)
        rows = np.zeros((1, 1)), np.full((1, 1), 81.0), None, 1
        kernel = paths.fastest(regression_losses)
        kernel.derivatives("tweedie", np.ones(1), 1, *rows, out, Team(1), vars(conventions))
        assert out.ravel().tolist() == [-80, hessian]


def test_refusals():
    scores = np.zeros((3, 5))
    with pytest.raises(ValueError, match="need the shape"):
        derivatives("fair", scores, scores[:2])
    with pytest.raises(ValueError, match="derivatives alone"):
        regression_losses.total("fair", PARAMETERS, 1, scores, scores, None, 1, Team(1))
