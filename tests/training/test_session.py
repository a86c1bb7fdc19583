import dataclasses
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.fits import bits_of
from reference.sessions import OBJECTIVES, SETTINGS, Problem, run

from fastmargin._model.blending import blended
from fastmargin._objectives.regression import regression_objective
from fastmargin._training.session import Session, boost

every_objective = pytest.mark.parametrize("name", OBJECTIVES)


def leaves_of(model):
    return ((np.diff(model.ensemble.trees.starts) + 1) // 2).tolist()


@every_objective
def test_a_set_watched_late_has_the_bits_of_one_watched_from_the_start(name):
    problem = Problem(name)
    session = problem.session()
    early = session.watch(problem.validation)
    late = run(session, 3).watch(problem.validation)
    assert late.scores.tobytes() == early.scores.tobytes()
    model = run(session, 2).model()
    assert late.scores is not early.scores
    for rows, X in [(early, problem.X_val), (late, problem.X_val), (session.training, problem.X)]:
        assert_array_equal(rows.scores.T, model.scores(X, problem.team))
    assert bits_of(model) == bits_of(problem.session(5).model())


def test_the_training_rows_are_scored_again_only_under_another_offset():
    problem = Problem("mean")
    session, train = problem.session(1), problem.train
    same = session.watch(train.with_targets(replace(train.targets, y=-train.targets.y)))
    shifted = session.watch(train.with_targets(replace(train.targets, offset=np.ones((1, 500)))))
    run(session, 2)
    assert same.scores is session.training.scores
    assert_array_equal(same.targets.y, -train.targets.y)
    assert_allclose(shifted.scores, session.training.scores + 1, atol=1e-14)


def test_a_watched_set_must_suit_the_objective():
    problem = Problem("mean")
    counts = problem.train.with_targets(replace(problem.train.targets, y=np.ones(500)))
    session = Session(counts, regression_objective("poisson"), SETTINGS, problem.team)
    with pytest.raises(ValueError, match="non-negative"):
        session.watch(problem.validation)


@every_objective
def test_new_settings_apply_from_the_next_round_even_with_more_leaves(name):
    problem, larger = Problem(name), replace(SETTINGS, max_leaf_nodes=20, learning_rate=0.1)
    session, size = problem.session(), problem.objective.n_outputs
    watched, before = session.watch(problem.validation), run(session, 2).model()
    session.configure(larger)
    model = run(session, 2).model()
    assert leaves_of(model) == [4] * 2 * size + [20] * 2 * size
    assert_array_equal(watched.scores.T, model.scores(problem.X_val, problem.team))
    assert_array_equal(session.training.scores.T, model.scores(problem.X, problem.team))
    assert bits_of(model) == bits_of(Problem(name, before).session(2, larger).model())


@every_objective
def test_models_and_settings_between_rounds_leave_the_fit_as_it_was(name):
    problem, settings = Problem(name), replace(SETTINGS, subsample=0.7, max_features=0.7)
    session, models = problem.session(0, settings), []
    for _ in range(4):
        models.append(session.model())
        session.configure(settings)
        session.step()
    whole = problem.session(4, settings).model()
    assert bits_of(session.model()) == bits_of(whole)
    for n_rounds, model in enumerate(models):
        assert model.n_rounds == n_rounds
        assert bits_of(model) == bits_of(session.model(n_rounds))
        assert bits_of(model) == bits_of(whole.rounds(0, n_rounds))


@every_objective
def test_a_continued_model_has_the_bits_of_one_fit(name):
    settings = replace(SETTINGS, subsample=0.7)
    whole = Problem(name).session(5, settings).model()
    problem = Problem(name, earlier=whole.rounds(0, 2))
    session = problem.session(3, settings)
    assert (session.first_round, session.n_rounds) == (2, 5)
    assert bits_of(session.model()) == bits_of(whole)
    assert bits_of(session.model(3)) == bits_of(whole.rounds(0, 3))
    for n_rounds in (0, 1, 2):
        assert bits_of(session.model(n_rounds)) == bits_of(problem.earlier)
    watched = session.watch(problem.validation)
    assert_array_equal(watched.scores.T, whole.scores(problem.X_val, problem.team))


def test_a_continued_model_keeps_its_own_start_and_size_of_round():
    earlier = Problem("mean").session(1, base_scores=np.array([7.0])).model()
    assert Problem("mean", earlier).session(1).model().ensemble.base_scores.tolist() == [7]
    with pytest.raises(ValueError, match="1 trees a round, not 3"):
        Problem("classes", earlier).session()


@every_objective
def test_the_mean_model_predicts_the_mean_after_each_round(name):
    problem = Problem(name)
    starts = [np.full(problem.objective.n_outputs, start) for start in (0.0, 0.5)]
    sessions = [problem.session(3, base_scores=start) for start in starts]
    mean, rows = (
        blended([[each.model(2) for each in sessions]], [1.0], 2),
        (problem.X_val, problem.team),
    )
    stages = [list(each.model(2).staged_scores(*rows)) for each in sessions]
    assert mean.trees_per_round == 2 * problem.objective.n_outputs
    assert_allclose(list(mean.staged_scores(*rows)), np.mean(stages, axis=0), atol=1e-14)


def test_a_hessian_factor_damps_the_steps_and_the_gains():
    problem = Problem("mean")
    plain = problem.session(1).model().ensemble.trees
    problem.objective = dataclasses.replace(problem.objective, hessian_factor=2.0)
    damped = problem.session(1).model().ensemble.trees
    for name, factor in [("value", 0.5), ("gain", 0.5), ("weight", 2)]:
        assert_allclose(getattr(damped, name), factor * getattr(plain, name))


def test_either_hook_ends_the_loop():
    problem, calls = Problem("mean"), []
    sessions = [problem.session(), problem.session(1)]
    boost(sessions, 9, lambda done: calls.append(done) or done == 2, calls.append)
    assert calls == [0, 1, 1, 2]
    assert [session.n_rounds for session in sessions] == [2, 3]
    boost(sessions, 9, lambda done: False, lambda done: done == 1)
    assert [session.n_rounds for session in sessions] == [3, 4]


def test_a_fit_that_diverges_gives_no_model():
    session = Problem("mean").session(1, replace(SETTINGS, learning_rate=1e308))
    with pytest.raises(FloatingPointError, match="diverged"):
        session.model()


@every_objective
def test_a_round_can_be_taken_back(name):
    problem = Problem(name)
    session = problem.session(2)
    held = session.watch(problem.validation)
    before = [rows.scores.copy() for rows in (session.training, held)]
    run(session, 1).undo()
    assert bits_of(session.model()) == bits_of(problem.session(2).model())
    for rows, expected in zip((session.training, held), before, strict=True):
        assert_allclose(rows.scores, expected, atol=1e-12)
    for _ in range(3):
        session.undo()
    assert session.n_rounds == session.model().n_rounds == 0


def test_a_new_learning_rate_keeps_the_grower():
    session = Problem("mean").session(1)
    grower = session.kind.grower
    session.configure(replace(session.settings, learning_rate=0.0))
    before = session.training.scores.copy()
    assert run(session, 1).kind.grower is grower
    assert_array_equal(session.training.scores, before)


def test_a_redirected_session_fits_other_rows_and_keeps_scoring_the_first():
    problem = Problem("mean")
    session = problem.session(2)
    first = session.watch(session.train)
    before = first.scores.copy()
    held = session.watch(problem.validation)
    parts = problem.validation, session.objective, session.settings, session.team
    session.redirect(Session(*parts, base_scores=session.base_scores))
    run(session, 2)
    assert session.n_rounds == 4
    assert_allclose(session.training.scores, held.scores, atol=1e-12)
    assert not np.allclose(first.scores, before)
    assert_allclose(first.scores, session.watch(problem.session(0).train).scores, atol=1e-12)
