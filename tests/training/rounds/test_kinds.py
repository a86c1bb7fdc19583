"""What every kind of round owes a session: true scores, and the model of any round."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.fits import bits_of
from reference.sessions import OBJECTIVES, SETTINGS, Problem, run

from fastmargin._model.blending import blended
from fastmargin._training.rounds.settings import RoundSettings

DART = RoundSettings(boosting="dart", drop_rate=0.5, skip_drop=0.2)
KINDS = {
    "dart": DART,
    "dart of single trees": replace(
        DART, drops_single_trees=True, drop_scaling="tree", parallel_trees=2
    ),
    "forest": RoundSettings(boosting="forest", subsample=0.6, subsample_every=2),
    "forest of pairs": RoundSettings(
        boosting="forest", parallel_trees=2, sampling="goss", subsample=0.5
    ),
    "goss": RoundSettings(sampling="goss", subsample=0.5),
    "gradient": RoundSettings(sampling="gradient", subsample=0.5, parallel_trees=2),
}
every_objective = pytest.mark.parametrize("name", OBJECTIVES)
every_kind = pytest.mark.parametrize("rounds", KINDS.values(), ids=KINDS)
with_the_base = pytest.mark.parametrize("rounds", [*KINDS.values(), replace(DART, drops_base=True)])


def assert_true_scores(session, problem, *watched):
    model = session.model()
    assert_allclose(session.training.scores.T, model.scores(problem.X, problem.team), atol=1e-12)
    for rows in (*watched, session.watch(problem.validation)):
        assert_allclose(rows.scores.T, model.scores(problem.X_val, problem.team), atol=1e-12)


@every_objective
@with_the_base
def test_scores_are_the_model_s_and_any_earlier_model_can_be_had(name, rounds):
    problem, models = Problem(name), []
    session = problem.session(0, rounds=rounds)
    watched = session.watch(problem.validation)
    for _ in range(7):
        models.append(session.model())
        assert_true_scores(run(session, 1), problem, watched)
    for n_rounds, model in enumerate(models):
        assert bits_of(session.model(n_rounds)) == bits_of(model)
        assert_array_equal(session.model(n_rounds).tree_weights, model.tree_weights)


@every_objective
@with_the_base
def test_rounds_can_be_taken_back(name, rounds):
    problem = Problem(name)
    session = problem.session(6, rounds=rounds)
    watched = session.watch(problem.validation)
    for n_rounds in (5, 4):
        session.undo()
        assert bits_of(session.model()) == bits_of(problem.session(n_rounds, rounds=rounds).model())
        assert_true_scores(session, problem, watched)
    assert_true_scores(run(session, 2), problem, watched)
    for _ in range(7):
        session.undo()
    assert_true_scores(run(session, 1), problem, watched)


@pytest.mark.parametrize("name", ["mean", "classes"])
@every_kind
def test_a_continued_model_is_that_of_one_fit(name, rounds):
    whole = Problem(name).session(9, rounds=rounds)
    problem = Problem(name, earlier=whole.model(4))
    session = problem.session(0, rounds=rounds)
    assert bits_of(session.model()) == bits_of(problem.earlier)
    watched = session.watch(problem.validation)
    assert_true_scores(run(session, 5), problem, watched)
    assert_allclose(session.training.scores, whole.training.scores, atol=1e-6)
    assert_allclose(session.model().weights_of_trees(), whole.model().weights_of_trees())


@every_kind
def test_the_mean_model_predicts_the_mean(rounds):
    problem = Problem("classes")
    sessions = [problem.session(6, replace(SETTINGS, seed=seed), rounds) for seed in (1, 2)]
    scores = [each.model(5).scores(problem.X, problem.team) for each in sessions]
    mean = blended([[each.model(5) for each in sessions]], [1.0], 5)
    assert_allclose(mean.scores(problem.X, problem.team), np.mean(scores, axis=0), atol=1e-12)


@with_the_base
def test_a_redirected_session_keeps_true_scores(rounds):
    problem, other = Problem("mean"), Problem("mean")
    session = problem.session(5, rounds=rounds)
    first = session.watch(session.train)
    other.train = problem.validation.take(np.arange(300))
    session.redirect(other.session(0, rounds=rounds, base_scores=session.base_scores))
    model = run(session, 3).model()
    for rows, X in [(first, problem.X), (session.training, problem.X_val[:300])]:
        assert_allclose(rows.scores.T, model.scores(X, problem.team), atol=1e-12)


@pytest.mark.parametrize("change", [{"boosting": "plain"}, {"parallel_trees": 2}])
def test_the_kind_of_round_cannot_change(change):
    session = Problem("mean").session(1, rounds=DART)
    with pytest.raises(ValueError, match=f"{next(iter(change))} cannot change"):
        session.configure(SETTINGS, replace(DART, **change))


def test_parallel_trees_that_draw_nothing_are_halves_of_one():
    problem = Problem("classes")
    one, two = (problem.session(2, rounds=RoundSettings(parallel_trees=n)) for n in (1, 2))
    assert_allclose(two.training.scores, one.training.scores, atol=1e-12)


def test_a_forest_is_the_mean_of_full_steps_from_the_base():
    problem, settings = Problem("classes"), replace(SETTINGS, learning_rate=1)
    step = problem.session(1, settings).training.scores
    forest = problem.session(3, rounds=RoundSettings(boosting="forest"))
    assert_allclose(forest.training.scores, step)
    assert_allclose(forest.model().rounds(1, 2).scores(problem.X, problem.team).T, step)


def test_a_forest_continues_one_that_holds_its_start_in_every_tree():
    rounds = KINDS["forest"]
    whole = Problem("classes").session(5, rounds=rounds)
    ensemble = (earlier := whole.model(3)).ensemble
    trees = ensemble.trees.shifted(ensemble.base_scores[ensemble.trees.outputs] / 3)
    earlier = replace(earlier, ensemble=replace(ensemble, trees=trees, base_scores=np.zeros(3)))
    problem = Problem("classes", earlier)
    assert_true_scores(session := problem.session(2, rounds=rounds), problem)
    assert_allclose(session.training.scores, whole.training.scores)


def test_a_forest_does_not_continue_a_boosted_model():
    with pytest.raises(ValueError, match="only continue a forest"):
        Problem("mean", Problem("mean").session(1).model()).session(rounds=KINDS["forest"])
