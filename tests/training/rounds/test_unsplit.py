"""The rules for a tree that found no split."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.sessions import OBJECTIVES, SETTINGS, Problem, run

from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.rounds.unsplit import UnsplitTrees

NO_SPLITS = replace(SETTINGS, min_split_gain=1e300)


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("drops_round", [False, True])
def test_it_leaves_no_trace_in_any_scores(name, drops_round):
    problem, rule = Problem(name), UnsplitTrees(math.inf, False, drops_round=drops_round)
    session = problem.session(2, kind_of_round=PlainRound(rule))
    watched = session.watch(problem.validation)
    session.configure(NO_SPLITS)
    run(session, 3).configure(SETTINGS)
    model, expected = run(session, 2).model(), problem.session(4).model()
    assert model.n_rounds == (4 if drops_round else 7)
    for rows, X in [(session.training, problem.X), (watched, problem.X_val)]:
        assert_array_equal(rows.scores.T, model.scores(X, problem.team))
        np.testing.assert_allclose(rows.scores.T, expected.scores(X, problem.team), 1e-6, 1e-6)


def test_a_dropped_round_does_not_repeat_its_draw():
    problem, rule = Problem("mean"), UnsplitTrees(math.inf, drops_round=True)
    sampled = replace(SETTINGS, subsample=0.5)
    session = problem.session(1, sampled, kind_of_round=PlainRound(rule))
    session.configure(NO_SPLITS)
    run(session, 1).configure(sampled)
    undisturbed = problem.session(2, sampled)
    assert not np.array_equal(run(session, 1).training.scores, undisturbed.training.scores)
