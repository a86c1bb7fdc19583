import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.sessions import Problem
from scipy.special import expit, softmax

import fastmargin
from fastmargin._kernels.runtime.team import Team
from fastmargin._model import link as links
from fastmargin._model.link import Link
from fastmargin._objectives.pointwise import pointwise_objective
from fastmargin._objectives.regression import regression_objective
from fastmargin.losses import Logistic

TEAM = Team(1)
SCORES = np.random.default_rng(0).uniform(0.1, 3, (40, 3))
FORMULAS = {
    links.SOFTPLUS: lambda v: np.logaddexp(0, v),
    links.SIGNED_SQUARE: lambda v: np.sign(v) * v**2,
    links.STEP: lambda v: 1.0 * (v > 0),
    links.GAPS: lambda v: np.c_[v[:, 0], 1e-6 + np.logaddexp(0, v[:, 1:])].cumsum(axis=1),
    links.IDENTITY: lambda scores: scores,
    links.EXP: np.exp,
    links.SORTED: np.sort,
    links.MARGIN: lambda scores: softmax(scores / 2, axis=1),
    links.SIGMOIDS: lambda scores: expit(scores / 2),
    links.SHARES: lambda scores: scores / scores.sum(axis=1)[:, None],
}


@pytest.fixture(scope="module")
def model():
    return Problem("classes").session(4).model()


def test_a_range_of_rounds_is_the_difference_of_two_stages(model):
    X, base = Problem("classes").X_val, model.ensemble.base_scores
    stages = [np.tile(base, (len(X), 1)), *model.staged_scores(X, TEAM)]
    assert len(stages) == 1 + model.n_rounds == 5
    for start, stop in [(0, 0), (0, 2), (0, 4), (1, 3), (2, 2), (3, 4)]:
        added, part = stages[stop] - stages[start], model.rounds(start, stop)
        assert (part.n_rounds, part.link) == (stop - start, model.link)
        assert_array_equal(part.scores(X, TEAM), model.scores(X, TEAM, start, stop))
        assert_allclose(part.scores(X, TEAM), base + added, atol=1e-14)
        assert_allclose(model.rounds(start, stop, False).scores(X, TEAM), added, atol=1e-14)


def test_a_model_without_its_link_keeps_the_trees(model):
    raw = model.without_link()
    assert (raw.link, raw.classes) == (Link(), None)
    assert raw.ensemble is model.ensemble


@pytest.mark.parametrize("kind", links.KINDS)
def test_each_link_follows_its_formula_and_keeps_the_scores(kind, vector_path):
    scores = SCORES.copy()
    assert_allclose(Link(kind, Logistic(2)).apply(scores, TEAM), FORMULAS[kind](SCORES), 1e-13)
    assert_array_equal(scores, SCORES)


def test_one_margin_is_two_classes():
    link, scores = Link(links.MARGIN, Logistic()), SCORES[:, :1] - 1
    assert_allclose(link.apply(scores, TEAM), expit(np.hstack([-scores, scores])))
    assert_allclose(link.for_each_score(scores, TEAM), expit(scores))
    assert links.top_class(np.array([[-1.0], [0], [1]])).tolist() == [0, 0, 1]


def test_the_exponential_link_stays_finite():
    assert np.isfinite(Link(links.EXP).apply(np.array([[1e4]]), TEAM)).all()


@pytest.mark.parametrize(
    ("objective", "sorts"),
    [
        (regression_objective("quantile", (0.1, 0.5, 0.9)), True),
        (regression_objective(n_targets=3), False),
        (pointwise_objective("pseudo_huber", n_targets=3), False),
    ],
)
def test_of_the_losses_with_several_outputs_only_the_quantiles_sort(objective, sorts):
    assert (np.diff(SCORES) < 0).any()
    assert_array_equal(objective.link.apply(SCORES, TEAM), np.sort(SCORES) if sorts else SCORES)


def test_part_of_a_forest_is_the_mean_of_its_own_trees():
    X, team = np.random.default_rng(0).normal(size=(60, 3)), Team(1)
    model = fastmargin.FastForestRegressor(n_estimators=5).fit(X, X[:, 0])._model
    each = np.array([5 * model.ensemble.raw_scores(X, team, k, k + 1) for k in range(5)])
    for start, stop in [(0, 2), (1, 4), (3, 5)]:
        assert np.allclose(model.rounds(start, stop).scores(X, team), each[start:stop].mean(axis=0))
        assert np.allclose(model.scores(X, team, start, stop), each[start:stop].mean(axis=0))
