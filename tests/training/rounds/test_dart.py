"""DART, against its definition."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.sessions import SETTINGS, Problem

from fastmargin._training.rounds.drops import choose_drops
from fastmargin._training.rounds.settings import RoundSettings

DART = RoundSettings(boosting="dart", drop_rate=0.3, skip_drop=0.2)
RATE = SETTINGS.learning_rate
# For k dropped trees: what they keep, and the new tree's share of its shrunk step.
SCALINGS = {
    "mean": lambda k: (k / (k + 1), 1 / (k + 1)),
    "tree": lambda k: (k / (k + RATE), 1 / (k + RATE)),
    "forest": lambda k: (1 / (1 + RATE), 1 / (1 + RATE)),
}


def draws(weights, **options):
    """Whether each of 2,000 rounds drops each tree."""
    settings, flags = replace(DART, **options), np.zeros((2000, len(weights)), bool)
    for number, row in enumerate(flags):
        row[choose_drops(settings, np.array(weights, float), 1.0, 0, number)] = True
    return flags


@pytest.mark.parametrize("scaling", SCALINGS)
def test_each_tree_fits_what_the_others_leave_and_then_shares_the_weight(scaling):
    problem, rounds = Problem("mean"), replace(DART, drop_scaling=scaling)
    session, y = problem.session(12, rounds=rounds), problem.train.targets.y
    leaves = session.model().ensemble.leaves(problem.X, problem.team).T
    steps, weights = np.zeros(leaves.shape), np.zeros(12)
    for number, leaf in enumerate(leaves):
        dropped = choose_drops(rounds, weights[:number], RATE, SETTINGS.seed, number)
        left = y - y.mean() - np.delete(weights, dropped) @ np.delete(steps, dropped, axis=0)
        steps[number] = RATE * (np.bincount(leaf, left) / np.bincount(leaf))[leaf]
        kept, weights[number] = SCALINGS[scaling](len(dropped)) if len(dropped) else (1, 1)
        weights[dropped] *= kept
    assert len(set(weights)) > 4
    assert_allclose(session.model().tree_weights, weights)
    assert_allclose(session.training.scores[0], y.mean() + weights @ steps, atol=1e-4)


def test_a_trees_chance_follows_its_weight_unless_drops_are_uniform():
    weights = [0.5, 1, 1.5]
    assert_allclose(draws(weights).mean(axis=0), 0.8 * 0.3 * np.array(weights), atol=0.03)
    assert_allclose(draws(weights, drops_by_weight=False).mean(axis=0), 0.8 * 0.3, atol=0.03)


def test_the_number_of_drops_has_its_limits():
    assert draws([1] * 40, max_drop=3).sum(axis=1).max() == 3
    assert draws([1] * 40, max_drop=None).sum(axis=1).max() > 15
    lone = draws([1, 3], drop_rate=0, drops_at_least_one=True)
    assert_allclose(lone.mean(axis=0), [0.2, 0.6], atol=0.03)
    assert not draws([1, 3], skip_drop=1, drops_at_least_one=True).any()
