"""The plain round, with one tree for each output or several."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.fits import bits_of
from reference.sessions import OBJECTIVES, SETTINGS, Problem, run

import fastmargin
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._training.rounds.kinds import make_round
from fastmargin._training.rounds.settings import RoundSettings

every_objective = pytest.mark.parametrize("name", OBJECTIVES)
SAMPLED = replace(SETTINGS, subsample=0.6)


def two_trees():
    return make_round(RoundSettings(parallel_trees=2))


def steps_of(model, problem):
    """What each round adds to the training scores."""
    rounds = (model.rounds(k, k + 1, with_base=False) for k in range(model.n_rounds))
    return [each.scores(problem.X, problem.team) for each in rounds]


@every_objective
def test_the_model_predicts_stages_and_saves(name, tmp_path):
    problem, n_outputs = Problem(name), OBJECTIVES[name].n_outputs
    session = problem.session(0, SAMPLED, kind_of_round=two_trees())
    stages = [run(session, 1).training.scores.T.copy() for _ in range(3)]
    model, rows = session.model(), (problem.X, problem.team)
    assert (model.n_rounds, model.trees_per_round) == (3, 2 * n_outputs)
    assert_array_equal(model.scores(*rows), stages[-1])
    assert_array_equal(list(model.staged_scores(*rows)), stages)
    assert_array_equal(session.model(2).scores(*rows), stages[1])
    watched = session.watch(problem.validation)
    assert_array_equal(watched.scores.T, model.scores(problem.X_val, problem.team))

    is_classifier = name == "classes"
    estimator = (
        fastmargin.FastMarginClassifier if is_classifier else fastmargin.FastMarginRegressor
    )()
    estimator._adopt(model)
    estimator.save(tmp_path / "model")
    for back in (fastmargin.load(tmp_path / "model"), pickle.loads(pickle.dumps(estimator))):
        assert back.n_iter_ == len(list(back.staged_predict(problem.X))) == 3
        assert_array_equal(list(model_of(back).staged_scores(*rows)), stages)


@every_objective
def test_the_trees_of_a_round_share_its_derivatives_and_its_rate(name):
    problem = Problem(name)
    one, two = (problem.session(2, kind_of_round=kind).model() for kind in (None, two_trees()))
    assert_allclose(steps_of(two, problem), steps_of(one, problem))
    assert_array_equal(two.ensemble.trees.outputs, one.ensemble.trees.outputs.repeat(2))


@every_objective
def test_each_tree_of_a_round_draws_its_own_rows(name):
    model = Problem(name).session(1, SAMPLED, kind_of_round=two_trees()).model()
    first, second = (replace(model, trees_per_round=1).rounds(k, k + 1) for k in (0, 1))
    assert bits_of(first)["count"] != bits_of(second)["count"]


def test_the_cap_on_steps_spares_renewed_leaves():
    settings = replace(SETTINGS, max_step=0.01)
    trees = Problem("quantiles").session(1, settings).model().ensemble.trees
    assert np.abs(trees.value[trees.column < 0]).max() > 10 * 0.01 * 0.3
